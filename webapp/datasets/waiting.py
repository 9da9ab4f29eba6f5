"""Uploads and imports that wait for a worker with room to read them. Others go first meanwhile."""

from django.conf import settings
from django.db.models import BigIntegerField, F, QuerySet
from django.db.models.functions import Greatest

from ml.core import limits
from ml.core.room import free_bytes
from webapp.datasets.models import Upload, UploadState
from webapp.jobs import presence


def with_stored(size: int) -> int:
    """The room for a scratch file, and for its copy if the store is on this disk too."""
    return size * (1 if settings.S3_BUCKET else 2)


def _queued(rows: QuerySet) -> QuerySet:
    """Each with the bytes that reading it `needs`. An archive is there packed and unpacked."""
    queued = rows.filter(state=UploadState.QUEUED)
    if rows.model is not Upload:
        return queued.annotate(needs=F("size") * 2)
    known = (F("size") * with_stored(1), F("room_bytes"))
    return queued.annotate(needs=Greatest(*known, output_field=BigIntegerField()))


def _spare_bytes() -> int:
    return free_bytes(settings.DATA) - settings.DISK_RESERVE_BYTES


def fitting(rows: QuerySet) -> QuerySet:
    """The queued ones that this disk has room for."""
    return _queued(rows).filter(needs__lte=_spare_bytes())


def least_needed(rows: QuerySet) -> int:
    """By those that do not fit here, or 0."""
    unfit = _queued(rows).filter(needs__gt=_spare_bytes())
    return unfit.order_by("needs").values_list("needs", flat=True).first() or 0


def stalled(rows: QuerySet) -> str:
    """Why no worker can read one of them. Empty if each can be."""
    largest = _queued(rows).order_by("-needs").values_list("needs", flat=True).first()
    if largest is None:
        return ""
    free = list(presence.alive().values_list("disk_free", flat=True))
    if not free:
        return "No worker is running. Files will be read once someone starts `mercek worker`."
    if (lacking := largest + settings.DISK_RESERVE_BYTES - max(free)) <= 0:
        return ""
    return (
        f"A file waits to be read, since the server's disk lacks {lacking // limits.MB + 1:,} MB "
        "for that. It is not lost. Empty the bin or have room made."
    )
