"""Taking a list of places on the sheet to the ground."""

import numpy as np
import shapely

from ml.core.errors import InputError
from ml.core.result import Cell, Table
from ml.formats.text import listed
from ml.maps.files.reading import Coordinates
from ml.maps.fitting.assessment import Assessment
from ml.maps.systems import DatumStep

HULL_SLACK = 1e-6  # of the points' RMS radius, so that rounding puts none of them outside
FAR_EXTENTS = 3  # no one extrapolates this many times the points' own extent


def beyond_hull(fit: Assessment, xy: np.ndarray) -> np.ndarray:
    """Which of these places, (n, 2), no control points surround."""
    inside = _hull(fit).buffer(HULL_SLACK * fit.transform.sheet.scale, join_style="mitre")
    return ~shapely.intersects_xy(inside, *xy.T)


def share_beyond_hull(fit: Assessment, size: tuple[int, int]) -> float:
    """Of the area of a scan, which is `size` pixels wide and high."""
    scan = shapely.box(0, 0, *size)
    return float(scan.difference(_hull(fit)).area / scan.area)


def _hull(fit: Assessment) -> shapely.Geometry:
    return shapely.multipoints(fit.points.source[fit.points.enabled]).convex_hull


def _check_order(fit: Assessment, places: Coordinates) -> None:
    """Two lists labelled alike may mean to extrapolate, so they are doubted only from far away."""
    points, xy = fit.points, places.xy
    if points.y_down or not beyond_hull(fit, xy).all():
        return
    extent = np.hypot(*np.ptp(points.source[points.enabled], axis=0))
    far = shapely.distance(_hull(fit), shapely.points(xy)).min() > FAR_EXTENTS * extent
    unlike = places.east_column != points.east_column
    if (far or unlike) and not beyond_hull(fit, xy[:, ::-1]).all():
        raise InputError(
            "The two columns of probes look swapped: none of its places lies among the control "
            "points, but they do the other way round. In a survey list Y runs east and X north. "
            "Exchange the columns, or head them as those of the control points are.",
            "probes",
        )


def transformed(
    fit: Assessment, places: Coordinates, step: DatumStep | None
) -> tuple[Table, list[str]]:
    """The table of them, at full precision, and notes on it."""
    _check_order(fit, places)
    ground = fit.transform.forward(places.xy)
    if len(lost := np.flatnonzero(~np.isfinite(ground).all(axis=1))):
        names = listed([places.names[row] for row in lost])
        raise InputError(f"{names} lie too far off the sheet to be transformed.", "probes")
    outside = beyond_hull(fit, places.xy)
    values = np.hstack([places.xy, step.apply(ground) if step else ground]).T.tolist()
    columns: dict[str, list[Cell]] = dict(
        zip(("x", "y", "easting", "northing"), values, strict=True)
    )
    if places.named:
        columns["name"] = list(places.names)
    columns["beyond_hull"] = outside.astype(int).tolist()
    if step:
        columns["datum_step"] = [step.words] * len(outside)
    notes = list(places.notes)
    if outside.any():
        names = listed([places.names[row] for row in np.flatnonzero(outside)])
        notes.append(
            f"{outside.sum():,} of the {len(outside):,} transformed places lie beyond the control "
            f"points' hull, where the stated error does not hold: {names}."
        )
    rows = list(zip(*columns.values(), strict=True))
    return Table("transformed", "Transformed coordinates", list(columns), rows), notes
