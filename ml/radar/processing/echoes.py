"""How the echo of a thin buried object changes along a line, whatever the pulse's shape.

Each model gives (frequencies, traces) for antennas `offsets` metres from the object, with the
echo's delay at the apex taken out. Frequencies are in GHz, and delays multiply by exp(-2πi·f·t).
"""

from functools import cache
from itertools import pairwise

import numpy as np

from ml.radar.scan import LIGHT_M_PER_NS

# By the ground wave's lag behind the air wave, in periods.
_GROUND_SHARE = [0, 0.45, 0.6, 0.75, 1.3, 1.6], [0.57, 0.62, 0.78, 1, 1, 0]


def path_m(offsets: np.ndarray | float, depth: np.ndarray | float, separation: float) -> np.ndarray:
    """From the transmitter to the object's centre, and on to the receiver."""
    return np.hypot(offsets - separation / 2, depth) + np.hypot(offsets + separation / 2, depth)


def rays(
    ghz: np.ndarray, offsets: np.ndarray, depth: float, velocity: float, separation: float
) -> np.ndarray:
    """Straight paths, weakening as they lengthen."""
    path, apex = path_m(offsets, depth, separation), path_m(0, depth, separation)
    return apex / path * np.exp(-2j * np.pi * np.outer(ghz, path - apex) / velocity)


def half_space(
    ghz: np.ndarray, offsets: np.ndarray, depth: float, velocity: float, separation: float
) -> np.ndarray:
    """Antennas on the ground, whose field below it is a sum of plane waves:

        ∫ cos(k·x) · exp(-i·kz_soil·depth) / (kz_air + kz_soil) dk

    Beyond the critical angle this turns the pulse's phase, and holds the wave that takes a short
    cut through the air. Both would make a fit by rays too fast.
    """
    omega = 2 * np.pi * ghz[:, None]
    places = np.concatenate([offsets - separation / 2, offsets + separation / 2])
    k_air, k_soil = omega / LIGHT_M_PER_NS, omega / velocity
    # The integrand has a kink at each of those two, and has died away by the last edge.
    edges = [0 * omega, k_air, k_soil, np.hypot(k_soil, 8 / depth)]
    k, dk = _nodes(edges, np.abs(places).max() + depth)
    air, soil = (np.sqrt(limit**2 - k**2 + 0j).conj() for limit in (k_air, k_soil))
    waves = dk * np.exp(-1j * soil * depth) / (air + soil + 1e-9)
    cosines = np.cos(k.astype(np.float32)[:, :, None] * places.astype(np.float32))
    parts = np.stack([waves.real, waves.imag], axis=1).astype(np.float32) @ cosines
    down, up = np.hsplit((parts[:, 0] + 1j * parts[:, 1]).astype(complex), 2)
    return down * up * np.exp(1j * omega * path_m(0, depth, separation) / velocity)


def _nodes(edges: list[np.ndarray], reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Wavenumbers and their weights, (frequencies, nodes), enough for waves that go `reach`."""
    nodes, weights = [], []
    for low, high in pairwise(edges):
        share, weight = _rule(8 * int(min((high - low).max() * reach / 14, 60)) + 16)
        nodes.append(low + (high - low) * share)
        weights.append((high - low) * weight)
    return np.hstack(nodes), np.hstack(weights)


@cache
def _rule(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre on 0 to 1, through a cosine that smooths a square root at either end."""
    points, weights = np.polynomial.legendre.leggauss(count)
    angles = (points + 1) * np.pi / 2
    return (1 - np.cos(angles)) / 2, weights * np.sin(angles) * np.pi / 4


def direct_delay_ns(separation: float, velocity: float, period: float) -> float:
    """When the direct wave between antennas on the ground peaks, after the pulse has left.

    It blends waves at every speed from the air's to the soil's. As the antennas part, the ground
    wave takes over, until the air wave is so far ahead that it is found by itself. The shares of
    the ground wave's lag were read from simulations.
    """
    air, ground = separation / LIGHT_M_PER_NS, separation / velocity
    lag = (ground - air) / period
    return air + (ground - air) * float(np.interp(lag, *_GROUND_SHARE))
