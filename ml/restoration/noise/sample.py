"""A bounded sample of a picture at full resolution, since reducing it would hide its noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ml.restoration.steps import Step, as_image

WINDOW_PX = 128
WINDOWS = 16


class Sample(NamedTuple):
    images: np.ndarray  # (windows, height, width, channels)
    origins: np.ndarray  # (windows, 2): the top and left of each

    def after(self, steps: Sequence[Step]) -> "Sample":
        images = list(self.images)
        for step in steps:
            placed = zip(images, self.origins.tolist(), strict=True)
            images = [step.apply(image, (top, left)) for image, (top, left) in placed]
        return Sample(np.stack(images), self.origins)


def spread(pixels: np.ndarray) -> Sample:
    """A small picture whole, or windows that are spread evenly over a large one."""
    shape = np.array(pixels.shape[:2])
    if shape.prod() <= WINDOWS * WINDOW_PX**2:
        return centre(pixels, shape.max())
    sides = np.minimum(shape, WINDOW_PX)
    rows = np.clip(round(np.sqrt(WINDOWS * shape[0] / shape[1])), 1, WINDOWS)
    tops, lefts = (
        ((np.arange(count) + 0.5) / count * room).astype(int)
        for count, room in zip((rows, WINDOWS // rows), shape - sides, strict=True)
    )
    return _cut(pixels, np.array([(top, left) for top in tops for left in lefts]), sides)


def centre(pixels: np.ndarray, side_px: int) -> Sample:
    shape = np.array(pixels.shape[:2])
    sides = np.minimum(shape, side_px)
    return _cut(pixels, (shape - sides)[None] // 2, sides)


def _cut(pixels: np.ndarray, origins: np.ndarray, sides: np.ndarray) -> Sample:
    cuts = [pixels[top : top + sides[0], left : left + sides[1]] for top, left in origins]
    return Sample(np.stack([as_image(cut) for cut in cuts]), origins)


def blocks(images: np.ndarray, side_px: int, stride_px: int | None = None) -> np.ndarray:
    """The squares of (windows, height, width, channels), as (squares, channels, side, side)."""
    stride_px = stride_px or side_px
    squares = sliding_window_view(images, (side_px, side_px), (1, 2))[:, ::stride_px, ::stride_px]
    return squares.reshape(-1, *squares.shape[3:])


def is_clipped(images: np.ndarray) -> bool:
    return bool(images.min() >= 0 and images.max() <= 1)


def is_drawn(images: np.ndarray) -> bool:
    """Whether much of it is of exactly one colour, which no noise would have left so.

    Black is not counted, since speckle leaves it alone, and white only if it is most of the
    picture, since a camera's highlights burn out.
    """
    squares = blocks(images, 8)
    even = (squares == squares[:, :, :1, :1]).all((1, 2, 3))
    corner = squares[:, :, 0, 0]
    black, white = (corner <= 0).all(1), (corner >= 1).all(1)
    return bool(np.mean(even & ~black & ~white) > 0.3 or np.mean(even & white) > 0.5)


def has_palette(images: np.ndarray) -> bool:
    """Whether it has few and distant colours. Its dithering is then meant, and is not noise."""
    values = images.reshape(-1, images.shape[3])
    values = values[:: 1 + len(values) // 20_000].astype(float)
    count = len(np.unique(values @ 1000.0 ** np.arange(values.shape[1])))
    if images.shape[3] == 3:
        return count <= 256
    return bool(count <= 64 and np.ptp(values) > 3 * (count - 1) / 255)
