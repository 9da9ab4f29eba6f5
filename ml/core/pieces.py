"""Work in numbered pieces, whose answers do not depend on where or when each was made."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Pieces:
    """What `Context.spread` was asked for. `report` is told how many are done."""

    make: Callable[[int, Path], Any]
    count: int
    out: Path
    threads: int
    report: Callable[[int], None]

    def made(self, indices: Iterable[int], folder: Path) -> Iterator[tuple[int, Any]]:
        """Each index with its answer, as they finish. One is drawn only when a thread is free."""
        waiting = iter(indices)
        busy: dict[Future[Any], int] = {}
        with ThreadPoolExecutor(self.threads) as pool:
            while True:
                for index in islice(waiting, self.threads - len(busy)):
                    busy[pool.submit(self.make, index, folder)] = index
                if not busy:
                    return
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    # Through JSON here too, so that it is just as another machine would send it.
                    yield busy.pop(future), json.loads(json.dumps(future.result()))


def alone(pieces: Pieces) -> list[Any]:
    answers: list[Any] = [None] * pieces.count
    for done, (index, answer) in enumerate(pieces.made(range(pieces.count), pieces.out), 1):
        answers[index] = answer
        pieces.report(done)
    return answers
