"""Figures of what a network learned: its filters, its activations and what it looks at."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from ml.core.result import Figure
from ml.radar.figures import bscan_figure, greys
from ml.radar.files.line import Line

_TILES = 32
_TILE_PX = 24
_SALIENCY_PX = 64
_UNDER_PX = (160, 120)


def resized(data: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Bilinear, and averaging where it shrinks."""
    picture = Image.fromarray(np.asarray(data, np.float32))
    return np.array(picture.resize(shape[::-1], Image.Resampling.BILINEAR))


def filters_figure(title: str, weights: np.ndarray) -> Figure:
    """`weights` is (filters, height, width). Each has its own scale, with zero at mid-grey."""
    reach = np.abs(weights).max(axis=(1, 2), keepdims=True)
    return _mosaic(title, 0.5 + 0.5 * weights[:_TILES] / np.where(reach, reach, 1)[:_TILES])


def activations_figure(title: str, maps: np.ndarray) -> Figure:
    """`maps` is (channels, height, width). It shows the liveliest, each on its own scale."""
    maps = maps[np.sort(np.argsort(-np.ptp(maps, axis=(1, 2)), kind="stable")[:_TILES])]
    tiles = np.array([_within(tile, (_TILE_PX, _TILE_PX)) for tile in maps])
    span = np.ptp(tiles, axis=(1, 2), keepdims=True)
    return _mosaic(title, (tiles - tiles.min(axis=(1, 2), keepdims=True)) / np.where(span, span, 1))


def saliency_figure(title: str, scan: Line, saliency: np.ndarray) -> Figure:
    """`saliency` is (height, width), of any size and scale, and spans the whole of `scan`.

    The direct wave would hide the echoes, so a timed scan is drawn less its mean trace.
    """
    samples, traces = scan.data.shape
    echoes = scan.data - scan.data.mean(axis=1, keepdims=True) if scan.timed else scan.data
    heat = _within(np.abs(saliency), (_SALIENCY_PX, _SALIENCY_PX))
    under = bscan_figure(title, replace(scan, data=_within(echoes, _UNDER_PX)))

    def stretched(z: list[list[int]]) -> dict[str, object]:
        step = scan.step_m or 1
        dx, dy = step * traces / len(z[0]), scan.dt_ns * samples / len(z)
        x0, y0 = scan.start_m + (dx - step) / 2, scan.start_ns + (dy - scan.dt_ns) / 2
        return under.data[0] | {"z": z, "x0": x0, "dx": dx, "y0": y0, "dy": dy, "hoverinfo": "skip"}

    over = stretched(greys(heat, 0, float(heat.max()) or 1).tolist()) | {
        "colorscale": [[0, "rgba(230,159,0,0)"], [1, "rgba(230,159,0,0.85)"]],
        "zsmooth": "best",
    }
    layers = [stretched(under.data[0]["z"]), over]
    for layer in layers:
        del layer["hovertemplate"]
    if not scan.timed:
        under.layout["yaxis"]["title"]["text"] = "Row"
    return Figure(title, layers, under.layout)


def _within(data: np.ndarray, most: tuple[int, int]) -> np.ndarray:
    return resized(data, (min(data.shape[0], most[0]), min(data.shape[1], most[1])))


def _mosaic(title: str, tiles: np.ndarray) -> Figure:
    """`tiles` is (n, height, width), from 0 to 1."""
    n, height, width = tiles.shape
    across = min(n, math.ceil(math.sqrt(2 * n * height / width)))
    sheet = np.full((math.ceil(n / across) * (height + 1) - 1, across * (width + 1) - 1), None)
    for number, tile in enumerate(tiles):
        top, left = number // across * (height + 1), number % across * (width + 1)
        sheet[top : top + height, left : left + width] = greys(tile, 0, 1)
    heatmap = {
        "type": "heatmap",
        "z": sheet.tolist(),
        "zmin": 0,
        "zmax": 255,
        "xgap": 0,
        "ygap": 0,
        "colorscale": [[0, "black"], [1, "white"]],
        "showscale": False,
        "hoverinfo": "skip",
    }
    layout = {
        "xaxis": {"visible": False},
        "yaxis": {"visible": False, "autorange": "reversed", "scaleanchor": "x"},
    }
    return Figure(title, [heatmap], layout)
