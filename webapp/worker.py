"""The worker: threads that claim queued rows and watch the child processes that do the work.

The database is the queue. A row is the only record of a job, so no message can be lost.
"""

import logging
import os
import shutil
import threading
from collections.abc import Sequence
from fnmatch import fnmatchcase

from django.conf import settings
from django.core.signals import request_finished
from django.db import Error, connection, transaction

from hardware.rig.operation import SESSION
from ml.core.catalogue import file_kinds, operations
from ml.core.errors import InputError
from ml.core.operation import suggestion
from webapp.datasets import reading, uploads, waiting
from webapp.experiments import queue
from webapp.experiments.slots import Slots, expected
from webapp.integrations import courier
from webapp.jobs.lookout import Lookout
from webapp.jobs.patience import patiently
from webapp.jobs.presence import Presence
from webapp.jobs.supervision import Children
from webapp.sharing import disk, imports

log = logging.getLogger(__name__)

HOUSEKEEPING_S = 30
LEAVING_S = 10


class Worker:
    """`threads` are each job's, and `only` are patterns of the operations that it takes."""

    def __init__(
        self, slots: int | None = None, threads: int | None = None, only: Sequence[str] = ()
    ) -> None:
        _check_settings()
        self.slots, self.operations = slots or settings.JOB_SLOTS, chosen_operations(only)
        self._me = Presence(
            operations=self.operations,
            kinds=sorted(file_kinds()),
            gpu=os.environ.get("CUDA_VISIBLE_DEVICES", "")[:100],
            slots=self.slots,
        )
        self._lookout = Lookout()
        self._children = Children(self._lookout.stopping)
        self._slots = Slots(self._me, self._children, self.operations, threads)
        self._beating = threading.Lock()
        # So that a stop need not wait for a database that is away. Python 3.12 could not start
        # this thread from `atexit`.
        self._leaving = threading.Thread(target=self._leave, daemon=True)

    def start(self) -> None:
        self._leaving.start()
        self._me.arrive()
        self._beat()
        _recover()
        lookout, reader = self._lookout, reading.Reader(self._me, self._children)
        lookout.every(self._me.pause_s, self._beat)
        lookout.every(HOUSEKEEPING_S, _keep_house)
        disk.start_tidying()
        lookout.every(disk.RETRY_S, disk.finish_freeing)
        lookout.every(disk.RETRY_S, disk.make_room_for_waiting)
        lookout.every(0, reader.serve)
        lookout.whenever(reading.unread(), reader.read)
        lookout.whenever([self._slots.queued(), self._slots.spreads()], self._slots.fill)
        lookout.whenever([imports.queued()], self._import_one)
        lookout.whenever([courier.due()], courier.Courier().dispatch)
        request_finished.connect(lookout.ring)  # in a web process, which may just have queued work
        expected.connect(self._slots.prepare)
        lookout.start()

    def stop(self) -> None:
        """End the children and hand their work back, which uses up none of its retries."""
        self._lookout.stopping.set()
        self._leaving.join(LEAVING_S)

    def _leave(self) -> None:
        self._lookout.stopping.wait()
        self._children.kill_all()
        try:
            with self._beating, transaction.atomic():
                queue.hand_back(queue.running(self._me.id), queue.WORKER_STOPPED)
                reading.hand_back(self._me.id)
                imports.hand_back(imports.held_by(self._me.id))
                self._me.leave()
        except Error as error:
            log.warning("The worker could not hand its work back: %s", error)
        finally:
            connection.close()

    def _beat(self) -> None:
        with self._beating:
            buried = not self._lookout.stopping.is_set() and self._me.beat()
        if buried:
            _recover()

    def _import_one(self) -> bool:
        mine = imports.held_by(self._me.id)
        if mine.exists():  # a failure cut the last one short
            imports.hand_back(mine)
        row = waiting.fitting(imports.queued()).exists() and imports.claim(self._me.id)
        if not row:
            return False
        folder, held = self._me.scratch / str(row.id), imports.held(row)
        try:
            ending = self._children.supervise(held, imports.perform, row.id, row.attempt, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        if ending.excess:
            patiently(lambda: imports.end(held, ending.excess))
        else:
            patiently(lambda: imports.lose(held, f"The process that imports {row} {ending.cause}."))
        return True


def chosen_operations(patterns: Sequence[str]) -> list[str]:
    """A study's name stands for all of its operations."""
    names = [*operations(), SESSION.name]
    chosen = set() if patterns else set(names)
    for pattern in (part.strip() for text in patterns for part in text.split(",")):
        found = [n for n in names if fnmatchcase(n, pattern) or n.startswith(f"{pattern}.")]
        if not found:
            raise InputError(
                f"--only {pattern!r} matches no operation. {suggestion(pattern, names)}"
            )
        chosen.update(found)
    return sorted(chosen)


def _check_settings() -> None:
    for name, value, fits, wanted in (
        ("JOBS", settings.JOB_SLOTS, settings.JOB_SLOTS >= 1, "1 or more"),
        ("JOB_HOURS", settings.JOB_HOURS, settings.JOB_HOURS > 0, "above 0"),
        ("JOB_MEMORY_GB", settings.JOB_MEMORY_GB, settings.JOB_MEMORY_GB >= 0, "above 0"),
        (
            "WORKER_SILENCE_S",
            settings.WORKER_SILENCE_S,
            settings.WORKER_SILENCE_S >= 1,
            "1 or more",
        ),
    ):
        if not fits:
            raise InputError(f"MERCEK_{name} is {wanted}, not {value:g}.")


def _recover() -> None:
    queue.recover()
    reading.hand_back(None)
    imports.lose(imports.held_by(None), "Its worker died during the import.")


def _keep_house() -> None:
    _recover()  # in case the worker that buried another died just then
    uploads.forget_old()
    imports.forget_old()
    courier.forget_old()
