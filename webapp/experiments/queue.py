"""A run's way from queued to finished. Every step is one conditional UPDATE."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from ml.core.catalogue import find_operation
from ml.core.errors import InputError
from webapp import store
from webapp.datasets import labelling
from webapp.datasets.models import Dataset
from webapp.experiments import parameters
from webapp.experiments.models import UNFINISHED, Experiment, Run, RunState
from webapp.rest import Conflict

SERVER_STOPPED = "The server stopped while this was running. Run it again."

_PINNED = (
    *("project_id", "experiment_id", "operation", "params", "param_files"),
    *("inputs", "dataset_id", "dataset_name", "synthetic"),
)


def submit(
    user: Any,
    dataset: Dataset,
    operation_name: str,
    values: Mapping[str, Any],
    experiment: str = "",
) -> Run:
    """Check the settings, pin the dataset as it is now, and queue the run."""
    operation = find_operation(operation_name)
    params, models = parameters.pin(operation, values, user, dataset.project_id)
    if not dataset.is_ready():
        raise Conflict(f"Files of {dataset.name} are still being read. Wait until it is ready.")
    dataset.refresh_from_db()
    if dataset.label_error:
        raise InputError(dataset.label_error, "dataset")
    inputs = labelling.snapshot(dataset, operation.reads)
    if not inputs:
        raise InputError(f"{dataset.name} has no {operation.reads[0]} files yet.", "dataset")
    parameters.check_columns(operation, params, inputs)
    group, _ = Experiment.objects.get_or_create(
        project_id=dataset.project_id, name=experiment or dataset.name
    )
    return _enqueue(
        user,
        project_id=dataset.project_id,
        experiment=group,
        operation=operation.name,
        params=params,
        param_files={name: {"name": m.name, "sha256": m.sha256} for name, m in models.items()},
        inputs=store.keep_json(inputs),
        dataset=dataset,
        dataset_name=dataset.name,
        synthetic=dataset.synthetic or any(model.synthetic for model in models.values()),
    )


def submit_again(user: Any, run: Run) -> Run:
    """Queue a new run with the very files, labels and settings that `run` had."""
    return _enqueue(user, **{name: getattr(run, name) for name in _PINNED})


@transaction.atomic
def _enqueue(user: Any, **pinned: Any) -> Run:
    last = Run.objects.filter(project=pinned["project_id"]).aggregate(n=Max("number"))["n"]
    return Run.objects.create(user=user, number=(last or 0) + 1, **pinned)


def claim(worker_id: UUID) -> Run | None:
    queued = Run.objects.filter(state=RunState.QUEUED)
    run = queued.order_by("created").first()
    if run is None:
        return None
    run.attempt += 1
    won = queued.filter(pk=run.pk).update(
        state=RunState.RUNNING, worker=worker_id, attempt=run.attempt, started=timezone.now()
    )
    return run if won else None


def held(run: Run) -> QuerySet[Run]:
    """The run, for as long as this attempt may write to it."""
    return Run.objects.filter(pk=run.pk, attempt=run.attempt, state=RunState.RUNNING)


def end(runs: QuerySet[Run], state: RunState, **outcome: Any) -> bool:
    """Finish those that are unfinished, and say whether there were any."""
    unfinished = runs.filter(state__in=UNFINISHED)
    return bool(unfinished.update(state=state, finished=timezone.now(), worker=None, **outcome))


def cancel(run: Run) -> None:
    """The worker sees this within a tenth of a second, and kills the job."""
    end(Run.objects.filter(pk=run.pk), RunState.CANCELLED)


def fail_abandoned() -> None:
    abandoned = Run.objects.filter(state=RunState.RUNNING, worker=None)
    end(abandoned, RunState.FAILED, error=SERVER_STOPPED)
