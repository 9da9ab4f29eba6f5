"""Turning finished uploads into items. It runs in a child process: decoders can crash."""

import itertools
import shutil
import time
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from ml.core import items, limits
from ml.core.errors import InputError
from ml.formats import kinds
from ml.formats.labels import assign_columns, is_label_table
from webapp import store
from webapp.datasets import labelling, uploads
from webapp.datasets.models import (
    LABEL_TABLE,
    Dataset,
    Item,
    Rejection,
    Upload,
    UploadState,
    delete_parts,
)

POLL_S = 0.05
TRIES = 2
# While files keep arriving, labelling them all again gets at most this share of the time.
LABELLING_SHARE = 0.2


def read_forever(worker_id: UUID, scratch: Path) -> None:
    label_again_at = 0.0
    while True:
        if read_next(worker_id, scratch):
            continue
        started = time.monotonic()
        if started >= label_again_at:
            labelling.label_changed_datasets()
            label_again_at = started + (time.monotonic() - started) / LABELLING_SHARE
        time.sleep(POLL_S)


def read_next(worker_id: UUID, scratch: Path) -> bool:
    """Read the upload that has waited longest. False if there is none."""
    queued = Upload.objects.filter(state=UploadState.QUEUED)
    upload = queued.select_related("dataset").order_by("created").first()
    if upload is None:
        return False
    upload.attempt += 1
    if queued.filter(pk=upload.pk).update(
        state=UploadState.READING, worker=worker_id, attempt=upload.attempt
    ):
        path = scratch / "upload"
        try:
            uploads.assemble(upload, path)
            add_file(upload.dataset, upload.name, path, scratch)
        except Exception:
            if _held(upload).exists():  # else it was deleted meanwhile, perhaps with its dataset
                raise
        finally:
            path.unlink(missing_ok=True)
        if _held(upload).update(state=UploadState.DONE, worker=None, parts=[]):
            delete_parts(upload.parts)
    return True


def release(worker_id: UUID, cause: str) -> None:
    """The reader died. Give its file another try, then list it as unreadable."""
    for upload in Upload.objects.filter(state=UploadState.READING, worker=worker_id):
        if upload.attempt < TRIES:
            _held(upload).update(state=UploadState.QUEUED)
        else:
            upload.dataset.reject(upload.name, f"The process reading {upload.name} {cause}.")
            _held(upload).delete()  # so that sending it again is not taken for a repeat


def requeue_abandoned() -> None:
    Upload.objects.filter(state=UploadState.READING, worker=None).update(state=UploadState.QUEUED)


def _held(upload: Upload) -> QuerySet[Upload]:
    return Upload.objects.filter(pk=upload.pk, state=UploadState.READING, attempt=upload.attempt)


def add_file(dataset: Dataset, name: str, path: Path, scratch: Path) -> None:
    """Keep a local file, or each member of a zip, as an item, or list why not."""
    if kinds.is_litter(name):
        return
    try:
        file = items.Item.from_path(path, name)
        if kinds.kind_of(name) == "archive":
            _add_members(dataset, file, scratch)
        else:
            _add(dataset, file, on_its_own="/" not in name)
    except InputError as error:
        dataset.reject(name, str(error))


def _add_members(dataset: Dataset, archive: items.Item, scratch: Path) -> None:
    from ml.formats.archives import members

    Rejection.objects.filter(dataset=dataset, name=archive.name).delete()
    path = scratch / "member"
    inside = list(members(archive))
    # As when it is unpacked by hand: bare.zip and full.zip are then two classes.
    flat = not any("/" in member.name for member in inside)
    folder = f"{PurePosixPath(archive.name).with_suffix('')}/" if flat else ""
    for member in inside:
        name = folder + member.name
        try:
            with member.open() as packed, path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, limits.MB)
            _add(dataset, items.Item.from_path(path, name), on_its_own=False)
        except InputError as error:
            dataset.reject(name, str(error))
    path.unlink(missing_ok=True)


def _add(dataset: Dataset, file: items.Item, on_its_own: bool) -> None:
    from ml.formats.images import inspect_image

    kind = kinds.kind_of(file.name)
    info: dict[str, Any] = {}
    if kind == "image":
        info, thumbnail = inspect_image(file)
        store.put(store.thumbnail_key(file.sha256), BytesIO(thumbnail))
    elif kind == "table":
        # A folder may hold other tables with a `file` column, such as earlier predictions.
        if not (on_its_own or is_label_table(file.name)):
            raise InputError(
                f"{file.name} is not named labels.csv or labels.xlsx. "
                "To take labels from it, rename it or add it on its own."
            )
        assign_columns([], [file])
        kind = LABEL_TABLE
    elif kind == "archive":
        raise InputError(f"{file.name} is a zip inside a zip. Add it on its own.")
    else:
        raise InputError(f"{file.name}: {kinds.unread_reason(file.name)}")
    store.keep_file(file.path, file.sha256)
    facts = {"kind": kind, "sha256": file.sha256, "size": file.path.stat().st_size, "info": info}
    _record(dataset, file.name, facts)


@transaction.atomic
def _record(dataset: Dataset, name: str, facts: dict[str, Any]) -> None:
    """A new label table replaces the one of its name. Two different photos are both kept."""
    Rejection.objects.filter(dataset=dataset, name=name).delete()
    if facts["kind"] == LABEL_TABLE:
        Item.objects.filter(dataset=dataset, name=name).delete()
    path = PurePosixPath(name)
    for number in itertools.count(2):
        item, _ = Item.objects.get_or_create(facts, dataset=dataset, name=name)
        if item.sha256 == facts["sha256"]:
            break
        name = str(path.with_stem(f"{path.stem} ({number})"))
    dataset.mark_changed()
