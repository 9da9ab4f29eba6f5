"""Sweeps and reproductions as a terminal shows them. Each run gets a folder of its own."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mercek import local, terminal
from mercek.comparing import aligned, said
from ml.core.errors import InputError
from ml.core.reproduction import DIFFERENT_DATA
from ml.core.result import Cell, Metric, Table
from ml.core.runner import RESULT_NAME, write_csv
from ml.core.standings import SELECTED_NOTE, Outcome, Standing, Standings, standings
from ml.core.sweep import Plan, as_text, enclosed, find_reproduction, reproducing
from ml.learning.comparing.entries import read_entry
from ml.learning.comparing.measures import shown
from ml.learning.comparing.verdict import judge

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


def sweep(plan: Plan, inputs: Sequence[str], out: str, metric: str = "") -> None:
    def report(done: list[Done], folder: Path) -> None:
        table = standings((Outcome(run.variant, run.metrics) for run in done), metric)
        write_csv(_every_run(plan, done, table), folder / "sweep.csv")
        _print_table(_standings_rows(plan, done, table))
        if table.example is None and metric:
            print(f"No run has the metric {metric!r}. They have: {', '.join(done[0].metrics)}.")
        if table.winner:
            for run in done:
                if run.variant == table.winner.variant:
                    _mark_selected(run)
            print(f"\nSelected: {table.winner.variant}. {SELECTED_NOTE}")
        _print_verdict(done)

    _perform(plan, inputs, out, report)


def reproduce(study: str, inputs: Sequence[str], values: Mapping[str, Any], out: str) -> None:
    paper = find_reproduction(study)

    def report(done: list[Done], folder: Path) -> None:
        filled = paper.filled({run.variant: run.metrics for run in done})
        failed = paper.runs.keys() - {run.variant for run in done}

        def cell(run: str, metric: Metric | None) -> str:
            absent = "failed" if run in failed else "not measured" * bool(run)
            return shown(metric.value, metric.unit) if metric else absent

        columns = ("row", "published (different data)", "paper's method, here", "default, here")
        rows = [
            (row.title, row.published, cell(row.paper, theirs), cell(row.default, ours))
            for row, theirs, ours in filled
        ]
        write_csv(Table("paper", paper.caption, columns, rows), folder / "paper.csv")
        print("", paper.citation, paper.caption, sep="\n")
        _print_table([columns, *rows])
        print("", *(f"  - {note}" for note in (DIFFERENT_DATA, *paper.notes)), sep="\n")
        _print_verdict([run for run in done if run.variant in paper.contest])

    _perform(reproducing(study, values), inputs, out, report)


def _perform(
    plan: Plan, inputs: Sequence[str], out: str, report: Callable[[list[Done], Path], None]
) -> None:
    """Check all, then run each on inputs that are read once. One's refusal spares the others."""
    operation, root = plan.operation, Path(out).expanduser()
    settings = plan.checked(partial(local.checked_params, operation))
    done, failures = [], defaultdict(list)
    with local.gathered(operation, inputs) as given, tempfile.TemporaryDirectory() as cache:
        for name, (variant, _), params in zip(_folders(plan), plan.runs, settings, strict=True):
            print(f"[{name}]", flush=True)
            run = partial(local.run_on, operation, given, params, root / name, cache=Path(cache))
            try:
                done.append(Done(variant, root / name, terminal.watched(run, str(root / name))))
            except InputError as error:  # such as a column that only this method needs
                failures[str(error)].append(name)
                print("Failed.")
    if done:
        report(done, root)
    if failures:
        raise InputError("\n".join(f"{', '.join(who)}: {why}" for why, who in failures.items()))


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
    marked = run.result | {"selected": True, "notes": [SELECTED_NOTE, *run.result["notes"]]}
    (run.folder / RESULT_NAME).write_text(json.dumps(marked, ensure_ascii=False), "utf-8")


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


def _standings_rows(plan: Plan, done: Sequence[Done], table: Standings) -> list[Sequence[str]]:
    repeated = any(len(row.values) > 1 for row in table.rows)

    def cells(row: Standing) -> list[str]:
        runs = [run for run in done if run.variant == row.variant]
        ends = getattr(runs[0].metrics.get(table.metric), "interval", None) or ()
        spread = " to ".join(f"{end:.4g}" for end in ends)
        if repeated:
            spread = "" if row.deviation is None else f"{row.deviation:.2g}"
        return [
            *(as_text(runs[0].result["params"][name]) for name in plan.varied),
            "" if row.mean is None else f"{row.mean:.4g}",
            spread,
            f"{sum(run.result['seconds'] for run in runs):.1f}",
        ]

    spread = "sd of repeats" if repeated else "95% interval"
    return [(*plan.varied, table.metric, spread, "seconds"), *map(cells, table.rows)]


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    print("", *aligned(rows), sep="\n")


def _print_verdict(done: Sequence[Done]) -> None:
    if len(done) > 1:
        verdict = judge([read_entry(run.folder, enclosed(run.variant)) for run in done])
        print("", *said(verdict), sep="\n")
