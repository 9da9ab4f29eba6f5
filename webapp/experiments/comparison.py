"""Runs side by side."""

import math
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from ml.core import limits
from ml.core.errors import InputError
from ml.core.result import Figure
from webapp.accounts import access
from webapp.experiments.models import Event, Metric, Run, RunState

CURVE_POINTS = 300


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
    params = {name: row for name, row in params.items() if any(v != row[0] for v in row)}
    methods = params.get("method", [None] * len(runs))
    names = [f"{run}: {m}" if m else str(run) for run, m in zip(runs, methods, strict=True)]
    comparable, summary = _verdict(runs)
    return {
        "runs": runs,
        "names": names,
        "query": urlencode({"run": [run.pk for run in runs]}, doseq=True),
        "finished": all(run.is_finished for run in runs),
        "comparable": comparable,
        "summary": summary,
        "params": params,
        "metrics": metrics,
        "figures": [_plot(names, row).to_json() for row in list(metrics.values())[:1]],
        "curves": [figure.to_json() for figure in _curves(runs, names)],
    }


def newest_progress(run: Run) -> dict[str, Any] | None:
    events = Event.objects.filter(run=run, kind="progress").order_by("id")
    return events.values_list("data", flat=True).last()


def shown_settings(run: Run) -> dict[str, Any]:
    """Its parameters, with a model by name and not by id."""
    return run.params | {name: file["name"] for name, file in run.param_files.items()}


def _verdict(runs: Sequence[Run]) -> tuple[bool, str]:
    """Whether the scores can be compared, and a sentence that says so."""
    if waiting := sum(not run.is_finished for run in runs):
        return False, f"{len(runs) - waiting} of {len(runs)} runs have finished."
    succeeded = [run for run in runs if run.state == RunState.SUCCEEDED]
    if obstacle := _obstacle(succeeded if len(succeeded) > 1 else runs):
        return False, obstacle
    which = "These runs" if len(succeeded) == len(runs) else "The runs that succeeded"
    return True, f"{which} were scored on the same items, in the same folds."


def _obstacle(runs: Sequence[Run]) -> str:
    if unscored := [run for run in runs if not run.split]:
        return f"{unscored[0]} has no score to compare."
    if len({run.split for run in runs}) == 1:
        return ""
    if len({run.inputs for run in runs}) > 1:
        return "These scores are not comparable: the runs had different files or labels."
    return "These scores are not comparable: the runs used different classes or folds."


def _curves(runs: Sequence[Run], names: Sequence[str]) -> list[Figure]:
    """A figure for each series of live curve, with a line for each run that has it."""
    plots: dict[tuple[str, str], dict[int, list[dict[str, Any]]]] = {}
    for number, run in enumerate(runs):
        events = Event.objects.filter(run=run, kind="curve").order_by("id")
        for point in events.values_list("data", flat=True):
            lines = plots.setdefault((point["title"], point["series"]), {})
            lines.setdefault(number, []).append(point)
    met = {(title, n) for (title, _), lines in plots.items() if len(lines) > 1 for n in lines}
    figures = []
    for (title, series), lines in sorted(plots.items()):
        number, points = next(iter(lines.items()))
        if len(lines) == 1 and (title, number) in met:  # a detail of one method, on its own page
            continue
        x, y = ({"title": {"text": name}} for name in points[0]["axes"])
        traces = [_line(names[n], n, line) for n, line in lines.items()]
        layout = {"xaxis": x, "yaxis": y, "showlegend": True}
        figures.append(Figure(f"{title}: {series}", traces, layout))
    return figures


def _line(name: str, colour: int, points: list[dict[str, Any]]) -> dict[str, Any]:
    shown = points[:: -math.ceil(len(points) / CURVE_POINTS)][::-1]  # the newest stays
    return {
        "name": name,
        "mode": "lines" if len(shown) > 10 else "lines+markers",
        "meta": {"colour": colour},
        "x": [point["x"] for point in shown],
        "y": [point["y"] for point in shown],
    }


def _plot(names: Sequence[str], row: Sequence[Metric | None]) -> Figure:
    names = [name for name, metric in zip(names, row, strict=True) if metric]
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
    spread = ", with 95% intervals" if any(m.low is not None for m in metrics) else ""
    return Figure(metrics[0].title + spread, [trace], layout)
