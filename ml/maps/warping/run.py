"""maps.warp, from its scan and points to its result."""

import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ml.core.context import Context
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.core.result import Metric, Result
from ml.formats.text import listed
from ml.maps.files.reading import read_points
from ml.maps.fitting.assessment import Assessment, assess
from ml.maps.fitting.cautions import UNNAMED_UNIT
from ml.maps.fitting.coordinates import share_beyond_hull
from ml.maps.fitting.report import report
from ml.maps.points import ControlPoints
from ml.maps.scans import Scan
from ml.maps.systems import DatumStep, crs_label, crs_text, datum_step, find_crs, unit_of
from ml.maps.transforms import Transform
from ml.maps.transforms.frame import Frame
from ml.maps.warping.geotiff import add_overviews, georeference
from ml.maps.warping.grid import cover
from ml.maps.warping.lookup import Lookup
from ml.maps.warping.params import WarpParams
from ml.maps.warping.warp import warp

SHEET_NAME, PREVIEW_NAME = "sheet.tif", "preview.png"
_TORN_OFF = 0.02  # of the scan's side: a corner that is missing can still be placed by its lines
_LEAST_SPAN = 0.1  # points in inches, or from a thumbnail, all fall this near the scan's corner


def warp_scan(
    scan: Item, read: Callable[[], Scan], file: Item, params: WarpParams, context: Context
) -> Result:
    """`read` waits for the scan's pixels, which it gives once and does not keep."""
    points = read_points(file, params.crs)
    if points.y_down is None:  # they are the scan's pixels, so a mirrored fit is a mistake
        points = replace(points, y_down=True)
    with naming(file.name):
        fit = assess(points, params.transform, params.crs, seed=params.seed)
    sheet = read()
    step = _datum_step(fit, params)
    transform = _followed_by(fit, step) if params.output_crs else fit.transform
    crs = crs_text(find_crs(params.output_crs)) or fit.crs
    accuracy = report(fit, np.zeros(0, int), None)

    with naming(file.name):
        notes = [*_check_on_scan(fit.points, sheet.size, scan.name), *sheet.notes]
        notes.append(
            f"{share_beyond_hull(fit, sheet.size):.0%} of the scan lies beyond the control points' "
            "hull, where the stated error does not hold."
        )
        grid = cover(transform.forward, sheet.size, params.resolution)
    path, lookup = context.out / SHEET_NAME, Lookup(transform.inverse, grid, sheet.size)
    stage = context.part(0.2, 0.7 if params.overviews else 1)
    preview = warp(sheet, lookup, grid, path, params.resampling, params.compression, stage)
    del sheet  # GDAL needs the room
    preview.save(context.out / PREVIEW_NAME, compress_level=1)
    georeference(path, grid, crs, _tags(fit, accuracy.summary, step))
    if params.overviews:
        context.progress(0.7, "Adding overviews")
        add_overviews(path, context.threads)

    metrics = accuracy.metrics | {"resolution": Metric(grid.resolution, "Pixel", unit_of(crs))}
    if step.accuracy_m > 0:
        metrics["datum_accuracy"] = Metric(step.accuracy_m, "Datum step's accuracy", "m", "lower")
    if grid.folded:
        notes.append(f"The transform folds {grid.folded:.1%} of the scan, which is partly lost.")
    unit = unit_of(crs) or UNNAMED_UNIT
    summary = (
        f"{SHEET_NAME} is {grid.width:,} × {grid.height:,} pixels of {grid.resolution:.4g} {unit}, "
        f"in {crs_label(find_crs(crs))}. {accuracy.summary}"
    )
    notes += [*accuracy.notes, step.words]
    return replace(accuracy, summary=summary, metrics=metrics, notes=notes, scored=None)


def _check_on_scan(points: ControlPoints, size: tuple[int, int], scan: str) -> list[str]:
    """Refuse points that belong to another scan. Returns lesser doubts."""
    source, names = points.source[points.enabled], np.array(points.names)[points.enabled]
    pixels = f"{scan}, which is {size[0]} × {size[1]} pixels as stored"
    if points.y_down is False:
        raise InputError(
            f"The points are in a digitiser's or a drawing's units, and not in those of {pixels}. "
            "Give them in pixels from its top-left corner.",
            "points",
        )
    outside = (abs(source / size - 0.5) > 0.5 + _TORN_OFF).any(axis=1)
    if outside.any():
        raise InputError(
            f"These points lie outside {pixels}: {listed(names[outside].tolist())}. Mend or "
            "disable them. If they were picked on a larger or a turned copy, warp that copy.",
            "points",
        )
    if (np.ptp(source, axis=0) / size).max() < _LEAST_SPAN:
        return [
            f"The points cover under a tenth of {pixels}, so the stated accuracy says nothing of "
            "the rest. Check that they were picked on this scan, in pixels."
        ]
    return []


def _datum_step(fit: Assessment, params: WarpParams) -> DatumStep:
    common = read_points(params.common, params.output_crs) if params.common else None
    target = params.output_crs if params.output_crs or common else fit.crs
    return datum_step(fit.crs, target, common, fit.points.target[fit.points.enabled])


def _followed_by(fit: Assessment, step: DatumStep) -> Transform:
    """One transform, so that its own Newton's method inverts the datum step too."""
    first, one_thread = fit.transform, threading.Lock()  # for PROJ's objects
    ground = Frame.around(step.apply(fit.points.target[fit.points.enabled]))

    def model(z: np.ndarray) -> np.ndarray:
        places = first.forward(first.sheet.leave(z))
        known = np.isfinite(places).all(axis=1)
        with one_thread:
            places[known] = step.apply(places[known])
        return ground.enter(places)

    return Transform(first.name, model, first.sheet, ground)


def _tags(fit: Assessment, accuracy: str, step: DatumStep) -> dict[str, str]:
    tags = {
        "TRANSFORM": fit.transform.name,
        "CONTROL_POINTS": str(fit.points.enabled.sum()),
        "ACCURACY": accuracy,
        "DATUM_STEP": step.words,
    }
    if fit.cv_rmse is not None:
        tags["CV_RMSE"] = f"{fit.cv_rmse:.6g} {fit.unit}".strip()
    if fit.warnings:
        tags["WARNINGS"] = " ".join(fit.warnings)
    return tags
