"""A coarse histogram of a box's colours, which keeps tracks from swapping as they cross.

It lives only as long as its track and is never stored. It cannot tell who someone is.
"""

import cv2
import numpy as np

_ROWS, _COLUMNS, _BANDS, _LEVELS = 24, 8, 3, 6
_BINS = _LEVELS**3
_BAND_OFFSETS = np.repeat(np.arange(_BANDS) * _BINS, _ROWS * _COLUMNS // _BANDS)
# Finer in the dark, where most clothes are.
_LEVEL_OF: np.ndarray = (np.sqrt(np.arange(256) / 256) * _LEVELS).astype(np.uint8)
_PLACES = np.array([_LEVELS**2, _LEVELS, 1])


def colours_in(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Of the middle of `box`, in bands from top to bottom, as a vector of unit length.

    It holds square roots of shares, so the dot product of two is their Bhattacharyya coefficient.
    """
    left, top, right, bottom = box.tolist()
    width, height = right - left, bottom - top
    step_x, step_y = 0.5 * width / _COLUMNS, 0.8 * height / _ROWS
    to_image = np.array([[step_x, 0, left + 0.25 * width], [0, step_y, top + 0.1 * height]])
    patch = cv2.warpAffine(
        image,
        to_image,
        (_COLUMNS, _ROWS),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    bins = _LEVEL_OF[np.asarray(patch, np.uint8).reshape(-1, 3)] @ _PLACES + _BAND_OFFSETS
    return np.sqrt(np.bincount(bins, minlength=_BANDS * _BINS) / len(bins))


def blended(colours: np.ndarray, newer: np.ndarray, share: float) -> np.ndarray:
    return np.sqrt((1 - share) * colours**2 + share * newer**2)


def likeness(first: np.ndarray | None, second: np.ndarray | None) -> float:
    """From 0 to 1. The least alike band counts half, since something may stand before it."""
    if first is None or second is None:
        return 1.0
    bands = (first * second).reshape(_BANDS, -1).sum(axis=1).tolist()
    return (sum(bands) - min(bands) / 2) * _BANDS / (_BANDS - 0.5)
