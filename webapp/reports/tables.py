"""A run's tables, and lists of runs, as CSV and xlsx."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse

from ml.core import limits
from ml.core.errors import InputError
from ml.core.result import Cell, Table
from ml.core.runner import without_guard
from ml.formats.spreadsheets import csv_bytes, xlsx_bytes
from webapp import downloads, store
from webapp.experiments.comparison import shown_settings
from webapp.experiments.models import Metric, Run
from webapp.jobs.preview import Preview

# openpyxl loads numpy, and a large workbook must not hold up predictions.
_writer = Preview()


def download(tables: Sequence[Table], stem: str, form: str) -> HttpResponse:
    """A CSV holds the first table alone."""
    if form == "csv":
        return downloads.attachment(f"{stem}.csv", csv_bytes(tables[0]))
    check_size(sum(len(table.rows) * len(table.columns) for table in tables))
    return downloads.attachment(f"{stem}.xlsx", _writer.call(xlsx_bytes, tables))


def check_size(cells: int) -> None:
    if cells > limits.WORKBOOK_CELLS:
        most = f"{limits.WORKBOOK_CELLS:,}"
        raise InputError(f"A workbook holds at most {most} cells. Take the CSV instead.", "form")


def whole(run: Run, shown: dict[str, Any]) -> Table:
    """One of the result's tables. `result.json` has its first rows, and the CSV has the rest."""
    rows = list(shown["rows"])
    if shown["row_count"] > len(rows):
        # A CSV does not say whether 007 is a number, so the first rows decide for each column.
        textual = [
            any(isinstance(c, str) and c for c in column) for column in zip(*rows, strict=True)
        ]
        path = store.local_path(run.outputs[f"{shown['name']}.csv"]["sha256"])
        with path.open(newline="", encoding="utf-8") as file:
            rest = list(csv.reader(file))[1 + len(rows) :]
        rows += [list(map(_cell, row, textual)) for row in rest]
    return Table(shown["name"], shown["title"], shown["columns"], rows)


def _cell(text: str, textual: bool) -> Cell:
    for number in () if textual else (int, float):
        with suppress(ValueError):
            return number(text)
    return without_guard(text) or None


def metrics_of(run: Run) -> Table:
    columns = ("name", "title", "value", "low", "high", "unit")
    return Table("metrics", "Metrics", columns, list(run.metrics.values_list(*columns)))


def of_runs(runs: QuerySet[Run]) -> Table:
    """A row for each run, with a column for each setting and metric that any of them has."""
    metrics: dict[Any, dict[str, Cell]] = defaultdict(dict)
    scores = Metric.objects.filter(run__in=runs.order_by().values("pk"))
    for pk, name, value, low, high in scores.values_list("run", "name", "value", "low", "high"):
        ends = {} if low is None else {f"metrics.{name}.low": low, f"metrics.{name}.high": high}
        metrics[pk] |= {f"metrics.{name}": value, **ends}
    rows = [
        {
            "run": run.number,
            "id": str(run.pk),
            "experiment": run.experiment.name,
            "operation": run.operation,
            "dataset": run.dataset_name,
            "state": run.state,
            "synthetic": run.synthetic,
            "selected": run.selected,
            "created": run.created.isoformat(timespec="seconds"),
            "seconds": run.seconds,
            "tags": ", ".join(run.tags),
            "note": run.note,
            **metrics[run.pk],
            **{f"params.{name}": _flat(value) for name, value in shown_settings(run).items()},
        }
        for run in runs.select_related("experiment").defer("outputs", "chosen_items").iterator()
    ]
    columns = list(dict.fromkeys(name for row in rows for name in row)) or ["run"]
    return Table("runs", "Runs", columns, [list(map(row.get, columns)) for row in rows])


def _flat(value: Any) -> Cell:
    return str(value) if isinstance(value, list | dict) else value
