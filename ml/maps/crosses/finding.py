"""From a scan to its grid crosses."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from ml.maps.crosses.candidates import LEVEL_SIDE, find_candidates, levels
from ml.maps.crosses.found import Crosses
from ml.maps.crosses.guesses import STRAIN, Guess, guess_grids
from ml.maps.crosses.ink import ink_views
from ml.maps.crosses.lattice import LEAST_CROSSES, Lattice, follow

TRIES = 8
LEAST_COVER = 0.03  # of the scan; a smaller lattice is a symbol's pattern or a table
AMPLE_COVER = 0.25


def find_crosses(image: np.ndarray, threads: int = 1) -> Crosses:
    """The grid crosses of a (height, width) or (height, width, bands) scan; none without a grid."""
    lattices: list[Lattice] = []
    if min(image.shape[:2]) >= LEVEL_SIDE:
        for ink in ink_views(image):
            lattices += _lattices(ink, threads)
            if any(_merit(lattice) > AMPLE_COVER * ink.size for lattice in lattices):
                break
    best = max(lattices, key=_merit, default=None)
    if best is None or _merit(best) < LEAST_COVER * image.shape[0] * image.shape[1]:
        return Crosses(np.empty((0, 2)), np.empty((0, 2), int))
    return _in_reading_order(best)


def _lattices(ink: np.ndarray, threads: int) -> list[Lattice]:
    """Those of the best guesses that the scan bears out."""
    with ThreadPoolExecutor(threads) as pool:
        found = pool.map(lambda level: find_candidates(*level), levels(ink))
        guesses = [guess for candidates in found for guess in guess_grids(candidates, ink.shape)]
    guesses.sort(key=lambda guess: -guess.evidence)
    lattices = []
    for turn in range(TRIES):
        if not guesses:
            break
        # Crosses get every other turn, or a town's thousands of corners would take them all.
        guess = guesses.pop(next((k for k, g in enumerate(guesses) if g.ending or turn % 2), 0))
        if (lattice := follow(ink, guess)) and _is_beyond_chance(lattice):
            lattices.append(lattice)
            ample = _merit(lattice) > AMPLE_COVER * ink.size
            if ample and not lattice.template.is_lines:
                break
            least = guess.evidence / 4 if ample else 0
            guesses = [g for g in guesses if g.evidence > least and not _among(g, lattice.places)]
        else:  # the same crosses may yet be learnt on another level
            guesses = [
                other
                for other in guesses
                if other.reduction != guess.reduction or not _among(other, guess.places)
            ]
    return lattices


def _is_beyond_chance(lattice: Lattice) -> bool:
    """Among thousands of parcel corners, some few always make a rectangle."""
    oblong = abs(abs(lattice.steps[1] / lattice.steps[0]) - 1) > 2 * STRAIN
    gaps = len(lattice.nodes) < np.prod(np.ptp(lattice.nodes, axis=0) + 1)
    least = LEAST_CROSSES + 2 * (lattice.template.is_lines or gaps) + 4 * oblong
    return bool(len(lattice.nodes) >= least)


def _among(guess: Guess, places: np.ndarray) -> bool:
    away_px = abs(guess.places[:, None] - places).min(axis=1)
    return bool(np.median(away_px) < 0.1 * abs(guess.steps).min())


def _merit(lattice: Lattice) -> float:
    """The area that it covers. Lines count for less, since regular parcels make those too."""
    corners = np.column_stack([lattice.places.real, lattice.places.imag]).astype(np.float32)
    cell = abs((lattice.steps[0].conjugate() * lattice.steps[1]).imag)
    area = min(cv2.contourArea(cv2.convexHull(corners)), len(corners) * cell)
    return area * (1 - 2 / len(corners)) * (0.5 if lattice.template.is_lines else 1)


def _in_reading_order(lattice: Lattice) -> Crosses:
    nodes, steps = lattice.nodes, lattice.steps
    if abs(np.cos(np.angle(steps[0]))) < abs(np.cos(np.angle(steps[1]))):
        nodes, steps = nodes[:, ::-1], steps[::-1]
    nodes = nodes * np.sign([steps[0].real, steps[1].imag]).astype(int)
    order = np.lexsort(nodes.T)
    positions = np.column_stack([lattice.places.real, lattice.places.imag]) + 0.5
    return Crosses(positions[order], (nodes - nodes.min(axis=0))[order])
