"""The worker: threads that claim queued rows and watch the child processes that do the work.

The database is the queue. A row is the only record of a job, so no message can be lost.
"""

import logging
import os
import shutil
import socket
import threading
import uuid
from collections.abc import Callable, Sequence
from datetime import timedelta
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil
from django.conf import settings
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from ml.core.catalogue import operations, studies
from ml.core.context import usable_cores
from webapp.datasets import reading, uploads
from webapp.experiments import execution, queue
from webapp.experiments.models import Run, RunState
from webapp.integrations import courier
from webapp.jobs import processes
from webapp.jobs.models import WorkerRecord
from webapp.sharing import disk, imports

log = logging.getLogger(__name__)

POLL_S = 0.05
HEARTBEAT_S = 3
DEAD_AFTER = timedelta(seconds=45)  # longer than a write may wait for SQLite's lock


class Worker:
    def __init__(
        self, slots: int | None = None, threads: int | None = None, only: Sequence[str] = ()
    ) -> None:
        self.slots, self.operations = slots or settings.JOB_SLOTS, list(operations())
        self.id = uuid.uuid4()
        self.scratch = _scratch(self.id)
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        self.scratch.mkdir()
        self._keep_house()
        duties = [(self._keep_house, HEARTBEAT_S), (self._read_uploads, POLL_S)]
        duties.append((courier.Courier().dispatch, courier.POLL_S))
        duties += [(self._import_one, 5 * POLL_S), (disk.finish_freeing, disk.RETRY_S)]
        for duty in duties + [(self._do_one_run, POLL_S)] * self.slots:
            self._threads.append(threading.Thread(target=self._repeat, args=duty, daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(1)
        _bury(self.id)
        _recover()

    def _repeat(self, duty: Callable[[], None], pause_s: float) -> None:
        while not self._stopping.wait(pause_s):
            try:
                duty()
            except Exception:  # such as a full disk: go on once it passes
                log.exception("The worker could not do its work")
                connection.close()
                self._stopping.wait(HEARTBEAT_S)

    def _keep_house(self) -> None:
        now, host = timezone.now(), socket.gethostname()
        me = {"host": host, "pid": os.getpid(), "heartbeat": now}
        WorkerRecord.objects.update_or_create(me, id=self.id)
        for other in WorkerRecord.objects.exclude(id=self.id):
            if now - other.heartbeat > DEAD_AFTER or (other.host == host and _is_gone(other.pid)):
                _bury(other.id)
        _recover()
        uploads.forget_old()
        imports.keep_house()
        courier.forget_old()

    def _read_uploads(self) -> None:
        reader = processes.start(reading.read_forever, self.id, self.scratch)
        self._watch(reader, lambda: True)
        if not self._stopping.is_set():
            reading.release(self.id, processes.cause_of_death(reader))

    def _import_one(self) -> None:
        if row := imports.claim(self.id):
            folder, cause = self.scratch / str(row.id), "could not be started"
            try:
                child = processes.start(imports.perform, row.id, folder)
                self._watch(child, imports.held(row.id).exists)
                cause = processes.cause_of_death(child)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                imports.end(imports.held(row.id), f"The process that imports {row} {cause}.")

    def _do_one_run(self) -> None:
        run = queue.claim(self.id)
        if run is None:
            return
        folder = self.scratch / str(run.id)
        reason = queue.SERVER_STOPPED
        try:
            study = studies().get(run.operation.partition(".")[0])
            job = processes.start(
                execution.perform,
                *(run.id, run.attempt, folder, self._share_of_cores()),
                with_torch=bool(study and study.uses_torch),
            )
            self._watch(job, queue.held(run).exists)
            if not self._stopping.is_set():
                reason = f"The job's process {processes.cause_of_death(job)}."
        except Exception as error:
            reason = f"The worker lost hold of the job: {error}."
            raise
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            queue.end(queue.held(run), RunState.FAILED, error=reason)  # unless it ended by itself

    def _share_of_cores(self) -> int:
        """Queued runs count too, since they are about to start in the free slots."""
        runs = Q(worker=self.id, state=RunState.RUNNING) | Q(state=RunState.QUEUED)
        sharing = min(Run.objects.filter(runs).count(), settings.JOB_SLOTS)
        return max(1, usable_cores() // max(1, sharing))

    def _watch(self, process: BaseProcess, wanted: Callable[[], bool]) -> None:
        try:
            while process.is_alive() and not self._stopping.is_set() and wanted():
                process.join(2 * POLL_S)
        finally:
            processes.stop(process)


def _scratch(worker_id: uuid.UUID) -> Path:
    return settings.SCRATCH / str(worker_id)


def _is_gone(pid: int) -> bool:
    """A process holds one worker, so another record with this pid is from before a restart."""
    try:
        return pid == os.getpid() or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _bury(worker_id: uuid.UUID) -> None:
    WorkerRecord.objects.filter(id=worker_id).delete()
    shutil.rmtree(_scratch(worker_id), ignore_errors=True)


def _recover() -> None:
    queue.fail_abandoned()
    reading.requeue_abandoned()
