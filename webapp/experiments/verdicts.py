"""The verdict on stored runs."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.db.models import prefetch_related_objects

from ml.core import limits, result
from ml.learning.comparing import wording
from ml.learning.comparing.entries import SCORED_NAME, Entry, read_scored
from ml.learning.comparing.verdict import Verdict, judge
from webapp import store
from webapp.experiments.models import Run, RunState
from webapp.experiments.winners import metrics_of
from webapp.language.speech import said


def verdict_of(runs: Sequence[Run], names: Sequence[str] | None = None) -> Verdict:
    """Judge those that succeeded. Its entries are called by `names`, or "Run N"."""
    if waiting := sum(not run.is_finished for run in runs):
        return Verdict(f"{len(runs) - waiting} of {len(runs)} runs have finished.", False, ())
    prefetch_related_objects(list(runs), "metrics")
    named = zip(runs, names or map(said, map(str, runs)), strict=True)
    entries = [_entry(run, name) for run, name in named if run.state == RunState.SUCCEEDED]
    if len(entries) < 2:
        return Verdict("Fewer than two runs succeeded, so there is no score to compare.", False, ())
    return judge(entries)


def tables_of(verdict: Verdict, pair: int, start: int, count: int) -> dict[str, Any]:
    """For `runs/verdict.html`, and to turn through that pair's `count` disagreements."""
    sides, measure, step = verdict.sides, verdict.measure, limits.SHOWN_DISAGREEMENTS
    metrics = {name: m for side in sides for e in side.entries for name, m in e.metrics.items()}
    spreads = [
        (metric.title, [wording.spread_cell(side.spread(name), metric.unit) for side in sides])
        for name, metric in metrics.items()
    ]
    turns = [("Previous", max(start - step, 0))] * (start > 0)
    return {
        "spreads": spreads if any(len(side.entries) > 1 for side in sides) else [],
        "test_columns": wording.PAIR_COLUMNS,
        "tests": [wording.pair_cells(one, measure) for one in verdict.pairs] if measure else [],
        "pair": pair,
        "turns": turns + [("Next", start + step)] * (start + step < count),
    }


def _entry(run: Run, name: str) -> Entry:
    stored = run.outputs.get(SCORED_NAME) if run.split else None
    return Entry(
        name,
        run.operation,
        {key: value for key, value in run.params.items() if key not in run.param_files},
        json.dumps([run.inputs, run.param_files], sort_keys=True),
        metrics_of(run),
        run.split,
        _rows(stored["sha256"]) if stored else (),
    )


@lru_cache(maxsize=limits.COMPARED_RUNS)
def _rows(sha256: str) -> list[result.ScoredRow]:
    return read_scored(store.local_path(sha256))
