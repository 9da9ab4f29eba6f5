"""Trained models: kept from runs, uploaded again, and applied to one file at once."""

import contextlib
import io
import shutil
import tempfile
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from ml.core import limits
from ml.core.catalogue import find_operation, studies
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.runner import MODEL_NAME, execute
from ml.formats.kinds import SIDE, kind_of, pair_sides
from ml.formats.text import listed
from webapp import store
from webapp.accounts.models import Project
from webapp.experiments.models import Run, TrainedModel
from webapp.jobs.preview import Preview, preview

SHOWN_PX = 1200

# Apart from the editors' process: they neither wait for a network to load, nor unload it when a
# view of theirs times out. By whether the study starts with torch.
_WARM = {False: Preview(), True: Preview(with_torch=True)}


def describe(file: Item) -> dict[str, Any]:
    """What a model file says of itself. Call it in a child process."""
    from ml.core.modelfile import read_model

    model = read_model(file)
    facts = {name: getattr(model, name) for name in ("applied_by", "description", "synthetic")}
    return facts | {"simulated_only": model.settings.get("simulated_only") is True}


def from_run(run: Run, outputs: dict[str, dict[str, Any]]) -> TrainedModel | None:
    """The unsaved row for the model among a run's outputs."""
    if MODEL_NAME not in outputs:
        return None
    facts = describe(store.stored_item(MODEL_NAME, outputs[MODEL_NAME]["sha256"]))
    name = f"{run.dataset_name[:180]}, run {run.number}"
    return TrainedModel(project=run.project, run=run, name=name, **facts, **outputs[MODEL_NAME])


def from_upload(project: Project, upload: UploadedFile, name: str = "") -> TrainedModel:
    with on_disk(upload) as file:
        facts = preview.call(describe, file)
        find_operation(facts["applied_by"])
        facts |= {"sha256": store.keep_file(file.path, file.sha256), "size": upload.size}
    return TrainedModel.objects.create(project=project, name=name or file.name[:200], **facts)


def predict(model: TrainedModel, uploads: Sequence[UploadedFile]) -> dict[str, Any]:
    """Apply the model to one file, which may come with its side files. Nothing is stored."""
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(on_disk(upload)) for upload in uploads]
        return apply_to(model.applied_by, model.pinned(), [_with_sides(files)])


def _with_sides(files: Sequence[Item]) -> Item:
    named = {file.name: file for file in files}
    main = [file for file in files if kind_of(file.name) != SIDE]
    if not main:
        raise InputError(f"{files[0].name} only describes another file. Send both.", "file")
    sides = pair_sides(named).get(main[0].name, {})
    if len(files) > 1 + len(sides):
        raise InputError(
            f"{listed(list(named))} are not one file and its side files, which share its name. "
            "For many files, put them in a dataset.",
            "file",
        )
    return replace(main[0], sides={suffix: named[name] for suffix, name in sides.items()})


def apply_to(
    operation: str, model: dict[str, Any], files: Sequence[Item], **values: Any
) -> dict[str, Any]:
    """The result of the operation with a pinned model, at once and without a run."""
    stored = store.stored_item(**model)
    process = _WARM[studies()[find_operation(operation).study].uses_torch]
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as out:
        return process.call(_apply, operation, stored, files, values, Path(out))


def _apply(
    name: str, model: Item, files: Sequence[Item], values: dict[str, Any], out: Path
) -> dict[str, Any]:
    operation = find_operation(name)
    params = operation.validate(values | dict.fromkeys(operation.params_of_kind("model"), model))
    result = execute(operation, files, params, Context(out, threads=1))
    return result | {"pictures": _made_pictures(result["files"], files, out)}


def _made_pictures(names: Sequence[str], files: Sequence[Item], out: Path) -> list[dict[str, Any]]:
    """Pictures made of the files, which keep their stems. Nothing is stored, so they are sent."""
    from ml.formats.images import read_srgb

    stems = {PurePosixPath(file.name).stem for file in files}
    pictures = []
    for name in names:
        if kind_of(name) == "image" and PurePosixPath(name).stem in stems:
            path, shown = out / name, io.BytesIO()
            read_srgb(Item.from_path(path, name), SHOWN_PX).save(shown, "PNG", compress_level=1)
            small = path.stat().st_size <= limits.ANSWERED_FILE_BYTES
            content = b64encode(path.read_bytes()).decode() if small else None
            pictures.append(
                {"name": name, "shown": b64encode(shown.getvalue()).decode(), "content": content}
            )
    return pictures


@contextlib.contextmanager
def on_disk(upload: UploadedFile) -> Iterator[Item]:
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as folder:
        path = Path(folder, "upload")
        with path.open("wb") as file:
            shutil.copyfileobj(upload, file)
        yield Item.from_path(path, upload.name)
