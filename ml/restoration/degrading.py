"""The seven kinds of damage, applied to a picture of any depth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ml.restoration.kernels import blurred, disc_kernel, gaussian_kernel, motion_kernel
from ml.restoration.steps import as_image, as_pixels

BAND_PIXELS = 2_000_000


class Degraded(NamedTuple):
    image: np.ndarray
    kernel: np.ndarray | None


def degraded(
    pixels: np.ndarray,
    kind: str,
    level: float,
    rng: np.random.Generator,
    angle_deg: float | None = None,
    clipped: bool = False,
) -> Degraded:
    """A damaged copy in float32, or `clipped` in the pixels' own type. It is made in bands.

    `damage.KINDS` gives each kind's unit of `level`. Motion is in any direction unless `angle_deg`
    gives one.
    """
    damage, kernel = _damage(kind, float(level), rng, angle_deg)
    copy = np.empty(pixels.shape, pixels.dtype if clipped else np.float32)
    reach, rows = 0 if kernel is None else len(kernel) // 2, BAND_PIXELS // pixels.shape[1] + 1
    for top in range(0, len(pixels), rows):
        first = max(top - reach, 0)
        band = damage(as_image(pixels[first : top + rows + reach]), first)[top - first :][:rows]
        np.atleast_3d(copy)[top : top + rows] = (
            as_pixels(band.clip(0, 1), copy) if clipped else band
        )
    return Degraded(copy, kernel)


def _damage(
    kind: str, level: float, rng: np.random.Generator, angle_deg: float | None
) -> tuple[Callable[[np.ndarray, int], np.ndarray], np.ndarray | None]:
    """A function of a band and its first row, and the kernel if it blurs."""
    if kind == "periodic":
        return _periodic(level, rng), None
    if kind in _NOISES:
        return lambda band, _: _NOISES[kind](band, level, rng), None
    kernel = _BLURS[kind](level, rng.uniform(0, 180) if angle_deg is None else angle_deg)
    return lambda band, _: blurred(band, kernel), kernel


def item_rng(seed: int, sha256: str, *purpose: int) -> np.random.Generator:
    """Draws that depend on a file's content, and not on its name or on the files beside it."""
    return np.random.default_rng([seed, int(sha256, 16), *purpose])


def _gaussian(image: np.ndarray, sigma_of_255: float, rng: np.random.Generator) -> np.ndarray:
    noisy = rng.standard_normal(image.shape, np.float32)
    noisy *= sigma_of_255 / 255
    noisy += image
    return noisy


def _speckle(image: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    noisy = rng.standard_normal(image.shape, np.float32)
    noisy *= spread
    noisy += 1
    noisy *= image
    return noisy


def _salt_and_pepper(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    draw = rng.random(image.shape, np.float32)
    return np.where(draw < share, draw < share / 2, image)


def _periodic(
    amplitude_of_255: float, rng: np.random.Generator
) -> Callable[[np.ndarray, int], np.ndarray]:
    """One wave in any direction, with a period of 3 to 20 px."""
    step = 2 * np.pi / np.exp(rng.uniform(np.log(3), np.log(20)))
    angle, phase = rng.uniform(0, np.pi), rng.uniform(0, 2 * np.pi)

    def striped(band: np.ndarray, top: int) -> np.ndarray:
        down = ((top + np.arange(len(band))) * step * np.sin(angle) + phase).astype(np.float32)
        across = (np.arange(band.shape[1]) * step * np.cos(angle)).astype(np.float32)
        return band + amplitude_of_255 / 255 * np.sin(down[:, None] + across)[..., None]

    return striped


_NOISES = {
    "gaussian_noise": _gaussian,
    "speckle": _speckle,
    "salt_and_pepper": _salt_and_pepper,
}
_BLURS: dict[str, Callable[[float, float], np.ndarray]] = {
    "motion": motion_kernel,
    "defocus": lambda radius_px, _: disc_kernel(radius_px),
    "gaussian_blur": lambda sigma_px, _: gaussian_kernel(sigma_px),
}
