"""Signs that a picture, or a part of it, is sharp, and signs that a kernel is wrong."""

import numpy as np

from ml.restoration.blur.shapes import unblurred
from ml.restoration.blur.spectrum import (
    DIRECTION,
    FREQUENCY,
    TILE_PX,
    WHITE,
    Fit,
    fit_kernel,
    power_of,
    powers_of,
    response_of,
)
from ml.restoration.deconvolution import deconvolution_step
from ml.restoration.denoiser.use import Denoiser

_MOST_KEPT = {"defocus": 0.04, "gaussian": 0.12, "motion": 0.12, "shake": 0.2}  # by what leaks
_SECTORS = 8
_SECTOR = np.round(DIRECTION / np.pi * _SECTORS).astype(int) % _SECTORS
_COARSE = FREQUENCY < 0.07
_FINE = (FREQUENCY > 0.16) & (FREQUENCY < 0.3)


def sharpness(power: np.ndarray, sigma: float) -> float:
    """Fine detail over coarse, in the direction that has least. Most sharp photos have 0.1 to 1."""
    coarse, fine = _by_sector(power, _COARSE), _by_sector(power, _FINE)
    variance = min(sigma**2, np.median((power / WHITE)[FREQUENCY > 0.4]))
    return float(((fine - variance * WHITE[_FINE].mean()) / coarse).min())


def _by_sector(power: np.ndarray, band: np.ndarray) -> np.ndarray:
    return np.exp(np.bincount(_SECTOR[band], np.log(power[band])) / np.bincount(_SECTOR[band]))


def has_sharp_part(tiles: np.ndarray, kind: str, kernel: np.ndarray, floor: np.ndarray) -> bool:
    """Whether any of `tiles` keeps much of the detail that `kernel` would have removed."""
    response = response_of(kernel, tiles.shape[1])
    stopped = np.flatnonzero(response <= max(0.01, np.quantile(response, 0.1)))
    bands = np.array_split(stopped[np.argsort(FREQUENCY[stopped])], 4)
    passed = response >= min(0.2, response.max())
    powers, noise = powers_of(tiles), floor + WHITE / 255**2
    scene = powers[:, passed].mean(axis=1) / response[passed].mean() + 10 * noise[bands[0]].mean()
    excess = powers - 2 * noise
    # Strong stripes outlive a blur, as peaks. Sharp texture fills a band, and an edge crosses all.
    texture = np.quantile(excess[:, bands[0]], 0.7, axis=1)
    edge = np.min([excess[:, band].mean(axis=1) for band in bands[:3]], axis=0)
    return bool((np.maximum(texture, edge) / scene).max() > _MOST_KEPT[kind])


def promised_evidence(found: Fit) -> float:
    """The evidence that there would be if the picture's spectrum were exactly the model's."""
    return max(unblurred(found.signal + found.floor, found).cost, 1)


def weakest_evidence(grey: np.ndarray, found: Fit) -> float:
    """That of the picture's least convinced half. A pattern in the scene is seldom in all four."""
    height, width = (max(side // 2, TILE_PX) for side in grey.shape)
    halves = (grey[:height], grey[-height:], grey[:, :width], grey[:, -width:])
    return min(
        unblurred(power, found).cost - fit_kernel(power, found.kernel, found).cost
        for power in map(power_of, halves)
    )


def grain(found: Fit) -> float:
    """The log of the scene's power in its strongest direction over that in its weakest."""
    return float(np.ptp(np.log(_by_sector(found.signal / response_of(found.kernel), _COARSE))))


def is_halo(kernel: np.ndarray) -> bool:
    """Wide in every direction, yet with no dips: a soft lens or scene. A curled trail has dips."""
    places = np.indices(kernel.shape).reshape(2, -1)
    narrowest = np.linalg.eigvalsh(np.cov(places, aweights=kernel.ravel(), ddof=0))[0]
    return bool(narrowest > 1.2**2 and response_of(kernel)[FREQUENCY < 0.2].min() > 0.1**2)


def effect(found: Fit) -> float:
    """The deviation of what blurring once more would take from the picture, noise apart."""
    lost = (1 - np.sqrt(response_of(found.kernel))) ** 2
    return float(np.sqrt(np.mean(found.signal / WHITE * lost)))


def overshoot(grey: np.ndarray, kernel: np.ndarray) -> float:
    """How far deconvolution goes below black, over the contrast. A wrong kernel rings there."""
    step = deconvolution_step(kernel, 0.015, Denoiser(), method="wiener")
    rim = len(kernel) // 2
    sharp = step.apply(grey[..., None], (0, 0))[rim : len(grey) - rim, rim : grey.shape[1] - rim]
    return float(np.sqrt(np.mean(np.minimum(sharp, 0) ** 2)) / (sharp.std() + 1e-6))
