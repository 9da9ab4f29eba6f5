"""Whether a table is past its limits, found by counting in its bytes before any cell is made."""

import re
from functools import partial
from pathlib import Path

from ml.core import limits
from ml.core.errors import InputError

_BLANKS = b'\t;|, "\0\x1a'
_LINES_AND_FILLING = bytes(10 if byte in b"\r\n" else ord("x") for byte in range(256))
_LEAST_CELL_BYTES = len("<c></c>")
_ROW_NUMBER = re.compile(rb'<row r="(\d{1,15})"')
_COLUMN_LETTERS = re.compile(rb"[A-Z]{1,3}")


def check_extent(rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    """`rows` counts the header."""
    for count, most, what in (
        (rows - 1, limits.TABLE_ROWS, "rows"),
        (columns, limits.TABLE_COLUMNS, "columns"),
        (cells, limits.TABLE_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(f"has over {most:,} {what}. Split it.")


def check_bytes(path: Path) -> None:
    if path.stat().st_size > limits.TABLE_BYTES:
        raise InputError(f"is over {limits.TABLE_BYTES // limits.MB} MB. Split it.")


def check_lines(path: Path) -> None:
    """Lines of separators alone, of which a spreadsheet may write a million, are not counted."""
    count, last = 0, b""
    with path.open("rb") as file:
        for piece in iter(partial(file.read, limits.MB), b""):
            marks = last + piece.translate(_LINES_AND_FILLING, _BLANKS)
            count, last = count + marks.count(b"x\n"), marks[-1:]
            check_extent(rows=count + (last == b"x"))


def check_cells(text: str, delimiter: str) -> None:
    """Several spaces may part two cells, so those are left to be counted as they are read."""
    if delimiter != " " and text.count(delimiter) + text.count("\n") > limits.TABLE_CELLS:
        unquoted = re.sub(r'"[^"]*"', "", text)
        check_extent(cells=unquoted.count(delimiter) + unquoted.count("\n"))


def check_sheet(xml: bytes) -> None:
    """A worksheet's XML. Cells and rows that it skips count too, as openpyxl makes them all."""
    from openpyxl.utils import column_index_from_string

    check_extent(rows=xml.count(b"</c></row>"))
    cells = start = 0
    while (end := xml.find(b"</row>", start)) >= 0:
        if end - start > _LEAST_CELL_BYTES * limits.TABLE_COLUMNS:
            check_extent(columns=xml.count(b"</c>", start, end))
        at = xml.rfind(b'<c r="', start, end)
        if at >= 0 and (letters := _COLUMN_LETTERS.match(xml, at + len(b'<c r="'))):
            cells += column_index_from_string(letters[0].decode())
        start = end + 1
    check_extent(cells=max([cells, *map(int, _ROW_NUMBER.findall(xml))]))
