"""A scan through a transform into a tiled TIFF, holding only the scan and a few tiles."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.formats.images import Picture
from ml.formats.rasters import white_level
from ml.maps.warping.geotiff import Layout, Packed
from ml.maps.warping.grid import Grid
from ml.maps.warping.lookup import TILE, Lookup
from ml.maps.warping.params import Compression, Resampling
from ml.maps.warping.tiles import Sampler

_PREVIEW_PX = 1024


def warp(
    scan: Picture,
    lookup: Lookup,
    grid: Grid,
    path: Path,
    resampling: Resampling,
    compression: Compression,
    context: Context,
) -> Image.Image:
    """Write the pixels, not yet georeferenced, and return a small preview."""
    scan = Picture(
        _whole(scan.pixels), None if scan.alpha is None else _whole(scan.alpha), scan.icc
    )
    dtype, colours = scan.pixels.dtype, np.atleast_3d(scan.pixels).shape[2]
    if compression == "jpeg" and dtype != np.uint8:
        raise InputError("JPEG holds 8 bits, and the scan has more. Choose deflate.", "compression")
    layout = Layout(colours, dtype, compression, scan.icc)
    sampler = Sampler(scan, grid.shrink, resampling)
    collar = layout.pack(np.zeros((TILE, TILE, colours + 1), dtype))
    factor = min(TILE, 1 << ((max(grid.width, grid.height) - 1) // _PREVIEW_PX).bit_length())
    side = TILE // factor
    preview = np.zeros((lookup.rows * side, lookup.columns * side, colours + 1), np.uint8)

    def render(row: int, column: int) -> Packed:
        nodes = lookup.nodes(row, column)
        tile = None if nodes is None else sampler.tile(nodes)
        if tile is None:
            return collar
        small = _halved(tile, side)
        place = np.s_[row * side : (row + 1) * side, column * side : (column + 1) * side]
        preview[place] = np.rint(small * (255 / white_level(small)))
        return layout.pack(tile)

    # glibc hands each tile's freed arrays back to the kernel, and faults them in again for the
    # next, until it has seen a larger block freed. See M_MMAP_THRESHOLD in mallopt(3).
    np.empty(24 * limits.MB, np.uint8)
    with _single_threaded_libraries(), ThreadPoolExecutor(context.threads) as pool:
        layout.write(path, grid, _in_order(pool, render, lookup, context))
    return Image.fromarray(preview[: -(-grid.height // factor), : -(-grid.width // factor)])


def _whole(plane: np.ndarray) -> np.ndarray:
    """GDAL takes a floating-point alpha band to run to 255, so 1 would be nearly transparent."""
    if plane.dtype.kind != "f":
        return plane
    return cv2.addWeighted(plane, 65535, plane, 0, 0, dtype=cv2.CV_16U)


def _halved(plane: np.ndarray, side: int) -> np.ndarray:
    """OpenCV has a vectorised path for averaging two by two, and none for larger boxes."""
    while len(plane) > side:
        plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return plane


def _in_order(
    pool: ThreadPoolExecutor, render: Callable[[int, int], Packed], lookup: Lookup, context: Context
) -> Iterator[Packed]:
    """`pool.map` would run ahead of a slow disk without bound."""
    ahead: deque[Future[Packed]] = deque()
    for row, column in product(range(lookup.rows), range(lookup.columns)):
        if not column:
            context.progress(row / lookup.rows, "Warping")
        ahead.append(pool.submit(render, row, column))
        if len(ahead) > 4 * context.threads:
            yield ahead.popleft().result()
    yield from (future.result() for future in ahead)


@contextmanager
def _single_threaded_libraries() -> Iterator[None]:
    """The tiles are the parallel work."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)
