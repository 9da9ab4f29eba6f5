"""Ways to a sharp picture on a domain. `sigma` is the noise of the blurred one."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from ml.restoration.deconvolution.domain import Domain

GRADIENT = 0.07  # the usual step between neighbouring pixels of a sharp photo
BORDER_ROUNDS, MORE_BORDER_ROUNDS = 14, 2  # at the start, and in each round of the prior

VARIATION_WEIGHT = 3.3
THRESHOLDS = (0.07, 0.01)  # gradients under these are flattened, in the first and the last round
VARIATION_ROUNDS = 10

PRIOR_WEIGHT = 0.19
LEVELS = (0.05, 0.014)  # the denoiser's σ in the first and the last round, at 1% of noise
PRIOR_ROUNDS = 5
MOMENTUM = 0.1


def wiener(domain: Domain, sigma: float) -> np.ndarray:
    """The Wiener filter for a spectrum that falls as the square of the frequency."""
    penalty = (sigma / GRADIENT) ** 2 * domain.roughness()
    whole = domain.completed(domain.observed, penalty, BORDER_ROUNDS)
    return domain.inverted(whole, penalty)


def richardson_lucy(domain: Domain, rounds: int, momentum: float = 0) -> np.ndarray:
    """Richardson's (1972) and Lucy's (1974), with no pull from where nothing was observed."""
    sharp = np.maximum(domain.observed, 1e-3)
    factor = np.ones_like(sharp)
    for _ in range(rounds):
        expected = np.maximum(domain.blurred(sharp), 1e-3)
        pull = domain.filtered(domain.unexplained(expected) / expected, domain.transfer.conj())
        factor = (1 + pull + momentum * (factor - 1)).clip(0.3, 2)
        sharp *= factor
    return sharp


def total_variation(domain: Domain, sigma: float) -> np.ndarray:
    """Half-quadratic splitting for sparse gradients (Wang, Yang, Yin and Zhang 2008)."""
    sharp, roughness = wiener(domain, sigma / 2), domain.roughness()
    spectrum = fft.rfft2(sharp)
    for threshold in np.geomspace(*THRESHOLDS, VARIATION_ROUNDS).tolist():
        penalty = VARIATION_WEIGHT * sigma**2 / threshold
        expected = fft.irfft2(spectrum * domain.transfer, domain.shape, overwrite_x=True)
        change = fft.rfft2(domain.unexplained(expected))
        change *= domain.transfer.conj()
        change += fft.rfft2(penalty * _flattening(sharp, threshold))
        change *= 1 / (domain.power + penalty * roughness)
        spectrum += change
        sharp = fft.irfft2(spectrum, domain.shape)
    return sharp


def _flattening(planes: np.ndarray, threshold: float) -> np.ndarray:
    """The divergence of the gradient, once its length is cut to `threshold`."""
    down, across = (np.roll(planes, -1, axis) - planes for axis in (1, 2))
    share = threshold / np.sqrt(np.maximum(down * down + across * across, threshold**2))
    down *= share
    across *= share
    return np.asarray(down + across - np.roll(down, 1, 1) - np.roll(across, 1, 2))


def with_prior(
    domain: Domain, sigma: float, denoise: Callable[[np.ndarray, float], np.ndarray]
) -> np.ndarray:
    """Half-quadratic splitting with a denoiser as the prior (Zhang et al. 2021, DPIR).

    A denoiser takes ringing for detail, so the start is by total variation, which leaves little.
    Each round shows it another mirror image, so that its errors do not build up.
    """
    first, *levels = (np.geomspace(*LEVELS, PRIOR_ROUNDS) * (sigma / 0.01) ** 0.5).tolist()
    sharp = before = denoise(total_variation(domain, sigma), first)
    for turn, level in enumerate(levels, 1):
        guess = sharp + MOMENTUM * (sharp - before)
        residual = domain.unexplained(domain.blurred(guess))
        penalty = PRIOR_WEIGHT * (sigma / level) ** 2
        guess += domain.inverted(domain.completed(residual, penalty, MORE_BORDER_ROUNDS), penalty)
        mirror = np.s_[:, :: (-1) ** turn, :: (-1) ** (turn // 2)]
        before, sharp = sharp, denoise(guess[mirror], level)[mirror]
    return sharp
