"""Three ways to a sharp picture on a domain. `sigma` is the noise of the blurred one."""

from collections.abc import Callable

import numpy as np

from ml.restoration.deconvolution.domain import Domain

GRADIENT = 0.06  # the usual step between neighbouring pixels of a sharp photo
BORDER_ROUNDS = 8
PRIOR_ROUNDS = 5
FIRST_SIGMA = 0.08
LAST_SIGMA = 0.02
PRIOR_WEIGHT = 0.3
INNER = 0


def wiener(domain: Domain, sigma: float) -> np.ndarray:
    """The Wiener filter for a spectrum that falls as the square of the frequency."""
    penalty = (sigma / GRADIENT) ** 2 * domain.roughness()
    whole = domain.completed(domain.observed, ~domain.trusted, penalty, BORDER_ROUNDS)
    np.maximum(whole, domain.observed, out=whole, where=domain.saturated)
    return domain.inverted(whole, penalty)


def richardson_lucy(domain: Domain, rounds: int) -> np.ndarray:
    sharp = np.maximum(domain.observed, 1e-3)
    for _ in range(rounds):
        expected = np.maximum(domain.filtered(sharp, domain.transfer), 1e-4)
        sharp *= np.maximum(
            1 + domain.filtered(_residual(domain, expected) / expected, domain.transfer.conj()), 0
        )
    return sharp


def with_prior(
    domain: Domain, sigma: float, denoise: Callable[[np.ndarray, float], np.ndarray]
) -> np.ndarray:
    """Half-quadratic splitting with a denoiser as the prior (Zhang et al. 2021, DPIR)."""
    levels = np.geomspace(FIRST_SIGMA, LAST_SIGMA, PRIOR_ROUNDS) * (sigma / 0.01) ** 0.5
    sharp = denoise(wiener(domain, sigma * START), float(levels[0]))
    for level in levels[1:].tolist():
        penalty = PRIOR_WEIGHT * (sigma / level) ** 2
        residual = _residual(domain, domain.filtered(sharp, domain.transfer))
        if INNER:
            residual = domain.completed(residual, residual == 0, penalty, INNER)
        sharp = denoise(sharp + domain.inverted(residual, penalty), level)
    return sharp


START = 0.5


def _residual(domain: Domain, expected: np.ndarray) -> np.ndarray:
    """What is left to explain. A clipped pixel says only that it was at least so bright."""
    residual = domain.observed - expected
    residual *= domain.trusted | (domain.saturated & (residual > 0))
    return residual
