"""A run's way from queued to finished. Each step is one transaction, and those go in turn."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from ml.core import limits
from ml.core.catalogue import find_operation, studies
from ml.core.errors import InputError
from ml.core.operation import Operation
from ml.core.sweep import Plan, Planned, expand, reproducing
from ml.formats.labels import is_label_table
from ml.formats.text import listed
from webapp import store
from webapp.accounts.models import Project
from webapp.crops.models import Drawing
from webapp.datasets import labelling, waiting
from webapp.datasets.models import Dataset, Item
from webapp.experiments import parameters, turns
from webapp.experiments.models import UNFINISHED, Event, Experiment, Run, RunState, Sweep
from webapp.health.runs import log_ends, log_start
from webapp.integrations import outbox
from webapp.rest import Conflict

WORKER_DIED = "Its worker died, or lost touch with the database."
CLAIM_LOST = "The database went away just as a worker took it."
WORKER_STOPPED = "Its worker was stopped."

_PINNED = (
    *("project_id", "experiment_id", "operation", "params", "param_files"),
    *("inputs", "chosen_items", "input_notes", "dataset_id", "dataset_name", "synthetic"),
    "selected",  # the same settings and seed give the same flattered score
)


def submit(user: Any, operation: str, params: Mapping[str, Any], **place: Any) -> Run:
    return _submit(user, Plan(find_operation(operation), [Planned("", params)]), **place)[0]


def submit_sweep(
    user: Any,
    operation: str,
    params: Mapping[str, Any],
    vary: Mapping[str, Any],
    repeats: int = 1,
    samples: int = 0,
    sample_seed: int = 0,
    metric: str = "",
    **place: Any,
) -> Sweep:
    plan = expand(find_operation(operation), params, vary, repeats, samples, sample_seed)
    title = f"{plan.operation.title}: {listed(plan.varied, 3) or 'repeats'}"[:200]
    sweep = Sweep(title=title, varied=plan.varied, logarithmic=plan.logarithmic, metric=metric)
    _submit(user, plan, sweep, **place)
    return sweep


def submit_methods(user: Any, operation: str, params: Mapping[str, Any], **place: Any) -> list[Run]:
    """Sweep over the operation's methods, with otherwise equal settings."""
    if not find_operation(operation).methods:
        raise InputError(f"{operation} has no methods to compare.", "operation")
    sweep = submit_sweep(user, operation, params, {"method": "all"}, **place)
    return list(sweep.runs.order_by("number"))


def submit_reproduction(user: Any, study: str, params: Mapping[str, Any], **place: Any) -> Sweep:
    plan = reproducing(study, params)
    sweep = Sweep(title=f"{studies()[study].title}: the paper reproduced"[:200], study=study)
    _submit(user, plan, sweep, **place)
    return sweep


def _submit(
    user: Any,
    plan: Plan,
    sweep: Sweep | None = None,
    dataset: Dataset | None = None,
    project: Project | None = None,
    items: Sequence[UUID] = (),
    experiment: str = "",
) -> list[Run]:
    """Pin the dataset (or those `items` of it) as it is now, and queue the plan's runs: all of
    them, or none. The new `sweep` is saved with them.

    An operation that reads no files needs only a project.
    """
    declared = plan.operation
    project = dataset.project if dataset else project
    if project is None or (declared.reads and not dataset):
        needed = "dataset" if declared.reads else "project"
        raise InputError(f"{declared.name} needs a {needed}.", needed)
    dataset = dataset if declared.reads else None

    def pin(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], bool]:
        dated = parameters.with_date_order(declared, dataset, params) if dataset else params
        return parameters.pin(declared, dated, user, project.pk)

    settings = plan.checked(pin)
    drawn = Drawing.of(dataset).pinned_for(declared) if dataset else {}
    settings = [(values, drawn | files, made) for values, files, made in settings]
    inputs = _inputs(declared, dataset, items) if dataset else []
    columns = declared.params_of_kind("column")
    for values in {tuple(v[name] for name in columns): v for v, _, _ in settings}.values():
        parameters.check_columns(declared, values, inputs)
    name = experiment or (dataset.name if dataset else declared.title)
    shared = {
        "project_id": project.pk,
        "experiment": Experiment.objects.get_or_create(project=project, name=name)[0],
        "operation": declared.name,
        "inputs": store.keep_json(inputs),
        "chosen_items": [str(pk) for pk in items],
        "input_notes": _notes(dataset) if dataset and not items else [],
        "dataset": dataset,
        "dataset_name": dataset.name if dataset else "",
    }
    generated = bool(dataset and dataset.synthetic)
    with transaction.atomic():
        if sweep:
            sweep.project = project
            sweep.save()
        return [
            enqueue(
                user,
                params=values,
                param_files=files,
                synthetic=made or generated,
                sweep=sweep,
                variant=planned.variant,
                turn=turn if sweep else 0,
                **shared,
            )
            for turn, (planned, (values, files, made)) in enumerate(
                zip(plan.runs, settings, strict=True), 1
            )
        ]


def _inputs(operation: Operation, dataset: Dataset, ids: Sequence[UUID]) -> list[dict[str, Any]]:
    if not dataset.is_ready():
        raise Conflict(
            waiting.stalled(dataset.uploads.all())
            or f"Files of {dataset.name} are still being read. Wait until it is ready."
        )
    dataset.refresh_from_db()
    if dataset.label_error:
        raise InputError(dataset.label_error, "dataset")
    for name, reason in dataset.rejections.values_list("name", "reason"):
        if is_label_table(name):  # going on would label the files by something else
            raise InputError(f"{reason} Add it again, or clear the unread files.", "dataset")
    rows = Item.objects.filter(dataset=dataset, kind__in=operation.reads)
    # An operation that cannot be told the order of day and month is given the dates themselves.
    dated = bool(dataset.date_order) and not parameters.has(operation, "date_order")
    inputs = labelling.snapshot(dataset, rows.filter(id__in=ids) if ids else rows, dated)
    if ids and len(inputs) < len(set(ids)):
        raise InputError(f"Not all are {operation.reads[0]} files of {dataset.name}.", "items")
    if not inputs:
        raise InputError(f"{dataset.name} has no {operation.reads[0]} files yet.", "dataset")
    return inputs


def _notes(dataset: Dataset) -> list[str]:
    unread = list(dataset.rejections.order_by("name").values_list("name", flat=True))
    return [*dataset.label_notes, *[f"Could not be read: {listed(unread)}."] * bool(unread)]


def submit_again(user: Any, run: Run) -> Run:
    """Queue a new run with the very files, labels and settings that `run` had."""
    if run.is_recording:
        raise InputError(f"{run} is the record of a rig's session, so it cannot be run again.")
    return enqueue(user, **{name: getattr(run, name) for name in _PINNED})


@transaction.atomic
def enqueue(user: Any, **pinned: Any) -> Run:
    project = Project.objects.filter(pk=pinned["project_id"])
    project.update(last_run_number=F("last_run_number") + 1)
    return Run.objects.create(user=user, number=project.get().last_run_number, **pinned)


@transaction.atomic
def claim(worker_id: UUID, operations: Collection[str] | None = None) -> Run | None:
    run = turns.next_run(operations)
    if run:
        run.attempt, run.worker_id = run.attempt + 1, worker_id
        Run.objects.filter(pk=run.pk).update(
            state=RunState.RUNNING, worker=worker_id, attempt=run.attempt, started=Now()
        )
        log_start(run, worker_id)
    return run


def running(worker_id: UUID | None) -> QuerySet[Run]:
    return Run.objects.filter(state=RunState.RUNNING, worker=worker_id)


def held(run: Run) -> QuerySet[Run]:
    """The run, for as long as this attempt may write to it."""
    this = Run.objects.filter(pk=run.pk, attempt=run.attempt, state=RunState.RUNNING)
    return this.exclude(worker=None)


@transaction.atomic
def end(runs: QuerySet[Run], state: RunState, **outcome: Any) -> bool:
    """Finish those that are unfinished, and say whether there were any."""
    unfinished = runs.filter(state__in=UNFINISHED)
    outbox.announce_end(unfinished, state)
    log_ends(unfinished, state)
    return bool(unfinished.update(state=state, finished=Now(), worker=None, **outcome))


@transaction.atomic
def hand_back(runs: QuerySet[Run], reason: str, deaths: int = 0) -> None:
    """Queue running ones again. Their events give way to one that tells viewers to start over."""
    if ids := list(runs.values_list("pk", flat=True)):
        log_ends(runs, RunState.QUEUED)
        Run.objects.filter(pk__in=ids).update(
            state=RunState.QUEUED, worker=None, started=None, deaths=F("deaths") + deaths
        )
        Event.objects.filter(run__in=ids).delete()
        data = {"message": f"{reason} The run starts again."}
        Event.objects.bulk_create(Event(run_id=pk, kind="restart", data=data) for pk in ids)


@transaction.atomic
def lose(runs: QuerySet[Run], reason: str) -> None:
    """These attempts died. Each run is queued again once, and then fails."""
    spent = runs.filter(deaths__gte=limits.JOB_RETRIES)
    end(spent, RunState.FAILED, error=f"{reason} That was its second try. Run it again.")
    hand_back(runs, reason, deaths=1)


def recover() -> None:
    if running(None).exists():
        lose(running(None), WORKER_DIED)


def cancel(run: Run) -> None:
    """The worker sees this within a tenth of a second, and kills the job."""
    end(Run.objects.filter(pk=run.pk), RunState.CANCELLED)


def cancel_sweep(sweep: Sweep) -> None:
    end(Run.objects.filter(sweep=sweep), RunState.CANCELLED)
