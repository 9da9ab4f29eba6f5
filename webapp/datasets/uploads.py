"""Receiving a file in parts, so that a broken transfer goes on where it stopped."""

import shutil
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import IntegrityError
from django.utils import timezone

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.kinds import clean_name, is_litter
from webapp import store
from webapp.datasets.models import Dataset, Upload, UploadState, delete_parts
from webapp.rest import Conflict
from webapp.storage import room

REMEMBERED = timedelta(days=7)


def begin(dataset: Dataset, user: Any, name: str, size: int, tag: str = "") -> Upload:
    """Announce a file. The same name, size and tag give back the earlier upload, done or not."""
    name = clean_name(name)
    if size > limits.FILE_BYTES:
        raise InputError(
            f"{name} is over the limit of {limits.FILE_BYTES // limits.GB} GB.", "size"
        )
    place = {"dataset": dataset, "name": name}
    last = Upload.objects.filter(**place).order_by("created").last() if tag else None
    if last and (last.user_id, last.size, last.tag) == (user.pk, size, tag):
        return last
    require_room(size)
    state = UploadState.RECEIVING if size else UploadState.QUEUED
    return Upload.objects.create(**place, user=user, size=size, tag=tag, state=state)


def require_room(size: int) -> None:
    """Before any of it is sent. Its parts, their sum and the stored file are there at one time."""
    if not settings.S3_BUCKET:
        room.require(3 * size)


def append(upload: Any, offset: int, size: int, part: IO[bytes]) -> None:
    """Store the next `size` bytes. The last part queues the upload, or the import."""
    end = offset + size
    if not size or end > upload.size:
        raise InputError(f"{upload.name} has {upload.size} bytes; this part is {offset} to {end}.")
    if offset == upload.received:
        key = store.keep_part(part, size)
        state = UploadState.QUEUED if end == upload.size else UploadState.RECEIVING
        unchanged = type(upload).objects.filter(pk=upload.pk, received=offset)
        if unchanged.update(received=end, parts=[*upload.parts, key], state=state):
            upload.received, upload.state = end, state
            return
        delete_parts([key])
    raise Conflict(f"{upload.name} does not go on at byte {offset}. Ask the upload where it does.")


def receive(dataset: Dataset, user: Any, names: Sequence[str], files: Sequence[Any]) -> None:
    """Queue files that have arrived whole, in one request."""
    rows = []
    for name, file in zip(names, files, strict=True):
        if is_litter(name):
            continue
        try:
            cleaned = clean_name(name)
            rows.append(_whole(dataset, user, cleaned, file.size, store.keep_part(file, file.size)))
        except InputError as error:
            dataset.reject(ascii(name)[: limits.NAME_CHARS], str(error))
    try:
        Upload.objects.bulk_create(rows)
    except IntegrityError:  # such as when the dataset was deleted meanwhile
        delete_parts(row.parts[0] for row in rows)
        raise


def receive_stored(dataset: Dataset, user: Any, files: Mapping[str, dict[str, Any]]) -> None:
    """Queue files that are in the store already, given as {name: {sha256, size}}."""
    Upload.objects.bulk_create(
        _whole(dataset, user, name, file["size"], store.blob_key(file["sha256"]))
        for name, file in files.items()
    )


def _whole(dataset: Dataset, user: Any, name: str, size: int, key: str) -> Upload:
    arrived = {"size": size, "received": size, "parts": [key], "state": UploadState.QUEUED}
    return Upload(dataset=dataset, user=user, name=name, **arrived)


def assemble(upload: Any, path: Path) -> None:
    room.require(upload.size, path)
    with path.open("wb") as whole:
        for key in upload.parts:
            with store.stream(key) as part:
                shutil.copyfileobj(part, whole, limits.MB)


def forget_done(dataset: Dataset) -> None:
    """Something was taken out, so a file that is announced again must be sent again."""
    Upload.objects.filter(dataset=dataset, state=UploadState.DONE).delete()


def forget_old() -> None:
    settled = Upload.objects.filter(state__in=[UploadState.RECEIVING, UploadState.DONE])
    settled.filter(created__lt=timezone.now() - REMEMBERED).delete()
