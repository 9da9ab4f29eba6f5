"""The system that a file states, against the one that the user gives."""

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from ml.core.errors import InputError
from ml.maps.points import ControlPoints
from ml.maps.systems.axes import errors_m
from ml.maps.systems.finding import crs_label, crs_text, find_crs

_SAME_PLACE_M = 0.01


def system_of(points: ControlPoints, given: str) -> CRS | None:
    """`given` may supply the points' system, respell it or drop it, but not contradict it."""
    if not given:
        return find_crs(points.crs)
    chosen, stated = find_crs(given), find_crs(points.crs)
    if chosen and stated and not _alike(stated, chosen, points.target):
        raise InputError(
            f"The file states {crs_label(stated)}, but crs is {crs_label(chosen)}, which would "
            "relabel its numbers without converting them. To convert, leave crs empty and give "
            "output_crs when you fit or warp. If the file is wrong, correct the system in it.",
            "crs",
        )
    return chosen


def _alike(one: CRS, other: CRS, target: np.ndarray) -> bool:
    """Whether these coordinates mean the same places in both, however the two are written."""
    one, other = ((crs.source_crs if crs.is_bound else None) or crs for crs in (one, other))
    texts = crs_text(one), crs_text(other)
    if texts[0] == texts[1] or one.equals(other, ignore_axis_order=True):
        return True
    radii_m = [crs.ellipsoid.semi_major_metre for crs in (one, other) if crs.ellipsoid]
    if np.ptp(radii_m) > _SAME_PLACE_M:
        return False
    # A definition without a code often names no datum, and then only its projection can differ.
    uncoded = any("[" in text for text in texts)
    try:
        way = Transformer.from_crs(one, other, always_xy=True, allow_ballpark=uncoded)
    except ProjError:
        return False
    middle = np.nanmedian(target, axis=0)
    moved = np.array(way.transform(*middle.tolist()))
    return bool(np.hypot(*errors_m(moved, middle, one)) < _SAME_PLACE_M)
