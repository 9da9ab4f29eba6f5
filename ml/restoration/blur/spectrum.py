"""How well a kernel explains a picture's power spectrum.

The spectrum of the gradients is modelled as `scene * |kernel|² + floor`. The scene is a power law
whose level and slope vary with direction. The floor is noise, white unless compression tilted it.
Both are smooth, so a kernel earns its place by the dips that it puts where the picture has them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

TILE_PX = 128
_DIRECTIONS = 16
_SCATTER = 0.3  # of a sharp photo's log power about the model; larger misses count linearly
_LEAST_VARIANCE = (0.1 / 255) ** 2  # so that a noiseless float picture has a floor too
_NUDGE_PX = 0.05

_TAPER = np.hanning(TILE_PX + 1)[:-1].astype(np.float32)
_OVERLAP = fft.irfft(np.abs(fft.rfft(_TAPER, 2 * TILE_PX)) ** 2) / (_TAPER @ _TAPER)
_LAGS = np.abs(fft.fftfreq(TILE_PX, 1 / TILE_PX)).astype(int)
_LAG_WINDOW = np.outer(_OVERLAP[_LAGS], _OVERLAP[_LAGS])

# The taper ties each bin to its neighbours, so a chessboard of them holds all that there is.
_ROW, _COLUMN = np.meshgrid(
    fft.fftfreq(TILE_PX, 1 / TILE_PX), np.arange(TILE_PX // 2 + 1), indexing="ij"
)
_USED = ((_ROW + _COLUMN) % 2 == 0) & (np.hypot(_ROW, _COLUMN) > 1.5)
_USED &= (_COLUMN > 0) | (_ROW > 0)
_FY, _FX = _ROW[_USED] / TILE_PX, _COLUMN[_USED] / TILE_PX
FREQUENCY = np.hypot(_FX, _FY)  # of each bin, in cycles per pixel
DIRECTION = np.arctan2(_FY, _FX) % np.pi
_WHITE = (4 * np.sin(np.pi * _FX) ** 2 + 4 * np.sin(np.pi * _FY) ** 2).astype(np.float32)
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
        (np.log(_WHITE / (2 * np.pi * FREQUENCY) ** 2), 1, 0.1),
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


def power_of(grey: np.ndarray) -> np.ndarray:
    """Welch's estimate for the gradients, with little weight on flat tiles."""
    starts = [np.linspace(0, n - TILE_PX, (n - 1) // 56).astype(int) for n in grey.shape]
    power = np.float32(0)
    for axis in (0, 1):
        slopes = np.diff(grey, axis=axis, append=grey.take([-1], axis))
        tiles = sliding_window_view(slopes, (TILE_PX, TILE_PX))[np.ix_(*starts)]
        waves = fft.rfft2(tiles * np.outer(_TAPER, _TAPER))[..., _USED]
        power = power + np.abs(waves.reshape(-1, len(_WHITE))) ** 2
    energy = power @ _WEIGHT**2 + 1e-20
    weights = energy / (energy + energy.mean())
    mean = weights @ power / (weights.sum() * (_TAPER @ _TAPER) ** 2)
    return np.asarray(mean + _LEAST_VARIANCE * _WHITE, np.float32)


def response_of(kernel: np.ndarray) -> np.ndarray:
    """|kernel|², with its dips filled as far as the taper fills a picture's."""
    lags = fft.irfft2(np.abs(fft.rfft2(kernel, (TILE_PX, TILE_PX))) ** 2)
    return np.maximum(fft.rfft2(lags * _LAG_WINDOW).real[_USED], 0) + np.float32(1e-7)


def fit(
    power: np.ndarray,
    draw: Callable[[np.ndarray], np.ndarray],
    start_px: Sequence[float] = (),
    *,
    soft: bool = False,
    rounds: int = 8,
) -> Fit:
    """Fit the scene, the floor and the shape that `draw` makes a kernel of, by Gauss-Newton.

    A `soft` scene may fall off exponentially, as steeply as it likes.
    """
    shape, terms, log_power = np.array(start_px, float), _MEAN.copy(), np.log(power)
    precision = _DEVIATION**-2
    precision[_SOFTNESS] *= 0.01 if soft else 1
    kernel = draw(shape)
    response = response_of(kernel)
    terms[0] = np.median((log_power - np.log(response))[FREQUENCY < 0.04])
    terms[_FLOOR] = np.log(np.quantile(power / _WHITE, 0.2))
    fits = []
    for done in range(rounds + 1):
        signal = np.exp(terms[:_FLOOR] @ _TERMS[:_FLOOR]) * response
        floor = np.exp(terms[_FLOOR:] @ _TERMS[_FLOOR:]) * _WHITE
        miss = log_power - np.log(signal + floor)
        spread = np.sqrt(1 + (miss / _SCATTER) ** 2)
        cost = _WEIGHT @ (spread - 1) + precision @ (terms - _MEAN) ** 2 / 2
        fits.append(Fit(float(cost), shape, kernel, signal, floor, terms))
        if done == rounds or (done > 2 and abs(fits[-2].cost - cost) < 0.1):
            break
        share = signal / (signal + floor)
        nudges = np.eye(len(shape) if done else 0) * _NUDGE_PX  # the scene settles first
        by_shape = [np.log(response_of(draw(shape + n)) / response) / _NUDGE_PX for n in nudges]
        slopes = np.vstack(
            [_TERMS[:_FLOOR] * share, _TERMS[_FLOOR:] * (1 - share), *(s * share for s in by_shape)]
        )
        weighted = slopes * (_WEIGHT / (spread * _SCATTER**2))
        curvature = weighted @ slopes.T + np.diag([*precision, *[1] * len(nudges)])
        pull = weighted @ miss
        pull[: len(terms)] -= precision * (terms - _MEAN)
        step = np.linalg.solve(curvature + 0.01 * np.eye(len(pull)), pull)
        step /= max(1, np.abs(np.delete(step[: len(terms)], _SOFTNESS)).max() / 2)
        terms = (terms + step[: len(terms)]).astype(np.float32)
        if len(nudges):
            shape = shape + step[len(terms) :].clip(-1, 1)
            kernel = draw(shape)
            response = response_of(kernel)
    return min(fits, key=lambda each: each.cost)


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
