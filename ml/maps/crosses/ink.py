"""How much ink is on each pixel, whatever the paper's colour and stains."""

from collections.abc import Iterator

import cv2
import numpy as np

STRIP_ROWS = 256
PAPER_REDUCTION = 4


def ink_views(image: np.ndarray) -> Iterator[np.ndarray]:
    """(height, width) uint8 maps, 0 on bare paper: of black ink, and then of ink of any colour."""
    bands = image.reshape(*image.shape[:2], -1)
    bands = bands[..., : 3 if bands.shape[2] >= 3 else 1]
    sample = np.nan_to_num(bands[::7, ::7].astype(np.float32))
    white = 255.0 if image.dtype == np.uint8 else float(sample.max()) or 1.0
    # Ink is the minority, so it pulls the mean away from the median: upwards on a blueprint.
    # The middle decides, since a scanner's bed may be black.
    level = sample[tuple(slice(side // 4, side - side // 4) for side in sample.shape[:2])].mean(2)
    negative = bool(np.median(level) < min(level.mean(), level.max() / 2))
    for merge in (np.maximum, np.minimum)[: 1 + bool(np.ptp(sample, axis=2).any())]:
        grey = np.empty(image.shape[:2], np.uint8)
        for top in range(0, len(grey), STRIP_ROWS):
            strip = bands[top : top + STRIP_ROWS]
            if strip.dtype != np.uint8:
                strip = np.clip(np.nan_to_num(strip * np.float32(255 / white)), 0, 255)
            strip = 255 - strip if negative else strip
            last = strip.shape[2] - 1
            merged = merge(merge(strip[..., 0], strip[..., last // 2]), strip[..., last])
            grey[top : top + STRIP_ROWS] = merged
        yield _against_paper(grey)


def _against_paper(grey: np.ndarray) -> np.ndarray:
    """Overwrite `grey` with the share of the paper's light that each pixel takes away."""
    height, width = grey.shape
    share = 1 / PAPER_REDUCTION
    small = cv2.resize(grey, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
    # A closing wider than any line wipes the drawing, and keeps the edges of stains.
    side = max(7, max(small.shape) // 250) | 1
    paper = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    paper = cv2.resize(np.maximum(paper, 40), (width, height))
    cv2.subtract(paper, grey, grey)
    return cv2.divide(grey, paper, grey, scale=255)
