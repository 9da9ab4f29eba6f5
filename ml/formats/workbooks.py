"""The cells of an xlsx workbook, as text."""

import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any, BinaryIO

import openpyxl

from ml.core import limits
from ml.core.errors import InputError


def visible_sheets(file: BinaryIO) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each sheet's title and rows, beginning with the one that was open when it was saved."""
    if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > limits.TABLE_BYTES:
        megabytes = limits.TABLE_BYTES // limits.MB
        raise InputError(f"unpacks to over {megabytes} MB. Save the one sheet as CSV.")
    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in sorted(book.worksheets, key=lambda sheet: sheet is not book.active):
        if sheet.sheet_state == "visible":
            yield sheet.title, _rows(sheet)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    for row in sheet.iter_rows(values_only=True):
        yield [_text(value) for value in row]


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as a spreadsheet shows, and 7.0 as 7
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)
