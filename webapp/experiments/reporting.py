"""A job's progress, log and curves, on their way into the event table."""

import threading
from functools import partial
from typing import Any

from django.db import connection, transaction

from ml.core.room import is_disk_full
from webapp.experiments import queue
from webapp.experiments.models import Event, Run
from webapp.jobs.patience import is_passing, patiently

FLUSH_S = 0.1


class Reporter:
    """Writes events in batches from its own thread, so the operation never waits for them."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._waiting: list[Event] = []
        self._progress: dict[str, Any] | None = None  # only the newest matters
        self._lock = threading.Lock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._flush_often, daemon=True)

    def __enter__(self) -> "Reporter":
        self("progress", {"fraction": 0.0, "message": "Starting"})
        self._flush()
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()
        self._flush()

    def __call__(self, kind: str, data: dict[str, Any]) -> None:
        with self._lock:
            if kind == "progress":
                self._progress = data
            else:
                self._waiting.append(Event(run_id=self._run.pk, kind=kind, data=data))

    def _flush_often(self) -> None:
        while not self._done.wait(FLUSH_S):
            self._flush()
        connection.close()

    def _flush(self) -> None:
        with self._lock:
            events, self._waiting = self._waiting, []
            if self._progress:
                events.append(Event(run_id=self._run.pk, kind="progress", data=self._progress))
            self._progress = None
        if events:
            patiently(partial(self._write, events), self._is_worth_waiting)

    def _is_worth_waiting(self, error: Exception) -> bool:
        """Once the operation is over, the room that it took comes back only if the job ends."""
        return is_passing(error) or (is_disk_full(error) and not self._done.is_set())

    @transaction.atomic
    def _write(self, events: list[Event]) -> None:
        own = Event.objects.filter(run=self._run)
        if not queue.held(self._run).exists():
            return
        if events[0].pk and own.filter(pk=events[0].pk).exists():  # only the answer was lost
            return
        if events[-1].kind == "progress":
            own.filter(kind="progress").delete()
        for event in events:
            event.pk = None
        Event.objects.bulk_create(events)
