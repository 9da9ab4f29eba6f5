"""Colour indices of a picture, or of a region of it.

Pictures are 8-bit RGB (height, width, 3). A mask is boolean (height, width), True inside.
"""

from typing import NamedTuple

import numpy as np

_LEAF_EXCESS = 10  # levels of ExG, which keeps out the noise of shadows


class Colour(NamedTuple):
    """A region's mean levels (0 to 255), and the share of it that is green canopy."""

    red: float
    green: float
    blue: float
    cover: float

    @property
    def gcc(self) -> float:
        return float(chromatic(np.array(self[:3]))[1])

    @property
    def rcc(self) -> float:
        return float(chromatic(np.array(self[:3]))[0])

    @property
    def exg(self) -> float:
        return float(excess_green(np.array(self[:3])))


def chromatic(rgb: np.ndarray) -> np.ndarray:
    """(..., 3) levels to RCC, GCC and BCC: each band's share of the sum; a third for black."""
    rgb = np.asarray(rgb, np.result_type(rgb, np.float32))
    total = rgb.sum(axis=-1, keepdims=True)
    return np.divide(rgb, total, out=np.full_like(rgb, 1 / 3), where=total != 0)


def excess_green(rgb: np.ndarray) -> np.ndarray:
    """(..., 3) levels to ExG, 2G - R - B, in levels."""
    rgb = np.asarray(rgb, np.result_type(rgb, np.int16))
    return 2 * rgb[..., 1] - rgb[..., 0] - rgb[..., 2]


def canopy_cover(rgb: np.ndarray) -> float:
    """The share of (..., 3) pixels whose ExG exceeds their ExR, 1.4R - G (Meyer and Neto 2008).

    This keeps the yellowish leaves of a camera with a fixed, warm balance.
    """
    excess = excess_green(rgb)
    leaf = excess > np.maximum(np.float32(1.4) * rgb[..., 0] - rgb[..., 1], _LEAF_EXCESS)
    return float((leaf & (rgb[..., 1] > rgb[..., 2])).mean())


def inside(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """The pixels under the mask, as (n, 3). Without a mask, all of them."""
    pixels = rgb.reshape(-1, 3)
    return pixels if mask is None else pixels.compress(mask.ravel(), axis=0)
