"""The shell commands that repeat a run, and the files that they need."""

import json
import posixpath
import shlex
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from ml.core.result import Table
from ml.core.runner import MODEL_NAME
from ml.formats.kinds import kind_of
from ml.formats.spreadsheets import csv_bytes
from webapp import store
from webapp.experiments.models import Run
from webapp.proxy import public_origin

_CURL = 'curl -fsS -H "Authorization: Bearer $MERCEK_TOKEN"'


def changed_settings(run: Run) -> dict[str, Any]:
    """The parameters that are not at their defaults."""
    operation = run.declared
    defaults = {p.name: p.default for p in operation.parameters} if operation else {}
    return {name: value for name, value in run.params.items() if value != defaults.get(name)}


def commands(run: Run, request: HttpRequest) -> dict[str, str]:
    """For a POSIX shell. Each is empty if the run cannot be repeated in that way."""
    operation = run.declared
    if operation is None or run.is_recording:
        return {"command": "", "again": "", "submit": ""}

    def url(name: str, *args: Any) -> str:
        return shlex.quote(public_origin(request) + reverse(name, args=args))

    folder = f"run-{run.number}"
    files = {name: f"{folder}/{path}" for name, path in _setting_paths(run).items()}
    settings = [f"{name}={_typed(v)}" for name, v in (changed_settings(run) | files).items()]
    words = ["mercek", "run", run.operation, *[f"{folder}/inputs"] * bool(operation.reads)]
    words += [*["--set"] * bool(settings), *settings, "--out", f"{folder}/result"]
    fetching = [
        f"{_CURL} -o {folder}.zip {url('run-inputs', run.pk)}",
        f"python3 -m zipfile -e {folder}.zip {folder}",
    ]
    place = {"dataset": run.dataset_id} if operation.reads else {"project": run.project_id}
    body = {"operation": run.operation, **place, "params": changed_settings(run)}
    body |= {"items": run.chosen_items} if run.chosen_items else {}
    text = json.dumps(body | {"experiment": run.experiment.name}, ensure_ascii=False, default=str)
    submit = f"{_CURL} -H 'Content-Type: application/json' -d {shlex.quote(text)} {url('run-list')}"
    return {
        "command": " &&\n".join([*fetching * bool(operation.reads or files), shlex.join(words)]),
        "again": f"{_CURL} -X POST {url('run-again', run.pk)}",
        "submit": submit if all(place.values()) else "",
    }


def _typed(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _setting_paths(run: Run) -> dict[str, str]:
    """Where each parameter's file lies in the zip. A model's name is no file name."""
    models = run.declared.params_of_kind("model") if run.declared else []
    names = {name: posixpath.basename(file["name"]) for name, file in run.param_files.items()}
    return {key: f"settings/{key}/{MODEL_NAME if key in models else names[key]}" for key in names}


def pinned_files(run: Run) -> dict[str, str | bytes]:
    """What the run was given, laid out for `mercek run`: {path: a stored hash, or the bytes}."""
    inputs = store.read_json(run.inputs)
    files: dict[str, str | bytes] = {}
    for entry in inputs:
        for file in (entry, *entry.get("sides", {}).values()):
            files[f"inputs/{file['name']}"] = file["sha256"]
    for name, path in _setting_paths(run).items():
        files[path] = run.param_files[name]["sha256"]
        for side in run.param_files[name].get("sides", {}).values():
            files[f"settings/{name}/{posixpath.basename(side['name'])}"] = side["sha256"]
    columns = list(dict.fromkeys(name for entry in inputs for name in entry.get("columns", ())))
    # Beside tables alone, a labels.csv would be taken to label their dates.
    if columns and any(kind_of(entry["name"]) != "table" for entry in inputs):
        rows = [[entry["name"], *map(entry["columns"].get, columns)] for entry in inputs]
        files["inputs/labels.csv"] = csv_bytes(Table("labels", "", ["file", *columns], rows))
    return files
