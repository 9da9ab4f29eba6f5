"""Putting a scan on another sampling where that loses nothing, and saying why where it would."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np
from scipy import sparse, special

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.text import rounded
from ml.radar.files.line import Line
from ml.radar.processing.pulse import direct_wave_ns, measured_period_ns, some_traces

# A Kaiser-windowed sinc. It must be this flat, since echoes are a thousandth of the direct wave.
_LOBES, _KAISER_BETA = 12, 9.0

_ROUNDED = 0.015  # SEG-Y counts whole picoseconds: half of one is this share of 33 ps
_SAMPLES_A_PERIOD = 5.4  # a Ricker pulse's spectrum is down to 1% at 2.7 times its peak's frequency
_COARSEST_STEP = 1.1  # beyond this, a hyperbola's flanks cannot be interpolated
_FINEST_DIVISION = 64
_ODD_FREQUENCY = 2.0  # soil alone moves the pulse by up to 1.45 times
_ODD_WINDOW = 0.6


class OutOfRange(Exception):
    """A scan is unlike a model's training scans. The message says how, in the user's terms."""


def noted(line: Line, note: str) -> Line:
    return replace(line, notes=(*line.notes, note))


def frequency_mhz(line: Line) -> float:
    """From the samples, since a header may lack it or be wrong."""
    return 1000 / measured_period_ns(some_traces(line.data), line.dt_ns)


def is_blank(data: np.ndarray) -> bool:
    """Whether every trace is constant."""
    return bool((data.max(axis=0) == data.min(axis=0)).all())


def interpolation(have: int, first: float, stride: float, count: int) -> sparse.csr_array:
    """(count, have) weights that read a signal at `first + stride * i`, without aliasing."""
    at, scale = first + stride * np.arange(count)[:, None], max(stride, 1)
    reach = min(int(np.ceil(_LOBES * scale)), have)
    taps = np.floor(at).astype(np.int64) + np.arange(1 - reach, reach + 1)
    lobes = (taps - at) / scale
    taper = special.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (lobes / _LOBES) ** 2, 0)))
    weights = np.sinc(lobes) * taper * (np.abs(lobes) < _LOBES)
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    starts = np.arange(count + 1) * taps.shape[1]
    return sparse.csr_array(
        (weights.ravel(), taps.clip(0, have - 1).ravel(), starts), (count, have)
    )


def coarseness(line: Line, dt_ns: float, highest_mhz: float) -> str:
    """Why its samples are too far apart to be interpolated to `dt_ns`, or nothing."""
    band_ns = min(1000 / highest_mhz / _SAMPLES_A_PERIOD, dt_ns * _FINEST_DIVISION)
    coarsest_ns = max(band_ns, dt_ns * (1 + _ROUNDED))
    if line.dt_ns <= coarsest_ns:
        return ""
    return (
        f"Its samples are {rounded(line.dt_ns)} ns apart, too coarse for the training scans' "
        f"pulse, which needs {rounded(coarsest_ns)} ns or less."
    )


def retimed(line: Line, dt_ns: float, samples: int, delay_ns: float = 0) -> Line:
    """From `delay_ns` after its first sample. What was not recorded is filled with its level."""
    have, traces = line.data.shape
    stride = dt_ns / line.dt_ns
    if abs(stride - 1) < (_ROUNDED if have == samples else 1e-6):
        stride = 1
    else:
        apart = f"{rounded(line.dt_ns)} to {rounded(dt_ns)} ns"
        line = noted(line, f"It was resampled from {apart} between samples.")
    if stride == 1 and delay_ns == 0 and have >= samples:
        data = line.data[:samples]
    else:
        _check_size(samples, traces)
        first = delay_ns / line.dt_ns
        data = interpolation(have, first, stride, samples) @ line.data
        at = first + stride * np.arange(samples)
        data[(at < -0.5) | (at > have - 0.5)] = np.median(some_traces(line.data))
    return replace(line, data=data, dt_ns=dt_ns, start_ns=line.start_ns + delay_ns)


def respaced(line: Line, step_m: float | None, usual_traces: Sequence[int]) -> Line:
    """With `step_m` between traces, which a scan of a usual length is assumed to have."""
    samples, traces = line.data.shape
    if step_m is None:
        return line
    if line.step_m is None:
        if traces not in usual_traces:
            raise OutOfRange("Its file gives no trace spacing. Set step_m, the trace spacing.")
        note = f"It gives no trace spacing, so the training scans' {step_m:g} m was assumed."
        return noted(replace(line, step_m=step_m), note)
    stride = step_m / line.step_m
    if abs(stride - 1) * traces < 0.1:  # the last trace would move by less than this many traces
        return replace(line, step_m=step_m)
    if stride * _COARSEST_STEP < 1 - 1e-6:
        raise OutOfRange(
            f"Its traces are {rounded(line.step_m)} m apart, too coarse beside the training "
            f"scans' {rounded(step_m)} m."
        )
    count = int((traces - 1) / stride + 1e-6) + 1
    _check_size(samples, count)
    data = np.ascontiguousarray(line.data @ interpolation(traces, 0, stride, count).T)
    coordinates = line.coordinates
    if coordinates is not None:
        coordinates = coordinates[np.rint(stride * np.arange(count)).astype(int)]
    note = f"It was resampled from {rounded(line.step_m)} to {rounded(step_m)} m between traces."
    return noted(replace(line, data=data, step_m=step_m, coordinates=coordinates), note)


def _check_size(samples: int, traces: int) -> None:
    if samples * traces > limits.RADAR_VALUES:
        raise OutOfRange(f"Resampled, it would have over {limits.RADAR_VALUES:,} values. Split it.")


def on_one_sampling(scans: Sequence[Line], names: Sequence[str]) -> list[Line]:
    """Training scans on their usual sampling and their shortest window. Lengths may differ."""
    timed = 2 * sum(scan.timed for scan in scans) >= len(scans)
    for scan, name in zip(scans, names, strict=True):
        if scan.timed != timed:
            odd = (
                f"{name} is a picture, and most of the others are timed scans."
                if timed
                else f"{name} is a timed scan, and most of the others are pictures."
            )
            raise InputError(" ".join([odd, "Train on one kind at a time."]))
    if not timed:
        return list(scans)

    dt_ns = median_low(scan.dt_ns for scan in scans)
    steps_m = [scan.step_m for scan in scans if scan.step_m]
    step_m = median_low(steps_m) if steps_m else None
    usual_traces = [scan.data.shape[1] for scan in scans if scan.step_m == step_m]
    frequencies = [frequency_mhz(scan) for scan in scans]
    usual_mhz = median_low(frequencies)
    lengths = [_samples_on(scan, dt_ns) for scan in scans]
    usual_length = median_low(lengths)
    samples = min(length for length in lengths if length >= _ODD_WINDOW * usual_length)

    def on_it(scan: Line, mhz: float, length: int) -> Line:
        if is_blank(scan.data):
            raise OutOfRange("It is blank.")
        # With no direct wave, noise may be all that the frequency was measured from.
        if max(mhz / usual_mhz, usual_mhz / mhz) > _ODD_FREQUENCY and direct_wave_ns(scan):
            raise OutOfRange(
                f"Its pulse has a frequency of about {rounded(mhz)} MHz, and theirs of about "
                f"{rounded(usual_mhz)} MHz."
            )
        if fault := coarseness(scan, dt_ns, usual_mhz):
            raise OutOfRange(fault)
        if length < samples:
            raise OutOfRange(
                f"Its time window is {rounded(length * dt_ns)} ns, and theirs "
                f"{rounded(usual_length * dt_ns)} ns."
            )
        return respaced(retimed(scan, dt_ns, samples), step_m, usual_traces)

    lines = []
    for scan, name, mhz, length in zip(scans, names, frequencies, lengths, strict=True):
        try:
            lines.append(on_it(scan, mhz, length))
        except OutOfRange as error:
            raise InputError(
                f"{name} cannot be learned from with the other scans. {error} Leave it out, or "
                "train on it apart."
            ) from error
    return lines


def _samples_on(line: Line, dt_ns: float) -> int:
    ratio = line.dt_ns / dt_ns
    return len(line.data) if abs(ratio - 1) < _ROUNDED else int((len(line.data) - 1) * ratio) + 1
