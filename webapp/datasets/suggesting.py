"""Taking a prediction run's answers as suggestions."""

import csv
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from ml.core.errors import InputError
from ml.core.runner import without_guard
from webapp import store
from webapp.datasets import columns, editing
from webapp.datasets.models import Dataset
from webapp.experiments.models import Run

PREDICTIONS = "predictions.csv"


def predicting_runs(dataset: Dataset) -> QuerySet[Run]:
    """Those on this dataset that labelled its files, newest first."""
    return dataset.runs.filter(outputs__has_key=PREDICTIONS).order_by("-number")


@transaction.atomic
def take_suggestions(dataset: Dataset, run: Run, column: str) -> int:
    """For each item that is still the file which the run saw. Returns how many."""
    if not predicting_runs(dataset).filter(pk=run.pk).exists():
        raise InputError(f"{run} is not a finished prediction on {dataset.name}.", "run")
    seen = {entry["name"]: entry["sha256"] for entry in store.read_json(run.inputs)}
    rows = dataset.items.values_list("name", "sha256", "id")
    ids = {name: pk for name, sha256, pk in rows if seen.get(name) == sha256}
    answers: dict[UUID, tuple[str, float | None]] = {}
    path = store.local_path(run.outputs[PREDICTIONS]["sha256"])
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row.get("confidence") == "":  # a verdict such as "out of range", and no class
                continue
            if (pk := ids.get(without_guard(row.get("file", "")))) and row.get("label"):
                sure = float(row["confidence"]) if row.get("confidence") else None
                answers[pk] = (without_guard(row["label"]), sure)
    editing.suggest(dataset, columns.checked_column(dataset, column), answers, model_name(run))
    return len(answers)


def model_name(run: Run) -> str:
    return run.param_files.get("model", {}).get("name", str(run))
