"""Stops on their way to a rig, in memory and in the database.

Each has an id. So it can travel through Redis and through the database at once, arrive by
whichever still works, and be passed to the rig once.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from django.db import transaction

from webapp.rigs import journal
from webapp.rigs.models import OwedStop, Rig

REMEMBERED = 20


class Stop(NamedTuple):
    id: UUID
    name: str


class Latch:
    """The rig owns the real one. Call it on the event loop."""

    def __init__(self, rig: UUID, stopped_by: str) -> None:
        self.rig = rig
        self.pressed: Stop | None = None  # the newest in this process, until the rig confirms it
        self.pressed_saved_s: float | None = None
        self.passed: dict[UUID, str] = {}  # to the rig's own socket, and not confirmed yet
        self.confirmed: deque[UUID] = deque(maxlen=REMEMBERED)
        self.saved = stopped_by  # what the rig's row says, or is about to
        self._copy_saved_s = -math.inf  # infinite while it waits to be
        self._lock = threading.Lock()
        self._settled: set[UUID] = set()  # rows to delete
        self._is_queued = False

    @property
    def owed_by(self) -> str:
        """Who pressed a Stop that the rig has not confirmed, if anyone."""
        return self.pressed.name if self.pressed else next(reversed(self.passed.values()), "")

    @property
    def is_saved(self) -> bool:
        return not self.pressed or self.pressed_saved_s is not None

    def is_new(self, stop: UUID) -> bool:
        return stop not in self.passed and stop not in self.confirmed

    def press(self, stop: Stop) -> None:
        """It stands for any earlier one, so a held key owes the rig one Stop."""
        with self._lock:
            if self.pressed:
                self.passed.pop(self.pressed.id, None)
                self._settled.add(self.pressed.id)
            self.pressed, self.pressed_saved_s = stop, None
        self._queue()

    def confirm(self, stops: Iterable[UUID]) -> None:
        with self._lock:
            for stop in list(stops):
                self.passed.pop(stop, None)
                self._settled.add(stop)
                if stop not in self.confirmed:
                    self.confirmed.append(stop)
                if self.pressed and self.pressed.id == stop:
                    self.pressed = None
        if self._settled:
            self._queue()

    def copy(self, stopped_by: str) -> None:
        """Keep the rig's row in step with the rig."""
        if stopped_by != self.saved:
            with self._lock:
                self.saved, self._copy_saved_s = stopped_by, math.inf
            self._queue()

    def recall(self, saved: "Saved") -> None:
        """Heed the database, unless it was read before this latch's own last write."""
        owed = {stop.id for stop in saved.stops}
        if self._copy_saved_s < saved.read_s:
            self.saved = saved.rig.stopped_by
        self.confirm(owed.intersection(self.confirmed))  # saved only after they had arrived
        was_saved = (self.pressed_saved_s or math.inf) < saved.read_s
        if self.pressed and was_saved and self.pressed.id not in owed:
            self.confirm([self.pressed.id])  # whoever deleted its row has had the rig's word

    def _queue(self) -> None:
        if not self._is_queued:
            self._is_queued = True
            with suppress(RuntimeError):  # Python is exiting
                journal.write("a rig's Stop", self._save, again=self._queue)

    def _save(self) -> None:
        self._is_queued = False
        with self._lock:
            new = None if self.is_saved else self.pressed
            copy = self.saved if self._copy_saved_s == math.inf else None
            settled = set(self._settled)
        with transaction.atomic():
            if new or copy is not None:
                Rig.objects.filter(pk=self.rig).update(stopped_by=new.name if new else copy)
            if new:
                OwedStop.objects.get_or_create(pk=new.id, rig_id=self.rig, name=new.name)
            OwedStop.objects.filter(pk__in=settled).delete()
        with self._lock:
            self._settled -= settled
            if copy == self.saved:
                self._copy_saved_s = time.monotonic()
            if new and new == self.pressed:
                self.pressed_saved_s = time.monotonic()


class Saved(NamedTuple):
    """A rig as the database had it."""

    rig: Rig
    stops: list[Stop]
    read_s: float


def read_saved(**which: object) -> list[Saved]:
    read_s = time.monotonic()
    rigs = Rig.objects.filter(**which).prefetch_related("owed_stops")
    return [Saved(r, [Stop(s.pk, s.name) for s in r.owed_stops.all()], read_s) for r in rigs]
