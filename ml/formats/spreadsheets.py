"""Tables as files that spreadsheets open, with text that stays text."""

import io
import math
import re
from collections.abc import Sequence
from typing import Any

from ml.core.result import Cell, Table
from ml.core.runner import write_rows

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def csv_bytes(table: Table) -> bytes:
    """With a byte-order mark, without which Excel garbles every letter beyond ASCII."""
    text = io.StringIO(newline="")
    write_rows(table, text)
    return text.getvalue().encode("utf-8-sig")


def xlsx_bytes(tables: Sequence[Table]) -> bytes:
    """A workbook with a sheet for each table."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def kept(sheet: Any, value: Cell) -> Any:
        if isinstance(value, float) and not math.isfinite(value):
            value = str(value)
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _NOT_XML.sub("", value))
        cell.data_type = "s"  # openpyxl takes "=1+1" for a formula, and "#N/A" for an error
        return cell

    book = Workbook(write_only=True)
    for table in tables:
        sheet = book.create_sheet(re.sub(r"[^\w -]", "_", table.name)[:28])
        sheet.freeze_panes = "A2"
        for row in (table.columns, *table.rows):
            sheet.append([kept(sheet, value) for value in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
