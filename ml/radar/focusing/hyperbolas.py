"""From a scan to its strongest hyperbolas, each flattened, with amplitude and polarity kept."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field
from scipy import fft, ndimage

from ml.core.errors import InputError
from ml.radar.focusing import kernels
from ml.radar.focusing.kernels import PERIOD, STRIDE
from ml.radar.processing.pulse import band, direct_wave_ns
from ml.radar.scan import LIGHT_M_PER_NS, BScan

MOST_PERIODS, MOST_HYPERBOLAS = 40, 48
BEFORE = 24  # samples of the mean trace that precede the pulse's peak
FACTS = 4 + 28

_PERMITTIVITIES = np.geomspace(1.5, 36, 13)  # as they seem, which is lower under raised antennas
_PER_WAVE = 6  # hyperbolas kept for each wavelength of line
_APART_WAVES = 0.15  # two apexes closer than this, and than a period, are one
_TINY = 1e-12


class Focus(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """How a model looks at scans. A wave is the pulse's wavelength in air."""

    period_ns: float = Field(ge=1e-6, le=1e7)
    zero_ns: float = Field(ge=-1e9, le=1e9)  # from the first sample to when the pulse's peak left
    periods: int = Field(ge=1, le=MOST_PERIODS)  # how long after that it looks
    step_waves: float = Field(ge=1e-3, le=10)  # between traces
    traces: int = Field(ge=1, le=10**7)  # of a training scan
    # What is taken from each scan's direct wave. "level": time zero and scale, and its shape is
    # shown to the net. "phase": those two and the phase, and its shape is hidden.
    anchor: Literal["none", "level", "phase"] = "none"

    @property
    def wave_m(self) -> float:
        return self.period_ns * LIGHT_M_PER_NS

    @property
    def kept(self) -> int:
        return int(np.clip(_PER_WAVE * self.traces * self.step_waves, 4, MOST_HYPERBOLAS))


class Hyperbolas(NamedTuple):
    """Each array has one row for each hyperbola, and maybe an axis of scans before that."""

    apex: np.ndarray  # (3,) as in `kernels`
    time_ns: np.ndarray  # of the apex, from the scan's first sample
    flat: np.ndarray  # (BINS, TIMES + 1): the gather at unit size, and last each bin's cover
    facts: np.ndarray  # (FACTS,): log size, time, its log, log slope, and the mean trace's start

    @classmethod
    def of_scans(cls, found: Sequence[Self]) -> Self:
        return cls(*map(np.stack, zip(*found, strict=True)))

    def take(self, rows: np.ndarray | slice) -> "Hyperbolas":
        return Hyperbolas(*(array[rows] for array in self))


def find_hyperbolas(data: np.ndarray, dt_ns: float, focus: Focus) -> Hyperbolas:
    """The `focus.kept` strongest in (samples, traces), repeated if there are fewer."""
    zero_ns, echoes, ground = _signals(data, dt_ns, focus)
    slopes = 2 * PERIOD * focus.step_waves * np.sqrt(_PERMITTIVITIES)
    strengths, best_slopes = kernels.strongest_slopes(echoes, slopes)
    apart = 2 * PERIOD // STRIDE - 1, 2 * max(round(_APART_WAVES / focus.step_waves), 1) + 1
    rows, traces = np.nonzero(strengths == ndimage.maximum_filter(strengths, apart))
    # Weighted by depth, or the surface's roughness would crowd out faint deep echoes.
    order = np.argsort(-strengths[rows, traces] * rows, kind="stable")
    rows, traces = (np.resize(axis[order[: focus.kept]], focus.kept) for axis in (rows, traces))
    slope = np.maximum(best_slopes[rows, traces], slopes[0])
    apex = kernels.refined(echoes, np.column_stack([traces, np.maximum(rows, 1) * STRIDE, slope]))

    flat, cover = kernels.gathers(echoes, apex)
    size = np.sqrt(np.mean(np.square(flat, dtype=float), axis=(1, 2))) + _TINY
    facts = np.empty((focus.kept, FACTS), np.float32)
    facts[:, :4] = np.column_stack([np.log(size), apex[:, 1], np.log(apex[:, 1:])])
    facts[:, 4:] = ground
    flat = np.concatenate([flat / size[:, None, None], cover[..., None]], axis=2, dtype=np.float32)
    return Hyperbolas(apex, zero_ns + apex[:, 1] * focus.period_ns / PERIOD, flat, facts)


def _signals(data: np.ndarray, dt_ns: float, focus: Focus) -> tuple[float, np.ndarray, np.ndarray]:
    """Time zero, the analytic echoes from then, (traces, samples), and the mean trace's start."""
    zero_ns, tick_ns = focus.zero_ns, focus.period_ns / PERIOD
    window_ns = len(data) * dt_ns + 2 * focus.period_ns
    if not (1 <= focus.period_ns / dt_ns <= 10**4 and abs(zero_ns) <= window_ns):
        raise InputError("The model's pulse does not fit the scans' sampling. Train it again.")
    if focus.anchor == "phase":
        zero_ns = direct_wave_ns(BScan(data, dt_ns, antenna_mhz=1e3 / focus.period_ns)) or zero_ns
    data = data[: max(int((zero_ns + (focus.periods + 3) * focus.period_ns) / dt_ns), 2)]
    mean = data.mean(axis=1, keepdims=True)
    both, scale = np.hstack([mean - np.median(mean), data - mean]), 1.0
    if focus.anchor == "level":
        zero_ns, scale = _direct_wave(both[:, :1], dt_ns, focus)
    first = (zero_ns - BEFORE * tick_ns) / dt_ns
    count = BEFORE + PERIOD * max(focus.periods, 2)
    signal = _analytic(both, first, tick_ns / dt_ns, count) / scale
    ground, echoes = signal[0, : 2 * (FACTS - 4) : 2].real, signal[1:, BEFORE:]
    if (
        focus.anchor == "phase"
    ):  # a real antenna's direct wave is not the simulated one, so hide its shape
        ground, echoes = np.zeros_like(ground), echoes / (signal[0, BEFORE] or 1)
    return zero_ns, np.ascontiguousarray(echoes, np.complex64), ground


def _direct_wave(mean: np.ndarray, dt_ns: float, focus: Focus) -> tuple[float, float]:
    """A time zero and a size, by its energy. Its peak would jump between air and ground wave."""
    first_ns, tick_ns = focus.zero_ns - 2 * focus.period_ns, focus.period_ns / PERIOD
    power = np.abs(_analytic(mean, first_ns / dt_ns, tick_ns / dt_ns, 5 * PERIOD)[0]) ** 2 + _TINY
    middle_ns = first_ns + tick_ns * float(np.average(np.arange(len(power)), weights=power))
    return middle_ns - focus.period_ns / 4, float(np.sqrt(power.mean()))


def _analytic(data: np.ndarray, first: float, stride: float, count: int) -> np.ndarray:
    """The pulse's band of (samples, traces) at `first + stride * i`, as (traces, count)."""
    size = fft.next_fast_len(int(max(len(data), stride * count) + 4 * PERIOD * stride), real=True)
    waves = _waves(size, round(stride, 9), count)
    shift = np.exp(2j * np.pi * first / size * np.arange(len(waves))).astype(np.complex64)
    signal = (fft.rfft(data.T, size)[:, : len(waves)] * shift) @ waves
    signal[:, first + stride * np.arange(count) >= len(data)] = 0
    return signal


@lru_cache(maxsize=16)
def _waves(size: int, stride: float, count: int) -> np.ndarray:
    """(frequencies, count). The band is wider than for viewing: its top tells an object's size."""
    frequencies = fft.rfftfreq(size)
    weights = band(0.8 * frequencies * stride * PERIOD)
    passed = frequencies[: np.flatnonzero(weights > 1e-4).max(initial=0) + 1]
    phases = np.exp(2j * np.pi * np.outer(passed, stride * np.arange(count)))
    return (2 / size * weights[: len(passed), None] * phases).astype(np.complex64)
