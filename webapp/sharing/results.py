"""The form that pages and reports expect of a `result.json`, for one that comes from outside."""

from collections.abc import Container
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ml.core.faults import first_fault
from ml.core.result import Cell


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _Trace(_Part):
    pictures: list[Any] = []


class _Figure(_Part):
    title: str
    data: list[_Trace]
    layout: dict[str, Any]


class _Picture(_Part):
    file: str
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    caption: str


class _Gallery(_Part):
    title: str
    pictures: list[_Picture]


class _Table(_Part):
    name: str
    title: str
    columns: list[Cell]
    rows: list[list[Cell | bool]]
    row_count: int = Field(ge=0, lt=2**63)


class _Result(_Part):
    summary: str = ""
    notes: list[str] = []
    metrics: dict[str, Any] = {}
    versions: dict[str, str] = {}
    figures: list[_Figure] = []
    galleries: list[_Gallery] = []
    tables: list[_Table] = []


def check_result(text: bytes, outputs: Container[str], run: str) -> None:
    """Raises ValueError. `outputs` are the names of the run's files."""
    try:
        result = _Result.model_validate_json(text)
    except ValidationError as error:
        fault = first_fault(error)
        where = fault.place or "the whole"
        raise ValueError(f"the result of {run} is malformed ({where}: {fault.cause})") from error
    for table in result.tables:
        if any(len(row) != len(table.columns) for row in table.rows):
            raise ValueError(f"the result of {run} is malformed (a row does not fit its table)")
        if f"{table.name}.csv" not in outputs:
            raise ValueError(f"the result of {run} is malformed (a table has no file)")
