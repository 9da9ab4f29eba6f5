"""The cells of an xlsx workbook, as text."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any, BinaryIO

import openpyxl
from openpyxl.utils import column_index_from_string

from ml.core import limits
from ml.core.errors import InputError
from ml.core.zips import has_more_members, is_plainly_packed
from ml.formats.extents import check_sheet


def visible_sheets(file: BinaryIO) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each sheet's title and rows, beginning with the one that was open when it was saved."""
    _check_limits(file)
    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in sorted(book.worksheets, key=lambda sheet: sheet is not book.active):
        if sheet.sheet_state == "visible":
            yield sheet.title, _rows(sheet)


def _check_limits(file: BinaryIO) -> None:
    """Before openpyxl, which may parse every sheet just to open the book."""
    if has_more_members(file, limits.ARCHIVE_MEMBERS):
        raise InputError(f"holds over {limits.ARCHIVE_MEMBERS:,} files. Save the one sheet as CSV.")
    archive = zipfile.ZipFile(file)
    parts = archive.infolist()
    if not all(map(is_plainly_packed, parts)):
        raise InputError("is packed by an unusual method. Save it again as xlsx or CSV.")
    if sum(part.file_size for part in parts) > limits.TABLE_BYTES:
        megabytes = limits.TABLE_BYTES // limits.MB
        raise InputError(f"unpacks to over {megabytes} MB. Save the one sheet as CSV.")
    for part in parts:
        if "worksheets/" in part.filename and part.filename.endswith(".xml"):
            with archive.open(part) as sheet:
                check_sheet(sheet.read(part.file_size))


def _rows(sheet: Any) -> Iterator[list[str]]:
    """A cell that is merged down a column gives its value to each of its rows."""
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    merges = _merges(sheet)
    running: dict[int, tuple[int, str]] = {}
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [_text(value) for value in values]
        for place, last in merges.get(number, ()):
            if place < len(cells):
                running[place] = (last, cells[place])
        running = {place: merge for place, merge in running.items() if merge[0] >= number}
        for place, (_, text) in running.items():
            cells += [""] * (place + 1 - len(cells))
            cells[place] = text
        yield cells


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row, each merged range's column index and last row.

    openpyxl reports these only outside its read-only mode, where it makes an object for every
    cell of a range, however vast.
    """
    with sheet._get_source() as source:
        ranges = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', source.read())
    merges = defaultdict(list)
    for column, first, last in ranges:
        merges[int(first)].append((column_index_from_string(column.decode()) - 1, int(last)))
    return merges


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as a spreadsheet shows, and 7.0 as 7
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)
