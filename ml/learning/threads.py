"""Sharing work among threads, with answers that do not depend on how many there are."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Answer = TypeVar("Answer")


def in_threads(
    work: Callable[[Job], Answer], jobs: Iterable[Job], threads: int
) -> Iterator[Answer]:
    """Yield `work(job)` in the jobs' order. An error drops the jobs that have not begun."""
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, jobs)
