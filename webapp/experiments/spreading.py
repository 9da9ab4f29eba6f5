"""One run's pieces on several workers.

The run's own job, the lead, takes pieces from a counter in the database, and idle workers take
from it too. Whatever a helper does not hand in, for any reason, the lead makes itself.
"""

import json
import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db import transaction

from ml.core.items import file_sha256
from ml.core.pieces import Pieces, alone
from webapp import store
from webapp.experiments import queue, turns
from webapp.experiments.models import Run
from webapp.jobs.models import Batch, Spread, WorkerRecord
from webapp.jobs.patience import patiently
from webapp.storage.copies import Damaged

BATCH_S = 1.5  # also about how long a queued run waits for a helper to leave
WAIT_S = 0.05

Files = dict[str, Path]  # by their names in the output folder


class Helped(BaseException):
    """Ends a helper's way through the operation, past any `except Exception` there."""


class _Taker:
    def __init__(self, spread_id: UUID, threads: int) -> None:
        self._spread = Spread.objects.filter(pk=spread_id)
        self._threads, self._taken, self._began = threads, 0, time.monotonic()
        self.workers = 1

    @transaction.atomic
    def take(self) -> range:
        """As many as take BATCH_S, and fewer towards the end, so that all finish together."""
        first, count = self._spread.values_list("taken", "count").first() or (0, 0)
        self.workers = WorkerRecord.objects.count() or 1
        in_time = int(BATCH_S * self._taken / (time.monotonic() - self._began + 1e-3))
        size = max(self._threads, min(in_time, (count - first) // (2 * self.workers)))
        span = range(first, min(first + size, count))
        if span:
            self._spread.update(taken=span.stop)
        self._taken += len(span)
        return span


def _made(pieces: Pieces, indices: Iterable[int], folder: Path) -> Iterator[tuple[int, Any, Files]]:
    """Each piece in a folder of its own, which tells its files from those still being written."""

    def make(index: int, folder: Path) -> Any:
        (folder / str(index)).mkdir(parents=True)
        return pieces.make(index, folder / str(index))

    for index, answer in replace(pieces, make=make).made(indices, folder):
        own = folder / str(index)
        files = (path for path in own.rglob("*") if path.is_file())
        yield index, answer, {path.relative_to(own).as_posix(): path for path in files}


class Lead:
    """The `spreader` of a run's own job. `stored` are the hashes that its batches keep stored."""

    def __init__(self, run: Run, folder: Path) -> None:
        self._run, self._folder = run, folder
        self._has_spread = False
        self._answers: dict[int, Any] = {}
        self._unstored: Files = {}
        self.stored: set[str] = set()

    def __call__(self, pieces: Pieces) -> list[Any]:
        # A helper stops at the operation's first spread, so it could not get to a second.
        first, self._has_spread = not self._has_spread, True
        spread = first and pieces.count > pieces.threads and patiently(partial(self._offer, pieces))
        if not spread:
            return alone(pieces)
        self._pieces, self._spread = pieces, spread
        self._make(self._taken())
        while len(self._answers) < pieces.count:
            known = patiently(self._collect) | self._answers.keys()
            if missing := [index for index in range(pieces.count) if index not in known]:
                self._make(missing)
            elif len(self._answers) < pieces.count:
                time.sleep(WAIT_S)
        return [self._answers[index] for index in range(pieces.count)]

    @transaction.atomic
    def _offer(self, pieces: Pieces) -> Spread | None:
        run = self._run
        if not queue.held(run).exists():
            return None
        facts = {"worker_id": run.worker_id, "operation": run.operation, "count": pieces.count}
        return Spread.objects.get_or_create(facts, run=run.pk, attempt=run.attempt)[0]

    def _taken(self) -> Iterator[int]:
        taker = _Taker(self._spread.pk, self._pieces.threads)
        while span := patiently(taker.take):
            yield from span
            if taker.workers > 1:
                patiently(self._store_own)
                patiently(self._collect)

    def _make(self, indices: Iterable[int]) -> None:
        for index, answer, files in _made(self._pieces, indices, self._folder):
            for name, path in files.items():
                self._unstored[name] = path.replace(self._place(name))
            shutil.rmtree(self._folder / str(index))
            self._note({index: answer})

    @store.storing()
    def _store_own(self) -> None:
        """As it goes, so that the helpers do not stand idle while it stores them at the end."""
        files = {name: store.keep_file(path) for name, path in self._unstored.items()}
        with transaction.atomic():
            if Spread.objects.filter(pk=self._spread.pk).exists():
                Batch.objects.create(spread=self._spread, start=0, stop=0, files=files)
                self.stored.update(files.values())
        self._unstored = {}

    def _collect(self) -> set[int]:
        """Take in what helpers have handed in, and give the pieces that they still have."""
        pending: set[int] = set()
        batches = Batch.objects.filter(spread=self._spread)
        for batch in list(batches.exclude(worker=None, answers="")):
            span = range(batch.start, batch.stop)
            if not batch.answers:
                pending.update(span)
                continue
            for name, sha256 in batch.files.items():
                with store.stream(store.blob_key(sha256)) as source:
                    _write(self._place(name), source, sha256)
            self.stored.update(batch.files.values())
            self._note(dict(zip(span, json.loads(batch.answers), strict=True)))
            batches.filter(pk=batch.pk).update(answers="")
        return pending

    def _place(self, name: str) -> Path:
        path = self._pieces.out / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _note(self, answers: dict[int, Any]) -> None:
        self._answers |= answers
        self._pieces.report(len(self._answers))


def _write(path: Path, source: Any, sha256: str) -> None:
    with path.open("wb") as file:
        shutil.copyfileobj(source, file)
    if file_sha256(path) != sha256:
        raise Damaged.of(sha256)


class Helper:
    """The `spreader` of a job that helps. It leaves as soon as its worker has a run to do."""

    def __init__(self, spread: Spread, worker_id: UUID, folder: Path) -> None:
        self._spread, self._worker_id, self._folder = spread, worker_id, folder / "pieces"

    def __call__(self, pieces: Pieces) -> list[Any]:
        if pieces.count != self._spread.count:
            raise RuntimeError(f"{self._spread.operation} has other pieces on this worker.")
        operations = WorkerRecord.objects.get(pk=self._worker_id).operations
        taker = _Taker(self._spread.pk, pieces.threads)
        while batch := patiently(partial(self._take, taker, operations)):
            span, answers = range(batch.start, batch.stop), {}
            files: Files = {}
            for index, answer, own in _made(pieces, span, self._folder):
                answers[index] = answer
                files |= own
            patiently(partial(self._hand_in, batch, [answers[index] for index in span], files))
            shutil.rmtree(self._folder)
        raise Helped

    @transaction.atomic
    def _take(self, taker: _Taker, operations: list[str]) -> Batch | None:
        if turns.queued(operations).exists() or queue.running(self._worker_id).exists():
            return None
        mine = {"spread": self._spread, "worker_id": self._worker_id}
        if unheard := Batch.objects.filter(**mine).first():  # the answer to its COMMIT was lost
            return unheard
        span = taker.take()
        return Batch.objects.create(start=span.start, stop=span.stop, **mine) if span else None

    @store.storing()
    def _hand_in(self, batch: Batch, answers: list[Any], files: Files) -> None:
        hashes = {name: store.keep_file(path) for name, path in files.items()}
        still_mine = Batch.objects.filter(pk=batch.pk, worker=self._worker_id)
        still_mine.update(worker=None, answers=json.dumps(answers), files=hashes)
