"""Runs side by side."""

from collections.abc import Sequence
from typing import Any

from ml.core import limits
from ml.core.errors import InputError
from ml.core.result import Figure
from webapp.accounts import access
from webapp.experiments.models import Metric, Run


def chosen_runs(user: Any, ids: Sequence[str]) -> list[Run]:
    ids = list(dict.fromkeys(ids))
    if not 2 <= len(ids) <= limits.COMPARED_RUNS:
        raise InputError(f"Choose from 2 to {limits.COMPARED_RUNS} runs to compare.", "run")
    return sorted((access.fetch(Run, user, pk) for pk in ids), key=lambda run: run.created)


def compare(runs: Sequence[Run]) -> dict[str, Any]:
    """The settings that differ and every metric. Each list has an entry for each run, in order."""
    scores = [{metric.name: metric for metric in Metric.objects.filter(run=run)} for run in runs]
    metrics = {name: [s.get(name) for s in scores] for score in scores for name in score}
    settings = [shown_settings(run) for run in runs]
    params = {name: [s.get(name) for s in settings] for setting in settings for name in setting}
    obstacle = _obstacle(runs)
    return {
        "runs": runs,
        "comparable": not obstacle,
        "summary": obstacle or "These runs were scored on the same items, in the same folds.",
        "params": {name: row for name, row in params.items() if any(v != row[0] for v in row)},
        "metrics": metrics,
        "figures": [_plot(runs, row).to_json() for row in list(metrics.values())[:1]],
    }


def shown_settings(run: Run) -> dict[str, Any]:
    """Its parameters, with a model by name and not by id."""
    return run.params | {name: file["name"] for name, file in run.param_files.items()}


def _obstacle(runs: Sequence[Run]) -> str:
    if unscored := [run for run in runs if not run.split]:
        return f"{unscored[0]} has no score to compare."
    if len({run.split for run in runs}) == 1:
        return ""
    if len({run.inputs for run in runs}) > 1:
        return "These scores are not comparable: the runs had different files or labels."
    return "These scores are not comparable: the runs used different classes or folds."


def _plot(runs: Sequence[Run], row: Sequence[Metric | None]) -> Figure:
    names = [str(run) for run, metric in zip(runs, row, strict=True) if metric]
    metrics = [metric for metric in row if metric]
    share = metrics[0].unit == "share"
    trace = {
        "type": "scatter",
        "mode": "markers",
        "marker": {"size": 11},
        "y": names,
        "x": [m.value for m in metrics],
        "error_x": {
            "array": [0 if m.high is None else m.high - m.value for m in metrics],
            "arrayminus": [0 if m.low is None else m.value - m.low for m in metrics],
        },
    }
    unit = f" ({metrics[0].unit})" if metrics[0].unit and not share else ""
    layout = {
        "height": 130 + 44 * len(metrics),
        "xaxis": {"title": {"text": metrics[0].title + unit}, "tickformat": ".0%" if share else ""},
        "yaxis": {"type": "category", "range": [len(metrics) - 0.5, -0.5]},
    }
    return Figure(f"{metrics[0].title}, with 95% intervals", [trace], layout)
