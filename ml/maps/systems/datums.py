"""From one coordinate system to another, always with a statement of how well."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pyproj import CRS, Transformer
from pyproj.transformer import AreaOfInterest, TransformerGroup

from ml.core.errors import InputError
from ml.maps.points import ControlPoints
from ml.maps.systems.axes import check_axes, unit_of
from ml.maps.systems.finding import crs_label, find_crs

_LEAST_COMMON = 3  # two fit exactly, and say nothing of their accuracy
_DISAGREEMENT_M = 50  # well over a published step's error, and under a datum's shift

Mapping = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class DatumStep:
    """`apply` takes (n, 2) coordinates, east first. Print `words` wherever they go."""

    apply: Mapping
    accuracy_m: float
    words: str


def datum_step(
    source: CRS | str | None,
    target: CRS | str | None,
    common: ControlPoints | None = None,
    near: np.ndarray | None = None,
) -> DatumStep:
    """A Helmert step on `common` points, known in both systems, or else the best published step.

    `near` holds coordinates in `source`. Give them, since a datum has a step for each region.
    """
    start, end = find_crs(source), find_crs(target)
    if start is None and end is None and common is None:
        return DatumStep(np.asarray, 0.0, "No coordinate system is stated, and no datum changed.")
    if start is None or end is None:
        raise InputError(
            "A change of coordinate system needs both: the sheet's, and the one to go to.", "crs"
        )
    if common is not None:
        return _helmert(start, end, common)
    if step := _published(start, end, near):
        return step
    raise InputError(
        f"No datum step of known accuracy leads from {crs_label(start)} to {crs_label(end)} here, "
        "and ignoring the datum can be hundreds of metres wrong. Give common points, or choose a "
        "system with an EPSG code.",
        "crs",
    )


def _published(start: CRS, end: CRS, near: np.ndarray | None) -> DatumStep | None:
    if start.equals(end, ignore_axis_order=True):
        return DatumStep(np.asarray, 0.0, f"No datum change: it stays in {crs_label(start)}.")
    area = None
    if near is not None and len(near):
        middle = np.median(near, axis=0, keepdims=True)
        lon, lat = _mapping(Transformer.from_crs(start, "OGC:CRS84", always_xy=True))(middle)[0]
        lon = (lon + 180) % 360 - 180
        area = AreaOfInterest(lon, lat, lon, lat)
    with warnings.catch_warnings(action="ignore"):  # that a grid, not installed, would do better
        group = TransformerGroup(
            start, end, always_xy=True, area_of_interest=area, allow_ballpark=False
        )
    rated = [way for way in group.transformers if way.accuracy >= 0]
    old, new = crs_label(start), crs_label(end)
    if not rated:
        if start.is_bound and group.transformers:
            words = (
                f"Datum step: {old} to {new} by the shift in the system's own definition, of "
                "unknown accuracy."
            )
            return DatumStep(_mapping(group.transformers[0]), np.nan, words)
        return None
    # Without a place, PROJ's first is the one that covers the most of both systems' area.
    best = min(rated, key=lambda way: way.accuracy) if area else rated[0]
    shifts = [
        re.sub("^Inverse of ", "", part.name)
        for part in best.operations or ()
        if part.type_name != "Conversion"
    ]
    if not shifts and not best.accuracy:
        words = f"No datum change: {old} to {new} is an exact conversion."
        return DatumStep(_mapping(best), 0.0, words)
    names = " and ".join(shifts) or best.description
    words = (
        f"Datum step: {old} to {new} by EPSG's {names}, stated to be good to {best.accuracy:g} m."
    )
    return DatumStep(_mapping(best), best.accuracy, words)


def _mapping(transformer: Transformer) -> Mapping:
    def apply(points: np.ndarray) -> np.ndarray:
        moved = np.column_stack(transformer.transform(*np.asarray(points, float).T.tolist()))
        if not np.isfinite(moved).all():
            raise InputError("Some coordinates lie off the Earth in this system. Check it.", "crs")
        return moved

    return apply


def _helmert(start: CRS, end: CRS, common: ControlPoints) -> DatumStep:
    """Shift, scale and rotation in the plane of `end`, by least squares."""
    if unit_of(end) != "m":
        raise InputError(
            f"A Helmert step needs common points in metres, and {crs_label(end)} is not.", "common"
        )
    old, new = common.source[common.enabled], common.target[common.enabled]
    names = np.array(common.names)[common.enabled]
    if len(np.unique(old, axis=0)) < _LEAST_COMMON:
        raise InputError(
            f"A Helmert step needs {_LEAST_COMMON} different common points, so that its accuracy "
            f"can be stated. There are {len(np.unique(old, axis=0))}.",
            "common",
        )
    for system, pair in ((start, (new, old)), (end, (old, new))):
        check_axes(ControlPoints(*pair, tuple(names), np.ones(len(old), bool), False), system)
    # Another zone is first projected into this one. The fit absorbs the datum step that PROJ used.
    same_plane = start.is_projected and start.coordinate_operation == end.coordinate_operation
    onto_plane: Mapping = np.asarray
    if published := _published(start, end, old):
        _check_direction(published, start, end, old, new)
        onto_plane = onto_plane if same_plane else published.apply
    elif not same_plane:
        onto_plane = _mapping(Transformer.from_crs(start, end, always_xy=True))

    z, w = onto_plane(old) @ [1, 1j], new @ [1, 1j]
    z_mean, w_mean = z.mean(), w.mean()
    spread = np.abs(z - z_mean) ** 2
    factor = np.vdot(z - z_mean, w - w_mean) / spread.sum()
    leverage = 1 / len(z) + spread / spread.sum()
    held_out_m = np.abs(w_mean + factor * (z - z_mean) - w) / (1 - leverage)
    accuracy_m = float(np.sqrt(np.mean(held_out_m**2)))

    def apply(points: np.ndarray) -> np.ndarray:
        moved = w_mean + factor * (onto_plane(points) @ [1, 1j] - z_mean)
        return np.column_stack([moved.real, moved.imag])

    shift = w_mean - z_mean
    words = (
        f"Datum step: {crs_label(start)} to {crs_label(end)} by a Helmert fit on {len(z)} common "
        f"points{'' if same_plane else ', after reprojecting'} (at their centre {shift.real:+.3f} "
        f"m east and {shift.imag:+.3f} m north, scale {(abs(factor) - 1) * 1e6:+.1f} ppm, rotation "
        f"{np.degrees(np.angle(factor)) * 3600:+.1f} arcseconds anticlockwise). Among them it is "
        f"good to {accuracy_m:.3f} m, leaving one out; the worst is {names[held_out_m.argmax()]}, "
        f"at {held_out_m.max():.3f} m."
    )
    return DatumStep(apply, accuracy_m, words)


def _check_direction(
    published: DatumStep, start: CRS, end: CRS, old: np.ndarray, new: np.ndarray
) -> None:
    """Points given the wrong way round, or for other systems, fit just as well."""
    if np.isnan(published.accuracy_m):
        return
    apart_m = np.median(np.hypot(*(published.apply(old) - new).T))
    if apart_m > max(_DISAGREEMENT_M, 5 * published.accuracy_m):
        step = f"the published datum step, which is good to {published.accuracy_m:g} m"
        mend = "Check the order and the zones."
        if not published.accuracy_m:
            step, mend = "the exact conversion", "Remove them: this conversion needs none."
        raise InputError(
            f"The common points differ by {apart_m:,.0f} m from {step}. Their first pair must be "
            f"in {crs_label(start)} and their second in {crs_label(end)}. {mend}",
            "common",
        )
