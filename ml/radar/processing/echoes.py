"""How the echo of a thin buried object changes along a line, whatever the pulse's shape.

Each model gives (frequencies, traces) for antennas `offsets` metres from the object, with the
echo's delay at the apex taken out. Frequencies are in GHz, and delays multiply by exp(-2πi·f·t).
"""

import numpy as np

from ml.radar.scan import LIGHT_M_PER_NS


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
    # A sum over k repeats the antenna along the line, and this puts the copies far away.
    dk = 2 * np.pi / (6 * (np.abs(offsets).max() + separation + depth))
    k = np.arange(dk / 2, omega.max() / velocity + 6 / depth, dk)
    air, soil = (np.sqrt((omega / v) ** 2 - k**2 + 0j).conj() for v in (LIGHT_M_PER_NS, velocity))
    waves = np.exp(-1j * soil * depth) / (air + soil + 1e-9)
    places = np.concatenate([offsets - separation / 2, offsets + separation / 2])
    down, up = np.hsplit(waves @ np.cos(np.outer(k, places)), 2)
    return down * up * np.exp(1j * omega * path_m(0, depth, separation) / velocity)


def direct_delay_ns(separation: float, velocity: float, period: float) -> float:
    """When the direct wave between antennas on the ground peaks, after the pulse has left.

    It is a blend of waves at every speed from the air's to the soil's, and lies between the two
    until they are a period apart. From there on, the first arrival is the one through the air.
    """
    air, ground = separation / LIGHT_M_PER_NS, separation / velocity
    return air + (0.55 * (ground - air) if ground - air < period else 0)
