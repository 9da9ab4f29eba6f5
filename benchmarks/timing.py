"""The stopwatch that every benchmark uses."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def laps(work: Callable[[], Any], repeats: int) -> tuple[list[float], Any]:
    """The wall-clock seconds of each call, and the last one's result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return seconds, result


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median seconds, and the result."""
    seconds, result = laps(work, repeats)
    return statistics.median(seconds), result
