"""Generated pictures with simulated damage, one of each kind, and a clean one."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ml.restoration.degrading import degraded
from ml.restoration.steps import as_pixels

DAMAGE = {
    "gaussian_noise": 25,
    "speckle": 0.2,
    "salt_and_pepper": 0.1,
    "periodic": 25,
    "motion": 13,
    "defocus": 4,
    "gaussian_blur": 1.8,
}
WIDTH, HEIGHT = 384, 256
_SENSOR_SIGMA = 2  # of 255: no blurred photo is free of noise
_STONES = np.array([(196, 120, 84), (222, 196, 150), (96, 128, 150), (110, 140, 96), (72, 68, 80)])


def generate(folder: Path, seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    for kind in ("undamaged", *DAMAGE):  # by that name it is shown last, and not first
        image = pebbles(rng)
        if kind in DAMAGE:
            image, kernel = degraded(image, kind, DAMAGE[kind], rng)
            if kernel is not None:
                image = degraded(image, "gaussian_noise", _SENSOR_SIGMA, rng).image
        Image.fromarray(as_pixels(image)).save(folder / f"synthetic_{kind}.png", compress_level=1)


def pebbles(rng: np.random.Generator, width: int = WIDTH, height: int = HEIGHT) -> np.ndarray:
    """A shingle beach from above, as a float32 RGB image. Small stones outnumber large ones."""
    size = np.array([2 * width, 2 * height])  # drawn large and then reduced, as a sensor would
    canvas = np.full((*size[::-1], 3), 90, np.uint8)
    for _ in range(width * height // 60):
        radius = min(7 / np.sqrt(rng.uniform(1e-3, 1)), 80)
        centre, angle = rng.uniform(0, size), rng.uniform(0, 180)
        axes = (2 * radius, 2 * radius * rng.uniform(0.55, 1))
        colour = rng.dirichlet([0.3] * len(_STONES)) @ _STONES * rng.uniform(0.7, 1.08)
        for offset, shade in ((radius / 8, 0.45), (0, 1)):  # its shadow, and then the stone
            outline = ((centre + offset).tolist(), axes, angle)
            cv2.ellipse(canvas, outline, (shade * colour).tolist(), -1, cv2.LINE_AA)
    image = cv2.resize(canvas.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    light = cv2.resize(rng.uniform(0.88, 1.04, (6, 8)).astype(np.float32), (width, height))
    return np.asarray(image * light[..., None] / 255)
