"""maps.detect, from its files to its result."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ml.core.backdrop import over_picture
from ml.core.context import Context
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.core.result import Figure, Metric, Result, Table
from ml.formats.pyramid import encoded
from ml.formats.text import listed
from ml.maps.crosses.filling import fill_coordinates
from ml.maps.crosses.finding import find_crosses
from ml.maps.crosses.found import Crosses
from ml.maps.crosses.params import DetectParams
from ml.maps.files.reading import read_points
from ml.maps.files.writing import write_points
from ml.maps.scans import read_scan
from ml.maps.systems import check_axes, crs_text, system_of

_PICTURE_PX = 1400


def run_detect(items: Sequence[Item], params: DetectParams, context: Context) -> Result:
    if len(items) != 1:
        raise InputError(f"Give one scan, and not {listed([i.name for i in items]) or 'none'}.")
    scan = items[0]
    known = read_points(params.points, params.crs) if params.points else None
    context.progress(0, "Reading the scan")
    sheet = read_scan(scan, params.page, params.dpi)
    context.progress(0.3, "Finding the grid")
    crosses = find_crosses(sheet.pixels, context.threads)
    if not (count := len(crosses.positions)):
        raise InputError(
            f"No grid was found on {scan.name}. That takes at least four like crosses, or grid "
            "lines, evenly spaced in rows and columns. Scan at 150 dpi or more, or place control "
            "points in the sheet editor."
        )
    columns, rows = crosses.indices.max(axis=0) + 1
    summary = f"Found {count} crosses on a grid of {columns} × {rows}."
    notes = list(sheet.notes)
    if unseen := columns * rows - count:
        notes.append(f"No cross was seen at {unseen} of the grid's nodes, which are left out.")
    if known and params.points:
        with naming(params.points.name):
            crs = crs_text(system_of(known, params.crs))
            points = fill_coordinates(crosses, replace(known, crs=crs))
            notes += [*known.notes, *points.notes, *check_axes(points)]
        write_points(points, context.out / "control.csv")
        write_points(points, context.out / "control.points", "points")
        summary += " All have coordinates in control.csv, ready to fit or warp."
    else:
        summary += " Give the coordinates of three, and the rest are filled in."
    spacing_px = float(np.linalg.norm(crosses.steps_px, axis=1).mean())
    rotation_deg = -float(np.angle(complex(*crosses.steps_px[0]), deg=True))
    metrics = {
        "crosses": Metric(count, "Crosses"),
        "spacing_px": Metric(round(spacing_px, 2), "Grid spacing", "px"),
        "rotation_deg": Metric(round(rotation_deg, 3), "Rotation, anticlockwise", "°"),
    }
    pairs = zip(crosses.positions.round(3).tolist(), crosses.indices.tolist(), strict=True)
    table = Table("crosses", "Crosses", ("x", "y", "column", "row"), [xy + ij for xy, ij in pairs])
    context.progress(1, "Done")
    return Result(summary, metrics, notes, [_figure(sheet.pixels, crosses)], tables=[table])


def _figure(pixels: np.ndarray, crosses: Crosses) -> Figure:
    height, width = pixels.shape[:2]
    share = min(1, _PICTURE_PX / max(height, width))
    small = cv2.resize(pixels, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
    x, y = crosses.positions.round(2).T.tolist()
    marker = {"symbol": "circle-open", "size": 14, "color": "#d55e00", "line": {"width": 2}}
    trace = {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker}
    return Figure("Crosses found", [trace], over_picture(encoded(small, "jpg"), width, height))
