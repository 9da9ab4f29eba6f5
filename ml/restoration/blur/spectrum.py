"""How well a kernel explains a picture's power spectrum.

The spectrum of the gradients is modelled as `scene * |kernel|² + floor`. The scene is a power law
whose level and slope vary with direction. The floor is noise, white unless compression tilted it.
Both are smooth, so a kernel earns its place by the dips that it puts where the picture has them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

TILE_PX = 128
_DIRECTIONS = 16
_SCATTER = 0.3  # of a sharp photo's log power about the model; larger misses count linearly
_LEAST_VARIANCE = (0.3 / 255) ** 2  # what lies under 8-bit rounding is not evidence
_NUDGE_PX = 0.05
_PARTS = (1, 0.3, 0.1)  # of a step, tried in turn

# The taper ties each bin to its neighbours, so a chessboard of them holds all that there is.
_ROW, _COLUMN = np.meshgrid(
    fft.fftfreq(TILE_PX, 1 / TILE_PX), np.arange(TILE_PX // 2 + 1), indexing="ij"
)
_USED = ((_ROW + _COLUMN) % 2 == 0) & (np.hypot(_ROW, _COLUMN) > 1.5)
_USED &= (_COLUMN > 0) | (_ROW > 0)
_FY, _FX = _ROW[_USED] / TILE_PX, _COLUMN[_USED] / TILE_PX
FREQUENCY = np.hypot(_FX, _FY)  # of each bin, in cycles per pixel
DIRECTION = np.arctan2(_FY, _FX) % np.pi
WHITE = (4 * np.sin(np.pi * _FX) ** 2 + 4 * np.sin(np.pi * _FY) ** 2).astype(np.float32)
_WEIGHT = np.minimum(0.1 / FREQUENCY, 2).astype(np.float32)  # high bins are many, and say little


def _terms() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log-linear terms, the scene's then the floor's, with each prior's mean and deviation."""
    slope = np.log(FREQUENCY / 0.05)
    turn = DIRECTION / np.pi * _DIRECTIONS
    half = _DIRECTIONS / 2
    apart = [np.abs((turn - knot + half) % _DIRECTIONS - half) for knot in range(_DIRECTIONS)]
    axes = [np.exp(-0.5 * (f * TILE_PX) ** 2) for f in (_FX, _FY)]  # horizons and walls
    terms = [
        (np.ones_like(slope), 0, 100),
        (-FREQUENCY, 0, 1),
        (slope, -0.3, 0.15),
        (np.log(WHITE / (2 * np.pi * FREQUENCY) ** 2), 1, 0.1),
        *((slope * wave(2 * DIRECTION), 0, 0.1) for wave in (np.cos, np.sin)),
        *((np.maximum(1 - distance, 0), 0, 0.5) for distance in apart),
        *((streak, 0, 0.7) for streak in axes),
        *((streak * slope, 0, 0.3) for streak in axes),
        (np.ones_like(slope), 0, 100),
        *((np.interp(FREQUENCY, band, (1, 0)), 0, 0.2) for band in _FLOOR_BANDS),
    ]
    values, mean, deviation = (np.array(part, np.float32) for part in zip(*terms, strict=True))
    return values, mean, deviation


_FLOOR_BANDS = ((0.15, 0.3), (0.3, 0.42), (0.42, 0.6))
_TERMS, _MEAN, _DEVIATION = _terms()
_SOFTNESS = 1  # the term exp(-b f), which is how lenses and depth soften a scene
_FLOOR = len(_TERMS) - 1 - len(_FLOOR_BANDS)


@dataclass(frozen=True)
class Fit:
    """`signal` and `floor` are the model's two parts, bin by bin."""

    cost: float  # minus the log posterior, but for a constant
    shape: np.ndarray
    kernel: np.ndarray
    signal: np.ndarray
    floor: np.ndarray
    terms: np.ndarray

    @property
    def sigma(self) -> float:
        """The deviation of white noise as strong as the floor is at low frequencies."""
        return float(np.sqrt(np.exp(self.terms[_FLOOR:].sum())))

    @property
    def tilt(self) -> float:
        """The log of the floor's fall towards high frequencies: 0 if white, 1 to 5 after JPEG."""
        return float(self.terms[_FLOOR + 1 :].sum())


def powers_of(tiles: np.ndarray) -> np.ndarray:
    """The gradients' power in each of (n, side, side) tiles, at most TILE_PX a side."""
    taper = _taper(tiles.shape[1])
    power = _LEAST_VARIANCE * WHITE
    for axis in (1, 2):
        slopes = np.diff(tiles, axis=axis, append=tiles.take([-1], axis)) * np.outer(taper, taper)
        power = power + np.abs(fft.rfft2(slopes, (TILE_PX, TILE_PX))[:, _USED]) ** 2
    return power


def power_of(grey: np.ndarray) -> np.ndarray:
    """Welch's estimate for the gradients, with little weight on flat tiles."""
    starts = [np.linspace(0, n - TILE_PX, (n - 1) // 56).astype(int) for n in grey.shape]
    tiles = sliding_window_view(grey, (TILE_PX, TILE_PX))[np.ix_(*starts)]
    powers = powers_of(tiles.reshape(-1, TILE_PX, TILE_PX))
    energy = powers @ _WEIGHT**2
    weights = energy / (energy + energy.mean())
    return np.asarray(weights @ powers / weights.sum())


def response_of(kernel: np.ndarray, tile_px: int = TILE_PX) -> np.ndarray:
    """|kernel|², with its dips filled as far as a tile's taper fills a picture's."""
    lags = fft.irfft2(np.abs(fft.rfft2(kernel, (TILE_PX, TILE_PX))) ** 2)
    return np.maximum(fft.rfft2(lags * _overlap(tile_px)).real[_USED], 0) + np.float32(1e-7)


def _taper(side_px: int) -> np.ndarray:
    hann = np.hanning(side_px + 1)[:-1]
    return (hann / np.linalg.norm(hann)).astype(np.float32)


@cache
def _overlap(side_px: int) -> np.ndarray:
    along = fft.irfft(np.abs(fft.rfft(_taper(side_px), 2 * TILE_PX)) ** 2)
    lags = np.abs(fft.fftfreq(TILE_PX, 1 / TILE_PX)).astype(int)
    return np.outer(along[lags], along[lags])


def fit(
    power: np.ndarray,
    draw: Callable[[np.ndarray], np.ndarray],
    start_px: Sequence[float] = (),
    *,
    soft: bool = False,
    floor_of: Fit | None = None,
    rounds: int = 10,
) -> Fit:
    """Fit the scene, the floor and the shape that `draw` makes a kernel of, by Gauss-Newton.

    A `soft` scene may fall off exponentially, as steeply as it likes. The search starts from a
    white floor, or from `floor_of` another fit.
    """
    precision = _DEVIATION**-2
    precision[_SOFTNESS] *= 0.01 if soft else 1

    @cache
    def drawn(*shape: float) -> tuple[np.ndarray, np.ndarray]:
        kernel = draw(np.array(shape))
        return kernel, response_of(kernel)

    def tried(terms: np.ndarray, shape: np.ndarray) -> Fit:
        kernel, response = drawn(*shape)
        signal = np.exp(terms[:_FLOOR] @ _TERMS[:_FLOOR]) * response
        floor = np.exp(terms[_FLOOR:] @ _TERMS[_FLOOR:]) * WHITE
        spread = np.hypot(1, np.log(power / (signal + floor)) / _SCATTER)
        cost = _WEIGHT @ (spread - 1) + precision @ (terms - _MEAN) ** 2 / 2
        return Fit(float(cost), shape, kernel, signal, floor, terms)

    terms = _MEAN.copy()
    terms[0] = np.median(np.log(power / drawn(*start_px)[1])[FREQUENCY < 0.04])
    terms[_FLOOR] = np.log(np.quantile(power / WHITE, 0.2))
    if floor_of:
        terms[_FLOOR:] = floor_of.terms[_FLOOR:]
    best = tried(terms, np.array(start_px, float))
    for done in range(rounds):
        nudges = np.eye(len(start_px)) * _NUDGE_PX
        by_shape = [  # the scene settles first
            np.log(drawn(*best.shape + nudge)[1] / drawn(*best.shape)[1]) / _NUDGE_PX * (done > 0)
            for nudge in nudges
        ]
        to_terms, to_shape = _step(power, best, by_shape, precision)
        steps = (
            tried(best.terms + part * to_terms, best.shape + part * to_shape) for part in _PARTS
        )
        before, best = best, next((each for each in steps if each.cost < best.cost), best)
        if done and before.cost - best.cost < 0.1:
            break
    return best


def fit_kernel(power: np.ndarray, kernel: np.ndarray, floor_of: Fit | None = None) -> Fit:
    return fit(power, lambda _: kernel, floor_of=floor_of)


def _step(
    power: np.ndarray, now: Fit, by_shape: list[np.ndarray], precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The changes to the terms and the shape. `by_shape` are derivatives of the log response."""
    model = now.signal + now.floor
    miss, share = np.log(power / model), now.signal / model
    slopes = np.vstack(
        [_TERMS[:_FLOOR] * share, _TERMS[_FLOOR:] * (1 - share), *(s * share for s in by_shape)]
    )
    weighted = slopes * (_WEIGHT / (np.hypot(_SCATTER, miss) * _SCATTER))
    curvature = weighted @ slopes.T + np.diag([*(precision + 0.01), *[1] * len(by_shape)])
    pull = weighted @ miss
    pull[: len(_TERMS)] -= precision * (now.terms - _MEAN)
    to_terms, to_shape = np.split(np.linalg.solve(curvature, pull), [len(_TERMS)])
    shortened = max(1, np.abs(np.delete(to_terms, _SOFTNESS)).max() / 2)
    return (to_terms / shortened).astype(np.float32), (to_shape / shortened).clip(-1, 1)


def echoes_px(power: np.ndarray, smooth: Fit, count: int) -> np.ndarray:
    """The (x, y) of the deepest troughs in the cepstrum of what `smooth` leaves unexplained.

    A straight movement leaves one at the step from its start to its end.
    """
    model = smooth.signal + smooth.floor
    left = np.zeros(_USED.shape, np.float32)
    left[_USED] = np.log(power / model).clip(-2, 1) * smooth.signal / model * np.sqrt(_WEIGHT)
    cepstrum = fft.fftshift(fft.irfft2(left))
    y, x = np.mgrid[:TILE_PX, :TILE_PX] - TILE_PX // 2
    cepstrum[(np.hypot(x, y) < 3) | (np.hypot(x, y) > 44) | (y < 0) | ((y == 0) & (x < 0))] = np.inf
    found = []
    for _ in range(count):
        at = cepstrum.argmin()
        found.append((x.flat[at], y.flat[at]))
        cepstrum[np.hypot(x - x.flat[at], y - y.flat[at]) < 2.5] = np.inf
    return np.array(found, float)
