"""Applying a recipe's steps to a scan."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.radar.files.line import Line, as_line
from ml.radar.processing import filters
from ml.radar.processing.automatic import periods_since_zero, settled
from ml.radar.processing.hyperbola import require_scales
from ml.radar.processing.migration import stolt
from ml.radar.processing.pulse import with_pulse, zero_ns
from ml.radar.processing.step_params import Background, Crop, Step, TimeZero
from ml.radar.scan import BScan

_SLACK = 1e-6  # of a sample or a trace, so that a limit typed on one keeps it


def apply_step(scan: BScan, step: Step, empty: BScan | None = None, threads: int = 1) -> Line:
    """A new scan, whose `steps` end with this one as it was applied. A crop shares the samples.

    Give `empty` as it was read: it is taken through the scan's earlier steps here.
    """
    if not step.enabled:
        return as_line(scan)
    line = with_pulse(replace(scan, data=scan.data.astype(np.float32, copy=False)))
    applied = settled(line, step)
    if isinstance(step, TimeZero) and step.at_ns is not None:
        line = replace(line, direct_ns=None, zeroed=True)  # the user's word, over the direct wave
    elif isinstance(step, TimeZero) and line.direct_ns is None:
        note = "There was no direct wave to set time zero by, so the times were kept."
        line = replace(line, notes=(*line.notes, note))
    if needs_empty(step):
        result = replace(line, data=line.data - _empty_samples(line, empty, threads))
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            done = _STEPS[step.step](line, applied, threads)
        result = done if isinstance(done, Line) else replace(line, data=done)
    return replace(result, steps=(*line.steps, applied))


def apply_steps(
    scan: BScan, steps: Sequence[Step], empty: BScan | None = None, threads: int = 1
) -> Line:
    line = as_line(scan)
    for step in steps:
        line = apply_step(line, step, empty, threads)
    return line


def needs_empty(step: Step) -> bool:
    return isinstance(step, Background) and step.kind == "empty"


def _span(axis: np.ndarray, low: float | None, high: float | None, spacing: float) -> slice:
    first = 0 if low is None else np.searchsorted(axis, low - _SLACK * spacing)
    end = len(axis) if high is None else np.searchsorted(axis, high + _SLACK * spacing)
    return slice(int(first), int(end))


def _crop(line: Line, step: Crop, threads: int) -> Line:
    times, positions = line.times_ns, line.positions
    rows = _span(times, step.from_ns, step.to_ns, line.dt_ns)
    columns = _span(positions, step.from_m, step.to_m, line.step_m or 1)
    if len(times[rows]) < 2 or len(positions[columns]) < 1:
        raise InputError(
            f"Nothing would be left of the scan, which runs from {positions[0]:g} to "
            f"{positions[-1]:g} along the line and from {times[0]:g} to {times[-1]:g} ns.",
            "steps",
        )
    return replace(
        line,
        data=line.data[rows, columns],
        start_ns=float(times[rows.start]),
        start_m=float(positions[columns.start]),
        coordinates=None if line.coordinates is None else line.coordinates[columns],
    )


def _time_zero(line: Line, step: Any, threads: int) -> Line:
    """No sample is interpolated: the first one kept lies within half a sample of zero."""
    line = _crop(line, Crop(from_ns=step.at_ns - line.dt_ns / 2), threads)
    direct_ns = None if line.direct_ns is None else line.direct_ns - step.at_ns
    return replace(line, start_ns=line.start_ns - step.at_ns, direct_ns=direct_ns)


def _dewow(line: Line, step: Any, threads: int) -> np.ndarray:
    width = step.window_ns / line.dt_ns
    return filters.by_traces(lambda d: d - filters.running_mean(d, width), line.data, threads)


def _bandpass(line: Line, step: Any, threads: int) -> np.ndarray:
    sampling_mhz = 1000 / line.dt_ns
    if step.low_mhz >= sampling_mhz / 2:
        raise InputError(
            f"The band starts at {step.low_mhz:g} MHz, but this scan's sampling holds nothing "
            f"above {sampling_mhz / 2:g} MHz.",
            "steps",
        )
    low, high = step.low_mhz / sampling_mhz, step.high_mhz / sampling_mhz
    return filters.bandpass(line.data, low, high, step.order, threads)


def _gain(line: Line, step: Any, threads: int) -> np.ndarray:
    if step.kind == "agc":
        width = step.window_ns / line.dt_ns
        return filters.agc(line.data, width, 10 ** (step.max_db / 20), threads)
    db = 20 * step.power * np.log10(periods_since_zero(line))
    if step.kind == "sec":
        db += step.db_per_ns * np.maximum(line.times_ns - zero_ns(line), 0)
    data = line.data * (10 ** (np.minimum(db, step.max_db) / 20)).astype(np.float32)[:, None]
    if max(data.max(), -data.min()) >= limits.RADAR_AMPLITUDE:
        raise InputError("The gains together make the samples too large. Use fewer.", "steps")
    return data


def _background(line: Line, step: Any, threads: int) -> np.ndarray:
    data = line.data
    if data.shape[1] < 2:
        raise InputError("Background removal would leave nothing of a single trace.", "steps")
    if step.kind == "svd":
        return filters.without_components(_decomposable(data), step.components)
    if step.traces is None:
        return data - data.mean(axis=1, keepdims=True)
    return filters.without_local_mean(data, step.traces)


def _decomposable(data: np.ndarray) -> np.ndarray:
    if min(data.shape) > limits.RADAR_SVD_SIDE:
        raise InputError(
            f"SVD and whitening need at most {limits.RADAR_SVD_SIDE:,} samples, or at most that "
            "many traces. Crop the scan first.",
            "steps",
        )
    return data


def _migrate(line: Line, step: Any, threads: int) -> Line:
    slope = 2 * require_scales(line, "Migration") / (step.velocity_m_per_ns * line.dt_ns)
    data = stolt(line.data, slope, (line.start_ns - zero_ns(line)) / line.dt_ns, threads)
    return replace(line, data=data, migrated=True)


_STEPS: dict[str, Callable[[Line, Any, int], Line | np.ndarray]] = {
    "time_zero": _time_zero,
    "dewow": _dewow,
    "bandpass": _bandpass,
    "gain": _gain,
    "background": _background,
    "whiten": lambda line, step, threads: filters.whiten(_decomposable(line.data), step.beta),
    "migrate": _migrate,
    "crop": _crop,
}


def _empty_samples(line: Line, empty: BScan | None, threads: int) -> np.ndarray:
    """What the empty scan has under the line after the same steps: its traces, or their mean."""
    if empty is None:
        raise InputError("background(kind=empty) needs an empty scan. Choose one.", "empty")
    if not np.isclose(empty.dt_ns, line.dt_ns, rtol=1e-4, atol=0):
        raise InputError(
            f"The empty scan has {empty.dt_ns:.5g} ns between samples, and the line "
            f"{line.dt_ns:.5g} ns. Record or simulate both with the same settings.",
            "empty",
        )
    empty = as_line(empty)
    for step in line.steps[len(empty.steps) :]:
        if step.step in ("gain", "background", "whiten", "migrate"):
            raise InputError(f"Subtract the empty scan before the step {step.step}.", "steps")
        if isinstance(step, Crop):
            step = Crop(from_ns=step.from_ns, to_ns=step.to_ns)
        empty = apply_step(empty, step, threads=threads)
    samples, traces = line.data.shape
    top = round((line.start_ns - empty.start_ns) / line.dt_ns)
    if top < 0 or top + samples > len(empty.data):
        raise InputError("The empty scan does not cover the line's time window.", "empty")
    rows = empty.data[top : top + samples]
    if rows.shape[1] == traces:
        return rows
    left = round((line.start_m - empty.start_m) / (line.step_m or 1))
    if np.isclose(empty.step_m or 0, line.step_m or 0) and 0 <= left <= rows.shape[1] - traces:
        return rows[:, left : left + traces]
    return rows.mean(axis=1, keepdims=True)
