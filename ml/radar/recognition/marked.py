"""A radargram with what a model found in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ml.core.result import Figure
from ml.radar.figures import bscan_figure
from ml.radar.files.line import Line
from ml.radar.processing.filters import without_local_mean
from ml.radar.recognition.coverage import Coverage
from ml.radar.recognition.verdicts import OUT_OF_RANGE, Mark, Span, Verdict

_ORANGE, _BLUE, _RED = "#e69f00", "#56b4e9", "#d55e00"
_SPAN_COLOURS = (_ORANGE, _BLUE, "#009e73", "#cc79a7", "#f0e442", "#0072b2")  # Okabe and Ito's
_MEAN_OVER_SCANS = 3  # on a long line, since the soil and so the direct wave change along it


def percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else f"{chance:.0%}"


def _echoes(line: Line, coverage: Coverage) -> Line:
    """Less its mean trace. What uneven soil leaves of the direct wave must not set the contrast."""
    data, width = line.data, _MEAN_OVER_SCANS * coverage.traces
    local = data.shape[1] > width
    data = without_local_mean(data, width) if local else data - data.mean(1, keepdims=True)
    if coverage.direct_ns and coverage.frequency_mhz:
        after_ns = coverage.direct_ns[1] + 1000 / coverage.frequency_mhz[0]
        below = data[max(round(after_ns / line.dt_ns), 0) :]
        if reach := max(below.max(initial=0), -below.min(initial=0)):
            data.clip(-reach, reach, out=data)
    return replace(line, data=data)


def marked_figure(name: str, line: Line, verdict: Verdict, coverage: Coverage) -> Figure:
    title = f"{name}{', less its mean trace' * line.timed}: {verdict.label}"
    figure = bscan_figure(title, _echoes(line, coverage) if line.timed else line)
    if verdict.searched:
        marks = _marks(line, verdict.detections, "Detections", _ORANGE)
        marks += _marks(line, verdict.candidates, "Candidates", _BLUE)
    else:
        marks = _marks(line, [verdict.place] if verdict.place else [], verdict.label, _ORANGE)
    layout: dict[str, Any] = figure.layout | {"showlegend": True}
    if not line.timed:
        layout["yaxis"] = layout["yaxis"] | {"title": {"text": "Row"}}
    return Figure(title, [*figure.data, *_spans(line, verdict.spans), *marks], layout)


def _marks(line: Line, marks: Sequence[Mark], name: str, colour: str) -> list[dict[str, Any]]:
    """A ring on each apex, or a line down the scan where the time is not known."""
    rings = [mark for mark in marks if mark.position is not None and mark.time_ns is not None]
    lines = [mark for mark in marks if mark.position is not None and mark.time_ns is None]
    common = {"type": "scatter", "name": name, "hoverinfo": "x+text"}
    ringed = {
        "mode": "markers",
        "x": [mark.position for mark in rings],
        "y": [mark.time_ns for mark in rings],
        "text": list(map(_caption, rings)),
        "marker": {"symbol": "circle-open", "size": 16, "color": colour, "line": {"width": 3}},
    }
    lined = {
        "mode": "lines",
        "x": [x for mark in lines for x in (mark.position, mark.position, None)],
        "y": [line.start_ns, float(line.times_ns[-1]), None] * len(lines),
        "text": [_caption(mark) for mark in lines for _ in range(3)],
        "line": {"color": colour, "dash": "dash"},
    }
    return [common | drawn for drawn in (ringed, lined) if drawn["x"]]


def _caption(mark: Mark) -> str:
    sure = "" if mark.confidence is None else f", {percent(mark.confidence)}"
    named = mark.label + sure
    return named if mark.depth_m is None else f"{named}, {mark.depth_m:.2f} m deep"


def _spans(line: Line, spans: Sequence[Span]) -> list[dict[str, Any]]:
    """A bar along the top for each label."""
    bars = []
    for index, label in enumerate(sorted({span.label for span in spans})):
        ends = [x for span in spans if span.label == label for x in (span.start, span.end, None)]
        colour = _RED if label == OUT_OF_RANGE else _SPAN_COLOURS[index % len(_SPAN_COLOURS)]
        bar = {"x": ends, "y": [line.start_ns] * len(ends), "line": {"color": colour, "width": 10}}
        bars.append(bar | {"type": "scatter", "mode": "lines", "name": label})
    return bars
