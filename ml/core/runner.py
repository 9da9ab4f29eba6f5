"""Running an operation and writing its result, the same way behind every interface."""

import csv
import hashlib
import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.operation import Operation, Params
from ml.core.result import Cell, ScoredRow, Table
from ml.core.threads import thread_limit

MODEL_NAME = "model.mercek"
RESULT_NAME = "result.json"
SHOWN_ROWS = 200
PINNED_LIBRARIES = ("mercek", "numpy", "scipy", "pillow", "numba", "torch")
SYNTHETIC_NOTE = "This rests on simulated or generated data, not on measurements."

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.,]*$)")


def execute(
    operation: Operation,
    inputs: Sequence[Item],
    params: Params,
    context: Context,
    notes: Sequence[str] = (),
) -> dict[str, Any]:
    """Run it into the empty folder `context.out`, and return what `result.json` then holds.

    `notes` are the caller's remarks on the inputs, to stand before the operation's own.
    """
    if operation.reads and not inputs:
        raise InputError(f"{operation.name} needs at least one {operation.reads[0]} file.")
    started = time.perf_counter()
    with thread_limit(context.threads):
        result = operation.function(sorted(inputs, key=lambda item: item.name), params, context)
    tables = list(result.tables)
    if result.scored:
        tables.append(Table("scored", "Every scored item", ScoredRow._fields, result.scored.rows))
    for table in tables:
        write_csv(table, context.out / f"{table.name}.csv")
    written = (path for path in context.out.rglob("*") if path.is_file())
    hashes = {item.name: item.sha256 for item in inputs}
    synthetic = context.synthetic or result.synthetic or _has_synthetic_model(operation, params)
    document = {
        "operation": operation.name,
        "params": {name: v.name if isinstance(v, Item) else v for name, v in params},
        "inputs": _fingerprint([*inputs, *(v for _, v in params if isinstance(v, Item))]),
        "summary": result.summary,
        "notes": [*[SYNTHETIC_NOTE] * synthetic, *notes, *result.notes],
        "synthetic": synthetic,
        "metrics": {name: metric.value for name, metric in result.metrics.items()},
        "metric_details": {name: asdict(metric) for name, metric in result.metrics.items()},
        "split": result.scored.split if result.scored else None,
        "files": sorted([RESULT_NAME, *(p.relative_to(context.out).as_posix() for p in written)]),
        "seconds": round(time.perf_counter() - started, 3),
        "versions": _versions(),
        "figures": [figure.to_json(hashes) for figure in result.figures],
        "galleries": [
            {
                "title": gallery.title,
                "pictures": [
                    {"file": name, "sha256": hashes[name], "caption": caption}
                    for name, caption in gallery.pictures
                ],
            }
            for gallery in result.galleries
        ],
        "tables": [
            vars(table) | {"rows": table.rows[:SHOWN_ROWS], "row_count": len(table.rows)}
            for table in tables
        ],
    }
    text = json.dumps(document, ensure_ascii=False, allow_nan=False, default=lambda a: a.tolist())
    (context.out / RESULT_NAME).write_text(text, encoding="utf-8")
    return json.loads(text)


def _fingerprint(items: Sequence[Item]) -> str:
    """Equal for the same files with the same labels, whatever they are called."""
    content = sorted((item.sha256, sorted(item.columns.items())) for item in items)
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in PINNED_LIBRARIES}


def _has_synthetic_model(operation: Operation, params: Params) -> bool:
    from ml.core.modelfile import read_model

    files = (getattr(params, name) for name in operation.params_of_kind("model"))
    return any(read_model(file).synthetic for file in files if file)


def write_csv(table: Table, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        write_rows(table, file)


def write_rows(table: Table, file: TextIO) -> None:
    csv.writer(file).writerows(map(_inert, row) for row in (table.columns, *table.rows))


def _inert(cell: Cell) -> Cell:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def without_guard(text: str) -> str:
    """A cell as it was before `write_rows` put an apostrophe in front."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
