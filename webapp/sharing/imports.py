"""An uploaded archive's way to a project. It is unpacked in a child of the worker."""

from pathlib import Path
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from ml.core import items, limits
from ml.core.errors import InputError
from ml.formats.kinds import clean_name
from webapp.accounts.models import Project
from webapp.datasets import uploads
from webapp.datasets.models import delete_parts
from webapp.sharing import unpacking
from webapp.sharing.models import Import, ImportState

BUSY = (ImportState.QUEUED, ImportState.READING)


def begin(user: Any, name: str, size: int, tag: str = "") -> Import:
    """Announce an archive. The same name, size and tag give back one that is not ended."""
    if not 0 < size <= limits.ARCHIVE_BYTES:
        raise InputError(f"An archive has up to {limits.ARCHIVE_BYTES // limits.GB} GB.", "size")
    facts = {"user": user, "name": clean_name(name), "size": size, "tag": tag}
    earlier = Import.objects.filter(**facts, state__in=[ImportState.RECEIVING, *BUSY]).first()
    return earlier if earlier and tag else Import.objects.create(**facts)


def claim(worker_id: UUID) -> Import | None:
    queued = Import.objects.filter(state=ImportState.QUEUED)
    row = queued.order_by("created").first()
    won = row and queued.filter(pk=row.pk).update(state=ImportState.READING, worker=worker_id)
    return row if won else None


def held(pk: UUID) -> QuerySet[Import]:
    return Import.objects.filter(pk=pk, state=ImportState.READING)


def perform(pk: UUID, folder: Path) -> None:
    row = Import.objects.get(pk=pk)

    def note(project: Project) -> None:
        if not held(pk).update(project=project.pk):
            raise InputError("The import was cancelled.")

    folder.mkdir()
    uploads.assemble(row, folder / "archive")
    archive = items.Item(row.name, "", lambda: folder / "archive")
    try:
        unpacking.make_thumbnails(unpacking.unpack(row.user, archive, folder, note))
    except InputError as error:
        end(held(pk), str(error))
    else:
        end(held(pk), "")


def end(rows: QuerySet[Import], error: str) -> None:
    """One that has made its project has succeeded, whatever became of the thumbnails."""
    for row in rows:
        state = ImportState.DONE if row.project else ImportState.FAILED
        outcome = {"state": state, "error": "" if row.project else error}
        if held(row.pk).update(worker=None, parts=[], **outcome):
            delete_parts(row.parts)


def keep_house() -> None:
    abandoned = Import.objects.filter(state=ImportState.READING, worker=None)
    end(abandoned, "The server stopped during the import. Send the archive again.")
    old = Import.objects.filter(created__lt=timezone.now() - uploads.REMEMBERED)
    old.exclude(state__in=BUSY).delete()
