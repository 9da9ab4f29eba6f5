"""The seven kinds of damage, applied to an image whose white is 1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ml.restoration.kernels import blurred, disc_kernel, gaussian_kernel, motion_kernel


class Degraded(NamedTuple):
    image: np.ndarray
    kernel: np.ndarray | None


def degraded(
    image: np.ndarray,
    kind: str,
    level: float,
    rng: np.random.Generator,
    angle_deg: float | None = None,
) -> Degraded:
    """A damaged float32 copy, not clipped. `damage.KINDS` gives each kind's unit of `level`.

    Motion is in any direction unless `angle_deg` gives one.
    """
    image = np.asarray(image, np.float32)
    if kind in _NOISES:
        return Degraded(_NOISES[kind](image, float(level), rng), None)
    kernel = _BLURS[kind](level, rng.uniform(0, 180) if angle_deg is None else angle_deg)
    return Degraded(blurred(image, kernel), kernel)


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


def _periodic(image: np.ndarray, amplitude_of_255: float, rng: np.random.Generator) -> np.ndarray:
    """One wave in any direction, with a period of 3 to 20 px."""
    step = 2 * np.pi / np.exp(rng.uniform(np.log(3), np.log(20)))
    angle, phase = rng.uniform(0, np.pi), rng.uniform(0, 2 * np.pi)
    down = (np.arange(image.shape[0]) * step * np.sin(angle) + phase).astype(np.float32)
    across = (np.arange(image.shape[1]) * step * np.cos(angle)).astype(np.float32)
    wave = amplitude_of_255 / 255 * np.sin(down[:, None] + across)
    return image + (wave[..., None] if image.ndim == 3 else wave)


_NOISES = {
    "gaussian_noise": _gaussian,
    "speckle": _speckle,
    "salt_and_pepper": _salt_and_pepper,
    "periodic": _periodic,
}
_BLURS: dict[str, Callable[[float, float], np.ndarray]] = {
    "motion": motion_kernel,
    "defocus": lambda radius_px, _: disc_kernel(radius_px),
    "gaussian_blur": lambda sigma_px, _: gaussian_kernel(sigma_px),
}
