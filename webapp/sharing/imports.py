"""An uploaded archive's way to a project. It is unpacked in a child of the worker."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from ml.core import items, limits
from ml.core.errors import InputError
from ml.formats.kinds import clean_name
from webapp import store
from webapp.accounts.models import Project
from webapp.datasets import uploads, waiting
from webapp.jobs.patience import is_passing, patiently
from webapp.sharing import unpacking
from webapp.sharing.models import Import, ImportState
from webapp.storage import copies, room
from webapp.storage.faults import NoRoom, StorageFault

BUSY = (ImportState.QUEUED, ImportState.READING)


def begin(user: Any, name: str, size: int, tag: str = "") -> Import:
    """Announce an archive. The same name, size and tag give back one that is not ended."""
    if not 0 < size <= limits.ARCHIVE_BYTES:
        raise InputError(f"An archive has up to {limits.ARCHIVE_BYTES // limits.GB} GB.", "size")
    facts = {"user": user, "name": clean_name(name), "size": size, "tag": tag}
    earlier = Import.objects.filter(**facts, state__in=[ImportState.RECEIVING, *BUSY]).first()
    if earlier and tag:
        return earlier
    uploads.require_room(size)
    return Import.objects.create(**facts)


def queued() -> QuerySet[Import]:
    return Import.objects.filter(state=ImportState.QUEUED)


@transaction.atomic
def claim(worker_id: UUID) -> Import | None:
    if row := waiting.fitting(queued()).order_by("created").first():
        row.attempt += 1
        Import.objects.filter(pk=row.pk).update(
            state=ImportState.READING, worker=worker_id, attempt=row.attempt
        )
    return row


def held(row: Import) -> QuerySet[Import]:
    """The import, for as long as this attempt may write to it."""
    return Import.objects.filter(pk=row.pk, state=ImportState.READING, attempt=row.attempt)


def held_by(worker_id: UUID | None) -> QuerySet[Import]:
    return Import.objects.filter(state=ImportState.READING, worker=worker_id)


def perform(pk: UUID, attempt: int, folder: Path) -> None:
    row = patiently(Import.objects.filter(pk=pk, attempt=attempt).first)
    if row is None:
        return

    def note(project: Project) -> None:
        if not held(row).filter(project=None).update(project=project.pk):
            raise InputError("The import was cancelled.")

    @room.blaming_storage()
    def unpack() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        if not (project := Project.objects.filter(pk__in=held(row).values("project")).first()):
            uploads.assemble(row, folder / "archive")
            archive = items.Item(row.name, "", lambda: folder / "archive")
            project = unpacking.unpack(row.user, archive, folder, note)
        unpacking.make_thumbnails(project)

    failure = ""
    try:
        with copies.pinning():
            patiently(unpack, lambda error: is_passing(error) or isinstance(error, NoRoom))
    except (InputError, StorageFault) as error:
        failure = str(error)
    patiently(lambda: end(held(row), failure))


@transaction.atomic
def end(rows: QuerySet[Import], error: str) -> None:
    """One that has made its project has succeeded, whatever became of the thumbnails."""
    for row in rows.all():
        state = ImportState.DONE if row.project else ImportState.FAILED
        held(row).update(state=state, error="" if row.project else error, worker=None, parts=[])
        transaction.on_commit(partial(store.drop_parts, row.parts))


@transaction.atomic
def hand_back(rows: QuerySet[Import], deaths: int = 0) -> None:
    end(rows.exclude(project=None), "")
    rows.update(state=ImportState.QUEUED, worker=None, deaths=F("deaths") + deaths)


@transaction.atomic
def lose(rows: QuerySet[Import], reason: str) -> None:
    """These attempts died. Each import is queued again once, and then fails."""
    end(rows.filter(deaths__gte=limits.JOB_RETRIES), f"{reason} Send the archive again.")
    hand_back(rows, deaths=1)


def forget_old() -> None:
    old = Import.objects.filter(created__lt=timezone.now() - uploads.REMEMBERED)
    old.exclude(state__in=BUSY).delete()
