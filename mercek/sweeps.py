"""Sweeps and reproductions as a terminal shows them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mercek import sweeping, terminal
from mercek.comparing import aligned, said
from mercek.sweeping import Done
from ml.core.errors import InputError
from ml.core.reproduction import DIFFERENT_DATA
from ml.core.result import Metric, Table
from ml.core.runner import write_csv
from ml.core.standings import SELECTED_NOTE, Standing, Standings
from ml.core.sweep import Plan, as_text, find_reproduction, reproducing
from ml.learning.comparing.measures import shown


def sweep(plan: Plan, inputs: Sequence[str], out: str, metric: str = "") -> None:
    def report(done: list[Done], folder: Path) -> None:
        table = sweeping.conclude(plan, done, metric, folder)
        _print_table(_standings_rows(plan, done, table))
        if table.example is None and metric:
            print(sweeping.no_such_metric(metric, done))
        if table.winner:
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
    root = Path(out).expanduser()
    done, failures = sweeping.perform(plan, inputs, root, _watch)
    if done:
        report(done, root)
    if failures:
        raise sweeping.refusal(failures)


def _watch(run: sweeping.Runner, folder: Path) -> dict[str, Any]:
    print(f"[{folder.name}]", flush=True)
    try:
        return terminal.watched(run, str(folder))
    except InputError:
        print("Failed.")
        raise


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
    if verdict := sweeping.verdict_on(done):
        print("", *said(verdict), sep="\n")
