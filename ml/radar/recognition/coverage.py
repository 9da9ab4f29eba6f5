"""What a model's training scans were like, and bringing another scan into that range."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from ml.core import limits
from ml.formats.text import rounded
from ml.radar.files.line import Line
from ml.radar.processing.pulse import direct_wave_ns, some_traces
from ml.radar.recognition.amplitudes import BLANK, Amplitudes, amplitudes_of, median_trace
from ml.radar.recognition.sampling import (
    OutOfRange,
    coarseness,
    frequency_mhz,
    is_blank,
    noted,
    on_one_sampling,
    respaced,
    retimed,
)

__all__ = ["Coverage", "OutOfRange", "conformed", "coverage_of", "on_one_sampling"]

NO_DIRECT_WAVE = (
    "It shows no direct wave, from which times and amplitudes are measured. "
    "Use the line as it was recorded, before its background was removed."
)

_FREQUENCY_MARGIN = {False: 1.12, True: 1.3}  # by `relative`
_SHORTEST_WINDOW, _FEWEST_TRACES, _LONG = 0.85, 0.8, 1.25  # beside the training scans'
_SAMPLED_STRETCHES = 15

_Traces = Annotated[int, Field(ge=1, le=limits.RADAR_TRACES)]
_Mhz = Annotated[float, Field(ge=1e-10, le=1e10)]
_Ns = Annotated[float, Field(ge=-1e12, le=1e12)]


class Coverage(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """A pair is the least and the most in training. Of pictures, only the size is known."""

    timed: bool
    relative: bool
    samples: int = Field(ge=2, le=limits.RADAR_SAMPLES)
    traces: _Traces  # usually
    trace_range: tuple[_Traces, _Traces]
    dt_ns: float = Field(ge=1e-6, le=1e6)
    step_m: float | None = Field(ge=1e-6, le=1e4)
    frequency_mhz: tuple[_Mhz, _Mhz] | None = None
    direct_ns: tuple[_Ns, _Ns] | None = None  # after the first sample
    amplitudes: Amplitudes | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.timed and not (self.frequency_mhz and self.amplitudes):
            raise ValueError("timed scans have a frequency and amplitudes")
        if not self.trace_range[0] <= self.traces <= self.trace_range[1]:
            raise ValueError("the usual length lies outside the range of lengths")
        return self

    def is_long(self, line: Line) -> bool:
        """Whether a conformed line must be searched along, and cannot be given one answer."""
        return self.timed and line.data.shape[1] > _LONG * self.trace_range[1]

    def stretches(self, line: Line) -> list[slice]:
        """The line's traces in even parts, each about as long as a training scan."""
        traces = line.data.shape[1]
        parts = max(round(traces / max(self.traces, 8)), 1) if self.is_long(line) else 1
        return [slice(traces * i // parts, traces * (i + 1) // parts) for i in range(parts)]


def coverage_of(scans: Sequence[Line], relative: bool = False) -> Coverage:
    """Of scans on one sampling.

    With `relative`, the model scales amplitudes itself and has learned a wide range of direct
    waves, so neither the scale nor the direct wave's shape is checked.
    """
    first, traces = scans[0], [scan.data.shape[1] for scan in scans]
    sampling = {
        "timed": first.timed,
        "relative": relative,
        "samples": len(first.data),
        "traces": median_low(traces),
        "trace_range": (min(traces), max(traces)),
        "dt_ns": first.dt_ns,
        "step_m": first.step_m,
    }
    if not first.timed:
        return Coverage.model_validate(sampling)
    scans = [scan for scan in scans if not is_blank(scan.data)] or scans
    frequencies = [frequency_mhz(scan) for scan in scans]
    arrivals = [_arrival_ns(scan, mhz) for scan, mhz in zip(scans, frequencies, strict=True)]
    known = [arrival for arrival in arrivals if arrival is not None]
    direct_ns = (min(known), max(known)) if len(known) == len(scans) else None
    period_ns = 1000 / median_low(frequencies)
    measured = {
        "frequency_mhz": (min(frequencies), max(frequencies)),
        "direct_ns": direct_ns,
        "amplitudes": amplitudes_of(scans, relative, period_ns, direct_ns and direct_ns[1]),
    }
    return Coverage.model_validate(sampling | measured)


def _arrival_ns(line: Line, mhz: float) -> float | None:
    return direct_wave_ns(replace(line, start_ns=0, period_ns=1000 / mhz))


def conformed(line: Line, coverage: Coverage) -> Line:
    """The line on the training scans' sampling, with notes on what was done. Or `OutOfRange`.

    Its first sample then lies as long before the direct wave as theirs did. `start_ns` and
    `start_m` keep it on the axes of its own file.
    """
    if line.timed != coverage.timed:
        raise OutOfRange(
            "It is a radar file, and the model learned from pictures. Export it as a picture."
            if line.timed
            else "It is a picture, and the model learned from radar files. Use the radar file."
        )
    if is_blank(line.data):
        raise OutOfRange(BLANK)
    if not (coverage.timed and coverage.frequency_mhz and coverage.amplitudes):
        return line

    mhz = frequency_mhz(line)
    faults = [
        _frequency_fault(mhz, *coverage.frequency_mhz, _FREQUENCY_MARGIN[coverage.relative]),
        coarseness(line, coverage.dt_ns, coverage.frequency_mhz[1]),
    ]
    if any(faults):
        raise OutOfRange(" ".join(filter(None, faults)))
    if coverage.relative and _arrival_ns(replace(line, data=some_traces(line.data)), mhz) is None:
        raise OutOfRange(NO_DIRECT_WAVE)
    line = respaced(line, coverage.step_m, [coverage.traces, *coverage.trace_range])
    _check_length(line, coverage)
    line = _in_window(line, coverage, _delay_ns(line, coverage, mhz))
    line = coverage.amplitudes.levelled(line)
    faults = [coverage.amplitudes.fault(part, line.dt_ns) for part in _sampled(line, coverage)]
    if 2 * sum(map(bool, faults)) > len(faults):
        raise OutOfRange(Counter(filter(None, faults)).most_common(1)[0][0])
    return line


def faulty_stretches(line: Line, coverage: Coverage) -> list[tuple[slice, str]]:
    """The traces of a conformed line that are out of range although most are not, and why."""
    found: list[tuple[slice, str]] = []
    for part in coverage.stretches(line):
        fault = coverage.amplitudes and coverage.amplitudes.fault(line.data[:, part], line.dt_ns)
        if fault and found and found[-1][0].stop == part.start:
            found[-1] = slice(found[-1][0].start, part.stop), found[-1][1]
        elif fault:
            found.append((part, fault))
    return found


def _sampled(line: Line, coverage: Coverage) -> list[np.ndarray]:
    """Soil changes the direct wave along a line, so stretches are judged, not the line's mean."""
    parts = coverage.stretches(line)
    chosen = np.linspace(0, len(parts) - 1, min(len(parts), _SAMPLED_STRETCHES)).astype(int)
    return [line.data[:, parts[index]] for index in chosen]


def _frequency_fault(mhz: float, lowest: float, highest: float, margin: float) -> str:
    if lowest / margin <= mhz <= highest * margin:
        return ""
    alike = rounded(lowest) == rounded(highest)
    return (
        f"Its pulse has a frequency of about {rounded(mhz)} MHz, and the model learned from "
        f"{rounded(lowest)}{'' if alike else f' to {rounded(highest)}'} MHz."
    )


def _check_length(line: Line, coverage: Coverage) -> None:
    traces, fewest = line.data.shape[1], coverage.trace_range[0]
    if traces < _FEWEST_TRACES * fewest:
        step_m = coverage.step_m
        raise OutOfRange(
            f"It has too few traces: {traces:,} over {rounded((traces - 1) * step_m)} m, where the "
            f"training scans had {fewest:,} over {rounded((fewest - 1) * step_m)} m."
            if step_m
            else f"It has too few traces: {traces:,}, where the training scans had {fewest:,}."
        )


def _delay_ns(line: Line, coverage: Coverage, mhz: float) -> float:
    """How much later its direct wave comes than theirs, if that is more than soil explains."""
    if waves := coverage.amplitudes and coverage.amplitudes.direct_waves:
        matches = [waves.match(median_trace(part), line.dt_ns) for part in _sampled(line, coverage)]
        delays = [match.delay_ns for match in matches if match.likeness >= waves.least_likeness]
        delay_ns = float(np.median(delays)) if delays else 0.0
        return delay_ns if abs(delay_ns) > waves.most_delay_ns else 0.0
    if coverage.direct_ns is None:
        return 0.0
    arrival_ns = _arrival_ns(replace(line, data=some_traces(line.data)), mhz)
    (earliest, latest), margin_ns = coverage.direct_ns, 250 / mhz
    if arrival_ns is None or earliest - margin_ns <= arrival_ns <= latest + margin_ns:
        return 0.0
    return arrival_ns - (earliest + latest) / 2


def _in_window(line: Line, coverage: Coverage, delay_ns: float) -> Line:
    has_ns, needs_ns = len(line.data) * line.dt_ns - delay_ns, coverage.samples * coverage.dt_ns
    if has_ns < _SHORTEST_WINDOW * needs_ns:
        raise OutOfRange(
            f"Its time window is too short: {rounded(has_ns)} ns, and the training scans' "
            f"{rounded(needs_ns)} ns."
        )
    if delay_ns:
        note = (
            f"Its time zero is {rounded(abs(delay_ns))} ns {'later' if delay_ns > 0 else 'earlier'}"
            " than the training scans', and was aligned."
        )
        line = noted(line, note)
    if abs(has_ns / needs_ns - 1) > 0.02:
        note = (
            f"Its time window is {rounded(has_ns)} ns, and the training scans' {rounded(needs_ns)} "
            "ns. "
        ) + ("The rest was not examined." if has_ns > needs_ns else "Deep echoes may be missing.")
        line = noted(line, note)
    return retimed(line, coverage.dt_ns, coverage.samples, delay_ns)
