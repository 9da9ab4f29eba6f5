"""The pictures of an analysed video."""

from typing import Any

import numpy as np

from ml.core.backdrop import over_picture
from ml.core.result import Figure
from ml.tracking.mot import grouped
from ml.tracking.video import jpeg

_PATHS, _PATH_POINTS, _COUNT_POINTS, _PICTURE_PX = 40, 200, 2000, 960


def paths_figure(rows: np.ndarray, image: np.ndarray) -> Figure:
    """Where the longest tracks' feet went, with the number where each ended."""
    paths = grouped(rows, 1)
    longest = sorted(paths, key=lambda number: -len(paths[number]))[:_PATHS]
    traces = []
    for number in sorted(longest):
        path = paths[number]
        path = path[np.linspace(0, len(path) - 1, min(len(path), _PATH_POINTS)).astype(int)]
        traces.append(_line(number, path[:, 2] + path[:, 4] / 2, path[:, 3] + path[:, 5], -1))
    title = f"Paths, the longest {_PATHS}" if len(paths) > _PATHS else "Paths"
    return Figure(title, traces, _over(image, opacity=0.45))


def boxes_figure(title: str, rows: np.ndarray, image: np.ndarray) -> Figure:
    """`rows` are those of the frame `image`."""
    traces = [
        _line(
            int(number),
            left + width * np.array([0.5, 1, 1, 0, 0, 0.5]),
            top + height * np.array([0, 0, 1, 1, 0, 0]),
            0,
        )
        for _, number, left, top, width, height, _ in rows
    ]
    return Figure(title, traces, _over(image, opacity=1))


def count_figure(counts: np.ndarray, times_s: np.ndarray) -> Figure:
    """A long video shows the most in each stretch of time."""
    starts = np.arange(0, len(counts), -(-len(counts) // _COUNT_POINTS))
    trace = {
        "type": "scatter",
        "mode": "lines",
        "line": {"shape": "hv"},
        "x": times_s[starts].round(2).tolist(),
        "y": np.maximum.reduceat(counts, starts).tolist(),
        "hovertemplate": "%{y} at %{x} s<extra></extra>",
    }
    layout = {
        "xaxis": {"title": {"text": "Time (s)"}},
        "yaxis": {
            "title": {"text": "Subjects in view"},
            "rangemode": "tozero",
            "dtick": int(counts.max()) // 8 + 1,
        },
    }
    return Figure("Subjects over time", [trace], layout)


def _line(number: int, x: np.ndarray, y: np.ndarray, labelled: int) -> dict[str, Any]:
    text = [""] * len(x)
    text[labelled] = str(number)
    return {
        "type": "scatter",
        "mode": "lines+text",
        "name": f"Track {number}",
        "x": x.round(1).tolist(),
        "y": y.round(1).tolist(),
        "text": text,
        "textposition": "top center",
        "textfont": {"color": "white", "shadow": "0 0 2px black, 0 0 2px black", "weight": 700},
        "meta": {"colour": number - 1},
        "hoverinfo": "name",
    }


def _over(image: np.ndarray, opacity: float) -> dict[str, Any]:
    return over_picture(jpeg(image, _PICTURE_PX), image.shape[1], image.shape[0], opacity)
