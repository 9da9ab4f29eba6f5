"""Where on the sheet a fit misses, and how the sheet is distorted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ml.core.result import Figure
from ml.maps.fitting.assessment import Assessment
from ml.maps.fitting.cautions import UNNAMED_UNIT, significant
from ml.maps.transforms import fit_transform

ARROW_SHARE = 0.08  # of the points' extent, for the longest arrow or the greatest distortion
GRID_LINES = 11
GRID_SAMPLES = 41


def residual_arrows(fit: Assessment) -> Figure:
    """Held-out errors where there are any, since a flexible transform's residuals flatter it."""
    points = fit.points
    held = np.isfinite(fit.held_out).all(axis=1)
    errors = np.where(held[:, None], fit.held_out, fit.residuals)
    sizes = np.hypot(*errors.T)
    # The arrows are drawn on the sheet, so they turn and mirror as the ground does on it.
    turned = errors @ [1, 1j] * np.exp(-1j * np.angle(np.vdot(*fit.unit_pairs)))
    turned = turned.conj() if fit.transform.sheet.mirrored else turned
    longest = float(np.nanmax(sizes[points.enabled]))
    reach = ARROW_SHARE * np.ptp(points.source[points.enabled], axis=0).max()
    turned *= reach / np.fmax(np.fmax(sizes, longest), 1e-6)
    tips = points.source + np.column_stack([turned.real, turned.imag])
    blunder = np.isin(np.arange(len(sizes)), list(fit.blunders))
    kinds = {
        "Control points": (points.enabled & ~blunder, "arrow"),
        "Likely blunders": (blunder, "arrow-wide"),
        "Not in the fit": (~points.enabled & np.isfinite(sizes), "arrow-open"),
    }
    traces, unit = [], fit.unit or UNNAMED_UNIT
    for name, (rows, symbol) in kinds.items():
        if rows.any():
            labels = [
                f"{points.names[r]}: {significant(sizes[r]):,} {unit}" for r in np.flatnonzero(rows)
            ]
            marker = {
                "symbol": symbol,
                "size": [8, 11, 0] * len(labels),
                "angleref": "previous",
            }
            arrows = _lines(name, np.stack([points.source[rows], tips[rows]], axis=1))
            text = [label for label in labels for _ in range(3)]
            traces.append(
                arrows
                | {"mode": "lines+markers", "marker": marker, "text": text, "hoverinfo": "text"}
            )
    what = "Held-out errors" if held.any() else "Residuals"
    return Figure(
        f"{what}, magnified: the longest is {significant(longest):,} {unit}", traces, _axes(fit)
    )


def distortion_grid(fit: Assessment) -> list[Figure]:
    """A square grid on the sheet, moved by what the transform adds to a similarity."""
    if fit.transform.name == "similarity":
        return []
    points, plane = fit.points, fit.transform.plane
    source, target = fit.fitted_pairs
    low, high = source.min(axis=0), source.max(axis=0)
    across, along = np.meshgrid(
        np.linspace(0, 1, GRID_LINES), np.linspace(0, 1, GRID_SAMPLES), indexing="ij"
    )
    shares = np.concatenate([np.dstack([across, along]), np.dstack([along, across])])
    grid = low + shares * (high - low)
    ground = fit.transform.forward(grid.reshape(-1, 2))
    ground = plane.project(ground) if plane else ground
    rigid = fit_transform("similarity", source, target)
    moves = np.nan_to_num(rigid.inverse(ground).reshape(grid.shape) - grid)
    greatest = float(np.linalg.norm(moves, axis=2).max())
    extent = (high - low).max()
    times = float(f"{np.clip(ARROW_SHARE * extent / max(greatest, 1e-300), 1, 1e5):.1g}")
    traces = [
        _lines("Undistorted", grid[:, [0, -1]]) | {"line": {"width": 1, "color": "#8886"}},
        _lines("Distorted", grid + times * moves),
    ]
    unit = "px" if points.y_down else "sheet units"
    title = f"Distortion, magnified {times:,.0f} times: at most {significant(greatest):,} {unit}"
    return [Figure(title, traces, _axes(fit))]


def _lines(name: str, lines: np.ndarray) -> dict[str, Any]:
    """One trace of (lines, points, 2), with a gap after each line."""
    x, y = ([v for line in lines[..., axis] for v in (*_short(line), None)] for axis in range(2))
    style = {"mode": "lines", "line": {"width": 1.5}, "hoverinfo": "skip"}
    return {"type": "scatter", "name": name, "x": x, "y": y} | style


def _short(values: np.ndarray) -> Sequence[float]:
    return [float(f"{value:.8g}") for value in values]


def _axes(fit: Assessment) -> dict[str, Any]:
    unit = " (px)" if fit.points.y_down else ""
    plain = {"showgrid": False, "zeroline": False}
    direction = "reversed" if fit.transform.sheet.mirrored else True
    y_axis = {"title": {"text": f"Sheet y{unit}"}, "scaleanchor": "x", "autorange": direction}
    return {
        "xaxis": plain | {"title": {"text": f"Sheet x{unit}"}},
        "yaxis": plain | y_axis,
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    }
