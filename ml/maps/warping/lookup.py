"""For each output pixel its place in the scan, interpolated from a coarse lattice of exact ones."""

from functools import cache

import numpy as np

from ml.maps.warping.grid import Grid, Mapping

TILE = 512
_FIRST_STEP = 64
# Between a lattice and one of half its step. The finer is used, whose error is about a quarter.
_TOLERANCE_PX = 0.04


class Lookup:
    """Places are in the scan's pixels, from its corner, and NaN where the transform has none."""

    def __init__(self, inverse: Mapping, grid: Grid, size: tuple[int, int]) -> None:
        self._inverse, self._grid, self._size = inverse, grid, size
        self.rows, self.columns = -(-grid.height // TILE), -(-grid.width // TILE)
        # A row of tiles to a call: few calls, and no large matrices in a spline.
        self._first = [
            self._exact(0, row * TILE, self.columns * TILE, _FIRST_STEP) for row in range(self.rows)
        ]

    def nodes(self, row: int, column: int) -> np.ndarray | None:
        """A square lattice over the tile, fine enough to interpolate. None if it is all collar."""
        step, across = _FIRST_STEP, TILE // _FIRST_STEP
        nodes = self._first[row][:, column * across : (column + 1) * across + 1]
        known = nodes[np.isfinite(nodes[..., 0])]
        reach = step * max(self._grid.shrink)
        if not len(known) or not self._near(known.min(axis=0), known.max(axis=0), reach):
            return None
        while step > 1 and self._too_coarse(nodes, step):
            step //= 2
            nodes = self._exact(column * TILE, row * TILE, TILE, step)
        return nodes

    def _near(self, low: np.ndarray, high: np.ndarray, reach: float) -> np.ndarray:
        return ((high > -reach) & (low - reach < self._size)).all(axis=-1)

    def _too_coarse(self, nodes: np.ndarray, step: int) -> bool:
        weights = _weights(len(nodes) // 2 + 1, len(nodes) - 1)
        planes = np.moveaxis(nodes, -1, 0)
        guessed = weights @ np.nan_to_num(planes[:, ::2, ::2]) @ weights.T
        errors = np.linalg.norm(guessed - planes, axis=0)
        counted = self._near(nodes, nodes, 2 * step * max(self._grid.shrink))
        # Beside a fold no lattice is smooth, and closing in on it would take a solve per pixel.
        if step <= 4 and np.isnan(errors).any():
            return False
        return bool((errors[counted] > _TOLERANCE_PX * max(1, min(self._grid.shrink))).any())

    def _exact(self, left: int, top: int, width: int, step: int) -> np.ndarray:
        xs, ys = left + np.arange(0, width + 1, step), top + np.arange(0, TILE + 1, step)
        ground = self._grid.ground(np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2) + 0.5)
        return self._inverse(ground).reshape(len(ys), len(xs), 2)


def spread(values: np.ndarray) -> np.ndarray:
    """A lattice of (n, n) values as (TILE, TILE) float32, by bilinear interpolation."""
    weights = _weights(len(values), TILE)[:TILE]
    return weights @ values.astype(np.float32) @ weights.T


@cache
def _weights(nodes: int, span: int) -> np.ndarray:
    """(span + 1, nodes): the share of each evenly spaced node at each whole position."""
    positions = np.arange(span + 1)[:, None] * (nodes - 1) / span
    return np.maximum(0, 1 - abs(positions - np.arange(nodes))).astype(np.float32)
