"""A sheet's grid crosses in memory."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Crosses:
    """The n crosses that were seen, in rows from the top left. None, if there is no grid.

    `indices` count from 0. Columns run along the grid's direction that is nearest to the scan's x,
    and rows along the other, downwards.
    """

    positions: np.ndarray  # (n, 2): x, y in pixels from the top-left corner, as in GDAL
    indices: np.ndarray  # (n, 2) integers: column, row

    @property
    def steps_px(self) -> np.ndarray:
        """(2, 2): the mean move from one column to the next, and from one row to the next."""
        design = np.column_stack([self.indices, np.ones(len(self.indices))])
        return np.linalg.lstsq(design, self.positions)[0][:2]
