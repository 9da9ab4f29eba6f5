"""Starting a worker's children, watching them, and saying how they ended."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

import psutil
from django.db import Error, connection
from django.db.models import QuerySet

from webapp.jobs import child, processes
from webapp.jobs.allowance import Allowance
from webapp.jobs.lookout import AFTER_FAILURE_S, POLL_S, Question

START_TRIES = 3
JOB_NICENESS = 10  # pages, previews and rigs come first, and a job has all that they leave


class Stopping(Exception):
    """The worker hands back all that it holds by itself."""


class Ending(NamedTuple):
    cause: str  # such as "was killed by SIGKILL"
    excess: str = ""  # set if it was stopped at a limit
    clean: bool = False


class Children:
    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._living: dict[BaseProcess, psutil.Process | None] = {}

    @contextlib.contextmanager
    def running(self, *call: Any, with_torch: bool = False) -> Iterator[BaseProcess]:
        process = self._start(partial(processes.start, *call, with_torch=with_torch))
        try:
            self._living[process] = None
            with contextlib.suppress(psutil.NoSuchProcess):
                self._living[process] = psutil.Process(process.pid)
            self.check()
            yield process
        finally:
            self._kill(process)
            process.join()
            del self._living[process]
        self.check()

    def _start(self, start: Callable[..., BaseProcess]) -> BaseProcess:
        """A fork server that dies as it loads is no fault of the job, so that has its own tries."""
        for _ in range(START_TRIES - 1):
            with contextlib.suppress(OSError, EOFError):
                return start(supervised=True)
            self._stopping.wait(AFTER_FAILURE_S)
            self.check()
        return start(supervised=True)

    def supervise(
        self, held: QuerySet, function: Callable[..., None], *args: Any, with_torch: bool = False
    ) -> Ending:
        """Call it in a child, which is killed at a limit, or once `held` has no rows."""
        question, excess, allowance = Question(held), "", None
        try:
            with self.running(function, *args, with_torch=with_torch) as process:
                handle = self._living[process]
                allowance = handle and Allowance(handle)
                _give_way(handle)
                while process.is_alive() and not excess and _is_wanted(question):
                    excess = allowance.excess() if allowance else ""
                    process.join(POLL_S)
        except Exception as error:
            self.check()
            return Ending(f"could not be started ({error})")
        finally:
            for orphan in allowance.family[1:] if allowance else ():  # if it died before them
                with contextlib.suppress(psutil.Error):
                    orphan.kill()
        return Ending(processes.cause_of_death(process), excess, process.exitcode == 0)

    def check(self) -> None:
        if self._stopping.is_set():
            raise Stopping

    def kill_all(self) -> None:
        for process in list(self._living):
            self._kill(process)

    def _kill(self, process: BaseProcess) -> None:
        """Not by `process.kill()`, which takes a child for dead when only its fork server is."""
        if (handle := self._living.get(process)) and process.exitcode != 0:
            child.kill_family(handle)


def _give_way(job: psutil.Process | None) -> None:
    """Its threads and children inherit this. Windows' priorities are larger, and stay."""
    with contextlib.suppress(psutil.Error):
        if job:
            job.nice(max(job.nice(), JOB_NICENESS))


def _is_wanted(question: Question) -> bool:
    """In doubt it is: a job outlasts an outage, and can commit nothing that it should not."""
    try:
        return question()[0]
    except Error:
        connection.close()
        return True
