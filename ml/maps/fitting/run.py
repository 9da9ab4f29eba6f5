"""maps.fit, from its files to its result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ml.core.context import Context
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.core.result import Metric, Result
from ml.formats.kinds import kind_of
from ml.maps.files.reading import read_coordinates, read_links, read_points
from ml.maps.files.writing import write_points
from ml.maps.fitparams import FitParams
from ml.maps.fitting.assessment import Assessment, assess
from ml.maps.fitting.cautions import without_repeats
from ml.maps.fitting.coordinates import transformed
from ml.maps.fitting.report import report
from ml.maps.points import ControlPoints
from ml.maps.systems import DatumStep, datum_step
from ml.maps.transforms import FAMILIES
from ml.maps.transforms.validation import CANDIDATES

CHECK_ONE_IN = 7  # the paper holds out 10 of its 70


def run_fit(items: Sequence[Item], params: FitParams, context: Context) -> Result:
    files = _point_files(items, params)
    given = read_links(files, params.crs, params.source_list)
    places = read_coordinates(params.probes, given) if params.probes else None
    source = " and ".join(file.name for file in files)
    with naming(source):
        checks = _check_rows(given, params.seed) if params.split == "paper" else np.zeros(0, int)
        fit = assess(
            _without(given, checks),
            params.transform,
            params.crs,
            seed=params.seed,
            plane=params.plane,
            compare=list(FAMILIES) if params.compare_networks else CANDIDATES,
            progress=lambda done: context.progress(0.95 * done, "Cross-validating the networks"),
        )
    result = report(fit, checks, params.tolerance)
    notes, tables, metrics = list(result.notes), list(result.tables), dict(result.metrics)
    if len(files) < len(items):
        notes.append(f"The control points are those of {source}.")
    if step := _datum_step(fit, params):
        notes.append(f"{step.words} It applies to transformed.csv, and adds to the fit's error.")
        if np.isfinite(step.accuracy_m):
            metrics["datum_accuracy"] = Metric(
                step.accuracy_m, "Datum step's accuracy", "m", "lower"
            )
    if places:
        table, remarks = transformed(fit, places, step)
        tables, notes = [table, *tables], notes + remarks
    for name, form in (("control.points", "points"), ("control.csv", "csv")):
        write_points(replace(given, crs=fit.crs), context.out / name, form)
    context.progress(1, "Done")
    return replace(result, notes=notes, tables=tables, metrics=metrics)


def _point_files(items: Sequence[Item], params: FitParams) -> Sequence[Item]:
    """A dataset may also hold the scan, and the files that the parameters name."""
    others = {file.sha256 for file in (params.probes, params.common) if file}
    items = [item for item in items if item.sha256 not in others] or items
    scans = [item.name for item in items if kind_of(item.name) in ("image", "pdf")]
    beside_a_scan = [item for item in items if item.name in [f"{scan}.points" for scan in scans]]
    return beside_a_scan or [item for item in items if item.name not in scans] or items


def _check_rows(points: ControlPoints, seed: int) -> np.ndarray:
    rows = np.flatnonzero(without_repeats(points)[0].enabled)
    if len(rows) < CHECK_ONE_IN:
        raise InputError(
            f"The paper's split holds out one point in {CHECK_ONE_IN}, and there are only "
            f"{len(rows)}. Add points, or fit them all.",
            "split",
        )
    count = round(len(rows) / CHECK_ONE_IN)
    return np.sort(np.random.default_rng(seed).choice(rows, count, replace=False))


def _without(points: ControlPoints, checks: np.ndarray) -> ControlPoints:
    """Disable the check points, and any rows that repeat them."""
    links = np.hstack([points.source, points.target]).tolist()
    held = {tuple(links[row]) for row in checks}
    others = np.array([tuple(link) not in held for link in links], bool)
    return replace(points, enabled=points.enabled & others)


def _datum_step(fit: Assessment, params: FitParams) -> DatumStep | None:
    if not params.output_crs and not params.common:
        return None
    common = read_points(params.common, params.output_crs) if params.common else None
    return datum_step(fit.crs, params.output_crs, common, fit.points.target[fit.points.enabled])
