"""The direct waves of a model's training scans, which show another scan's time zero and scale."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator
from scipy import fft

from ml.core import limits
from ml.radar.processing.pulse import peak_at
from ml.radar.recognition.sampling import interpolation

SAMPLES_A_PERIOD = 16
_KEPT, _LONGEST = 24, 512
_LIKENESS, _SCALE, _DELAY_PERIODS = 0.9, 1.6, 0.2  # allowed for soils between those in training
_AS_LIKE = 0.01

_Value = Annotated[float, Field(gt=-limits.RADAR_AMPLITUDE * 10, lt=limits.RADAR_AMPLITUDE * 10)]
_Wave = Annotated[list[_Value], Field(min_length=2, max_length=_LONGEST)]


class Match(NamedTuple):
    """How a trace compares with the kept wave that it is most like."""

    likeness: float  # the correlation of the two, up to 1
    flipped: bool
    delay_ns: float
    scale: float


class DirectWaves(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """A few waves that span those of the training scans, and how far a scan may be from them."""

    dt_ns: float = Field(ge=1e-7, le=1e12)
    waves: list[_Wave] = Field(min_length=1, max_length=_KEPT)
    least_likeness: float = Field(ge=-1, le=1)
    most_scale: float = Field(ge=1)
    most_delay_ns: float = Field(ge=0)

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        if len(set(map(len, self.waves))) > 1 or not np.linalg.norm(self.waves, axis=1).all():
            raise ValueError("the direct waves are blank or differ in length")
        return self

    def match(self, trace: np.ndarray, dt_ns: float) -> Match:
        """Seek the waves anywhere in `trace`, (samples,)."""
        waves = self._array
        count = min(int((len(trace) - 1) * dt_ns / self.dt_ns) + 1, 8 * _LONGEST)
        signal = _on_grid(trace, dt_ns, self.dt_ns, count)
        length, norms = waves.shape[1], np.linalg.norm(waves, axis=1)
        size = fft.next_fast_len(count + length, real=True)
        products = fft.irfft(fft.rfft(signal, size) * fft.rfft(waves[:, ::-1], size), size)
        products = products[:, : count + length - 1] / norms[:, None]
        # The lag is chosen by strength, since a faint echo may have the very shape of the wave.
        strength = np.sqrt(np.convolve(signal**2, np.ones(length)))
        lags, opposite = products.argmax(axis=1), products.argmin(axis=1)
        each = np.arange(len(waves))
        likeness = products[each, lags] / np.maximum(strength[lags], 1e-300)
        unlikeness = -products[each, opposite] / np.maximum(strength[opposite], 1e-300)
        delays = np.array([peak_at(row, lag) for row, lag in zip(products, lags, strict=True)])
        delays = (delays - (length - 1)) * self.dt_ns
        scales = np.maximum(strength[lags] / norms, 1e-300)
        alike = likeness >= likeness.max() - _AS_LIKE
        best = np.where(alike, np.abs(np.log(scales)), np.inf).argmin()
        return Match(
            float(likeness.max()),
            bool(unlikeness.max() > max(likeness.max() + _AS_LIKE, _LIKENESS)),
            float(delays[best]),
            float(scales[best]),
        )

    @cached_property
    def _array(self) -> np.ndarray:
        return np.array(self.waves)


def _on_grid(trace: np.ndarray, dt_ns: float, new_dt_ns: float, count: int) -> np.ndarray:
    level = trace.astype(float) - np.median(trace)
    return interpolation(len(trace), 0, new_dt_ns / dt_ns, count) @ level


def direct_waves(
    traces: Sequence[np.ndarray], dt_ns: float, period_ns: float, until_ns: float
) -> DirectWaves:
    """From each scan's median trace. The limits are widened until all of them pass."""
    grid_ns = max(period_ns / SAMPLES_A_PERIOD, until_ns / (_LONGEST - 1))
    count = max(int(until_ns / grid_ns), 2)
    waves = np.array([_on_grid(trace, dt_ns, grid_ns, count) for trace in traces])
    kept: list[list[float]] = []
    distance = np.linalg.norm(waves, axis=1)
    while len(kept) < _KEPT and distance.any():  # each time, the one furthest from those kept
        wave = waves[distance.argmax()]
        kept.append([float(f"{value:.5g}") for value in wave])
        distance = np.minimum(distance, np.linalg.norm(waves - wave, axis=1))
    found = DirectWaves(dt_ns=grid_ns, waves=kept, least_likeness=0, most_scale=1, most_delay_ns=0)
    likeness, _, delays, scales = np.array([found.match(trace, dt_ns) for trace in traces]).T
    return DirectWaves(
        dt_ns=grid_ns,
        waves=kept,
        least_likeness=max(min(_LIKENESS, 1 - 2 * (1 - likeness.min())), -1),
        most_scale=max(_SCALE, 1.25 * scales.max(), 1.25 / scales.min()),
        most_delay_ns=max(_DELAY_PERIODS * period_ns, 1.25 * np.abs(delays).max()),
    )
