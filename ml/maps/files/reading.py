"""Control points and coordinate lists, from any file that holds them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyproj import CRS

from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.formats.kinds import kind_of, suffix_of
from ml.formats.text import fold, listed
from ml.maps.files import evidence, programs
from ml.maps.files.headings import Pair
from ml.maps.files.sheets import Sheet, read_sheet
from ml.maps.points import ControlPoints
from ml.maps.systems import crs_text, find_crs
from ml.maps.systems.axes import is_turkish_grid

_READERS: dict[str, Callable[[Item], ControlPoints]] = {
    ".json": programs.read_allmaps,
    ".vrt": programs.read_vrt,
    ".map": programs.read_ozi,
    ".tif": programs.read_geotiff,
    ".tiff": programs.read_geotiff,
}


@dataclass(frozen=True)
class Coordinates:
    """A list of places: x and y on a sheet, or easting and northing."""

    xy: np.ndarray  # (n, 2)
    names: tuple[str, ...]  # their row numbers unless `named`
    named: bool = False
    notes: tuple[str, ...] = ()
    east_column: int | None = None  # as in `ControlPoints`


def read_points(item: Item, crs: str = "") -> ControlPoints:
    """`crs`, if the user gave one, helps to tell easting from northing."""
    if reader := _READERS.get(suffix_of(item.name)):
        with naming(item.name):
            return _with_system(reader(item), item.name, crs)
    if kind_of(item.name) == "image":
        raise InputError(
            f"{item.name} is a picture, and of those only a GeoTIFF holds control points. "
            "Give the file of points."
        )
    sheet = read_sheet(item, pairs_wanted=2)
    source, target = evidence.choose_pairs(sheet)
    sheet = sheet.whole(source, target)
    xy, y_down = evidence.on_sheet(sheet.values[source], source, any(sheet.header))
    if suffix_of(item.name) == ".points" and np.median(sheet.values[source][:, 1]) > 0:
        y_down = None  # up to QGIS, whatever the header; but scripts write plain rows there too
    points = ControlPoints(
        xy,
        sheet.values[target],
        sheet.names,
        sheet.enabled,
        y_down,
        sheet.crs,
        sheet.notes,
        evidence.east_column(sheet, source),
    )
    return _finished(points, sheet, target, crs)


def read_links(items: Sequence[Item], crs: str = "", start: Item | None = None) -> ControlPoints:
    """One file of control points, or two lists to join by name: the sheet's and the ground's.

    `start` is the sheet's list, if the user named it. It need not be among `items`.
    """
    if start:
        others = [item for item in items if item.sha256 != start.sha256]
        if len(others) != 1 or any(map(_is_own_format, (start, *others))):
            raise InputError(
                f"{start.name} must be a list of named points, and needs one other such list to be "
                f"fitted to. The others are: {listed([item.name for item in others]) or 'none'}.",
                "source_list",
            )
        return join_lists(start, others[0], crs)
    if len(items) == 1:
        return read_points(items[0], crs)
    if len(items) != 2 or any(_is_own_format(item) for item in items):
        raise InputError(
            f"Give one file of control points, or two lists with the same point names, and not "
            f"{listed([item.name for item in items])}."
        )
    sheets = [read_sheet(item, pairs_wanted=1) for item in items]
    ranks = [_groundedness(sheet) for sheet in sheets]
    if ranks[0] == ranks[1]:
        raise InputError(
            f"Of {items[0].name} and {items[1].name}, it does not show which is the sheet's list. "
            "Give the one to fit from as source_list.",
            "source_list",
        )
    source, target = sheets if ranks[0] < ranks[1] else sheets[::-1]
    return _join(source, target, crs)


def join_lists(source: Item, target: Item, crs: str = "") -> ControlPoints:
    """The points that two lists share by name, such as common points in an old and a new datum."""
    return _join(read_sheet(source, pairs_wanted=1), read_sheet(target, pairs_wanted=1), crs)


def read_coordinates(item: Item, points: ControlPoints | None = None) -> Coordinates:
    """A list to transform. With the fit's `points`, it takes their order and their sign of y."""
    if _is_own_format(item):
        linked = read_points(item)
        return Coordinates(linked.source, linked.names, True, linked.notes)
    sheet = read_sheet(item, pairs_wanted=1)
    pair = _only_pair(sheet, ("source", "", "target"))
    sheet = sheet.whole(pair)
    xy, notes = sheet.values[pair], sheet.notes
    if not pair.is_directed and is_turkish_grid(xy[:, ::-1]):
        xy = xy[:, ::-1]
    east = evidence.east_column(sheet, pair)
    if points and {east, points.east_column} == {0, 1}:
        xy, east = xy[:, ::-1], points.east_column
        order = "x is the northing X, and y the easting Y"
        order = order if east else "x is the easting Y, and y the northing X"
        notes += (f"{item.name} is put in the control points' order: {order}.",)
    hangs = len(xy) > 1 and (xy * [1, -1] >= 0).all() and np.median(xy[:, 1]) < 0
    if hangs and points and points.y_down and np.median(points.source[:, 1]) > 0:
        xy = xy * [1, -1] + 0.0
        notes += (f"{item.name}: its negative y is read as rows from the top, as in QGIS.",)
    return Coordinates(xy, sheet.names, sheet.named, notes, east)


def describe(item: Item) -> dict[str, Any]:
    """Facts for the gallery, once the whole file has been read."""
    if not _is_own_format(item) and len(read_sheet(item, pairs_wanted=1).values) == 1:
        count = len(read_coordinates(item).names)
        return {"summary": f"{count:,} coordinates", "points": count, "linked": False}
    count = len(read_points(item).names)
    return {"summary": f"{count:,} control points", "points": count, "linked": True}


def _is_own_format(item: Item) -> bool:
    return suffix_of(item.name) in _READERS or kind_of(item.name) == "image"


def _only_pair(sheet: Sheet, sides: Sequence[str]) -> Pair:
    return min(sheet.values, key=lambda pair: (pair.family == "raster", sides.index(pair.side)))


def _groundedness(sheet: Sheet) -> tuple[int, bool]:
    side = max(("source", "", "target").index(pair.side) for pair in sheet.values)
    return side, any(np.nanmax(np.abs(values), initial=0) > 1e5 for values in sheet.values.values())


def _join(source: Sheet, target: Sheet, crs: str) -> ControlPoints:
    on_sheet = _only_pair(source, ("source", "", "target"))
    on_ground = _only_pair(target, ("target", "", "source"))
    source, target = source.whole(on_sheet), target.whole(on_ground)
    left, right = _by_name(source), _by_name(target)
    shared = [name for name in left if name in right]
    if not shared:
        raise InputError(
            f"{source.file} and {target.file} share no point name: one has {listed(source.names)}, "
            f"and the other {listed(target.names)}."
        )
    notes = [*source.notes, *target.notes]
    for sheet, own, other in ((source, left, right), (target, right, left)):
        if alone := [sheet.names[row] for name, row in own.items() if name not in other]:
            notes.append(f"Only {sheet.file} has {listed(alone)}, which the fit does without.")
    rows, partners = [left[name] for name in shared], [right[name] for name in shared]
    xy, y_down = evidence.on_sheet(source.values[on_sheet][rows], on_sheet, any(source.header))
    points = ControlPoints(
        xy,
        target.values[on_ground][partners],
        tuple(source.names[row] for row in rows),
        source.enabled[rows] & target.enabled[partners],
        y_down,
        target.crs,
        tuple(notes),
        evidence.east_column(source, on_sheet),
    )
    return _finished(points, target, on_ground, crs)


def _by_name(sheet: Sheet) -> dict[str, int]:
    if not sheet.named:
        raise InputError(f"{sheet.file} has no point names to join by. Add a column called name.")
    counts = Counter(map(fold, sheet.names))
    if twice := [name for name in dict.fromkeys(sheet.names) if counts[fold(name)] > 1]:
        raise InputError(f"{sheet.file} has several points called {listed(twice)}. Rename them.")
    return {fold(name): row for row, name in enumerate(sheet.names)}


def _finished(points: ControlPoints, sheet: Sheet, target: Pair, crs: str) -> ControlPoints:
    points = _with_system(points, sheet.file, crs)
    system = find_crs(crs) or find_crs(points.crs)
    points = evidence.directed(points, sheet, target, system)
    if not crs and system is None and _in_degrees(points.target, target):
        note = (
            f"{sheet.file}: the ground is taken as WGS 84 longitude and latitude. If it is on "
            "another datum or in local units, give the coordinate system, or none."
        )
        return replace(points, crs="EPSG:4326", notes=(*points.notes, note))
    return points


def _in_degrees(target: np.ndarray, pair: Pair) -> bool:
    """Nobody measures a plot of 90 m to a hundredth of a millimetre."""
    if pair.family == "degrees" or "angles" in pair.marks:
        return True
    finely = np.mean(np.abs(target - target.round(4)) > 1e-9) > 0.5
    return bool(pair.family == "xy" and (np.abs(target) <= [180, 90]).all() and finely)


def _with_system(points: ControlPoints, file: str, given: str) -> ControlPoints:
    """The file's own system in its shortest form. The user's choice stands in for a bad one."""
    try:
        stated: CRS | None = find_crs(points.crs)
    except InputError as error:
        note = f"{file}: the coordinate system that it states is not used. {error}"
        return replace(points, crs="", notes=points.notes + (note,) * (not given))
    return replace(points, crs=crs_text(stated))
