"""Control points as CSV, xlsx, or QGIS's .points in its three forms."""

from pathlib import Path

import numpy as np

from ml.core.errors import InputError
from ml.core.result import Table
from ml.core.runner import write_csv
from ml.formats.spreadsheets import xlsx_bytes
from ml.maps.files.kinds import POINT_FORMS
from ml.maps.points import ControlPoints
from ml.maps.systems import crs_text, find_crs, unit_of
from ml.maps.systems.axes import handedness

_QGIS_HEADERS = {
    "points": "mapX,mapY,sourceX,sourceY,enable,dX,dY,residual",
    "points-pixel": "mapX,mapY,pixelX,pixelY,enable,dX,dY,residual",
    "points-old": "mapX,mapY,pixelX,pixelY,enable",
}
_SOURCE_COLUMNS = {True: ("pixel_x", "pixel_y"), False: ("x_right", "y_up"), None: ("x", "y")}


def write_points(points: ControlPoints, path: Path, form: str = "csv") -> None:
    """`form` is one of POINT_FORMS. Only QGIS's newest form holds the system, and none names."""
    if form in _QGIS_HEADERS:
        _write_qgis(points, path, form)
    elif form == "csv":
        write_csv(_table(points), path)
    elif form == "xlsx":
        path.write_bytes(xlsx_bytes([_table(points)]))
    else:
        raise InputError(f"Points are written as {', '.join(POINT_FORMS)}, not {form!r}.", "form")


def _table(points: ControlPoints) -> Table:
    crs = crs_text(find_crs(points.crs))
    ground = ("longitude", "latitude") if unit_of(crs) == "°" else ("easting", "northing")
    columns = ("name", *_SOURCE_COLUMNS[points.y_down], *ground, "enabled", *["crs"] * bool(crs))
    values = np.hstack([points.source, points.target]).tolist()
    rows = [
        (name, *numbers, int(enabled), *[crs] * bool(crs))
        for name, numbers, enabled in zip(points.names, values, points.enabled, strict=True)
    ]
    return Table("points", "Control points", columns, rows)


def _write_qgis(points: ControlPoints, path: Path, form: str) -> None:
    y_down = points.y_down
    if y_down is None:
        y_down = handedness(points.source, points.target) < 0
    lines = [_QGIS_HEADERS[form]]
    if form == "points" and (crs := find_crs(points.crs)):
        lines.insert(0, "#CRS: " + " ".join(crs.to_wkt().split()))
    values = np.hstack([points.target, points.source * [1, -1 if y_down else 1] + 0.0]).tolist()
    residuals = [0, 0, 0] * (form != "points-old")  # QGIS works them out again
    for numbers, enabled in zip(values, points.enabled, strict=True):
        lines.append(",".join(map(str, [*numbers, int(enabled), *residuals])))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
