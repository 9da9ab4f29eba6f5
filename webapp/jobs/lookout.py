"""Noticing work cheaply: one thread asks one question for all the duties, which sleep meanwhile."""

import logging
import threading
from collections.abc import Callable, Sequence

from django.db import connection
from django.db.models import QuerySet

from webapp.jobs.patience import is_passing

log = logging.getLogger(__name__)

POLL_S = 0.1
SHORTEST_POLL_S = 0.02
REST_S = 0.25  # between tries at work that another worker has in hand
AFTER_FAILURE_S = 1


class Question:
    """Which of these have any rows? Compiled once: that takes Django longer than the answer."""

    def __init__(self, *rows: QuerySet) -> None:
        parts = [some.order_by().values("pk").query.sql_with_params() for some in rows]
        self._sql = "SELECT " + ", ".join(f"EXISTS({sql})" for sql, _ in parts)
        self._params = [value for _, values in parts for value in values]

    def __call__(self) -> list[bool]:
        with connection.cursor() as cursor:
            cursor.execute(self._sql, self._params)
            return list(map(bool, cursor.fetchone()))


class Lookout:
    """A worker's threads."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._bell = threading.Event()
        self._wanted: list[QuerySet] = []
        self._nudges: list[threading.Event] = []
        self._steps: list[tuple[Callable[[], object], float]] = []

    def every(self, pause_s: float, duty: Callable[[], object]) -> None:
        self._steps.append((duty, pause_s))

    def whenever(self, rows: Sequence[QuerySet], duty: Callable[[], bool]) -> None:
        """Call it when there are such rows, and again for as long as it says that it did work."""
        nudge = threading.Event()
        self._wanted += rows
        self._nudges += [nudge] * len(rows)

        in_vain = 0

        def when_nudged() -> None:
            nonlocal in_vain
            nudge.wait()
            nudge.clear()
            in_vain += 1
            try:
                while not self.stopping.is_set() and duty():
                    in_vain = 0
                    nudge.clear()
            except Exception:
                nudge.set()  # it may hold a row now, of which nothing else would remind it
                raise
            if in_vain > 3:
                self.stopping.wait(REST_S)

        self._steps.append((when_nudged, 0))

    def ring(self, **_: object) -> None:
        """Look now."""
        self._bell.set()

    def start(self) -> None:
        question = Question(*self._wanted)

        def look() -> None:
            self._bell.wait(POLL_S - SHORTEST_POLL_S)
            self._bell.clear()
            for nudge, due in zip(self._nudges, question(), strict=True):
                if due:
                    nudge.set()

        for step in [*self._steps, (look, SHORTEST_POLL_S)]:
            threading.Thread(target=self._repeat, args=step, daemon=True).start()

    def _repeat(self, duty: Callable[[], object], pause_s: float) -> None:
        failing = False
        while not self.stopping.wait(AFTER_FAILURE_S if failing else pause_s):
            try:
                duty()
                failing = False
            except Exception as error:  # such as a full disk: go on once it passes
                if not (failing or self.stopping.is_set()):
                    log.warning("The worker must wait: %s", error, exc_info=not is_passing(error))
                failing = True
                connection.close()
