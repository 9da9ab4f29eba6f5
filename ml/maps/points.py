"""Control points in memory."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ControlPoints:
    """n links from a sheet to the ground, the disabled ones included.

    With `y_down`, `source` is in pixels from the top-left corner of the top-left pixel, as in GDAL.
    Otherwise it is in a digitiser's or a drawing's units, with y up. It is None where the file does
    not say, and a mirrored fit then proves nothing about the target's axes.
    """

    source: np.ndarray  # (n, 2): x, y
    target: np.ndarray  # (n, 2): easting and northing, or longitude and latitude
    names: tuple[str, ...]  # as the user knows them; their row numbers if the file has none
    enabled: np.ndarray  # (n,) booleans
    y_down: bool | None = True
    crs: str = ""  # of `target`, as the file states it, in any form that pyproj reads
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    east_column: int | None = None  # of `source`, where a survey list shows which runs east
