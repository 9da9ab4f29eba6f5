"""The figures of a trial or a session."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ml.core.result import Figure

if TYPE_CHECKING:
    from hardware.follow.statistics import Sample

_MOST_POINTS = 2000


def telemetry(samples: "Sequence[Sample]") -> list[Figure]:
    shown = samples[:: -(-len(samples) // _MOST_POINTS)]

    def figure(title: str, axis: str, pan: str, tilt: str) -> Figure:
        x = [round(sample.time_s, 2) for sample in shown]
        lines = [
            {"mode": "lines", "name": name, "x": x, "y": _plain([getattr(s, of) for s in shown])}
            for name, of in (("Pan", pan), ("Tilt", tilt))
        ]
        return Figure(title, lines, _axes("Time (s)", axis))

    return [
        figure("Error", "Error (°)", "pan_error_deg", "tilt_error_deg"),
        figure("Position", "Position (°)", "pan_deg", "tilt_deg"),
        figure("Speed", "Speed (°/s)", "pan_dps", "tilt_dps"),
    ]


def path(place_m: np.ndarray, step_m: np.ndarray) -> list[Figure]:
    broken = np.insert(place_m, np.flatnonzero(np.isnan(step_m)), np.nan, axis=0)
    x, y = (_plain(part) for part in broken[:: -(-len(broken) // _MOST_POINTS)].T)
    data: list[dict[str, Any]] = [
        {"mode": "lines+markers", "name": "Subject", "x": x, "y": y},
        {"mode": "markers", "name": "Rig", "x": [0], "y": [0], "marker": {"size": 12}},
    ]
    layout = _axes("To the right (m)", "Ahead (m)")
    layout["yaxis"]["scaleanchor"] = "x"
    return [Figure("The path from above", data, layout)]


def locks(distances_m: np.ndarray, by_speed: Sequence[tuple[int, int, float]]) -> list[Figure]:
    metres, counts = np.unique(distances_m[np.isfinite(distances_m)].round(), return_counts=True)
    kmh, at_speed, each_s = zip(*by_speed, strict=True)
    bars = (
        ("Locks by distance", metres, counts, "Distance (m)", "Locks"),
        ("Locks by speed", kmh, at_speed, "Speed (km/h)", "Locks"),
        ("Time to gain a lock", kmh, each_s, "Speed (km/h)", "Time per lock (s)"),
    )
    return [
        Figure(title, [{"type": "bar", "x": _plain(x), "y": _plain(y)}], _axes(*names))
        for title, x, y, *names in bars
    ]


def _axes(x: str, y: str) -> dict[str, Any]:
    return {"xaxis": {"title": {"text": x}}, "yaxis": {"title": {"text": y}}}


def _plain(values: Any) -> list[float | None]:
    """JSON has no NaN, and Plotly breaks a line at null."""
    return [v if v == v else None for v in np.array(values, float).round(2).tolist()]
