"""The scale, polarity and noise of a model's training scans, and how a stretch differs in them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from ml.core import limits
from ml.formats.text import rounded
from ml.radar.files.line import Line
from ml.radar.processing.pulse import some_traces
from ml.radar.recognition.direct_waves import DirectWaves, direct_waves
from ml.radar.recognition.sampling import is_blank, noted

BLANK = "It is blank: its traces are constant."

_BEND = 6**0.5  # the deviation of unit white noise's second difference
_MEDIAN_SIZE = 0.6745  # of unit Gaussian noise
_NOISIER, _GROWTH = 2.0, 1.6  # times the most in training
_FAINT = 2e-4  # of the peak: noise below this is rounding, or the flanks of echoes
_RELATIVE_NOISE = 0.1  # of the peak, since real ground's clutter counts as noise too
_SCALE_MARGIN = {True: 1.5, False: 3.0}  # by whether there is a direct wave, which varies less
_OFFSET = 0.002  # of the peak
_WAVE_PERIODS = 1.5  # from a direct wave's peak to its end


class _Measured(NamedTuple):
    level: float
    peak: float
    noise: float
    growth: float  # of the noise, from the first third to the last


def median_trace(data: np.ndarray) -> np.ndarray:
    return np.median(some_traces(data), axis=1)


def _measured(data: np.ndarray) -> _Measured:
    traces = some_traces(data)
    level = float(np.median(traces))
    peak = float(np.median(np.abs(traces - level).max(axis=0)))
    if data.shape[1] < 3 or len(data) < 5:
        return _Measured(level, peak, 0, 1)
    # Neighbouring traces share their echoes, and not their noise. Steep echoes are smooth in time.
    middle = np.unique(np.linspace(1, data.shape[1] - 2, traces.shape[1]).astype(int))
    bends = (data[:, middle - 1] - 2 * data[:, middle] + data[:, middle + 1]) / _BEND
    early, *later = _by_thirds(np.diff(bends, 2, axis=0) / _BEND)
    in_any_band = min(_by_thirds(bends))
    growth = later[-1] / max(early, _FAINT * peak, 1e-30)
    return _Measured(level, peak, max(*later, in_any_band), growth)


def _by_thirds(noise: np.ndarray) -> list[float]:
    """Its deviation in each third of the window, read at the quiet times that echoes miss."""
    sizes = np.median(np.abs(noise), axis=1) / _MEDIAN_SIZE
    return [float(np.quantile(third, 0.25)) for third in np.array_split(sizes, 3)]


class Amplitudes(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """A pair is the least and the most in training. With no `peak`, the scale is free."""

    level: tuple[float, float]
    peak: tuple[float, float] | None
    noise: float = Field(ge=0)  # the most; with no `peak`, as a share of the scan's own
    noise_growth: float = Field(ge=0)
    direct_waves: DirectWaves | None

    def levelled(self, line: Line) -> Line:
        """Less a constant offset that the training scans did not have."""
        (level, peak, _, _), (lowest, highest) = _measured(line.data), self.level
        offset = level - (lowest + highest) / 2
        usual = abs(offset) <= highest - lowest + _OFFSET * peak
        if usual or self.peak is None or abs(offset) > limits.RADAR_AMPLITUDE:
            return line
        line = replace(line, data=line.data - np.float32(offset))
        return noted(line, f"An offset of {rounded(offset)} was taken from its amplitudes.")

    def fault(self, data: np.ndarray, dt_ns: float) -> str:
        """Why a stretch on the training scans' sampling is unlike them, or nothing."""
        _, peak, noise, growth = _measured(data)
        if is_blank(data) or peak == 0:
            return BLANK
        if self.peak is None:
            return _noise_fault(noise / peak, self.noise, _RELATIVE_NOISE)
        if growth > _GROWTH * max(self.noise_growth, 1) and noise > self.noise / 2:
            return (
                "Its noise grows with time, as it does when gain has been applied. Use the scan "
                "as it was recorded."
            )
        scale_fault = self._scale_fault(peak, *self.peak)
        return (
            self._wave_fault(data, dt_ns, in_scale=not scale_fault)
            or scale_fault
            or _noise_fault(noise, self.noise, _FAINT * self.peak[1])
        )

    def _wave_fault(self, data: np.ndarray, dt_ns: float, in_scale: bool) -> str:
        if (waves := self.direct_waves) is None:
            return ""
        match = waves.match(median_trace(data), dt_ns)
        if match.flipped and in_scale:  # a faint, flipped wave is only an echo
            return "Its polarity is the opposite of the training scans'."
        if match.flipped or match.likeness < waves.least_likeness:
            return (
                "Its direct wave is missing or unlike the training scans'. It has been processed, "
                "or comes from another antenna or another kind of ground."
            )
        if not 1 / waves.most_scale <= match.scale <= waves.most_scale:
            return _another_scale(match.scale)
        if abs(match.delay_ns) > 2 * waves.most_delay_ns:
            return "Its time zero drifts or jumps along the line."
        return ""

    def _scale_fault(self, peak: float, lowest: float, highest: float) -> str:
        margin = _SCALE_MARGIN[self.direct_waves is not None]
        if lowest / margin <= peak <= highest * margin:
            return ""
        return _another_scale(peak / max(highest if peak > highest else lowest, 1e-30))


def _another_scale(times: float) -> str:
    return f"Its amplitudes are on another scale: about {rounded(times)} times the training scans'."


def _noise_fault(noise: float, most: float, harmless: float) -> str:
    if noise <= max(_NOISIER * most, harmless):
        return ""
    return "It has much more noise than any training scan" + (
        f", about {rounded(noise / most)} times as much." if 1000 * most > noise else "."
    )


def amplitudes_of(
    scans: Sequence[Line], relative: bool, period_ns: float, latest_direct_ns: float | None
) -> Amplitudes:
    level, peak, noise, growth = np.array([_measured(scan.data) for scan in scans]).T
    waves = None
    if latest_direct_ns is not None and not relative:
        dt_ns, traces = scans[0].dt_ns, [median_trace(scan.data) for scan in scans]
        until_ns = min(latest_direct_ns + _WAVE_PERIODS * period_ns, len(traces[0]) * dt_ns)
        waves = direct_waves(traces, dt_ns, period_ns, until_ns)
    return Amplitudes(
        level=(level.min(), level.max()),
        peak=None if relative else (peak.min(), peak.max()),
        noise=(noise / np.maximum(peak, 1e-30) if relative else noise).max(),
        noise_growth=growth.max(),
        direct_waves=waves,
    )
