"""Which columns are which in a list without a header."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ml.core.errors import InputError
from ml.formats.lists import is_number
from ml.formats.numerals import plain
from ml.formats.tables import MISSING, TextTable
from ml.maps.files.headings import Pair
from ml.maps.systems.axes import is_turkish_grid

Column = Callable[[int], np.ndarray]

_UNRELATED = 0.3  # the share of its spread that a sheet's affine fit never leaves


class Layout(NamedTuple):
    pairs: list[Pair]
    name: int | None = None
    enabled: int | None = None


def guess_layout(table: TextTable, suffix: str, pairs_wanted: int, column: Column) -> Layout:
    """ArcGIS and MapAnalyst write [name,] x, y, east, north, and perhaps more after them."""
    width = len(table.header)
    if suffix == ".ncn" and width >= 3:
        return Layout([Pair((1, 2), marks=frozenset(["target"]))], name=0)
    if suffix == ".points" and width >= 4:
        qgis = [Pair((0, 1), marks=frozenset(["map"])), Pair((2, 3), marks=frozenset(["source"]))]
        return Layout(qgis, enabled=4 if width > 4 else None)
    numeric = [_is_numeric([row[place] for row in table.rows]) for place in range(width)]
    if sum(numeric) < 2:
        raise _unclear(table, "it has no two columns of numbers")
    start = numeric.index(True)
    run = [*numeric[start:], False].index(False)
    if run < 2 or (run < 4 and pairs_wanted == 2 and sum(numeric[start + run :]) > 1):
        place = start + run
        raise _unclear(table, f"column {place + 1} holds {table.rows[0][place]!r}, not a number")
    if start == 0 and run > 2 and _begins_with_names(table, run, column):
        start, run = 1, run - 1
    name = 0 if start else (run if run < width else None)
    first = Pair((start, start + 1))
    if run < 4:
        return Layout([first], name)
    if pairs_wanted == 2 and run > 4 and _misfit(column, start) > _UNRELATED:
        raise _unclear(table, "its first four coordinates do not link a sheet to the ground")
    flags = run == 5 and set(column(start + 4)) == {0, 1}
    return Layout([first, Pair((start + 2, start + 3))], name, start + 4 if flags else None)


def _is_numeric(cells: list[str]) -> bool:
    """A column with a few mistyped numbers is one, so that they are reported. 12B names a point."""
    filled = [cell for cell in cells if cell not in MISSING]
    numbers = sum(
        is_number(cell) and not (cell[:-1].isdigit() and cell[-1].isalpha()) for cell in filled
    )
    return 2 * numbers > len(filled)


def _begins_with_names(table: TextTable, run: int, column: Column) -> bool:
    cells = [plain(row[0]) for row in table.rows]
    if not all(cell.isdigit() for cell in cells):
        if any(is_number(cell) and not cell.isdigit() for cell in cells):
            return False
        return run != 4  # some are 12/A; but of four columns, that is a mistyped x
    steps = np.diff(np.sort(column(0)))
    if len(steps) and 1 <= np.median(steps) <= 2:
        return True
    if run <= 4:
        following = np.nan_to_num(np.column_stack([column(1), column(2)]))
        if is_turkish_grid(following) or is_turkish_grid(following[:, ::-1]):
            return True
        if run == 4:
            return False
        raise _unclear(table, "its first column may hold names or coordinates")
    with_names, without = _misfit(column, 1), _misfit(column, 0)
    if 3 * min(with_names, without) < max(with_names, without):
        return with_names < without
    raise _unclear(table, "its first column may hold names or coordinates")


def _misfit(column: Column, start: int) -> float:
    """What an affine fit between two pairs leaves of the worse column's spread; 0 if too few."""
    values = np.column_stack([column(start + offset) for offset in range(4)])
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < 4:
        return 0.0
    values -= values.mean(axis=0)
    if not values.std(axis=0).all():
        return 1.0
    values /= values.std(axis=0)
    left = values[:, 2:] - values[:, :2] @ np.linalg.lstsq(values[:, :2], values[:, 2:])[0]
    return float(left.std(axis=0).max())


def _unclear(table: TextTable, cause: str) -> InputError:
    return InputError(
        f"{table.name} has no header, and {cause}. Put a row of column names above line "
        f"{table.lines[0]}, such as name, x, y, easting, northing."
    )
