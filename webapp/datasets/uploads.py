"""Receiving a file in parts, so that a broken transfer goes on where it stopped."""

import io
import shutil
import uuid
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import default_storage
from django.utils import timezone

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.kinds import clean_name
from webapp import store
from webapp.datasets.models import Dataset, Upload, UploadState, delete_parts
from webapp.rest import Conflict

KEPT_UNFINISHED = timedelta(days=7)


def begin(dataset: Dataset, user: Any, name: str, size: int, tag: str = "") -> Upload:
    """Announce a file. The same name, size and tag give back the upload that was broken off."""
    if size > limits.FILE_BYTES:
        raise InputError(
            f"{name} is over the limit of {limits.FILE_BYTES // limits.GB} GB.", "size"
        )
    same = {"dataset": dataset, "user": user, "name": clean_name(name), "size": size, "tag": tag}
    if tag and (earlier := Upload.objects.filter(**same, state=UploadState.RECEIVING).first()):
        return earlier
    return Upload.objects.create(
        **same, state=UploadState.RECEIVING if size else UploadState.QUEUED
    )


def append(upload: Upload, offset: int, part: bytes) -> None:
    """Store the next part. The last one queues the file to be read."""
    end = offset + len(part)
    if not part or end > upload.size:
        raise InputError(f"{upload.name} has {upload.size} bytes; this part is {offset} to {end}.")
    if offset == upload.received:
        key = f"parts/{uuid.uuid4()}"
        store.put(key, io.BytesIO(part))
        state = UploadState.QUEUED if end == upload.size else UploadState.RECEIVING
        unchanged = Upload.objects.filter(pk=upload.pk, received=offset)
        if unchanged.update(received=end, parts=[*upload.parts, key], state=state):
            upload.received, upload.state = end, state
            upload.parts.append(key)
            return
        delete_parts([key])
    raise Conflict(f"{upload.name} does not go on at byte {offset}. Ask the upload where it does.")


def receive(dataset: Dataset, user: Any, name: str, size: int, file: IO[bytes]) -> Upload:
    """Take a file that has arrived whole."""
    upload = begin(dataset, user, name, size)
    while part := file.read(limits.PART_BYTES):
        append(upload, upload.received, part)
    return upload


def assemble(upload: Upload, path: Path) -> None:
    with path.open("wb") as whole:
        for key in upload.parts:
            with default_storage.open(key) as part:
                shutil.copyfileobj(part, whole, limits.MB)


def forget_old() -> None:
    settled = Upload.objects.filter(state__in=[UploadState.RECEIVING, UploadState.DONE])
    settled.filter(created__lt=timezone.now() - KEPT_UNFINISHED).delete()
