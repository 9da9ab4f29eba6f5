"""Coordinates for every cross, from a few that are known."""

from itertools import combinations

import numpy as np

from ml.core.errors import InputError
from ml.formats.text import listed
from ml.maps.crosses.found import Crosses
from ml.maps.points import ControlPoints

# Both are shares of the grid's spacing. A click may be rough, but a typed coordinate is exact.
REACH = 0.1
AGREEMENT = 1e-4
SUSPECTS = 12  # the first known crosses, whose pairs are tried when some disagree


def fill_coordinates(crosses: Crosses, known: ControlPoints) -> ControlPoints:
    """Every cross as a control point, given three or more that are not in one line.

    The grid is square and runs along the axes, so two crosses fix it. But two fit just as well
    with easting and northing swapped: only a third, off their line, tells.
    """
    names = [name for name, enabled in zip(known.names, known.enabled, strict=True) if enabled]
    if len(names) < 3:
        raise InputError(
            f"Three known crosses are needed, and there are {len(names)}. Two give the rest their "
            "coordinates, and a third, off their line, shows that the axes are not swapped."
        )
    indices = crosses.indices[_nearest(crosses, known.source[known.enabled], names)]
    if np.linalg.matrix_rank(indices - indices[0]) < 2:
        raise InputError(
            f"The crosses {listed(names)} are in one line, so swapped axes would go unnoticed. "
            "Give one that is off that line."
        )
    # As complex numbers with y up, the grid is `origin + step * node`.
    nodes, ground = indices @ [1, -1j], known.target[known.enabled] @ [1, 1j]
    origin, step, agree = _best_grid(nodes, ground)
    if not agree.all():
        raise InputError(_fault(nodes, ground, names))
    filled = origin + step * (crosses.indices @ [1, -1j])
    return ControlPoints(
        crosses.positions,
        np.column_stack([filled.real, filled.imag]).round(9),
        tuple(str(number + 1) for number in range(len(filled))),
        np.ones(len(filled), bool),
        crs=known.crs,
        notes=(f"The grid's spacing is {abs(step):.10g}, and {len(names)} known crosses agree.",),
    )


def _nearest(crosses: Crosses, source: np.ndarray, names: list[str]) -> list[int]:
    """The cross that each point is on."""
    if not len(crosses.positions):
        raise InputError("No grid was found on this scan. Place each control point yourself.")
    reach_px = REACH * np.linalg.norm(crosses.steps_px, axis=1).mean()
    taken: dict[int, str] = {}
    for name, point in zip(names, source, strict=True):
        away_px = np.linalg.norm(crosses.positions - point, axis=1)
        cross = int(away_px.argmin())
        if away_px[cross] > reach_px:
            x, y = crosses.positions[cross]
            raise InputError(
                f"Point {name} is on no cross that was found: the nearest is {away_px[cross]:.0f} "
                f"px away, at x {x:.0f}, y {y:.0f}. Move it onto a cross, or disable it."
            )
        if cross in taken:
            raise InputError(
                f"Points {taken[cross]} and {name} are on the same cross. Move one to another."
            )
        taken[cross] = name
    return list(taken)


def _best_grid(nodes: np.ndarray, ground: np.ndarray) -> tuple[complex, complex, np.ndarray]:
    """The origin and step that the most points agree with, and which do. A tie goes to round."""
    best, best_rank = (0j, 0j, np.zeros(len(nodes), bool)), (0, 0)
    for first, second in combinations(range(min(len(nodes), SUSPECTS)), 2):
        ratio = (ground[second] - ground[first]) / (nodes[second] - nodes[first])
        if not ratio:
            continue
        spacing, digits = _rounded(abs(ratio))
        step = spacing * 1j ** round(np.angle(ratio) / (np.pi / 2))
        origin = ground[first] - step * nodes[first]
        agree = abs(origin + step * nodes - ground) <= AGREEMENT * spacing
        if agree[second] and (rank := (agree.sum(), -digits)) > best_rank:
            best, best_rank = (origin, step, agree), rank
    return best


def _rounded(spacing: float) -> tuple[float, int]:
    """The spacing in as few digits as it was meant to have, and how many those are."""
    for digits in range(1, 5):
        if abs((near := float(f"{spacing:.{digits}g}")) - spacing) <= 1e-6 * spacing:
            return near, digits
    return spacing, 17


def _fault(nodes: np.ndarray, ground: np.ndarray, names: list[str]) -> str:
    """Why the known crosses make no grid."""
    origin, step, agree = _best_grid(nodes, ground)
    swapped = _best_grid(nodes, 1j * ground.conj())[2]
    if swapped.sum() > agree.sum() and swapped.all():
        return (
            "Easting and northing are swapped: these crosses make a mirror image of the sheet. "
            "Exchange the two. On a Turkish sheet, Y is the easting and X the northing."
        )
    if agree.any() and agree.sum() >= max(swapped.sum(), len(names) / 2):
        wrong = int(agree.argmin())
        meant, typed = origin + step * nodes[wrong], ground[wrong]
        sure = [name for name, agrees in zip(names, agree, strict=True) if agrees]
        return (
            f"Point {names[wrong]} looks mistyped. It has easting {typed.real:.10g} and northing "
            f"{typed.imag:.10g}, but points {listed(sure)} put it at easting {meant.real:.10g} and "
            f"northing {meant.imag:.10g}, on a grid of {abs(step):.10g}. Check them on the sheet."
        )
    return (
        f"The coordinates of points {listed(names)} make no square grid. Check each on the sheet, "
        "and that the easting comes first. A grid of longitude and latitude cannot be filled in."
    )
