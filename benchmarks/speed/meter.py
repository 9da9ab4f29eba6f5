"""The wall time, processor time and peak memory of other processes, and tables of them."""

import contextlib
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from ml.core.limits import MB

_SAMPLE_S = 0.02


@dataclass
class Used:
    wall_s: float = 0
    cpu_s: float = 0
    peak_mb: float = 0

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} / {self.cpu_s:.2f} / {self.peak_mb:.0f}"


@contextlib.contextmanager
def metering(pid: int) -> Iterator[Used]:
    """The time of its whole family. The memory is the most of it, or of one that starts meanwhile.

    `ru_maxrss` would not do: it cannot be reset, and a child's starts from its parent's.
    """
    used, done, older = Used(), threading.Event(), set(_family(pid)) - {pid}

    def sample() -> None:
        used.peak_mb = max(used.peak_mb, *map(peak_mb_of, {pid, *_family(pid)} - older))

    def keep_sampling() -> None:
        while not done.wait(_SAMPLE_S):
            sample()

    Path(f"/proc/{pid}/clear_refs").write_text("5")  # the peak starts anew
    sampler = threading.Thread(target=keep_sampling, daemon=True)
    before_s, began = cpu_s(pid), time.perf_counter()
    sampler.start()
    try:
        yield used
    finally:
        used.wall_s = time.perf_counter() - began
        done.set()
    sampler.join()
    sample()
    used.cpu_s = cpu_s(pid) - before_s


def cpu_s(pid: int) -> float:
    """Of it and its descendants, living or ended. Asked again if one ended while they were read."""
    while True:
        family = _family(pid)
        with contextlib.suppress(psutil.NoSuchProcess):
            seconds = sum(sum(psutil.Process(member).cpu_times()[:4]) for member in family)
            if family == _family(pid):
                return seconds


def _family(pid: int) -> list[int]:
    """psutil's way reads every process of the machine, which would disturb the measurement."""
    children = []
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                children += (thread / "children").read_text().split()
    return [pid, *(member for child in children for member in _family(int(child)))]


def peak_mb_of(pid: int) -> float:
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / MB
    return 0


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"
