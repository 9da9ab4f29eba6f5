"""Log lines for runs. Call these in the transaction of the change: they wait for its commit."""

from functools import partial
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from webapp.experiments.models import Run
from webapp.health import logs


def log_start(run: Run, worker: UUID) -> None:
    fields = {"run": run.pk, "operation": run.operation, "attempt": run.attempt, "worker": worker}
    transaction.on_commit(partial(logs.event, "run started", **fields))


def log_ends(runs: QuerySet[Run], state: str) -> None:
    """Call it before they change. An attempt that is handed back ends in the state `queued`."""
    if settings.LOG_STYLE == "quiet":
        return
    for pk, name, started, now in runs.values_list("pk", "operation", "started", Now()):
        seconds = started and round((now - started).total_seconds(), 3)
        fields = {"run": pk, "operation": name, "state": state, "duration_s": seconds}
        transaction.on_commit(partial(logs.event, "run ended", **fields))
