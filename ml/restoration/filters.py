"""The classical filters against noise. `sigma` is that of white noise, with white at 1."""

from itertools import product

import cv2
import numpy as np

from ml.restoration.steps import Step

_LEAST_VARIANCE = 1e-12
_SEARCH_PX = 6


def median_step(side_px: int) -> Step:
    """`side_px` is 3 or 5."""
    return Step(
        f"took the median of {side_px} × {side_px} px",
        lambda image, _: cv2.medianBlur(image, side_px).reshape(image.shape),
        side_px // 2,
    )


def adaptive_wiener_step(sigma: float) -> Step:
    """Lee's (1980) filter: the local mean, and as much of the rest as noise does not explain."""
    side_px = 3 if sigma < 12 / 255 else 5 if sigma < 40 / 255 else 7

    def apply(image: np.ndarray, _: tuple[int, int]) -> np.ndarray:
        mean = _mean(image, side_px)
        variance = np.maximum(_mean(image * image, side_px) - mean * mean, _LEAST_VARIANCE)
        return np.asarray(mean + np.maximum(1 - sigma**2 / variance, 0) * (image - mean))

    return Step(f"applied an adaptive Wiener filter at σ {255 * sigma:.1f}", apply, side_px // 2)


def non_local_means_step(sigma: float) -> Step:
    """Buades, Coll and Morel's (2005), a shift at a time. OpenCV's takes no floats."""
    patch_px = 5 if sigma < 30 / 255 else 7
    margin_px = _SEARCH_PX + patch_px // 2

    def apply(image: np.ndarray, _: tuple[int, int]) -> np.ndarray:
        height, width, channels = image.shape
        planes = np.ascontiguousarray(np.moveaxis(image, 2, 0))
        padded = np.pad(planes, [(0, 0), *[(_SEARCH_PX, _SEARCH_PX)] * 2], "reflect")
        softness = max((0.75 if channels == 1 else 0.55) ** 2 * sigma**2, _LEAST_VARIANCE)
        total, weights = np.zeros_like(planes), np.zeros((height, width), np.float32)
        for top, left in product(range(2 * _SEARCH_PX + 1), repeat=2):
            other = padded[:, top : top + height, left : left + width]
            distance = _mean(np.square(other - planes).mean(0), patch_px)
            weight = np.exp(((2 * sigma**2 - distance) / softness).clip(-30, 0))
            total += weight * other
            weights += weight
        return np.moveaxis(total / weights, 0, 2)

    return Step(f"took non-local means at σ {255 * sigma:.1f}", apply, margin_px)


def _mean(image: np.ndarray, side_px: int) -> np.ndarray:
    return np.asarray(cv2.blur(image, (side_px, side_px))).reshape(image.shape)
