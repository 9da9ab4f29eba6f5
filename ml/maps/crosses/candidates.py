"""Everything that has four arms at right angles, at every size and angle. Most are no crosses."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ml.maps.crosses.ink import STRIP_ROWS

# In pixels of a reduced level. Arms are sought away from the centre, which may be hollow.
ARM_RADII = (4, 5, 6)
GAP_RADIUS = 4.5
LOOK_RADIUS = 10
ANGLES = np.arange(12) * np.pi / 24
LEAST_CONTRAST = 6
MOST_CANDIDATES = 2500
LEVEL_PIXELS = 25_000_000
LEVEL_SIDE = 120
REDUCTIONS = 2 ** (np.arange(9) / 2)


@dataclass(frozen=True)
class Candidates:
    """The n found on one level. Places are complex, x + iy, from the first pixel's centre."""

    places: np.ndarray  # (n,) on the whole scan
    angles: np.ndarray  # (n,) of an arm, 0 to π/2
    looks: np.ndarray  # (n, k): their surroundings as unit vectors, whose products are likenesses
    symmetry: np.ndarray  # (n,): each one's likeness to itself after a quarter turn
    ending: np.ndarray  # (n,): whether its arms end close by, as a parcel corner's do not
    reduction: float


def levels(ink: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Ever smaller copies, and their reductions. On one or two, an arm is 6 to 9 pixels long."""
    made: list[np.ndarray] = []
    for reduction in REDUCTIONS:
        if min(ink.shape) / reduction < LEVEL_SIDE:
            return
        if ink.size / reduction**2 > LEVEL_PIXELS:
            continue
        source, share = (made.pop(0), 0.5) if len(made) == 2 else (ink, 1 / reduction)
        made.append(cv2.resize(source, None, fx=share, fy=share, interpolation=cv2.INTER_AREA))
        yield made[-1], float(reduction)


def find_candidates(level: np.ndarray, reduction: float) -> Candidates:
    """Where the faintest of four arms is darker than the paper between them."""
    level = cv2.GaussianBlur(level, (3, 3), 0.7)
    edge = LOOK_RADIUS
    tops = range(0, len(level) - 2 * edge, STRIP_ROWS)
    y, x, contrast = map(np.concatenate, zip(*(_peaks(level, top) for top in tops), strict=True))
    strongest = np.argsort(~contrast, kind="stable")[:MOST_CANDIDATES]
    y, x = y[strongest], x[strongest]
    patches = sliding_window_view(level, (2 * edge + 1,) * 2)[y, x].astype(np.float32)

    offsets = np.arange(-edge, edge + 1) + 1j * np.arange(-edge, edge + 1)[:, None]
    rings = ((abs(offsets) > near) & (abs(offsets) < far) for near, far in ((2.5, 7), (8.5, 10.5)))
    inner, outer = (patches[:, ring] @ np.exp(4j * np.angle(offsets[ring])) for ring in rings)
    angles, ending = np.angle(inner) / 4 % (np.pi / 2), abs(outer) < 0.2 * abs(inner)
    # The root keeps a thick line nearby from drowning a thin cross.
    patches = np.sqrt(patches)
    disc = abs(offsets) <= edge
    looks, turned = _unit(patches[:, disc]), _unit(np.rot90(patches, axes=(1, 2))[:, disc])
    places = (x + 1j * y + (edge + 0.5) * (1 + 1j)) * reduction - (0.5 + 0.5j)
    return Candidates(places, angles, looks, (looks * turned).sum(axis=1), ending, reduction)


def _peaks(level: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In one strip: the top and left of each peak's surroundings, and its contrast."""
    edge = LOOK_RADIUS  # as far as an arm and a rival peak reach together
    strip = level[top : top + STRIP_ROWS + 2 * edge]
    best = np.zeros_like(strip)
    for angle in ANGLES:
        arms = cv2.erode(strip, _kernel(_spokes(angle, ARM_RADII)))
        gaps = _spokes(angle + np.pi / 4, (GAP_RADIUS,))
        between = cv2.max(*(cv2.erode(strip, _kernel(gaps[side::2])) for side in range(2)))
        cv2.max(best, cv2.subtract(cv2.subtract(arms, between), between), best)
    peaks = best >= np.maximum(cv2.dilate(best, np.ones((9, 9), np.uint8)), LEAST_CONTRAST)
    y, x = np.divmod(np.flatnonzero(peaks[edge:-edge, edge:-edge]), strip.shape[1] - 2 * edge)
    return y + top, x, best[y + edge, x + edge]


def _spokes(angle: float, radii: tuple[float, ...]) -> np.ndarray:
    """(4, radii) complex offsets."""
    return np.outer(np.exp(1j * angle) * 1j ** np.arange(4), radii)


def _kernel(offsets: np.ndarray) -> np.ndarray:
    reach = max(ARM_RADII)
    kernel = np.zeros((2 * reach + 1,) * 2, np.uint8)
    offsets = offsets.round()
    kernel[offsets.imag.astype(int) + reach, offsets.real.astype(int) + reach] = 1
    return kernel


def _unit(rows: np.ndarray) -> np.ndarray:
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)
