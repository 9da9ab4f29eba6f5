"""What a job's child process does: run the operation, report as it goes, commit the result."""

import contextlib
import traceback
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import file_sha256
from ml.core.runner import execute
from webapp import store
from webapp.experiments import queue, spreading, trained
from webapp.experiments.models import Metric, Run, RunState
from webapp.experiments.parameters import unpin
from webapp.experiments.reporting import Reporter
from webapp.experiments.winners import mark_winner
from webapp.jobs.models import Spread
from webapp.jobs.patience import is_passing, patiently
from webapp.storage import copies, room


def perform(run_id: UUID, attempt: int, folder: Path, threads: int) -> None:
    run = patiently(Run.objects.filter(pk=run_id, attempt=attempt).select_related("sweep").first)
    if run is None:
        return
    out, lead = folder / "out", spreading.Lead(run, folder / "pieces")
    try:
        with store.for_job(patiently):
            with Reporter(run) as report:
                context = Context(out, threads, settings.FEATURE_CACHE, report, run.synthetic, lead)
                try:
                    result = _execute(run, context)
                except Exception as error:
                    if not isinstance(error, InputError):
                        report("log", {"message": traceback.format_exc()})
                    raise
            patiently(partial(_commit, run, result, out, lead.stored))
    except Exception as error:
        _fail(run, error)


def _fail(run: Run, error: Exception) -> None:
    fail = partial(queue.end, queue.held(run), RunState.FAILED)
    if is_passing(error):
        # Wait for the bucket here, or its outage would use up the retries of the whole queue.
        patiently(lambda: store.backend.exists(store.blob_key(run.inputs)))
        patiently(lambda: queue.lose(queue.held(run), "It could not reach the stored files."))
    elif fault := room.fault_of(error):
        patiently(lambda: fail(error=str(fault)))
    elif isinstance(error, InputError):
        patiently(lambda: fail(error=str(error), error_field=error.field or ""))
    else:
        patiently(lambda: fail(error=f"Mercek itself failed ({type(error).__name__}: {error})."))
        raise error


def help_with(spread_id: UUID, worker_id: UUID, folder: Path, threads: int) -> None:
    """Make some of another job's pieces. What fails here is left to that job, which says why."""
    spread = patiently(Spread.objects.filter(pk=spread_id).first)
    run = patiently(Run.objects.filter(pk=spread.run).first) if spread else None
    if spread is None or run is None:
        return
    helper = spreading.Helper(spread, worker_id, folder)
    context = Context(
        folder / "out", threads, settings.FEATURE_CACHE, synthetic=run.synthetic, spreader=helper
    )
    with copies.pinning(), contextlib.suppress(spreading.Helped):
        _execute(run, context)
        raise RuntimeError(f"{run.operation} spread its work on one worker, but not on this one.")


def _execute(run: Run, context: Context) -> dict[str, Any]:
    context.out.mkdir(parents=True)
    operation = run.declared or find_operation(run.operation)
    inputs = [store.stored_item(**e) for e in patiently(partial(store.read_json, run.inputs))]
    return execute(
        operation, inputs, unpin(operation, run.params, run.param_files), context, run.input_notes
    )


@store.storing()
def _commit(run: Run, result: dict[str, Any], folder: Path, stored: Collection[str]) -> None:
    """Store the files, then make the whole result visible at once, if the run is still ours."""
    outputs: dict[str, dict[str, Any]] = {}
    if stored:
        store.renew(stored)
    for name in result["files"]:
        if (sha256 := file_sha256(folder / name)) not in stored:
            store.keep_file(folder / name, sha256)
        outputs[name] = {"sha256": sha256, "size": (folder / name).stat().st_size}
    model = trained.from_run(run, outputs)
    outcome = {"summary": result["summary"], "split": result["split"] or "", "outputs": outputs}
    outcome["synthetic"] = result["synthetic"]
    with transaction.atomic():
        if not queue.end(queue.held(run), RunState.SUCCEEDED, **outcome):
            return
        Metric.objects.bulk_create(_metric(run, *pair) for pair in result["metric_details"].items())
        if model:
            model.save()
        if run.sweep:
            mark_winner(run.sweep)


def _metric(run: Run, name: str, details: dict[str, Any]) -> Metric:
    low, high = details["interval"] or (None, None)
    plain = {key: details[key] for key in ("title", "value", "unit")}
    return Metric(run=run, name=name, better=details["better"] or "", low=low, high=high, **plain)
