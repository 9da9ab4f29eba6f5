"""A sweep on local files. Each run gets a folder of its own."""

import contextlib
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mercek import local
from ml.core.catalogue import find_operation
from ml.core.context import Listener
from ml.core.errors import InputError
from ml.core.result import Cell, Metric, Table
from ml.core.runner import RESULT_NAME, write_csv
from ml.core.standings import SELECTED_NOTE, Outcome, Standings, standings
from ml.core.sweep import Plan, enclosed, expand
from ml.learning.comparing.entries import read_entry
from ml.learning.comparing.verdict import Verdict, judge

Runner = Callable[[Listener], dict[str, Any]]
Failures = Mapping[str, Sequence[str]]  # the runs' folders, by the reason

FOLDER_CHARS = 60


@dataclass(frozen=True)
class Done:
    """A run that succeeded."""

    variant: str
    folder: Path
    result: dict[str, Any]

    @property
    def metrics(self) -> dict[str, Metric]:
        return {name: Metric(**fields) for name, fields in self.result["metric_details"].items()}


def sweep(
    operation: str,
    inputs: local.PathLike | Sequence[local.PathLike] = (),
    /,
    *,
    vary: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    repeats: int = 1,
    samples: int = 0,
    sample_seed: int = 0,
    metric: str = "",
    out: local.PathLike | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> dict[str, Any]:
    """Run an operation with each combination of `vary`, which gives lists or ranges as text.

    `params` are the same in every run. A run that refuses its input spares the others, and is
    listed under "failures". If all do, or a combination is not valid, it raises `InputError`.

    >>> sweep("crops.train", "photos", vary={"classifier": ["knn", "svm"]})["best"]["params"]
    """
    declared = find_operation(operation)
    plan = expand(declared, params or {}, vary or {}, repeats, samples, sample_seed)
    numbers = iter(range(len(plan.runs)))

    def watch(run: Runner, folder: Path) -> dict[str, Any]:
        before = next(numbers)
        whole = progress and (lambda part, words: progress((before + part) / len(plan.runs), words))
        return run(local.telling(whole))

    with tempfile.TemporaryDirectory() if out is None else contextlib.nullcontext(out) as name:
        root = Path(name).expanduser()
        done, failures = perform(plan, local.as_paths(inputs), root, watch)
        if not done:
            raise refusal(failures)
        table = conclude(plan, done, metric, root)
        verdict = verdict_on(done)
    if table.example is None and metric:
        raise InputError(no_such_metric(metric, done), "metric")
    return {
        "metric": table.metric,
        "best": next((run.result for run in done if run.result.get("selected")), None),
        "verdict": verdict.sentence if verdict else "",
        "standings": [
            {"variant": row.variant, "mean": row.mean, "deviation": row.deviation}
            for row in table.ranked
        ],
        "runs": {run.folder.name: run.result for run in done},
        "failures": {name: why for why, names in failures.items() for name in names},
    }


def perform(
    plan: Plan,
    inputs: Sequence[local.PathLike],
    root: Path,
    watch: Callable[[Runner, Path], dict[str, Any]],
) -> tuple[list[Done], Failures]:
    """Check all, then have `watch` run each on inputs that are read once."""
    operation = plan.operation
    settings = plan.checked(partial(local.checked_params, operation))
    done, failures = [], defaultdict(list)
    with local.gathered(operation, inputs) as given, tempfile.TemporaryDirectory() as cache:
        for name, (variant, _), params in zip(_folders(plan), plan.runs, settings, strict=True):
            run = partial(local.run_on, operation, given, params, root / name, cache=Path(cache))
            try:
                done.append(Done(variant, root / name, watch(run, root / name)))
            except InputError as error:  # such as a column that only this method needs
                failures[str(error)].append(name)
    return done, failures


def conclude(plan: Plan, done: Sequence[Done], metric: str, root: Path) -> Standings:
    """Rank the runs, write `sweep.csv`, and mark the winner's."""
    table = standings((Outcome(run.variant, run.metrics) for run in done), metric)
    write_csv(_every_run(plan, done, table), root / "sweep.csv")
    for run in done:
        if table.winner and run.variant == table.winner.variant:
            _mark_selected(run)
    return table


def verdict_on(done: Sequence[Done]) -> Verdict | None:
    if len(done) < 2:
        return None
    return judge([read_entry(run.folder, enclosed(run.variant)) for run in done])


def refusal(failures: Failures) -> InputError:
    return InputError("\n".join(f"{', '.join(who)}: {why}" for why, who in failures.items()))


def no_such_metric(metric: str, done: Sequence[Done]) -> str:
    return f"No run has the metric {metric!r}. They have: {', '.join(done[0].metrics)}."


def _folders(plan: Plan) -> list[str]:
    """A method's name, where that is all that varies. Else a number, and a hint of the settings."""
    variants = [run.variant for run in plan.runs]
    repeated = len(set(variants)) < len(variants)
    if list(plan.varied) == ["method"] and plan.operation.methods and not repeated:
        return [run.values["method"] for run in plan.runs]
    hints = (re.sub(r"[^\w=.]+", "-", name)[:FOLDER_CHARS].strip("-.") for name in variants)
    width = len(str(len(variants)))
    return [f"{number:0{width}}-{hint}" for number, hint in enumerate(hints, 1)]


def _mark_selected(run: Done) -> None:
    run.result.update(selected=True, notes=[SELECTED_NOTE, *run.result["notes"]])
    (run.folder / RESULT_NAME).write_text(json.dumps(run.result, ensure_ascii=False), "utf-8")


def _every_run(plan: Plan, done: Sequence[Done], table: Standings) -> Table:
    settings = [name for name in dict.fromkeys([*plan.varied, "seed"]) if name in _params(done)]
    metrics = list(dict.fromkeys(name for run in done for name in run.result["metrics"]))
    rows: list[list[Cell]] = [
        [
            run.folder.name,
            *(run.result["params"][name] for name in settings),
            *(run.result["metrics"].get(name) for name in metrics),
            "yes" if table.winner and table.winner.variant == run.variant else "",
        ]
        for run in done
    ]
    # A metric may have a parameter's name, as a trial's measured speed_kmh has.
    measured = [f"{name} (measured)" if name in settings else name for name in metrics]
    return Table("sweep", "Every run", ("folder", *settings, *measured, "selected"), rows)


def _params(done: Sequence[Done]) -> Mapping[str, Any]:
    return done[0].result["params"]
