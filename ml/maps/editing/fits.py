"""A sheet's fit as the editor shows it, after every change."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ml.core.errors import InputError
from ml.maps.editing.document import SheetDocument, SheetPoint
from ml.maps.fitting import Assessment, assess
from ml.maps.fitting.report import report
from ml.maps.points import ControlPoints
from ml.maps.systems import check_axes, search_crs


def control_points(points: Sequence[SheetPoint], crs: str = "") -> ControlPoints:
    """Those that have their coordinates."""
    known = [point for point in points if point.is_known]
    rows = np.array([(p.x, p.y, p.easting, p.northing) for p in known], float).reshape(-1, 4)
    enabled = np.array([point.enabled for point in known], bool)
    return ControlPoints(rows[:, :2], rows[:, 2:], tuple(p.name for p in known), enabled, crs=crs)


def fitted(sheet: SheetDocument) -> Assessment:
    """Remembered, so that drawing a parcel does not fit the points again."""
    return _fitted(sheet.model_dump_json(include={"points", "transform", "crs"}))


@lru_cache(maxsize=8)
def _fitted(document: str) -> Assessment:
    sheet = SheetDocument.model_validate_json(document)
    return assess(control_points(sheet.points, sheet.crs), sheet.transform)


def describe_fit(sheet: SheetDocument) -> dict[str, Any]:
    """A sheet that cannot be fitted is a usual state while editing, so that is no error."""
    try:
        fit = fitted(sheet)
    except InputError as error:
        points = control_points(sheet.points, sheet.crs)
        begun = points.enabled.sum() >= 3
        return _NO_FIT | {"summary": str(error) if begun else "", "swapped": _is_swapped(points)}
    judged = report(fit, np.array([], int), sheet.tolerance)
    passed = judged.metrics.get("passed")
    return {
        "summary": judged.summary,
        "transform": fit.transform.name,
        "swapped": False,
        "cv_rmse": fit.cv_rmse,
        "fit_rmse": fit.fit_rmse,
        "unit": fit.unit or "units",
        "passed": bool(passed.value) if passed else None,
        "warnings": fit.warnings,
        "residuals": _residuals(fit),
    }


_NO_FIT: dict[str, Any] = {
    **dict.fromkeys(("cv_rmse", "fit_rmse", "passed")),
    **{"transform": "", "unit": "m", "warnings": [], "residuals": []},
}


def _is_swapped(points: ControlPoints) -> bool:
    def passes(target: np.ndarray) -> bool:
        with suppress(InputError):
            check_axes(replace(points, target=target))
            return True
        return False

    return not passes(points.target) and passes(points.target[:, ::-1])


def _residuals(fit: Assessment) -> list[dict[str, Any]]:
    points = fit.points
    arrows = np.nan_to_num(fit.transform.inverse(points.target) - points.source, posinf=0, neginf=0)
    errors = np.column_stack([fit.residuals, np.hypot(*fit.residuals.T), np.hypot(*fit.held_out.T)])
    return [
        {"name": name, "blunder": row in fit.blunders, "arrow": arrows[row].tolist()}
        | {
            key: float(error) if np.isfinite(error) else None
            for key, error in zip(("east", "north", "length", "held_out"), errors[row], strict=True)
        }
        for row, name in enumerate(points.names)
    ]


def systems_like(search: str) -> list[dict[str, str]]:
    return [
        {"code": system.code, "title": f"{system.name} ({system.code})", "area": system.area}
        for system in search_crs(search)
    ]
