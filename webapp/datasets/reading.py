"""The loop that takes finished uploads in. It runs in a child process: decoders can crash."""

import time
from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from django.db.models import QuerySet

from webapp.datasets import intake, labelling, uploads
from webapp.datasets.models import (
    Upload,
    UploadState,
    delete_parts,
)

POLL_S = 0.05
TRIES = 2
# While files keep arriving, labelling gets at most this share of the time.
LABELLING_SHARE = 0.2


def read_forever(worker_id: UUID, scratch: Path) -> None:
    label_again_at = 0.0

    def label_now_and_then() -> None:
        nonlocal label_again_at
        if (started := time.monotonic()) >= label_again_at:
            labelling.label_changed_datasets()
            label_again_at = started + (time.monotonic() - started) / LABELLING_SHARE

    while True:
        busy = read_next(worker_id, scratch, label_now_and_then)
        label_now_and_then()
        if not busy:
            time.sleep(POLL_S)


def read_next(worker_id: UUID, scratch: Path, meanwhile: Callable[[], None] = lambda: None) -> bool:
    """Read the upload that has waited longest, calling `meanwhile` between a zip's members.

    False if there is none.
    """
    queued = Upload.objects.filter(state=UploadState.QUEUED)
    upload = queued.select_related("dataset").order_by("created").first()
    if upload is None:
        return False
    upload.attempt += 1
    if queued.filter(pk=upload.pk).update(
        state=UploadState.READING, worker=worker_id, attempt=upload.attempt
    ):
        path = scratch / "upload"

        def go_on() -> bool:
            meanwhile()
            return _held(upload).exists()

        try:
            uploads.assemble(upload, path)
            intake.add_file(upload.dataset, upload.name, path, scratch, go_on)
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
