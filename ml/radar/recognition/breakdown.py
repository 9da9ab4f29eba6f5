"""Scores by the soil, depth and position columns, which no model sees."""

from collections.abc import Sequence

import numpy as np

from ml.core import limits
from ml.core.items import Item
from ml.core.result import Cell, Figure, Metric, Result, Table
from ml.radar.recognition.dataset import metres, usual_column
from ml.radar.recognition.method import Answers

_DEPTH_BANDS = 5

Subset = tuple[str, np.ndarray]  # a name, and (m,) booleans


def breakdowns(items: Sequence[Item], right: np.ndarray) -> Result:
    """For m held-out scans, given whether each was classed rightly."""
    depths, notes = metres(items, "depth_m")
    soils = np.array([item.columns.get(usual_column([item], "soil"), "") for item in items])
    names = sorted(set(soils.tolist()) - {""})
    by_soil = [(name, soils == name) for name in names] if len(names) <= limits.CLASSES else []
    figures, tables = [], []
    for by, title, axis, subsets in (
        ("soil", "Accuracy by soil", "Soil", by_soil),
        ("depth", "Accuracy by depth", "Depth (m)", _bands(depths)),
    ):
        if len(subsets) > 1:
            rows: list[list[Cell]] = [
                [name, int(among.sum()), float(right[among].mean())] for name, among in subsets
            ]
            tables.append(Table(f"by_{by}", title, (by, "scans", "accuracy"), rows))
            figures.append(_bars(title, axis, subsets, right))
    return Result("", {}, notes, figures, tables=tables)


def placing_errors(items: Sequence[Item], answers: Answers) -> Result:
    depths, (places, notes), metrics = metres(items, "depth_m")[0], metres(items, "x_m"), {}
    if origin_m := _other_origin_m(answers.x_m, places):
        places = places - origin_m
        notes.append(
            f"The labels' x_m are {origin_m:.3g} m ahead of the files' own positions, which "
            "predictions use. The position error is given without that offset."
        )
    for name, title, found, true in (
        ("depth_error_m", "Median depth error", answers.depth_m, depths),
        ("position_error_m", "Median position error", answers.x_m, places),
    ):
        if (error := median_error(found, true)) is not None:
            metrics[name] = Metric(round(error, 4), title, "m", "lower")
    return Result("", metrics, notes)


def _other_origin_m(found: np.ndarray, true: np.ndarray) -> float:
    """An offset that dwarfs its own scatter is no error: gprMax's files may omit their start."""
    gaps = (true - found)[~np.isnan(true - found)]
    offset = float(np.median(gaps)) if len(gaps) >= 8 else 0.0
    return offset if offset and abs(offset) > 10 * np.median(np.abs(gaps - offset)) else 0.0


def median_error(found: np.ndarray, true: np.ndarray) -> float | None:
    """Over the scans for which both are known, if there are any."""
    errors = np.abs(found - true)
    return None if np.isnan(errors).all() else float(np.nanmedian(errors))


def _bands(depths: np.ndarray) -> list[Subset]:
    """Each depth if there are few, and else bands with about as many scans in each."""
    known = depths[~np.isnan(depths)]
    lows = np.unique(known)
    if len(lows) > _DEPTH_BANDS:
        lows = np.unique(np.quantile(known, np.arange(_DEPTH_BANDS) / _DEPTH_BANDS, method="lower"))
    bands = []
    for low, beyond in zip(lows, [*lows[1:], np.inf], strict=False):
        among = (depths >= low) & (depths < beyond)
        high = depths[among].max()
        bands.append((f"{low:g}" if high == low else f"{low:g}–{high:g}", among))
    return bands


def _bars(title: str, axis: str, subsets: Sequence[Subset], right: np.ndarray) -> Figure:
    bars = {
        "type": "bar",
        "x": [name for name, _ in subsets],
        "y": [round(100 * float(right[among].mean()), 1) for _, among in subsets],
        "text": [f"{among.sum():,} scans" for _, among in subsets],
    }
    layout = {
        "xaxis": {"title": {"text": axis}, "type": "category"},
        "yaxis": {"title": {"text": "% right"}, "range": [0, 100]},
    }
    return Figure(title, [bars], layout)
