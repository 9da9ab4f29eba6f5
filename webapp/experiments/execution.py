"""What a job's child process does: run the operation, report as it goes, commit the result."""

import threading
import traceback
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction

from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.runner import execute
from webapp import store
from webapp.experiments import queue, trained
from webapp.experiments.models import Event, Metric, Run, RunState
from webapp.experiments.parameters import unpin
from webapp.experiments.winners import mark_winner

FLUSH_S = 0.1


class Reporter:
    """Writes events in batches from its own thread, so the operation never waits for them."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._waiting: list[Event] = []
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
            self._waiting.append(Event(run_id=self._run.pk, kind=kind, data=data))

    def _flush_often(self) -> None:
        while not self._done.wait(FLUSH_S):
            self._flush()
        connection.close()

    def _flush(self) -> None:
        with self._lock:
            events, self._waiting = self._waiting, []
        if not events:
            return
        progress = [event for event in events if event.kind == "progress"][-1:]
        with transaction.atomic():
            if not queue.held(self._run).exists():
                return
            if progress:  # only the newest matters
                Event.objects.filter(run=self._run, kind="progress").delete()
            Event.objects.bulk_create([e for e in events if e.kind != "progress"] + progress)


def perform(run_id: UUID, attempt: int, folder: Path, threads: int) -> None:
    run = Run.objects.get(pk=run_id)
    run.attempt = attempt
    try:
        with Reporter(run) as report:
            context = Context(folder, threads, settings.FEATURE_CACHE, report, run.synthetic)
            try:
                result = _execute(run, context)
            except Exception as error:
                if not isinstance(error, InputError):
                    report("log", {"message": traceback.format_exc()})
                raise
        _commit(run, result, folder)
    except InputError as error:
        queue.end(queue.held(run), RunState.FAILED, error=str(error), error_field=error.field or "")
    except Exception as error:
        reason = f"Mercek itself failed ({type(error).__name__}: {error})."
        queue.end(queue.held(run), RunState.FAILED, error=reason)
        raise


def _execute(run: Run, context: Context) -> dict[str, Any]:
    context.out.mkdir(parents=True)
    operation = run.declared or find_operation(run.operation)
    inputs = [store.stored_item(**entry) for entry in store.read_json(run.inputs)]
    return execute(
        operation, inputs, unpin(operation, run.params, run.param_files), context, run.input_notes
    )


@store.storing()
def _commit(run: Run, result: dict[str, Any], folder: Path) -> None:
    """Store the files, then make the whole result visible at once, if the run is still ours."""
    outputs = {
        name: {"sha256": store.keep_file(folder / name), "size": (folder / name).stat().st_size}
        for name in result["files"]
    }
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
