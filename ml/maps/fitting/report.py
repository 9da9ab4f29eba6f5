"""The accuracy report of a fit."""

import hashlib
from collections import Counter
from dataclasses import replace

import numpy as np

from ml.core.result import Cell, Metric, Result, Scored, ScoredRow, Table
from ml.formats.text import counted
from ml.learning.scores import rmse_interval
from ml.maps.fitting import figures
from ml.maps.fitting.assessment import Assessment, rmse
from ml.maps.fitting.cautions import UNNAMED_UNIT, named, significant
from ml.maps.fitting.parameters import Row, parameters, sigma0
from ml.maps.systems import crs_label, find_crs
from ml.maps.transforms import FAMILIES
from ml.maps.transforms.validation import FOLDS, LEAVE_ONE_OUT_UP_TO, fold_numbers

INTERPOLATING = 0.01  # residuals under this share of the held-out error say nothing
ROUNDING = 1e-6  # in the target's unit: points that agree this well are simply exact


def report(fit: Assessment, checks: np.ndarray, tolerance: float | None) -> Result:
    """`checks` are the rows that were kept out of the fit to test it."""
    metrics = _metrics(fit, checks, tolerance)
    return Result(
        _summary(fit, metrics, len(checks), tolerance),
        metrics,
        [*fit.warnings, *_beyond_tolerance(fit, tolerance), *fit.points.notes, *_method(fit)],
        [figures.residual_arrows(fit), *figures.distortion_grid(fit)],
        tables=[
            *_comparison(fit),
            _residuals(fit, checks),
            Table("parameters", "Parameters", Row._fields, parameters(fit)),
        ],
        scored=_scored(fit),
    )


def _metrics(fit: Assessment, checks: np.ndarray, tolerance: float | None) -> dict[str, Metric]:
    tested = fit.residuals[checks]
    lengths = {
        "cv_rmse": (fit.cv_rmse, "Cross-validated RMSE"),
        "check_rmse": (rmse(tested), "RMSE at check points"),
        "check_rmse_east": (rmse(tested[:, :1]), "RMSE at check points, east"),
        "check_rmse_north": (rmse(tested[:, 1:]), "RMSE at check points, north"),
        "fit_rmse": (fit.fit_rmse, "RMSE of the fit"),
        "sigma0": (sigma0(fit), "σ₀"),
    }
    metrics = {
        name: Metric(value, title, fit.unit, "lower")
        for name, (value, title) in lengths.items()
        if value is not None
    }
    if fit.cv_rmse is not None:
        squares = np.square(fit.held_out).sum(axis=1)
        interval = rmse_interval(squares[np.isfinite(squares)])
        metrics["cv_rmse"] = replace(metrics["cv_rmse"], interval=interval)
    metrics["points"] = Metric(int(fit.points.enabled.sum()), "Points fitted")
    metrics["blunders"] = Metric(len(fit.blunders), "Likely blunders", better="lower")
    if tolerance is not None and fit.cv_rmse is not None:
        passed = max(fit.cv_rmse, rmse(tested) or 0) <= tolerance
        metrics["passed"] = Metric(int(passed), "Within tolerance (1 or 0)", better="higher")
    return metrics


def _summary(
    fit: Assessment, metrics: dict[str, Metric], checks: int, tolerance: float | None
) -> str:
    title, count = FAMILIES[fit.transform.name].title, metrics["points"].value
    unit = fit.unit or UNNAMED_UNIT
    if fit.cv_rmse is None:
        return (
            f"Nothing checks this fit: the {title} on {count:,} points has none to spare, so its "
            "accuracy is unknown. Add at least one more point."
        )
    said = [
        f"Expect positions to be good to {significant(fit.cv_rmse):,} {unit} (RMSE) with the "
        f"{title} on {count:,} points."
    ]
    if checked := metrics.get("check_rmse"):
        said.append(
            f"The error at {counted(checks, 'check point')} is {significant(checked.value):,} "
            f"{unit}."
        )
    if tolerance is not None:
        said.append(
            f"That {'passes' if metrics['passed'].value else 'fails'} the tolerance of "
            f"{significant(tolerance):,} {unit}."
        )
    if fit.blunders:
        said.append(
            f"First check {named(fit.points, fit.blunders)}: "
            f"{'likely blunders' if len(fit.blunders) > 1 else 'a likely blunder'}, "
            "still in the fit."
        )
    elif fit.warnings:
        said.append(f"Read the warning{'s' * (len(fit.warnings) > 1)} before you use it.")
    return " ".join(said)


def _beyond_tolerance(fit: Assessment, tolerance: float | None) -> list[str]:
    sizes = np.hypot(*fit.held_out.T)
    if tolerance is None or not len(rows := np.flatnonzero(sizes > tolerance)):
        return []
    worst_first = rows[np.argsort(-sizes[rows])]
    return [f"Off by more than the tolerance when held out: {named(fit.points, worst_first)}."]


def _method(fit: Assessment) -> list[str]:
    notes = []
    if fit.cv_rmse is not None:
        few = fit.points.enabled.sum() <= LEAVE_ONE_OUT_UP_TO
        out = "each point" if few else f"each of {FOLDS} folds"
        notes.append(
            f"The error is cross-validated: {out} was predicted by a fit without it. It holds "
            "among the control points, not beyond them."
        )
        if fit.cv_rmse > max(fit.fit_rmse / INTERPOLATING, ROUNDING):
            notes.append(
                "The fit passes through every point, so its residuals are near zero whatever its "
                "accuracy. The arrows and the held_out columns show each point's left-out error."
            )
    if fit.choices and fit.cv_rmse is not None:
        counts = ", ".join(f"{name} ({n})" for name, n in Counter(fit.choices).most_common())
        notes.append(
            f"Auto chose {fit.transform.name}. Its error includes the choosing, which was done "
            f"again in each of {len(fit.choices)} folds: {counts}. It does not try the networks."
        )
    if fit.transform.plane:
        notes.append("Longitude and latitude were fitted on a local plane. Errors are in metres.")
    elif (system := find_crs(fit.crs)) and system.is_geographic:
        notes.append(
            "Longitude and latitude were fitted as they stand, as GDAL does. Errors are in metres. "
            "Over a wide area, plane=local usually fits better."
        )
    if not fit.crs:
        return [*notes, "No coordinate system is stated, so errors are in the target's own unit."]
    return [*notes, f"The control points are in {crs_label(find_crs(fit.crs))}."]


def _comparison(fit: Assessment) -> list[Table]:
    rows: list[tuple[Cell, ...]] = []
    for name in ("auto", *FAMILIES):
        if name in fit.compared and (error := rmse(fit.compared[name])) is not None:
            sizes = np.hypot(*fit.compared[name].T)
            used = "yes" if name == fit.transform.name else ""
            checked = int(np.isfinite(sizes).sum())
            rows.append((name, _rounded(error), _rounded(np.nanmax(sizes)), checked, used))
    columns = ("transform", "cv_rmse", "worst", "points_checked", "used")
    title = f"Each transform's held-out error ({fit.unit or UNNAMED_UNIT})"
    return [Table("transforms", title, columns, rows)] * bool(rows)


def _residuals(fit: Assessment, checks: np.ndarray) -> Table:
    points, rows = fit.points, []
    uses = np.where(points.enabled, "control", "disabled").astype(object)
    uses[checks], uses[list(fit.blunders)] = "check", "likely blunder"
    for row, name in enumerate(points.names):
        given = (v if np.isfinite(v) else None for v in (*points.source[row], *points.target[row]))
        residual, held = fit.residuals[row], fit.held_out[row]
        errors = (*residual, np.hypot(*residual), *held, np.hypot(*held))
        rows.append((name, uses[row], *given, *map(_rounded, errors)))
    columns = ("point", "use", "x", "y", "easting", "northing", "d_east", "d_north", "residual")
    title = f"Fitted less given ({fit.unit or UNNAMED_UNIT})"
    return Table(
        "residuals", title, (*columns, "held_out_east", "held_out_north", "held_out"), rows
    )


def _scored(fit: Assessment) -> Scored | None:
    """The loss is the squared error, so that the root of its mean is `cv_rmse`."""
    if fit.cv_rmse is None:
        return None
    points = fit.points
    links = np.hstack([points.source, points.target])[points.enabled]
    rows = []
    for row, link, fold in zip(
        np.flatnonzero(points.enabled), links, fold_numbers(len(links)), strict=True
    ):
        if np.isfinite(error := fit.held_out[row]).all():
            name, key = points.names[row], hashlib.sha256(link.tobytes()).hexdigest()
            truth, landed = (f"{e:.12g} {n:.12g}" for e, n in (link[2:], fit.landed[row]))
            rows.append(
                ScoredRow(name, key, name, int(fold) + 1, truth, landed, float(error @ error))
            )
    content = links.tobytes() + "".join([fit.unit, *(row.key for row in rows)]).encode()
    return Scored(hashlib.sha256(content).hexdigest()[:16], rows)


def _rounded(value: float) -> float | None:
    return float(f"{value:.6g}") if np.isfinite(value) else None
