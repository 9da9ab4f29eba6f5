"""Which workers are alive. Only the database's clock is trusted, and no host name or pid."""

import contextlib
import os
import shutil
import socket
import uuid
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from ml.core.room import free_bytes
from webapp.jobs.models import WorkerRecord
from webapp.storage import marks

HEARTBEAT_S = 3


def silence() -> timedelta:
    """After which a worker counts as dead."""
    return timedelta(seconds=settings.WORKER_SILENCE_S)


def now() -> datetime:
    """SQLite's clock is this machine's."""
    if connection.vendor == "sqlite":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        return cursor.fetchone()[0]


def alive() -> QuerySet[WorkerRecord]:
    return WorkerRecord.objects.filter(heartbeat__gte=Now() - silence())


class Presence:
    """This worker's row, and its scratch folder."""

    def __init__(self, **facts: Any) -> None:
        self.id = uuid.uuid4()
        self.scratch = settings.SCRATCH / f"worker-{self.id}"
        self.pause_s = min(HEARTBEAT_S, settings.WORKER_SILENCE_S / 6)
        self.facts: dict[str, Any] = {"host": socket.gethostname(), "pid": os.getpid(), **facts}
        self.facts["version"] = version("mercek")
        self._row = WorkerRecord.objects.filter(id=self.id)
        self._mark = contextlib.ExitStack()
        self._unbroken: tuple[datetime, datetime] | None = None  # the first and the last beat

    def arrive(self) -> None:
        self._mark.enter_context(marks.marking(self.scratch.with_suffix(".mark")))
        self.scratch.mkdir()

    def beat(self) -> bool:
        """Say that this worker lives, and bury the dead. True if there were any."""
        news = {"heartbeat": Now(), "disk_free": free_bytes(settings.DATA)}
        with transaction.atomic():
            if not self._row.update(**news):  # it is new, or was given up for dead
                WorkerRecord.objects.create(id=self.id, **self.facts, **news)
            beats = dict(WorkerRecord.objects.values_list("id", "heartbeat"))
        this = beats[self.id]
        first, last = self._unbroken or (this, this)
        # What kept this one from the database may have kept the others too. They are given their
        # whole time again, and so they are if the clock has jumped.
        self._unbroken = (first if abs(this - last) < silence() / 3 else this), this
        oldest = this - silence()
        silent = self._unbroken[0] < oldest and min(beats.values()) < oldest
        gone = self._gone_from_here()
        if silent or gone:
            dead = Q(id__in=gone) | (Q(heartbeat__lt=oldest) if silent else Q())
            with transaction.atomic():
                WorkerRecord.objects.filter(dead).delete()
            for name in gone:
                shutil.rmtree(settings.SCRATCH / f"worker-{name}", ignore_errors=True)
        return bool(silent or gone)

    def _gone_from_here(self) -> list[str]:
        """Those that had this data folder, and whose process has ended. That needs no waiting."""
        folders = settings.SCRATCH.glob(f"worker-{'?' * len(str(self.id))}")
        others = (folder for folder in folders if folder != self.scratch)
        ended = (folder for folder in others if not marks.is_live(folder.with_suffix(".mark")))
        return [folder.name.removeprefix("worker-") for folder in ended]

    @transaction.atomic
    def leave(self) -> None:
        self._row.delete()
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._mark.close()
