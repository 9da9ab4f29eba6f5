"""What a scene file cannot describe: uneven soil and rough stones."""

import numpy as np
from scipy import fft

from ml.radar.simulation.grid import EPSILON_0

_SAND = _CLAY = 0.5  # shares of the solids' mass
_BULK_DENSITY, _GRAIN_DENSITY = 1.5, 2.66  # g/cm³
_SPECTRAL_SLOPE = 1.5
_HARMONICS = np.array([2, 3, 5])


def water_field(
    rng: np.random.Generator, shape: tuple[int, int], low: float, high: float
) -> np.ndarray:
    """A random field of `shape` that spans `low` to `high`, with patches of every size."""
    padded = [fft.next_fast_len(2 * cells, real=True) for cells in shape]  # so that it never wraps
    k = np.hypot(fft.fftfreq(padded[0])[:, None], fft.rfftfreq(padded[1]))
    k[0, 0] = np.inf
    spectrum = fft.rfft2(rng.standard_normal(padded)) / k**_SPECTRAL_SLOPE
    field = fft.irfft2(spectrum, padded)[: shape[0], : shape[1]]
    return low + (high - low) * (field - field.min()) / np.ptp(field)


def moist_soil(water: np.ndarray, frequency_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Relative permittivity and conductivity (S/m) of sandy clay with this share of water.

    The mixing model of Peplinski, Ulaby and Dobson (1995), at the nearest frequency in its band.
    """
    omega = 2 * np.pi * np.clip(frequency_hz, 0.3e9, 1.3e9)
    free_water = 4.9 + 75.2 / (1 - 1j * omega * 9.23e-12)  # Debye's relaxation, at 20 °C
    grains = (1.01 + 0.44 * _GRAIN_DENSITY) ** 2 - 0.062
    solid, alpha = _BULK_DENSITY / _GRAIN_DENSITY, 0.65
    beta_real = 1.2748 - 0.519 * _SAND - 0.152 * _CLAY
    beta_loss = 1.33797 - 0.603 * _SAND - 0.166 * _CLAY
    salts = 0.0467 + 0.2204 * _BULK_DENSITY - 0.4111 * _SAND + 0.6614 * _CLAY  # S/m
    mixture = 1 + solid * (grains**alpha - 1) + water**beta_real * free_water.real**alpha - water
    water_loss = omega * EPSILON_0 * free_water.imag + salts * (1 - solid) / water
    return 1.15 * mixture ** (1 / alpha) - 0.68, water ** (beta_loss / alpha) * water_loss


def stone_cells(
    rng: np.random.Generator, radius: float, roughness: tuple[float, float]
) -> np.ndarray:
    """A square mask of the cells in a stone about its middle node. `radius` is in cells."""
    ripples = rng.uniform(*roughness, len(_HARMONICS))
    phases = rng.uniform(0, 2 * np.pi, len(_HARMONICS))
    reach = int(radius * (1 + ripples.sum())) + 1
    x, y = np.mgrid[-reach:reach, -reach:reach] + 0.5
    outline = 1 + (ripples * np.cos(np.arctan2(y, x)[..., None] * _HARMONICS + phases)).sum(-1)
    return np.hypot(x, y) <= radius * outline
