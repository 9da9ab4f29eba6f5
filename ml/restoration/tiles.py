"""Applying steps to a picture of any size, in overlapping tiles."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import pairwise

import numpy as np

from ml.core import limits
from ml.core.threads import thread_limit
from ml.learning.threads import in_threads
from ml.restoration.denoiser.network import STRIDE_PX
from ml.restoration.steps import Step, as_image, as_pixels

TILE_PX = 640
MEMORY_BYTES = 1050 * limits.MB  # for a picture and its tiles; torch takes about 650 MB more
WORKING_BYTES_PER_PX = 450  # while a colour tile is deconvolved

Box = tuple[slice, slice]


def restore_pixels(
    pixels: np.ndarray,
    steps: Sequence[Step],
    strength: float = 1.0,
    origin: tuple[int, int] = (0, 0),
) -> np.ndarray:
    """A restored copy, of the same shape and type. A crop gives its `origin`: (top, left)."""
    restored = pixels.copy()
    restore_in_place(restored, steps, strength, origin=origin)
    return restored


def restore_in_place(
    pixels: np.ndarray,
    steps: Sequence[Step],
    strength: float = 1.0,
    threads: int = 1,
    progress: Callable[[float], None] = lambda fraction: None,
    origin: tuple[int, int] = (0, 0),
) -> None:
    """Hold torch to one thread. Each of `threads` gets its own tile, as far as memory allows."""
    if not steps:
        return
    pixels = np.atleast_3d(pixels)
    source = without_equal_channels(pixels)
    margin_px = sum(_aligned(step.margin_px) for step in steps)
    cores = boxes(pixels.shape)
    # Floats may lie beyond black and white, but the restored ones go no further than they did.
    bounds = (min(source.min(), 0), max(source.max(), 1)) if pixels.dtype.kind == "f" else (0, 1)

    def restored(core: Box) -> np.ndarray:
        image = _through(source, core, steps, margin_px, origin).clip(*bounds)
        if strength < 1:
            image = strength * image + (1 - strength) * as_image(source[core])
        return as_pixels(image, pixels)

    largest = source[_grown(cores[len(cores) // 2], margin_px, source.shape)][..., 0].size
    room = max(MEMORY_BYTES - pixels.nbytes, 0.4 * MEMORY_BYTES)
    workers = max(1, min(threads, int(room / WORKING_BYTES_PER_PX / largest)))
    waiting: deque[tuple[Box, np.ndarray]] = deque()
    with thread_limit(threads // workers) if threads >= 2 * workers else nullcontext():
        for done, tile in enumerate(in_threads(restored, cores, workers), 1):
            waiting.append((cores[done - 1], tile))
            # Rows are overwritten only when no unfinished tile reaches back to them.
            needed_from = cores[done][0].start - margin_px if done < len(cores) else math.inf
            while waiting and waiting[0][0][0].stop <= needed_from:
                core, tile = waiting.popleft()
                pixels[core] = tile
            progress(done / len(cores))


def _through(
    pixels: np.ndarray, core: Box, steps: Sequence[Step], margin_px: int, origin: tuple[int, int]
) -> np.ndarray:
    """The core after all steps. Each step's margin is shed as soon as it has served."""
    box = _grown(core, margin_px, pixels.shape)
    image = as_image(pixels[box])
    for step in steps:
        top, left = box[0].start, box[1].start
        image = step.apply(np.ascontiguousarray(image), (origin[0] + top, origin[1] + left))
        margin_px -= _aligned(step.margin_px)
        rows, columns = box = _grown(core, margin_px, pixels.shape)
        image = image[
            rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
        ]
    return image


def boxes(shape: Sequence[int]) -> list[Box]:
    """Tiles of nearly one size that cover the picture, row by row."""
    spans = []
    for side in shape[:2]:
        step = _aligned(side / math.ceil(side / TILE_PX))
        spans.append([slice(*ends) for ends in pairwise([*range(0, side, step), side])])
    return [(rows, columns) for rows in spans[0] for columns in spans[1]]


def _aligned(length_px: float) -> int:
    """Every tile then meets the network's grid as the whole picture would."""
    return math.ceil(length_px / STRIDE_PX) * STRIDE_PX


def _grown(box: Box, margin_px: int, shape: Sequence[int]) -> Box:
    rows, columns = (
        slice(max(span.start - margin_px, 0), min(span.stop + margin_px, side))
        for span, side in zip(box, shape, strict=False)
    )
    return rows, columns


def without_equal_channels(pixels: np.ndarray) -> np.ndarray:
    """A view of (height, width, 1 or 3). Grey that was saved as RGB has one noise, not three."""
    pixels = np.atleast_3d(pixels)
    parts = (pixels[box] for box in boxes(pixels.shape))
    grey = pixels.shape[2] == 1 or all((part == part[..., :1]).all() for part in parts)
    return pixels[..., :1] if grey else pixels
