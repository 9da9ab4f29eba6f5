"""Workers, queue and disk: one account for the page, the API, the metrics and the terminal.

It names no project and no file, since an administrator may be a member of none.
"""

import shutil
import socket
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

from django.conf import settings
from django.db import connection
from django.db.models import Count, Min
from django.db.models.functions import Now
from django.utils import timezone
from pydantic import BaseModel

from ml.core import limits
from webapp.datasets import waiting
from webapp.datasets.models import Upload, UploadState
from webapp.experiments.models import UNFINISHED, Run, RunState
from webapp.health import readiness
from webapp.jobs.models import WorkerRecord
from webapp.sharing.models import Import, ImportState

LOW_DISK_BYTES = limits.GB
UPLOADS, IMPORTS = "uploads", "imports"
_DATABASE_BYTES = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}


@dataclass
class WorkerStatus:
    name: str
    version: str
    answering: bool
    heard_s_ago: float
    slots: int
    running: int
    gpu: str
    operations: list[str]
    disk_free_bytes: int


@dataclass
class QueueLine:
    work: str  # an operation's name, UPLOADS or IMPORTS
    waiting: int = 0
    running: int = 0
    longest_wait_s: float = 0


@dataclass
class Disk:
    host: str
    folder: str
    free_bytes: int
    total_bytes: int
    database_bytes: int
    bucket: str


class Status(BaseModel):
    """Each of `checks` is empty if it passes. `runs` counts them by state."""

    version: str
    warnings: list[str]
    checks: dict[str, str]
    workers: list[WorkerStatus]
    queue: list[QueueLine]
    runs: dict[str, int]
    disk: Disk

    @property
    def summary(self) -> str:
        live = [worker for worker in self.workers if worker.answering]
        running, slots = sum(w.running for w in live), sum(w.slots for w in live)
        return (
            f"Workers: {len(live)}. Slots in use: {running} of {slots}. "
            f"Runs waiting: {self.runs[RunState.QUEUED]}."
        )


def status() -> Status:
    checks, workers, queue, disk = readiness.faults(), _workers(), _queue(), _disk()
    warnings = [f"The check of {name} fails: {fault}" for name, fault in checks.items() if fault]
    warnings += _neglected(workers, queue)
    if any(worker.answering for worker in workers):
        warnings += {waiting.stalled(table.objects.all()) for table in (Upload, Import)} - {""}
    free = {f"{disk.folder} on {disk.host}": disk.free_bytes}
    free |= {f"The worker {w.name}": w.disk_free_bytes for w in workers}
    warnings += [
        f"{place} has only {size // limits.MB} MB of disk left."
        for place, size in free.items()
        if size < LOW_DISK_BYTES
    ]
    counts = dict(Run.objects.order_by().values_list("state").annotate(count=Count("*")))
    runs = {state: counts.get(state, 0) for state in RunState.values}
    return Status(
        version=version("mercek"),
        warnings=warnings,
        checks=checks,
        workers=workers,
        queue=queue,
        runs=runs,
        disk=disk,
    )


def _workers() -> list[WorkerStatus]:
    running = Counter(Run.objects.filter(state=RunState.RUNNING).values_list("worker", flat=True))
    found = []
    for row in WorkerRecord.objects.annotate(now=Now()).order_by("host", "pid"):
        age_s = _seconds(row.heartbeat, row.now)
        found.append(
            WorkerStatus(
                name=str(row),
                version=row.version,
                answering=age_s < settings.WORKER_SILENCE_S / 2,  # soon it is given up
                heard_s_ago=age_s,
                slots=row.slots,
                running=running[row.id],
                gpu=row.gpu,
                operations=row.operations,
                disk_free_bytes=row.disk_free,
            )
        )
    return found


def _queue() -> list[QueueLine]:
    measures = {"oldest": Min("created"), "count": Count("*")}
    runs = Run.objects.filter(state__in=UNFINISHED).order_by("operation")
    groups = list(runs.values_list("operation", "state").annotate(**measures))
    for work, rows in (
        (UPLOADS, Upload.objects.filter(state__in=UploadState.unread())),
        (IMPORTS, Import.objects.filter(state__in=(ImportState.QUEUED, ImportState.READING))),
    ):
        states = rows.order_by().values_list("state").annotate(**measures)
        groups += [(work, *group) for group in states]
    lines: dict[str, QueueLine] = {}
    for work, state, oldest, count in groups:
        line = lines.setdefault(work, QueueLine(work))
        if state == RunState.QUEUED:
            line.waiting, line.longest_wait_s = count, _seconds(oldest, timezone.now())
        else:
            line.running = count
    return list(lines.values())


def _neglected(workers: list[WorkerStatus], queue: list[QueueLine]) -> list[str]:
    silent = [f"The worker {w.name} has stopped answering." for w in workers if not w.answering]
    if len(silent) == len(workers):
        return [*silent, "No worker is running, so uploads and runs wait. Start `mercek worker`."]
    taken = {UPLOADS, IMPORTS, *(name for w in workers if w.answering for name in w.operations)}
    return silent + [
        f"No worker takes {line.work}, so its runs wait. Start one that does."
        for line in queue
        if line.waiting and line.work not in taken
    ]


def _disk() -> Disk:
    usage = shutil.disk_usage(settings.DATA)
    host, folder = socket.gethostname(), str(settings.DATA)
    return Disk(host, folder, usage.free, usage.total, _database_bytes(), settings.S3_BUCKET)


def _database_bytes() -> int:
    with connection.cursor() as cursor:
        cursor.execute(_DATABASE_BYTES[connection.vendor])
        return cursor.fetchone()[0]


def _seconds(start: datetime, end: datetime) -> float:
    return round(max(0, (end - start).total_seconds()), 1)
