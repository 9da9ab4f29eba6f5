"""What a table leaves open: which pair is the sheet's, which way its y runs, and which is east."""

from dataclasses import replace

import numpy as np
from pyproj import CRS

from ml.core.errors import InputError
from ml.formats.kinds import suffix_of
from ml.formats.text import listed
from ml.maps.files.headings import Pair
from ml.maps.files.sheets import Sheet
from ml.maps.points import ControlPoints
from ml.maps.systems.axes import handedness, is_turkish_grid, order_in

_SHEET_SIZE = 1e5  # no scan has as many pixels to a side
_GROUND_SIZE = 1e6


def choose_pairs(sheet: Sheet) -> tuple[Pair, Pair]:
    """The source and the target."""
    pairs = [pair for pair, values in sheet.values.items() if not np.isnan(values).all()]
    if len(pairs) < 2:
        raise _one_pair(sheet)
    if len(pairs) > 2:  # then rows and columns count the grid's crosses, and not pixels
        pairs = [pair for pair in pairs if pair.family != "raster"] or pairs
    sources, open_, targets = (
        [pair for pair in pairs if pair.side == side] for side in ("source", "", "target")
    )
    targets.sort(key=lambda pair: ("grid", "degrees", "xy").index(pair.family))
    if not sources and not targets:
        return _by_size(sheet, *open_[:2])
    if not sources and not open_:
        if targets[0].family == targets[1].family:
            return targets[0], targets[1]
        if targets[-1].family == "xy":
            return targets[-1], targets[0]
        raise _one_pair(sheet)  # the same places, in a grid and in degrees
    source = [*sources, *open_][0]
    others = [pair for pair in (*targets, *open_) if pair != source]
    if not others:
        raise _one_pair(sheet)
    return source, others[0]


def _one_pair(sheet: Sheet) -> InputError:
    columns = f" Its columns are {listed(sheet.header, 8)}." if any(sheet.header) else ""
    return InputError(
        f"{sheet.file} does not link a sheet to the ground: each point needs x and y on the sheet, "
        f"and an easting and a northing.{columns} Add the missing pair, or give a second list "
        "that has it under the same point names."
    )


def _by_size(sheet: Sheet, first: Pair, second: Pair) -> tuple[Pair, Pair]:
    """The sheet's pair comes first, unless the numbers say otherwise."""
    one, two = (np.abs(sheet.values[pair]) for pair in (first, second))
    if np.nanmax(two) < _SHEET_SIZE:
        in_degrees = np.nanmax(two) <= 180
        if np.nanmax(one) > _GROUND_SIZE and not in_degrees:
            return second, first
        low, high = np.nanmin(one, axis=0), np.nanmax(one, axis=0)
        huddled = high.max() <= 180 and (high - low < 0.1 * high).all()
        if (
            np.nanmax(one) > _GROUND_SIZE
            or huddled
            or (np.nanmax(one) > _SHEET_SIZE and not in_degrees)
        ):
            raise InputError(
                f"{sheet.file} does not show which pair of columns is the sheet's. Call the "
                "sheet's x and y, and the ground's easting and northing, or lon and lat."
            )
    return first, second


def on_sheet(values: np.ndarray, pair: Pair, headed: bool) -> tuple[np.ndarray, bool | None]:
    """Source coordinates, and whether their y runs down.

    QGIS and ArcGIS hang an image below the origin, so that its rows are negative. They give a
    positive y only to a source that has coordinates of its own.
    """
    if not pair.is_directed and is_turkish_grid(values[:, ::-1]):
        return values[:, ::-1], False
    if is_turkish_grid(values):
        return values, False
    x, y = np.median(values, axis=0)
    hangs = y < 0 <= x and values[:, 1].max() <= -0.05 * values[:, 1].min()
    if hangs and (pair.y_down or "source" in pair.marks or not headed) and pair.y_down is not False:
        return values * [1, -1] + 0.0, True
    return values, pair.y_down


def east_column(sheet: Sheet, pair: Pair) -> int | None:
    """Which of a source pair runs east, if the list shows it. Surveyors put Y, east, first."""
    values = sheet.values[pair]
    if pair.y_down:
        return None
    if pair.is_directed or is_turkish_grid(values) or is_turkish_grid(values[:, ::-1]):
        return 0  # a national grid's pair is put east first as it is read
    if pair.places[0] > pair.places[1]:
        return 1
    return 0 if suffix_of(sheet.file) == ".ncn" and not any(sheet.header) else None


def east_first(
    values: np.ndarray, crs: CRS | None, linked: ControlPoints | None = None
) -> tuple[bool, str]:
    """Whether a pair without directions has its easting first, and what shows it, if anything."""
    if crs and (order := order_in(values, crs)):
        return order > 0, "the system's area of use"
    if is_turkish_grid(values) or is_turkish_grid(values[:, ::-1]):
        return is_turkish_grid(values), "the size of the numbers"
    if linked and linked.y_down is not None:
        hand = handedness(linked.source[linked.enabled], values[linked.enabled])
        if hand:
            return (hand < 0) == linked.y_down, "the fit, which would otherwise mirror the sheet"
    return True, ""


def directed(points: ControlPoints, sheet: Sheet, pair: Pair, crs: CRS | None) -> ControlPoints:
    """With the easting first in the target, which came from `pair` of `sheet`."""
    if pair.is_directed:
        return points
    as_given, reason = east_first(points.target, crs, points)
    first, second = (sheet.header[place] or f"column {place + 1}" for place in pair.places)
    if as_given and not any(sheet.header):
        return points
    if not reason and pair.places[0] > pair.places[1]:
        raise InputError(
            f"{sheet.file} has {second} before {first}, and nothing shows which runs east. "
            "Call them easting and northing, or give the coordinate system."
        )
    east, north = (first, second) if as_given else (second, first)
    note = (
        f"{sheet.file}: {east} is read as the easting and {north} as the northing"
        + ("" if as_given or any(sheet.header) else ", swapped from the usual order")
        + (f", going by {reason}." if reason else ".")
    )
    target = points.target if as_given else points.target[:, ::-1]
    return replace(points, target=target, notes=(*points.notes, note))
