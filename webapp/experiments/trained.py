"""Trained models: kept from runs, uploaded again, and applied to one file at once."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.items import Item
from ml.core.runner import MODEL_NAME, execute
from webapp import store
from webapp.accounts.models import Project
from webapp.experiments.models import Run, TrainedModel
from webapp.jobs.preview import preview


def describe(file: Item) -> dict[str, Any]:
    """What a model file says of itself. Call it in a child process."""
    from ml.core.modelfile import read_model

    model = read_model(file)
    return {name: getattr(model, name) for name in ("applied_by", "description", "synthetic")}


def from_run(run: Run, outputs: dict[str, dict[str, Any]]) -> TrainedModel | None:
    """The unsaved row for the model among a run's outputs."""
    if MODEL_NAME not in outputs:
        return None
    facts = describe(store.stored_item(MODEL_NAME, outputs[MODEL_NAME]["sha256"]))
    name = f"{run.dataset_name[:180]}, run {run.number}"
    return TrainedModel(project=run.project, run=run, name=name, **facts, **outputs[MODEL_NAME])


def from_upload(project: Project, upload: UploadedFile, name: str = "") -> TrainedModel:
    with _on_disk(upload) as file:
        facts = preview.call(describe, file)
        find_operation(facts["applied_by"])
        facts |= {"sha256": store.keep_file(file.path, file.sha256), "size": upload.size}
    return TrainedModel.objects.create(project=project, name=name or file.name[:200], **facts)


def predict(model: TrainedModel, upload: UploadedFile) -> dict[str, Any]:
    """Apply the model to one file, without a run. Nothing is stored."""
    with _on_disk(upload) as file:
        stored = store.stored_item(**model.pinned())
        return preview.call(_apply, model.applied_by, stored, file)


def _apply(operation_name: str, model: Item, file: Item) -> dict[str, Any]:
    operation = find_operation(operation_name)
    params = operation.validate(dict.fromkeys(operation.params_of_kind("model"), model))
    out = file.path.with_name("out")
    out.mkdir()
    return execute(operation, [file], params, Context(out, threads=1))


@contextlib.contextmanager
def _on_disk(upload: UploadedFile) -> Iterator[Item]:
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as folder:
        path = Path(folder, "upload")
        with path.open("wb") as file:
            shutil.copyfileobj(upload, file)
        yield Item.from_path(path, upload.name)
