"""A table's rows as named pairs of coordinates, before it is known what each pair is."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.kinds import kind_of, suffix_of
from ml.formats.labels import FILE_COLUMNS, is_label_table
from ml.formats.lists import is_number
from ml.formats.numerals import angle, plain
from ml.formats.tables import MISSING, TextTable, read_table
from ml.formats.text import bare, listed
from ml.maps.files import headings
from ml.maps.files.headings import Pair, find_column
from ml.maps.files.layouts import guess_layout

_SUMS = ("total", "sum", "mean", "average", "rms", "rmse", "toplam", "ortalama")
_ON = ("", "1", "true", "yes", "y", "on", "x", "evet", "e", "dogru", "acik", "var")
_OFF = ("0", "false", "no", "n", "off", "hayir", "h", "yanlis", "kapali", "yok")


@dataclass(frozen=True)
class Sheet:
    """`values[pair]` is (n, 2), with NaN for an empty cell."""

    file: str
    values: dict[Pair, np.ndarray]
    names: tuple[str, ...]
    named: bool  # or else they are row numbers
    lines: list[int]
    enabled: np.ndarray
    crs: str
    header: list[str]
    notes: tuple[str, ...]

    def whole(self, *pairs: Pair) -> "Sheet":
        """Only these pairs, and the rows that have them. Half of a pair is a mistake."""
        empty = np.isnan([self.values[pair] for pair in pairs])
        if (halves := np.flatnonzero((empty[..., 0] != empty[..., 1]).any(axis=0))).size:
            raise InputError(
                f"{self.file}, line {self.lines[halves[0]]}: one coordinate of a pair is missing. "
                "Fill it in, or remove the row."
            )
        kept = ~empty.any(axis=(0, 2))
        if not kept.any():
            raise InputError(f"{self.file} has no row with all its coordinates. Fill them in.")
        lines = np.array(self.lines)
        left = [str(line) for line in lines[~kept]]
        note = f"{self.file}: rows without coordinates are left out, on line {listed(left)}."
        return replace(
            self,
            values={pair: self.values[pair][kept] for pair in pairs},
            names=tuple(self.names[row] for row in np.flatnonzero(kept)),
            lines=lines[kept].tolist(),
            enabled=self.enabled[kept],
            notes=self.notes + (note,) * bool(left),
        )


def holds_coordinates(item: Item) -> bool:
    """Whether an uploaded table lists points. One that names files labels them, with or without
    the places where they were taken."""
    try:
        table = read_table(item, headings.is_coordinate, numeric=True)
    except InputError:
        return False
    labels = is_label_table(item.name) or find_column(table.header, FILE_COLUMNS) is not None
    if labels or any(kind_of(cell) for row in table.rows[:20] for cell in row):
        return False
    return bool(headings.find_pairs(table.header)) or not any(table.header)


def read_sheet(item: Item, pairs_wanted: int) -> Sheet:
    """`pairs_wanted`, 1 or 2, tells how to take a list without a header."""
    table = read_table(item, headings.is_coordinate, numeric=True)
    table, notes = _without_remarks(table)
    if not table.rows:
        raise InputError(f"{item.name} has no points below its header.")
    if any(table.header):
        pairs = headings.find_pairs(table.header)
        if not pairs:
            raise InputError(
                f"{item.name} has no columns of coordinates among {listed(table.header, 8)}. "
                "Call the sheet's x and y, and the ground's easting and northing."
            )
        name_place, on_place = (
            _name_place(table, pairs),
            find_column(table.header, headings.ENABLED),
        )
    else:
        pairs, name_place, on_place = guess_layout(
            table, suffix_of(item.name), pairs_wanted, lambda place: _column(table, place)
        )
    pairs = [_by_hemisphere(table, pair) for pair in pairs]
    names = [_name("" if name_place is None else row[name_place]) for row in table.rows]
    return Sheet(
        item.name,
        {pair: np.column_stack([_column(table, place) for place in pair.places]) for pair in pairs},
        tuple(name or str(number) for number, name in enumerate(names, 1)),
        name_place is not None,
        table.lines,
        _enabled(table, on_place),
        _stated_crs(table),
        table.header,
        (*table.notes, *notes),
    )


def _without_remarks(table: TextTable) -> tuple[TextTable, list[str]]:
    """Units under the header, and totals or a signature under the table."""
    kept = [
        any(map(is_number, row)) and bare(row[0]).rstrip(":") not in _SUMS for row in table.rows
    ]
    if all(kept):
        return table, []
    left = [str(line) for line, keep in zip(table.lines, kept, strict=True) if not keep]
    return replace(
        table,
        rows=[row for row, keep in zip(table.rows, kept, strict=True) if keep],
        lines=[line for line, keep in zip(table.lines, kept, strict=True) if keep],
    ), [f"{table.name}: rows that are not points are left out, on line {listed(left)}."]


def _name_place(table: TextTable, pairs: list[Pair]) -> int | None:
    place = find_column(table.header, headings.NAMES)
    taken = {find_column(table.header, names) for names in (headings.ENABLED, headings.SYSTEMS)}
    first_is_free = 0 not in taken and all(0 not in pair.places for pair in pairs)
    return 0 if place is None and first_is_free else place


def _name(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return plain(re.sub(r"^'(?=[=@+-])", "", text))


def _column(table: TextTable, place: int) -> np.ndarray:
    texts = [row[place] for row in table.rows]
    angles = [angle(text) for text in texts]
    heading = table.header[place] or str(place + 1)
    others = ["" if found else text for found, text in zip(angles, texts, strict=True)]
    numbers = table.read_numbers(others, heading) if any(others) else [None] * len(texts)
    values = np.array([a[0] if a else n for a, n in zip(angles, numbers, strict=True)], float)
    limit = 360 if any(angles) else limits.COORDINATE
    if (over := np.flatnonzero(np.abs(values) > limit)).size:
        fault = "an angle, as others in its column are" if any(angles) else "a coordinate"
        raise InputError(
            f"{table.name}, line {table.lines[over[0]]}: {texts[over[0]]!r} in column "
            f"{heading!r} is too large for {fault}. Correct it."
        )
    return values


def _by_hemisphere(table: TextTable, pair: Pair) -> Pair:
    """39°55'N is a latitude, wherever it stands and whatever its column is called."""
    found = [[angle(row[place]) for row in table.rows] for place in pair.places]
    if not any(found[0]):
        return pair
    first, second = ({a[1] in "EW" for a in column if a and a[1]} for column in found)
    if len(first) > 1 or len(second) > 1 or first & second:
        raise InputError(
            f"{table.name} mixes latitudes (N, S) and longitudes (E, W) in its columns. "
            "Give each a column of its own."
        )
    if not (first or second):
        return pair if pair.is_directed else replace(pair, marks=frozenset(["target", "angles"]))
    east_first = True in first or False in second
    return Pair(pair.places if east_first else pair.places[::-1], "degrees")


def _enabled(table: TextTable, place: int | None) -> np.ndarray:
    words = ["" if place is None else bare(plain(row[place])) for row in table.rows]
    for line, word in zip(table.lines, words, strict=True):
        if word not in _ON + _OFF:
            raise InputError(
                f"{table.name}, line {line}: {word!r} does not say whether the point is used. "
                "Write 1 or 0."
            )
    return np.array([word in _ON for word in words], bool)


def _stated_crs(table: TextTable) -> str:
    """In QGIS's first line, which the reader has cut at its commas, or in a column."""
    for cells in table.above:
        if found := re.match(r"#\s*CRS\s*:[\s,]*(.*)", ",".join(cells).rstrip(","), re.IGNORECASE):
            return found[1]
    place = find_column(table.header, headings.SYSTEMS)
    stated = set() if place is None else {_name(row[place]) for row in table.rows} - MISSING
    if len(stated) > 1:
        raise InputError(
            f"{table.name} has points in several systems: {listed(sorted(stated))}. Keep to one."
        )
    return stated.pop() if stated else ""
