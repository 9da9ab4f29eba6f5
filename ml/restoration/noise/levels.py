"""The strength of white noise, and how it grows with brightness.

Blocks are chosen by their low frequencies and measured at their high ones (after Ponomarenko et
al. 2007). White noise makes the two independent, so that choosing the flattest adds no bias.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.optimize import nnls
from scipy.special import ndtr

from ml.restoration.denoiser.use import MARGIN_PX, Denoiser
from ml.restoration.noise.filling import smoothed
from ml.restoration.noise.sample import blocks, is_clipped
from ml.restoration.steps import Step

_SIDE_PX = 8
_BASIS = np.kron(*[dct(np.eye(_SIDE_PX, dtype=np.float32), norm="ortho", axis=0)] * 2)
_ORDER = np.add.outer(*[np.arange(_SIDE_PX)] * 2).ravel()
_BANDS = np.stack([(a <= _ORDER) & (b >= _ORDER) for a, b in ((1, 5), (6, 8), (9, 14))], 1)
_MEDIAN_OF_CHI_SQUARE = 0.9685  # over its mean, for the 21 coefficients of the high band
_OPPONENTS = np.array([[1, 0, -1], [1, -2, 1]], np.float32) / np.sqrt([[2], [6]], dtype=np.float32)
_BINS = 40
_FLAT = 1.35  # nine in ten blocks of pure noise have a low band under this many variances
_FEWEST_BLOCKS = 16
_ROUGH = 0.3  # a variance that is further off than this ratio's logarithm holds texture
CONSTANT, SHOT, SPECKLE = range(3)


class Level(NamedTuple):
    """The noise's variance is `floor + gain * brightness ** power`."""

    sigma: float  # its root mean square over the picture
    white: bool  # independent between pixels and between channels
    power: int = CONSTANT
    floor: float = 0.0
    gain: float = 0.0

    @property
    def words(self) -> str:
        sigma = 255 * self.sigma
        return {
            CONSTANT: f"white noise of σ {sigma:.1f}",
            SHOT: f"shot noise of σ {sigma:.1f}",
            SPECKLE: f"speckle of σ {sigma:.1f}",
        }[self.power]

    def scaled(self, factor: float) -> "Level":
        floor, gain = self.floor * factor**2, self.gain * factor**2
        return self._replace(sigma=self.sigma * factor, floor=floor, gain=gain)

    def variance(self, brightness: np.ndarray) -> np.ndarray:
        return self.floor + self.gain * brightness.clip(0, None) ** self.power


def noise_level(images: np.ndarray) -> Level:
    """`images` is (windows, height, width, channels)."""
    squares = blocks(images, _SIDE_PX, 4 if images.size < 300_000 else 8)
    spectra = (squares.reshape(-1, _SIDE_PX**2) @ _BASIS.T).reshape(*squares.shape[:2], -1)
    spectra = spectra[np.ptp(squares, (2, 3)).any(1)]  # frames and burnt highlights say nothing
    if len(spectra) < _FEWEST_BLOCKS:
        return Level(0.0, False)
    brightness = spectra[..., 0].ravel() / _SIDE_PX
    low, middle, high = _energies(spectra).reshape(-1, 3).T
    groups = _flat_groups(brightness, low, high)
    flat = np.concatenate(groups)
    means = np.array([brightness[group].mean() for group in groups])
    variances = np.array([_variance(high[group]) for group in groups])
    if is_clipped(images):
        means, variances = _before_clipping(means, variances)
    level = _fitted(means, variances, np.array([len(group) for group in groups]))
    level = level._replace(sigma=float(np.sqrt(level.variance(brightness).mean())))
    chosen = spectra.reshape(-1, _SIDE_PX**2)[flat]
    white = _is_even(np.median([band[flat] for band in (low, middle, high)], 1), slack=1.5)
    # What is left of texture fades towards the very highest frequencies, as noise does not.
    share = np.mean(chosen[:, _ORDER >= 12] ** 2) / max(high[flat].mean(), 1e-12)
    share = share if share < 0.9 else 1
    if images.shape[3] == 3:
        # Texture is mostly in brightness, so the differences of channels hold nearly pure noise.
        chosen = spectra[np.unique(flat // 3)]
        hues = _energies(_OPPONENTS @ chosen).mean(1)
        plainer = hues[:, 0] <= np.median(hues[:, 0])
        hue, channel = (np.median(each[plainer], 0) for each in (hues, _energies(chosen).mean(1)))
        share = hue[2] / max(channel[2], 1e-12)
        white = share > 0.3 and _is_even(hue, slack=1.25)
    return level.scaled(min(float(share), 1) ** 0.5 if white else 1)._replace(white=bool(white))


def white_step(level: Level, clipped: bool, denoiser: Denoiser) -> Step:
    def apply(image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        if level.power == CONSTANT:
            return denoiser.white(image, level.sigma, clipped)
        sigmas = np.sqrt(level.variance(smoothed(image, 1.5)).mean(2))
        return denoiser.white(image, sigmas, clipped)

    return Step(f"removed {level.words}", apply, MARGIN_PX)


def _is_even(energies: np.ndarray, slack: float) -> bool:
    low, middle, high = energies
    return bool(middle < slack * high and low < slack**4 * high)


def _energies(spectra: np.ndarray) -> np.ndarray:
    """The mean square of the low, middle and high frequencies, along the last axis."""
    weights = (_BANDS / _BANDS.sum(0)).astype(np.float32)
    return np.asarray(spectra.reshape(-1, _SIDE_PX**2) ** 2 @ weights).reshape(
        *spectra.shape[:-1], 3
    )


def _variance(high: np.ndarray) -> float:
    return max(float(np.median(high)) / _MEDIAN_OF_CHI_SQUARE, 1e-12)


def _flat_groups(brightness: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """For each brightness, the blocks that hold only noise. Failing that, the flattest of all."""
    bins = (np.sqrt(brightness.clip(0, 0.999)) * _BINS).astype(int)
    groups = []
    for index in range(_BINS):
        group = np.flatnonzero(bins == index)
        for _ in range(3):
            if len(group):
                group = group[low[group] < _FLAT * _variance(high[group])]
        if len(group) >= _FEWEST_BLOCKS:
            groups.append(group)
    if sum(map(len, groups)) > 0.02 * len(low):
        return groups
    thirds = np.array_split(np.argsort(brightness), 3)
    return [part[np.argsort(low[part])[: max(_FEWEST_BLOCKS, len(part) // 12)]] for part in thirds]


def _before_clipping(means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussians that have these moments once they are cut off at 0 and 1."""
    mean, sigma = means.astype(float), np.sqrt(variances)
    for _ in range(25):
        ends = np.stack([-mean, 1 - mean]) / sigma
        (under, below), (left, right) = ndtr(ends), np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi)
        first = mean * (below - under) + sigma * (left - right) + 1 - below
        second = (mean**2 + sigma**2) * (below - under) + 1 - below
        second += sigma * (mean * left - (1 + mean) * right)
        mean = (mean + means - first).clip(0, 1)
        sigma = (sigma * np.sqrt(variances / np.maximum(second - first**2, 1e-12))).clip(1e-6, 1)
    return mean, sigma**2


def _fitted(means: np.ndarray, variances: np.ndarray, counts: np.ndarray) -> Level:
    """The pure law that explains the variances best, or one with a floor if that is far better."""
    weights = 1 / (0.2 / counts + 0.001)  # sampling error, and what no sample removes
    scale = np.sqrt(weights) / variances

    def misfit(level: Level) -> float:
        errors = np.log(np.maximum(level.variance(means), 1e-12) / variances)
        return float(np.sum(weights * np.log1p((errors / _ROUGH) ** 2)) * _ROUGH**2)

    ranked = []
    for power in (CONSTANT, SHOT, SPECKLE):
        growth = means.clip(1e-3, None) ** power
        gain = np.quantile(variances / growth, 0.5, weights=weights, method="inverted_cdf")
        near = weights * (np.abs(np.log(variances / growth / gain)) < _ROUGH)
        pure = Level(0.0, False, power, 0.0, float(np.average(variances / growth, weights=near)))
        ranked.append((misfit(pure) if power == CONSTANT else 1.3 * misfit(pure) + 3, pure))
        if power != CONSTANT:
            terms = np.stack([scale, growth * scale], 1)
            mixed = Level(0.0, False, power, *nnls(terms, variances * scale)[0].tolist())
            ranked.append((3 * misfit(mixed) + 15, mixed))
    return min(ranked)[1]
