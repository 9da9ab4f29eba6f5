"""What the user must be told about a set of control points, with the points' names."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ml.formats.text import listed
from ml.maps.points import ControlPoints
from ml.maps.transforms import FAMILIES, Transform

FOLD_MARGIN = 0.05  # of the points' extent, looked at beyond them
UNNAMED_UNIT = "ground units"


def significant(length: float) -> float:
    """Three figures, but all the digits of a large one."""
    short = round(length, 0) if length >= 99.95 else float(f"{length:.3g}")
    return int(short) if float(short).is_integer() else short


def named(points: ControlPoints, rows: Iterable[int]) -> str:
    names = [points.names[row] for row in rows]
    return f"points {listed(names, 10)}" if len(names) > 1 else f"point {listed(names)}"


def without_repeats(points: ControlPoints) -> tuple[ControlPoints, list[str]]:
    """Disable rows that repeat another, which would vouch for it when it is held out."""
    enabled, notes = points.enabled.copy(), []
    if repeats := _alike(np.hstack([points.source, points.target]), enabled):
        enabled[[row for rows in repeats for row in rows[1:]]] = False
        notes.append(f"Duplicate points, each used once: {_groups(points, repeats)}.")
    for pairs, same, other in (
        (points.source, "on the sheet", "on the ground"),
        (points.target, "on the ground", "on the sheet"),
    ):
        if clashes := _alike(pairs, enabled):
            notes.append(
                f"Duplicate points, at one place {same} but not {other}: "
                f"{_groups(points, clashes)}. All are used. Mend or disable the wrong ones."
            )
    return replace(points, enabled=enabled), notes


def _alike(values: np.ndarray, enabled: np.ndarray) -> list[list[int]]:
    rows = defaultdict(list)
    for row in np.flatnonzero(enabled).tolist():
        rows[tuple(values[row].tolist())].append(row)
    return [group for group in rows.values() if len(group) > 1]


def _groups(points: ControlPoints, groups: list[list[int]]) -> str:
    return listed([" = ".join(points.names[row] for row in rows[:5]) for rows in groups], 10)


def blunders(points: ControlPoints, off: dict[int, float], unit: str) -> list[str]:
    if not off:
        return []
    sizes = [
        f"Point {points.names[row]} is off by {significant(by):,} {unit or UNNAMED_UNIT}."
        for row, by in list(off.items())[:10]
    ]
    sizes += [f"So are {len(off) - 10:,} more."] * (len(off) > 10)
    found = f"Likely blunder{'s' * (len(off) > 1)}, off from where the other points agree."
    mend = "Nothing was dropped: check the coordinates, then mend or disable."
    return [" ".join([found, *sizes, mend])]


def fold_over(points: ControlPoints, transform: Transform) -> list[str]:
    source = points.source[points.enabled]
    margin = FOLD_MARGIN * np.ptp(source, axis=0)
    folds = transform.fold_overs(source.min(axis=0) - margin, source.max(axis=0) + margin)
    if not len(folds):
        return []
    distances = np.abs((points.source @ [1, 1j])[:, None] - folds @ [1, 1j])
    distances[~points.enabled] = np.inf
    row, fold = np.unravel_index(np.nanargmin(distances), distances.shape)
    return [
        f"The {FAMILIES[transform.name].title} folds the sheet over near x {folds[fold, 0]:.6g}, "
        f"y {folds[fold, 1]:.6g}, by {named(points, [int(row)])}, so that two places on it share "
        "one on the ground. Check the points there, or choose a stiffer transform."
    ]


def unchecked(points: ControlPoints, held_out: np.ndarray, transform: str) -> list[str]:
    rows = np.flatnonzero(points.enabled & ~np.isfinite(held_out).all(axis=1))
    title = FAMILIES[transform].title
    if len(rows) == points.enabled.sum():
        return [
            f"Nothing checks this fit: the {title} needs every one of {named(points, rows)}, so a "
            "wrong coordinate would not show. Add at least one more point."
        ]
    if len(rows):
        return [
            f"Nothing checks {named(points, rows)}: the rest alone do not determine the {title}. "
            "The cross-validated error covers only the rest. Add a point nearby."
        ]
    return []
