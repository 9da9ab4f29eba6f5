"""All that is shown of a sweep, on its page and over REST."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from ml.core import limits
from ml.core.catalogue import studies
from ml.core.reproduction import DIFFERENT_DATA, Reproduction
from ml.core.standings import Standings
from ml.core.sweep import enclosed, label
from ml.formats.text import counted
from webapp.experiments.comparison import shown_settings
from webapp.experiments.models import Run, RunState, Sweep
from webapp.experiments.verdicts import verdict_of
from webapp.experiments.winners import metrics_of, runs_of, standings_of
from webapp.formatting import quantity
from webapp.language.speech import said
from webapp.sweeps.figures import Point, against

Repeats = Mapping[str, Sequence[Run]]


def overview(sweep: Sweep) -> dict[str, Any]:
    runs = runs_of(sweep)
    repeats: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        repeats[run.variant].append(run)
    table = standings_of(sweep, runs)
    names = {variant: _name(sweep, some[0]) for variant, some in repeats.items()}
    paper = getattr(studies().get(sweep.study), "reproduction", None)
    finished = all(run.is_finished for run in runs)
    rivals = _rivals(paper.contest if paper else [r.variant for r in table.ranked], repeats)
    judged = {
        run: enclosed(names[run.variant])
        for run in runs
        if not sweep.study or (paper and run.variant in paper.contest)
    }
    ranked = [] if sweep.study else table.ranked
    return {
        **{name: getattr(sweep, name) for name in ("id", "study", "varied", "created")},
        "title": sweep.said_title,
        "project": sweep.project,
        "runs": runs,
        "finished": finished,
        "summary": " ".join(
            [_progress(runs), *map(said, [] if sweep.study else _lead(table, names))]
        ),
        "verdict": _verdict(tuple(judged.items())) if finished and len(judged) > 1 else "",
        "query": urlencode({"run": [run.pk for run in rivals]}, doseq=True),
        "metric": table.metric,
        "scale": table.example,
        "standings": [
            {
                "variant": row.variant,
                "name": names[row.variant],
                "mean": row.mean,
                "deviation": row.deviation,
                "selected": any(run.selected for run in repeats[row.variant]),
                "runs": repeats[row.variant],
            }
            for row in [*ranked, *(row for row in table.rows if row not in ranked)]
        ],
        "figures": _figures(sweep, runs, table),
        "paper": paper and paper_table(paper, runs),
    }


def paper_table(paper: Reproduction, runs: Sequence[Run] = ()) -> dict[str, Any]:
    """The published figures, and beside them those that `runs` have reached."""
    by_name = {run.variant: run for run in runs}
    rows = [
        {
            "title": row.title,
            "published": row.published,
            "paper": theirs,
            "default": ours,
            "paper_run": by_name.get(row.paper),
            "default_run": by_name.get(row.default),
        }
        for row, theirs, ours in paper.filled({n: metrics_of(run) for n, run in by_name.items()})
    ]
    about = {name: getattr(paper, name) for name in ("citation", "caption", "operation", "notes")}
    return about | {"caution": DIFFERENT_DATA, "run_count": len(paper.runs), "rows": rows}


@lru_cache(maxsize=16)
def _verdict(named: tuple[tuple[Run, str], ...]) -> str:
    """On all the runs, so that the correction counts every variant. Finished runs never change."""
    return verdict_of([run for run, _ in named], [name for _, name in named]).sentence


def _settings(sweep: Sweep, run: Run) -> dict[str, Any]:
    shown = shown_settings(run)
    return {name: shown.get(name) for name in sweep.varied}


def _name(sweep: Sweep, run: Run) -> str:
    """A variant, with a model or a file by its name."""
    return label(_settings(sweep, run)) if sweep.varied else run.variant


def _rivals(variants: Sequence[str], repeats: Repeats) -> list[Run]:
    """The runs of the first variants, as far as one comparison holds them, with equal repeats."""
    done = ([r for r in repeats.get(v, ()) if r.state == RunState.SUCCEEDED] for v in variants)
    groups = [some[: limits.COMPARED_RUNS // 2] for some in done if some]
    if len(groups) < 2:
        return []
    fitting = limits.COMPARED_RUNS // max(map(len, groups))
    return [run for some in groups[:fitting] for run in some]


def _progress(runs: Sequence[Run]) -> str:
    states = Counter(run.state for run in runs)
    lost = [
        f"{states[state]} {said(state.value)}"
        for state in (RunState.FAILED, RunState.CANCELLED)
        if states[state]
    ]
    going = not all(run.is_finished for run in runs)
    done = f"{states[RunState.SUCCEEDED]:d} of {counted(len(runs), 'run')} succeeded" + (
        " so far" * going
    )
    return ", ".join([said(done), *lost]) + "."


def _lead(table: Standings, names: Mapping[str, str]) -> list[str]:
    if table.example is None:
        return []
    if table.winner and table.winner.mean is not None:
        score = quantity(table.winner.mean, table.example.unit)
        return [f"The best is {names[table.winner.variant]}, with {score}."]
    if len(table.ranked) > 1 and len({row.mean for row in table.ranked}) == 1:
        return ["All score the same. Do these parameters apply, with the other settings?"]
    return []


def _figures(sweep: Sweep, runs: Sequence[Run], table: Standings) -> list[dict[str, Any]]:
    if table.example is None:
        return []
    scores = (getattr(metrics_of(run).get(table.metric), "value", None) for run in runs)
    points = [
        Point(_settings(sweep, run), score, run.selected)
        for run, score in zip(runs, scores, strict=True)
    ]
    units = {p.name: p.unit for p in getattr(runs[0].declared, "parameters", ())}
    return [
        against(n, units.get(n, ""), n in sweep.logarithmic, table.example, points).to_json()
        for n in sweep.varied
    ]
