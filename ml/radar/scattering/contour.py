"""The horizontal wavenumbers over which the Green's function is summed, in radians per cell.

Waves in open ground need only real wavenumbers, from 0 to π. The echoes from the side walls also
need the negative imaginary axis. One set of points serves every frequency.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

# These were set by comparing random scenes with a double-precision FDTD.
_SPAN = 2.2  # the distance that every real wavenumber resolves, in widths
_REACH = 1.9  # what the fast waves resolve besides, in distances that light goes in the window
_CLUSTER = 7.0  # real points for each factor e towards zero, where the two axes meet
_PANELS = 2.2  # of Gauss points on the imaginary axis, for each factor e
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(8)
_MULTIPLE = 32  # of the number of points, so that vectorised loops leave no remainder


@dataclass(frozen=True)
class Contour:
    """∫ f dk / 2π is the sum of f(`k`) times a weight. The real points come first."""

    k: np.ndarray
    weights: np.ndarray  # (orders, k): for what has met the side walls never, once and so on


def contour(width: int, reach: float, air: float, slowest: float, care: float) -> Contour:
    """For side walls `width` cells apart, and a window in which light goes `reach` cells.

    `air` and `slowest` are the largest wavenumbers that travel in air and in any layer. `care`
    multiplies the points that the lowest frequencies depend on.
    """
    knee = np.sqrt(air * max(slowest, 2.5 * air)) / 2
    real, step = _real_axis(_SPAN * width + 60, care * _REACH * reach, knee)
    first = 0.15 / reach
    edges = np.append(0, np.geomspace(first, 1, int(-care * _PANELS * np.log(first))))
    half = np.diff(edges)[:, None] / 2
    decay = (edges[:-1, None] + half * (1 + _GAUSS_NODES)).ravel()

    # Each order of echo fades out beyond the last wavenumber that can go so far within the window.
    # Such terms only cancel each other, and would need many more points to do so.
    shortest = width * np.arange(int(reach / width) + 1)[:, None] + 1
    last = np.minimum(slowest, air * reach / shortest)
    fades = special.erfc(6 * (real - last) / np.minimum(np.pi - last, 30 / shortest) - 3) / 2
    upwards = np.tile(1j * (half * _GAUSS_WEIGHTS).ravel(), (len(fades), 1))
    weights = np.block([[step, np.zeros_like(decay)], [step * fades, upwards]])
    spare = 0, -weights.shape[1] % _MULTIPLE
    k = np.pad(np.append(real, -1j * decay), spare, "edge")
    return Contour(k, np.pad(weights, [(0, 0), spare]) / (2 * np.pi))


def _real_axis(span: float, reach: float, knee: float) -> tuple[np.ndarray, np.ndarray]:
    """Points and their spacing: the midpoint rule, after a smooth change of variable.

    A spacing of 2π/d repeats each source d cells away. That must exceed `span` everywhere, and
    `reach` too for the fast waves, whose wavenumbers lie under about twice `knee`.
    """

    def count(k: np.ndarray) -> np.ndarray:
        fast = 2 * knee * reach * np.arctan(np.tan(k / 2) / knee)
        return (span * k + fast) / (2 * np.pi) + _CLUSTER * np.log(np.tan(k / 4))

    def density(k: np.ndarray) -> np.ndarray:
        fast = reach / (np.cos(k / 2) ** 2 + (np.sin(k / 2) / knee) ** 2)
        return (span + fast) / (2 * np.pi) + _CLUSTER / (2 * np.sin(k / 2))

    guesses = np.geomspace(0.04 / (reach + span), np.pi, 400)
    counts = count(guesses)
    wanted = np.arange(counts[-1] - 0.5, counts[0], -1)
    k = np.interp(wanted, counts, guesses)
    for _ in range(3):  # Newton's method
        k -= (count(k) - wanted) / density(k)
    step = 1 / density(k)
    shrink = np.exp(-1 / _CLUSTER)  # the last point stands for the endless run that it begins
    k[-1], step[-1] = k[-1] / (1 + shrink), step[-1] / (1 - shrink)
    return k, step
