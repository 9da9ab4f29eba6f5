"""Whose run goes next, and why one may not go at all."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from webapp.experiments.models import Run, RunState
from webapp.jobs import presence

REMEMBERED_STARTS = 500


def queued(operations: Collection[str] | None = None) -> QuerySet[Run]:
    runs = Run.objects.filter(state=RunState.QUEUED)
    return runs if operations is None else runs.filter(operation__in=operations)


def next_run(operations: Collection[str] | None) -> Run | None:
    """Of the user with the fewest running, and among equals the one who was served longest ago.

    A user's single runs go first, and then their sweeps, which advance side by side.
    """
    # With the operation too, SQLite answers from one index and reads no row.
    pairs = queued(operations).values_list("operation", "user").distinct()
    users = list({user for _, user in pairs})
    if not users:
        return None
    user = users[0] if len(users) == 1 else min(users, key=_neediest_first())
    return queued(operations).filter(user=user).order_by("turn", "created").first()


def _neediest_first() -> Callable[[Any], tuple[int, int]]:
    running = Counter(Run.objects.filter(state=RunState.RUNNING).values_list("user", flat=True))
    starts = Run.objects.exclude(started=None).order_by("-started").values_list("user", flat=True)
    recency = {user: n for n, user in enumerate(reversed(list(starts[:REMEMBERED_STARTS])), 1)}
    return lambda user: (running[user], recency.get(user, 0))


def explainer() -> Callable[[str, str], str]:
    """Gives, for a run's state and operation, why no worker can take it. Empty if one can."""

    @cache
    def workers() -> list[tuple[list[str], int]]:
        return list(presence.alive().values_list("operations", "disk_free"))

    def explain(state: str, operation: str) -> str:
        if state != RunState.QUEUED:
            return ""
        if not workers():
            return "No worker is running. It will start once someone starts `mercek worker`."
        room = [free for operations, free in workers() if operation in operations]
        if not room:
            return f"No running worker takes {operation}. It will start once there is one."
        if max(room) < settings.DISK_RESERVE_BYTES:
            return "Every worker that takes it has a full disk. It will start once there is room."
        return ""

    return explain
