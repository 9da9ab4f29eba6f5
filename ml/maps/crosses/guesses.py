"""Guesses at the grid: candidates that look alike, and lie too regularly for chance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ml.maps.crosses.candidates import LOOK_RADIUS, Candidates

SEEDS = 50  # of those whose arms end, and as many of the others
KIN = 200
LEAST_LIKENESS = 0.35
ALIGNED_RAD = np.radians(7)
NEIGHBOURS = 3
REACH_CELLS = 3
MOST_CELLS = 100  # along the scan; anything finer is hatching
STRAIN = 0.012  # how far paper and scanner may bend a lattice, as a share of the distance
SEEN = 0.6  # the assumed chance that a node is among the candidates
LEAST_EVIDENCE = 8.0
_AROUND = np.array(list(product(range(-REACH_CELLS, REACH_CELLS + 1), repeat=2)))


@dataclass(frozen=True)
class Guess:
    """A few crosses around a seed. Places and steps are complex, x + iy."""

    evidence: float  # the log of the odds against chance
    places: np.ndarray  # (n,)
    steps: np.ndarray  # (2,): to the next column and the next row
    reduction: float
    ending: bool = False  # the seed's arms end


def guess_grids(found: Candidates, shape: tuple[int, ...]) -> list[Guess]:
    """The best lattice through each of the most symmetric candidates, if it has any merit."""
    least_px = max(max(shape) / MOST_CELLS, 2 * LOOK_RADIUS * found.reduction)
    guesses = []
    order = np.argsort(-found.symmetry)
    for seed in (*order[found.ending[order]][:SEEDS], *order[~found.ending[order]][:SEEDS]):
        likeness = found.looks @ found.looks[seed]
        turn = np.angle(np.exp(4j * (found.angles - found.angles[seed]))) / 4
        kin = np.flatnonzero((likeness > LEAST_LIKENESS) & (abs(turn) < 2 * ALIGNED_RAD))
        offsets = found.places[kin[np.argsort(-likeness[kin])[:KIN]]] - found.places[seed]
        tried = [
            _weigh(found.places[seed], offsets, steps, freedom, found.reduction, shape)
            for steps, freedom in _steps(offsets, found.angles[seed], least_px)
        ]
        best = max(tried, key=lambda guess: guess.evidence, default=None)
        if best and best.evidence > LEAST_EVIDENCE:
            guesses.append(replace(best, ending=bool(found.ending[seed])))
    return guesses


def _steps(offsets: np.ndarray, angle: float, least_px: float) -> Iterator[tuple[np.ndarray, int]]:
    """Cells whose sides lead along the arms to kin, and how many kin it took to draw each."""
    sides = []
    for arm in np.exp(1j * angle) * np.array([1, 1j]):
        along = offsets * np.sign((offsets / arm).real)
        along = along[(abs(np.angle(along / arm)) < ALIGNED_RAD) & (abs(along) > least_px)]
        nearest = along[np.argsort(abs(along))[:NEIGHBOURS]]
        sides.append(np.unique(np.concatenate([nearest, along[:NEIGHBOURS]])))
    for across in (*sides[0], *sides[1] / 1j):
        yield np.array([across, 1j * across]), 1
    for across, down in product(*sides):
        if abs(np.angle(down / across / 1j)) < 3 * STRAIN and 0.55 < abs(down / across) < 1.8:
            yield np.array([across, down]), 2


def _weigh(
    seed: complex,
    offsets: np.ndarray,
    steps: np.ndarray,
    freedom: int,
    reduction: float,
    shape: tuple[int, ...],
) -> Guess:
    """Nodes that hold kin count for the lattice, by how unlikely that is. Empty ones count against.

    `offsets` are in order of likeness, so the k-th has k rivals that could have been there.
    """
    nodes = _AROUND @ steps
    nodes = nodes[within(seed + nodes, shape) & (nodes != 0)]
    slack_px = STRAIN * abs(nodes) + 1.5 * reduction
    near = abs(nodes[:, None] - offsets) < slack_px[:, None]
    held, kin = near.any(axis=1), near.argmax(axis=1)
    chance = (kin + 1) * np.pi * slack_px**2 / (shape[0] * shape[1])
    odds = np.sort(np.log(np.maximum(SEEN / chance[held], 1)))[:-freedom]
    evidence = odds.sum() + (~held).sum() * np.log(1 - SEEN)
    return Guess(evidence, seed + np.append(0, offsets[kin[held]]), steps, reduction)


def within(places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which places are on the scan."""
    x, y = places.real, places.imag
    return (x >= 0) & (y >= 0) & (x < shape[1]) & (y < shape[0])
