"""A worker's places for jobs: taking runs, and settling them when their process ends."""

import contextlib
import logging
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from django.db import Error, connection
from django.db.models import F, QuerySet
from django.dispatch import Signal

from ml.core.catalogue import studies
from ml.core.context import usable_cores
from webapp.experiments import execution, queue, turns
from webapp.experiments.models import Run, RunState
from webapp.jobs import presence, processes
from webapp.jobs.lookout import POLL_S
from webapp.jobs.models import Batch, Spread
from webapp.jobs.patience import patiently
from webapp.jobs.supervision import Children, Ending, Stopping
from webapp.storage import room

log = logging.getLogger(__name__)

# What is left unsettled stays "running" for good, so even a full disk is waited out.
_insisting = partial(patiently, passing=lambda error: isinstance(error, Error))

# Sent with an `operation` that someone is about to run, to this process's worker if it has one.
expected = Signal()


def _uses_torch(operation: str) -> bool:
    study = studies().get(operation.partition(".")[0])
    return bool(study and study.uses_torch)


class Slots:
    def __init__(
        self,
        me: presence.Presence,
        children: Children,
        operations: Sequence[str],
        threads: int | None,
    ) -> None:
        self._me, self._children, self._operations = me, children, operations
        self._count, self._threads = me.facts["slots"], threads
        self._free = threading.Semaphore(self._count)
        self._busy: set[Any] = set()  # the runs, and the spread that it helps with
        self._failed_to_help: set[uuid.UUID] = set()
        self._unsure = False

    def queued(self) -> QuerySet[Run]:
        return turns.queued(self._operations)

    def spreads(self) -> QuerySet[Spread]:
        """Only of the same release, whose pieces come out the same."""
        alike = Spread.objects.filter(worker__version=self._me.facts["version"])
        unfinished = alike.filter(taken__lt=F("count"), operation__in=self._operations)
        return unfinished.exclude(worker=self._me.id)

    def prepare(self, operation: str, **_: object) -> None:
        """Load torch while the form is filled in. If that fails, the job tries again."""
        if operation in self._operations:
            with contextlib.suppress(OSError):
                processes.prepare(_uses_torch(operation))

    def fill(self) -> bool:
        """Wait for a free slot, and start a job in it if there is one."""
        self._free.acquire()
        job = None
        try:
            self._children.check()
            self._hand_back_missed()
            if room.has_room():
                job = self._claim() or self._find_spread()
        finally:
            if job is None:
                self._free.release()
        if job:
            self._busy.add(job)
            work = self._do_run if isinstance(job, Run) else self._help
            threading.Thread(target=self._occupy, args=(work, job), daemon=True).start()
        return job is not None

    def _hand_back_missed(self) -> None:
        if self._unsure:  # the last claim may have been committed, though it raised
            watched = [job.pk for job in list(self._busy)]
            queue.hand_back(queue.running(self._me.id).exclude(pk__in=watched), queue.CLAIM_LOST)
            self._unsure = False

    def _claim(self) -> Run | None:
        if not self.queued().exists():
            return None
        if self._busy and self._is_another_idle():
            time.sleep(1.5 * POLL_S)  # it has cores to spare, so let it come first
        self._unsure = True
        run = queue.claim(self._me.id, self._operations)
        self._unsure = False
        return run

    def _is_another_idle(self) -> bool:
        busy = Run.objects.filter(state=RunState.RUNNING).exclude(worker=None).values("worker")
        idle = presence.alive().exclude(pk=self._me.id).exclude(pk__in=busy)
        return any(turns.queued(own).exists() for own in idle.values_list("operations", flat=True))

    def _find_spread(self) -> Spread | None:
        spreads = self.spreads().exclude(pk__in=self._failed_to_help)
        return None if self._busy else spreads.order_by("?").first()

    def _occupy(self, work: Callable[[Any], None], job: Run | Spread) -> None:
        try:
            with contextlib.suppress(Stopping):
                work(job)
        finally:
            self._busy.discard(job)
            self._free.release()
            connection.close()

    def _do_run(self, run: Run) -> None:
        held = queue.held(run)
        threads = self._threads or _insisting(self._share_of_cores)
        ending = self._supervise(
            held, run.operation, execution.perform, threads, run.pk, run.attempt
        )

        def settle() -> None:
            if held.exists() and ending.excess:
                queue.end(held, RunState.FAILED, error=ending.excess)
            elif held.exists():
                queue.lose(held, f"The job's process {ending.cause}.")
            if (spread := Spread.objects.filter(run=run.pk, attempt=run.attempt)).exists():
                spread.delete()

        _insisting(settle)

    def _help(self, spread: Spread) -> None:
        this, threads = Spread.objects.filter(pk=spread.pk), self._threads or usable_cores()
        ending = self._supervise(
            this, spread.operation, execution.help_with, threads, spread.pk, self._me.id
        )
        if not ending.clean and _insisting(this.exists):
            log.warning("A job that helped with %s %s", spread.operation, ending.cause)
            self._failed_to_help.add(spread.pk)
        _insisting(lambda: Batch.objects.filter(worker=self._me.id).update(worker=None))

    def _supervise(
        self, held: QuerySet, operation: str, job: Callable[..., None], threads: int, *args: Any
    ) -> Ending:
        folder: Path = self._me.scratch / uuid.uuid4().hex
        try:
            return self._children.supervise(
                held, job, *args, folder, threads, with_torch=_uses_torch(operation)
            )
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            room.keep_reserve()  # which a job that filled the disk has given up

    def _share_of_cores(self) -> int:
        """Its part of the queued runs counts too, since they are about to start in free slots."""
        coming = self.queued()[: 100 * self._count].count() // max(1, presence.alive().count())
        sharing = min(queue.running(self._me.id).count() + coming, self._count)
        return max(1, usable_cores() // max(1, sharing))
