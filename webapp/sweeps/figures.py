"""A sweep's metric against each of its parameters."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ml.core.result import Figure, Metric
from ml.core.sweep import as_text, label
from webapp.language.speech import said

MOST_LINES = 6


class Point(NamedTuple):
    """A run's varied settings and its score, which it lacks until it has succeeded."""

    settings: dict[str, Any]
    score: float | None
    selected: bool


def against(name: str, unit: str, log: bool, metric: Metric, points: Sequence[Point]) -> Figure:
    """A marker for each run, and a line through the means for each setting of the others."""
    values = list(dict.fromkeys(point.settings[name] for point in points))
    numeric = all(type(value) in (int, float) for value in values)

    def placed(some: Sequence[Point]) -> dict[str, Any]:
        scored = [point for point in some if point.score is not None]
        x = [point.settings[name] for point in scored]
        return {
            "x": x if numeric else [as_text(value) for value in x],
            "y": [point.score for point in scored],
            "text": [label(point.settings) for point in scored],
            "mode": "markers",
            "hovertemplate": "%{text}<br>%{y}<extra></extra>",
        }

    groups = _by_other_settings(name, points)
    is_grid = len(groups) <= MOST_LINES
    traces = []
    for colour, (others, some) in enumerate((groups if is_grid else {"": points}).items()):
        shared = {"name": others, "legendgroup": others, "meta": {"colour": colour}}
        runs = placed(some)
        traces.append(runs | shared | {"marker": {"size": 9}, "showlegend": bool(others)})
        if numeric and is_grid:
            traces.append(_means(runs["x"], runs["y"]) | shared)
    ring = {"symbol": "circle-open", "size": 19, "color": "grey", "line": {"width": 2}}
    traces.append(
        placed([p for p in points if p.selected]) | {"name": said("selected"), "marker": ring}
    )

    across: dict[str, Any] = {"title": {"text": _titled(name, unit)}}
    if numeric:
        across["type"] = "log" if log else "linear"
    else:
        across |= {"type": "category", "categoryarray": [as_text(value) for value in values]}
    up: dict[str, Any] = {"title": {"text": _titled(said(metric.title), metric.unit)}}
    up["tickformat"] = ".1~%" if metric.unit == "share" else ""
    layout = {"xaxis": across, "yaxis": up, "showlegend": True}
    return Figure(said(f"{metric.title} against {name}"), traces, layout)


def _titled(name: str, unit: str) -> str:
    return f"{name} ({said(unit)})" if unit and unit != "share" else name


def _by_other_settings(name: str, points: Sequence[Point]) -> dict[str, Sequence[Point]]:
    groups: dict[str, list[Point]] = defaultdict(list)
    for point in points:
        others = {key: value for key, value in point.settings.items() if key != name}
        groups[label(others) if others else ""].append(point)
    return dict(groups)


def _means(x: Sequence[float], y: Sequence[float]) -> dict[str, Any]:
    scores = defaultdict(list)
    for value, score in sorted(zip(x, y, strict=True)):
        scores[value].append(score)
    means = [statistics.fmean(repeats) for repeats in scores.values()]
    return {
        "x": list(scores),
        "y": means,
        "mode": "lines",
        "showlegend": False,
        "hoverinfo": "skip",
    }
