"""The one table reader: delimited text and xlsx, however a spreadsheet or a person saved them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats import extents, lists
from ml.formats.kinds import kind_of
from ml.formats.numerals import MARKS, readings
from ml.formats.text import decode, fold, tidy

# Windows-1254 differs from Western Europe's 1252 only in its Icelandic letters and ž.
ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1254"]
DELIMITERS = "\t;|,"  # on a tie the first wins, since commas also come inside numbers
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!", "#YOK", "#DEĞER!")
MISSING = frozenset(("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", *_SPREADSHEET_ERRORS))

_SAMPLE_ROWS = 200
_END = "\0"

IsHeading = Callable[[str], bool]


class _Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class TextTable:
    """Rows of trimmed text, each as long as `header`, and the line on which each begins.

    `decimal` is the mark that the file's format implies, if any. `notes` tell of unread sheets.
    Of a list of numbers, `above` holds the rows before the table, and `header` may be all "".
    `places` are the columns' own in the file, counted from 0, since empty ones are left out.
    """

    name: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    decimal: str | None = None
    notes: Sequence[str] = ()
    above: Sequence[list[str]] = ()
    places: Sequence[int] = ()

    def column(self, heading: str) -> list[str]:
        found = [index for index, text in enumerate(self.header) if fold(text) == fold(heading)]
        if len(found) != 1:
            raise InputError(
                f"{self.name} needs one column called {heading!r}, and has {len(found)}. "
                f"Its columns are: {', '.join(self.header)}."
            )
        return [row[found[0]] for row in self.rows]

    def numbers(self, heading: str, decimal: str | None = None) -> list[float | None]:
        """A column's numbers, with None for a missing one.

        Unless `decimal` gives the mark, the column's own values settle it, or else the table's.
        """
        return self.read_numbers(self.column(heading), heading, decimal)

    def read_numbers(
        self, texts: Sequence[str], heading: str, decimal: str | None = None
    ) -> list[float | None]:
        """As `numbers`, for a column that its heading does not single out."""
        marks = decimal or _shown_marks(texts) or _shown_marks(chain(*self.rows)) or self.decimal
        numbers = []
        for line, text in zip(self.lines, texts, strict=True):
            fitting = readings(text)
            values = {fitting[mark] for mark in marks or MARKS if mark in fitting}
            where = f"{self.name}, line {line}: {text!r} in column {heading!r}"
            if len(values) > 1:
                raise InputError(
                    f"{where} could be {min(values):.15g} or {max(values):.15g}. Write it without "
                    "a thousands separator, or with a further 0 after its decimals."
                )
            if not values and text not in MISSING:
                raise InputError(f"{where} is not a number. Correct it, or leave the cell empty.")
            numbers.append(values.pop() if values else None)
        return numbers


def _shown_marks(texts: Iterable[str]) -> str:
    """The decimal marks that some value cannot do without."""
    return "".join({mark for found in map(readings, texts) if len(found) == 1 for mark in found})


def read_table(
    item: Item, is_heading: IsHeading = lambda text: False, numeric: bool = False
) -> TextTable:
    """Read a table that has a header row. Its content, not its name, tells xlsx from text.

    `is_heading` recognises a column name that the caller expects. That settles which row is the
    header, and which sheet holds the table; without it their shapes do. A `numeric` table may
    lack the header, and have spaces between its columns.
    """
    path = item.path
    try:
        extents.check_bytes(path)
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"\xd0\xcf\x11\xe0":
            raise InputError("is an old .xls file or has a password. Save it as plain xlsx or CSV.")
        read = _read_workbook if start == b"PK\3\4" else _read_text
        return read(path, item.name, is_heading, numeric)
    except InputError as error:
        raise InputError(f"{item.name} {error}") from error


def _read_workbook(path: Path, name: str, is_heading: IsHeading, numeric: bool) -> TextTable:
    from ml.formats.workbooks import visible_sheets

    try:
        with path.open("rb") as file:
            sheets = {title: _filled(enumerate(rows, 1)) for title, rows in visible_sheets(file)}
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError("is damaged, or is not xlsx. Save it again as xlsx or CSV.") from error
    fits = {title: _fit(rows, is_heading) for title, rows in sheets.items() if rows}
    expected = (title for title, (has_heading, _) in fits.items() if has_heading)
    title = next(expected, None) or max(fits, key=lambda title: fits[title], default="")
    notes = [
        f"{name}: the sheet {title!r} was read, and {other!r} was not."
        for other in fits
        if other != title
    ]
    rows = sheets.get(title, [])
    width = max((len(row.cells) for row in rows), default=0)
    above, header, below = _parts(rows, is_heading, numeric)
    return replace(_body(name, header, below, width), decimal=".", notes=notes, above=above)


def _read_text(path: Path, name: str, is_heading: IsHeading, numeric: bool) -> TextTable:
    extents.check_lines(path)
    text = decode(path.read_bytes(), ENCODINGS)
    if text is None or _END in text:
        raise InputError("is not text in a known encoding. Save it as CSV UTF-8, or as xlsx.")
    text = text.rstrip("\x1a")  # the end-of-file mark of DOS programs
    if declared := re.match(r'"?sep=([^"\r\n])"?[^\r\n]*', text, re.IGNORECASE):
        delimiter, text = declared[1], text[declared.end() :]
    elif numeric:
        delimiter = lists.find_delimiter(lambda mark: [row.cells for row in _sample(text, mark)])
    else:
        delimiter = max(DELIMITERS, key=lambda mark: _fit(_sample(text, mark), is_heading))
    extents.check_cells(text, delimiter)
    # By the sample's last whole rows, since a title above the table may have many words.
    extents.check_extent(columns=min(map(_count, _sample(text, delimiter)[-3:-1]), default=0))
    above, header, below = _parts(_filled(_split(text, delimiter)), is_heading, numeric)
    if numeric and delimiter == " ":
        names = header.cells if any(header.cells) else None
        lists.check_spaced(names, [row.cells for row in below], [row.line for row in below])
    decimal = "." if delimiter == "," else None
    return replace(_body(name, header, below), decimal=decimal, above=above)


def _sample(text: str, delimiter: str) -> list[_Row]:
    try:
        return _filled(islice(_split(text[: limits.MB], delimiter), _SAMPLE_ROWS))
    except InputError:  # the wrong delimiter can leave a quotation mark open
        return _filled(islice(_split(text[: limits.MB].replace('"', ""), delimiter), _SAMPLE_ROWS))


def _split(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # A quotation mark that is never closed swallows the rest of the file, and so the end mark.
    text = text.replace("\t", " ") if delimiter == " " else text
    lines = chain(io.StringIO(text, newline=None), [_END])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_END] and line == reader.line_num:
                return
            if cells and cells[-1].endswith(_END):
                break
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        pass
    raise InputError(
        f'has a cell on line {line} that is far too long, or whose opening " is never closed. '
        "Close the quotation, or remove the mark."
    )


def _filled(rows: Iterable[tuple[int, list[str]]]) -> list[_Row]:
    """The rows that hold anything, trimmed."""
    kept: list[_Row] = []
    count = 0
    for line, cells in rows:
        count += len(cells) or 1
        cells = [tidy(cell) for cell in cells]
        if any(cells):
            kept.append(_Row(line, cells))
        if len(kept) > limits.TABLE_ROWS or count > limits.TABLE_CELLS:
            extents.check_extent(rows=len(kept), cells=count)
    return kept


def _count(row: _Row) -> int:
    return len(row.cells) - row.cells.count("")


def _is_comment(row: _Row, width: int = 0) -> bool:
    """A row that starts with "#12" and has a value under each of `width` names is data."""
    return row.cells[0].startswith("#") and (_count(row) == 1 or len(row.cells) != width)


def _has_heading(row: _Row, is_heading: IsHeading) -> bool:
    """Rows such as "File:, trial" above the header, or "a.jpg, photo" below it, do not count."""
    return (
        _count(row) > 1
        and any(is_heading(cell.lstrip("# ")) for cell in row.cells)
        and not (_count(row) == 2 and row.cells[0].endswith(":"))
        and not any(map(kind_of, row.cells))
    )


def _find_header(rows: Sequence[_Row], is_heading: IsHeading) -> tuple[int, bool]:
    """The header's index among the rows, and whether it holds an expected name."""
    sample = rows[:_SAMPLE_ROWS]
    counts = Counter(_count(row) for row in sample if not _is_comment(row))
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    expected = [index for index, row in enumerate(sample) if _has_heading(row, is_heading)]
    if expected:
        return max(expected, key=lambda index: min(_count(sample[index]), usual)), True
    # A title is narrower than the table. The header lacks a name at most over the row numbers.
    wide = (
        index
        for index, row in enumerate(sample)
        if not _is_comment(row) and _count(row) >= max(usual - (not row.cells[0]), min(usual, 2))
    )
    return next(wide, 0), False


def _fit(rows: Sequence[_Row], is_heading: IsHeading) -> tuple[bool, int]:
    """How much these rows look like the table that is wanted."""
    if not rows:
        return False, 0
    index, expected = _find_header(rows, is_heading)
    width = len(rows[index].cells)
    return expected, sum(len(row.cells) == width for row in rows[index:] if _count(row) > 1)


def _parts(
    rows: Sequence[_Row], is_heading: IsHeading, numeric: bool
) -> tuple[list[list[str]], _Row, Sequence[_Row]]:
    """The rows above the header, the header, and the rows below it."""
    if not rows:
        raise InputError("is empty. It needs a row of column names, and values below them.")
    if numeric:
        index, headed = lists.find_start([row.cells for row in rows[:_SAMPLE_ROWS]], is_heading)
    else:
        index, headed = _find_header(rows, is_heading)[0], True
    above, (line, names) = [row.cells for row in rows[:index]], rows[index]
    if not headed:
        return above, _Row(line, [""] * max(len(row.cells) for row in rows[index:])), rows[index:]
    if all(readings(name) for name in names if name):
        raise InputError(f"has no header. Put a row of column names above line {line}.")
    return above, rows[index], rows[index + 1 :]


def _body(table_name: str, first: _Row, rows: Sequence[_Row], width: int = 0) -> TextTable:
    """The table without comments or empty columns."""
    line, names = first
    width = max(width, len(names))
    # Files that were joined end to end repeat their header.
    body = [row for row in rows if row.cells != names and not _is_comment(row, width)]
    used = {place for place, name in enumerate(names) if name}
    for row in body:
        if any(row.cells[width:]):
            raise InputError(
                f"has more values on line {row.line} than column names on line {line}. Name every "
                "column, and put quotation marks round a value that holds the separator."
            )
        if len(used) < width:
            used.update(place for place, cell in enumerate(row.cells) if cell)
    extents.check_extent(columns=len(used), cells=len(used) * len(body))
    places = sorted(used)

    def pick(cells: list[str]) -> list[str]:
        return [cells[place] if place < len(cells) else "" for place in places]

    header = pick([names[0].lstrip("# ") or names[0], *names[1:]])
    cells, lines = [pick(row.cells) for row in body], [row.line for row in body]
    return TextTable(table_name, header, cells, lines, places=places)
