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
from ml.maps.fitting.cautions import UNNAMED_UNIT
from ml.maps.fitting.report import report
from ml.maps.points import ControlPoints
from ml.maps.systems import check_axes, search_crs

ROUNDING_PX = 0.01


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
        "unit": fit.unit or UNNAMED_UNIT,
        "passed": bool(passed.value) if passed else None,
        "warnings": fit.warnings,
        **_errors(fit),
    }


_NO_FIT: dict[str, Any] = {
    **dict.fromkeys(("cv_rmse", "fit_rmse", "passed")),
    **{"transform": "", "unit": "m", "warnings": [], "residuals": [], "interpolates": False},
}


def _is_swapped(points: ControlPoints) -> bool:
    def passes(target: np.ndarray) -> bool:
        with suppress(InputError):
            check_axes(replace(points, target=target))
            return True
        return False

    return not passes(points.target) and passes(points.target[:, ::-1])


def _errors(fit: Assessment) -> dict[str, Any]:
    """A fit through every point has no residuals to draw, so its arrows are the left-out errors."""
    points, inverse = fit.points, fit.transform.inverse
    arrows = inverse(points.target) - points.source
    interpolates = bool((np.hypot(*arrows[points.enabled].T) < ROUNDING_PX).all())
    if interpolates and (held := np.isfinite(fit.held_out).all(axis=1)).any():
        arrows[held] = points.source[held] - inverse(fit.landed[held])
    residuals = _residuals(fit, np.nan_to_num(arrows, posinf=0, neginf=0))
    return {"residuals": residuals, "interpolates": interpolates}


def _residuals(fit: Assessment, arrows: np.ndarray) -> list[dict[str, Any]]:
    errors = np.column_stack([fit.residuals, np.hypot(*fit.residuals.T), np.hypot(*fit.held_out.T)])
    return [
        {"name": name, "blunder": row in fit.blunders, "arrow": arrows[row].tolist()}
        | {
            key: float(error) if np.isfinite(error) else None
            for key, error in zip(("east", "north", "length", "held_out"), errors[row], strict=True)
        }
        for row, name in enumerate(fit.points.names)
    ]


def systems_like(search: str) -> list[dict[str, str]]:
    return [
        {"code": system.code, "title": f"{system.name} ({system.code})", "area": system.area}
        for system in search_crs(search)
    ]
