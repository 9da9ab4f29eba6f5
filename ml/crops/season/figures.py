"""The figures of a season run."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import Any

from ml.core.result import Figure
from ml.crops.season.moves import Move
from ml.crops.season.series import Series, iso
from ml.crops.season.timeline import spans
from ml.crops.sequence.timeline import DAY_MS, Spell, timeline_figure

DRAWN_SITES = 8
_OVERLAID = 60
_GREY = "#888888"
_GCC_AXIS = {"title": {"text": "GCC, 90th percentile"}}

Trace = dict[str, Any]


def _trace(name: str, mode: str, points: Sequence[tuple[Any, Any]], **style: Any) -> Trace:
    x, y = [point[0] for point in points], [point[1] for point in points]
    return {"type": "scatter", "name": name, "mode": mode, "x": x, "y": y, **style}


def _runs(days: Sequence[int]) -> list[list[int]]:
    """Consecutive days."""
    groups = groupby(enumerate(days), lambda pair: pair[1] - pair[0])
    return [[day for _, day in group] for _, group in groups]


def greenness(series: Series, moves: Sequence[Move]) -> Figure:
    line: list[tuple[str | None, float | None]] = []
    outline: list[tuple[str | None, float | None]] = []
    for run in _runs(list(series.band)):
        line += [*((iso(day), series.band[day][0]) for day in run), (None, None)]
        outline += [(iso(day), series.band[day][1]) for day in run[::3]]
        outline += [*((iso(day), series.band[day][2]) for day in run[::-3]), (None, None)]
    daily = {number: (iso(number), round(day.gcc_90, 4)) for number, day in series.days.items()}
    kept = [point for number, point in daily.items() if number not in series.spikes]
    shade = {"fill": "toself", "fillcolor": "rgba(136,136,136,0.25)", "hoverinfo": "skip"}
    data = [
        _trace("95% interval", "none", outline, **shade),
        _trace("Daily", "markers", kept, marker={"size": 4, "color": _GREY}),
        _trace(
            "Outlier",
            "markers",
            [daily[number] for number in sorted(series.spikes)],
            marker={"size": 5, "color": _GREY, "symbol": "x"},
        ),
        _trace("Smoothed", "lines", line, meta={"colour": 0}),
        _dates(series, "rising", "triangle-up", 2),
        _dates(series, "falling", "triangle-down", 1),
    ]
    if shown := {iso(number): frame.item.name for number, frame in series.photos.items()}:
        for trace in data[1:3]:
            trace["pictures"] = [shown.get(day) for day in trace["x"]]
    values = [day.gcc_90 for day in series.days.values()]
    marks = [
        point
        for move in moves
        if move.site == series.site
        for point in ((iso(move.day), min(values)), (iso(move.day), max(values)), (None, None))
    ]
    data.append(_trace("Camera shift", "lines", marks, line={"dash": "dot", "color": _GREY}))
    title = f"Greenness at {series.site}" if series.site else "Greenness"
    layout = {"xaxis": {"type": "date"}, "yaxis": _GCC_AXIS}
    return Figure(title, [trace for trace in data if trace["x"]], layout)


def _dates(series: Series, direction: str, symbol: str, colour: int) -> Trace:
    found = [t for s in series.seasons for t in s.transitions if t.direction == direction]
    return _trace(
        "Rising 10, 25, 50%" if direction == "rising" else "Falling 10, 25, 50%",
        "markers",
        [(iso(t.day), round(t.gcc, 4)) for t in found],
        marker={"size": 9, "symbol": symbol},
        meta={"colour": colour},
        error_x={
            "array": [(t.latest - t.day) * DAY_MS for t in found],
            "arrayminus": [(t.day - t.earliest) * DAY_MS for t in found],
            "thickness": 1,
        },
    )


def overlay(all_series: Sequence[Series]) -> list[Figure]:
    """Each site's years on one axis, if there are several."""
    if len(all_series) == 1 and all_series[0].photos:
        return []  # its own curve, which has pictures, overlays its years on the page
    data = []
    for series in all_series:
        for year, days in groupby(series.band, lambda day: date.fromordinal(day).year):
            eve = date(year, 1, 1).toordinal() - 1
            points = [
                point
                for run in _runs(list(days))
                for point in (*((d - eve, series.band[d][0]) for d in run[::2]), (None, None))
            ]
            data.append(_trace(f"{series.site} {year}".strip(), "lines", points))
        if len(data) > _OVERLAID:
            break
    title = "Sites and years" + f" (the first {_OVERLAID})" * (len(data) > _OVERLAID)
    layout = {"xaxis": {"title": {"text": "Day of year"}, "range": [1, 366]}, "yaxis": _GCC_AXIS}
    return [Figure(title, data[:_OVERLAID], layout)] if len(data) > 1 else []


def cover(all_series: Sequence[Series]) -> list[Figure]:
    data = [
        _trace(
            series.site or "Cover",
            "markers",
            [(iso(n), round(100 * (day.cover or 0), 1)) for n, day in series.days.items()],
        )
        for series in all_series[:_OVERLAID]
        if len(series.photos) > 1
    ]
    layout = {"xaxis": {"type": "date"}, "yaxis": {"title": {"text": "Green canopy (%)"}}}
    return [Figure("Canopy cover", data, layout)] if data else []


def timeline(all_series: Sequence[Series], longest_gap_days: int) -> list[Figure]:
    """A bar runs from the first to the last day on which its stage was seen."""
    found = [
        Spell(series.site, stage, iso(first), iso(last), last - first + 1)
        for series in all_series
        for stage, first, last, _ in spans(series, longest_gap_days)
    ]
    stages = list(dict.fromkeys(spell.label for spell in found))
    return [timeline_figure(found, stages)] if found else []
