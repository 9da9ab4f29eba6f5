"""Showing a B-scan, however long it is."""

import numpy as np

from ml.core.result import Figure
from ml.radar.scan import BScan

CLIP_PERCENTILE = 99.5
_FIGURE_SHAPE = (300, 400)


def thinned(data: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, int, int]:
    """At most `shape`, and the samples and traces in each of its cells.

    A cell keeps its strongest value: a mean would cancel the wavelet, and a stride could step
    over a small target.
    """
    steps = [-(-have // most) for have, most in zip(data.shape, shape, strict=True)]
    for axis in (1, 0):
        if steps[axis] > 1:
            starts = np.arange(0, data.shape[axis], steps[axis])
            high = np.maximum.reduceat(data, starts, axis)
            low = np.minimum.reduceat(data, starts, axis)
            data = np.where(high >= -low, high, low)
    return data, steps[0], steps[1]


def levels(data: np.ndarray, percentile: float = CLIP_PERCENTILE) -> tuple[float, float]:
    """The amplitudes that are drawn as black and as white, evenly about the median."""
    middle = float(np.median(data))
    spread = np.abs(data - middle)
    reach = float(np.percentile(spread, percentile) or spread.max() or 1)
    return middle - reach, middle + reach


def greys(data: np.ndarray, black: float, white: float) -> np.ndarray:
    return np.rint(((data - black) * (255 / (white - black))).clip(0, 255)).astype(np.uint8)


def bscan_figure(title: str, scan: BScan) -> Figure:
    data, samples, traces = thinned(scan.data, _FIGURE_SHAPE)
    step = scan.step_m or 1
    heatmap = {
        "type": "heatmap",
        "z": greys(data, *levels(data)).tolist(),
        "zmin": 0,
        "zmax": 255,
        "x0": scan.start_m + step * (traces - 1) / 2,
        "dx": step * traces,
        "y0": scan.start_ns + scan.dt_ns * (samples - 1) / 2,
        "dy": scan.dt_ns * samples,
        "xgap": 0,
        "ygap": 0,
        "colorscale": [[0, "black"], [1, "white"]],
        "showscale": False,
        "hovertemplate": "%{x:.4~g}, %{y:.3~g} ns<extra></extra>",
    }
    layout = {
        "xaxis": {"title": {"text": "Position (m)" if scan.step_m else "Trace"}},
        "yaxis": {"title": {"text": "Time (ns)"}, "autorange": "reversed"},
    }
    return Figure(title, [heatmap], layout)
