"""How much memory and time one job, or the reading of one file, may take."""

import contextlib
import math
import signal
import time
from functools import cache
from pathlib import Path, PurePosixPath

import psutil
from django.conf import settings

from ml.core import limits

RECOUNT_S = 1  # finding a process's children means reading every process of the machine


@cache
def machine_bytes(root: Path = Path("/")) -> int:
    """The memory, or the tightest limit on this process's control group or any above it."""
    found = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            file = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
            group = PurePosixPath(name.lstrip("/"))
            for folder in (group, *group.parents) if file else ():
                with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                    path = root / "sys/fs/cgroup" / controllers / folder / str(file)
                    found.append(int(path.read_text()))
    return min(found)


def job_bytes() -> float:
    return settings.JOB_MEMORY_GB * limits.GB or limits.JOB_MEMORY_PERCENT / 100 * machine_bytes()


def end_after(seconds: float) -> None:
    """Have the kernel end this process then, even within a decoder's own loop. 0 lifts it."""
    if hasattr(signal, "alarm"):
        signal.alarm(math.ceil(seconds))


class Allowance:
    def __init__(self, job: psutil.Process) -> None:
        self._job, self.family = job, [job]
        self._began = self._counted = time.monotonic()

    def excess(self) -> str:
        """What the job has taken too much of, as its failure. Empty if nothing."""
        if time.monotonic() - self._began > settings.JOB_HOURS * 3600:
            return (
                f"It was stopped at the limit of {settings.JOB_HOURS:g} hours for one job. Give it "
                "fewer files or lighter settings, or have MERCEK_JOB_HOURS raised on the worker."
            )
        if (used := self.resident_bytes()) > job_bytes():
            return (
                f"It was stopped at {used / limits.GB:.3g} GB of memory, over the limit of "
                f"{job_bytes() / limits.GB:.3g} GB for one job. Give it fewer or smaller files, "
                "or have MERCEK_JOB_MEMORY_GB raised on the worker."
            )
        return ""

    def resident_bytes(self) -> int:
        if time.monotonic() - self._counted > RECOUNT_S:
            self._counted = time.monotonic()
            with contextlib.suppress(psutil.Error):
                self.family = [self._job, *self._job.children(recursive=True)]
        total = 0
        for process in self.family:
            with contextlib.suppress(psutil.Error):
                held = process.memory_info()  # Linux can drop the pages of mapped files
                total += held.rss - getattr(held, "shared", 0)
        return total
