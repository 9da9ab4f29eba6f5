"""Runs side by side."""

import math
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.utils.text import Truncator

from ml.core import limits
from ml.core.errors import InputError
from ml.core.result import Figure
from ml.learning.comparing.document import document
from ml.learning.comparing.entries import SEED, differing
from ml.learning.comparing.verdict import Verdict
from webapp.accounts import access
from webapp.experiments import side_by_side
from webapp.experiments.models import Event, Metric, Run
from webapp.experiments.verdicts import verdict_of
from webapp.formatting import cell
from webapp.language.results import said_event
from webapp.language.speech import said
from webapp.restoration.pairs import RESTORE

CURVE_POINTS = 300
HOW_TO_MEASURE = (
    "To test restorations, make a dataset of each run's pictures, measure each against the "
    "originals, and compare those runs."
)


def chosen_runs(user: Any, ids: Sequence[str]) -> list[Run]:
    ids = list(dict.fromkeys(ids))
    if not 2 <= len(ids) <= limits.COMPARED_RUNS:
        raise InputError(f"Choose from 2 to {limits.COMPARED_RUNS} runs to compare.", "run")
    return sorted((access.fetch(Run, user, pk) for pk in ids), key=lambda run: run.created)


def compare(runs: Sequence[Run], pair: int = 0, start: int = 0) -> dict[str, Any]:
    """The verdict, the settings that differ and every metric, each with an entry for each run.

    The disagreements are those of that one of the verdict's pairs, from the `start`th on.
    """
    scores = [{metric.name: metric for metric in Metric.objects.filter(run=run)} for run in runs]
    metrics = {name: [s.get(name) for s in scores] for score in scores for name in score}
    params = differing([shown_settings(run) for run in runs])
    names = _names(runs, params)
    verdict = verdict_of(runs, names)
    contested = [row for row in metrics.values() if any(m and m.better for m in row)]
    return {
        "runs": runs,
        "names": names,
        "query": urlencode({"run": [run.pk for run in runs]}, doseq=True),
        "finished": all(run.is_finished for run in runs),
        "verdict": verdict,
        **_evidence(verdict, dict(zip(names, runs, strict=True)), pair, start),
        "params": params,
        "metrics": metrics,
        "figures": [_plot(names, row).to_json() for row in contested[:1]],
        "curves": [figure.to_json() for figure in _curves(runs, names)],
    }


def newest_progress(run: Run) -> dict[str, Any] | None:
    events = Event.objects.filter(run=run, kind="progress").order_by("id")
    return events.values_list("data", flat=True).last()


def shown_settings(run: Run) -> dict[str, Any]:
    """Its parameters, with a model by name and not by id."""
    return run.params | {name: file["name"] for name, file in run.param_files.items()}


def _names(runs: Sequence[Run], params: dict[str, list[Any]]) -> list[str]:
    """Each run's number, with its method or the one setting that differs."""
    names = [said(str(run)) for run in runs]
    if len(set(names)) < len(runs):  # they are of several projects
        names = [f"{name} ({str(run.pk)[:8]})" for name, run in zip(names, runs, strict=True)]
    varied = [name for name in params if name != SEED]
    if "method" in params:
        marks = params["method"]
    elif len(varied) == 1:
        marks = [
            "" if v is None else Truncator(f"{varied[0]}={cell(v)}").chars(40)
            for v in params[varied[0]]
        ]
    else:
        return names
    return [f"{name}: {mark}" if mark else name for name, mark in zip(names, marks, strict=True)]


def _evidence(verdict: Verdict, runs: dict[str, Run], pair: int, start: int) -> dict[str, Any]:
    """The verdict's parts, with the pictures of the items that it names."""
    found = document(verdict, pair, start)
    found["notes"] += [HOW_TO_MEASURE] * any(run.operation == RESTORE for run in runs.values())
    for item in found["disagreements"]:
        run = runs[verdict.pairs[pair].ahead.entries[0].name]
        item["thumbnail"] = side_by_side.thumbnail_of(run, item["file"])
    entries = [entry for side in verdict.sides for entry in side.entries]
    keys = [item["key"] for item in found["disagreements"]]
    measured = side_by_side.measured_pictures(runs, entries, keys)
    return found | {"pictures": measured or side_by_side.written_pictures(runs)}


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
    for (title, _), lines in sorted(plots.items()):
        number, points = next(iter(lines.items()))
        if len(lines) == 1 and (title, number) in met:  # a detail of one method, on its own page
            continue
        words = said_event(points[0])
        x, y = ({"title": {"text": name}} for name in words["axes"])
        traces = [_line(names[n], n, line) for n, line in lines.items()]
        layout = {"xaxis": x, "yaxis": y, "showlegend": True}
        figures.append(Figure(f"{words['title']}: {words['series']}", traces, layout))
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
    title = said(metrics[0].title)
    unit = f" ({said(metrics[0].unit)})" if metrics[0].unit and not share else ""
    layout = {
        "height": 130 + 44 * len(metrics),
        "xaxis": {"title": {"text": title + unit}, "tickformat": ".0%" if share else ""},
        "yaxis": {"type": "category", "range": [len(metrics) - 0.5, -0.5]},
    }
    spread = any(m.low is not None for m in metrics)
    return Figure(said(f"{title}, with 95% intervals") if spread else title, [trace], layout)
