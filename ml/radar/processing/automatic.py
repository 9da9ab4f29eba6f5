"""The settings that a step takes from the scan when the user gives none."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ml.core.errors import InputError
from ml.radar.files.line import Line
from ml.radar.processing.hyperbola import fit_hyperbola, require_scales
from ml.radar.processing.pulse import period_ns, some_traces, zero_ns
from ml.radar.processing.step_params import Bandpass, Gain, Step


def periods_since_zero(line: Line) -> np.ndarray:
    """Of each sample, but at least 1, so that a gain leaves the direct wave alone."""
    return np.maximum((line.times_ns - zero_ns(line)) / period_ns(line), 1)


def _attenuation_db_per_ns(line: Line, power: float) -> float:
    """The slope that is left in the mean amplitude, in dB, after the power gain."""
    traces, periods = some_traces(line.data), periods_since_zero(line)
    amplitude = np.abs(traces - np.median(traces, axis=0)).mean(axis=1) * periods**power
    used = (periods > 1) & (amplitude > 0)
    if used.sum() < 2:
        return 0.0
    return max(-float(np.polyfit(line.times_ns[used], 20 * np.log10(amplitude[used]), 1)[0]), 0.0)


def _velocity(line: Line) -> float:
    require_scales(line, "Migration")
    try:
        return fit_hyperbola(line, None, None).velocity_m_per_ns
    except InputError as error:
        raise InputError(
            "Migration found no hyperbola to take the velocity from. Give velocity_m_per_ns: "
            "about 0.15 for dry soil, 0.1 for damp and 0.06 for wet.",
            "steps",
        ) from error


def _corners(line: Line, step: Bandpass) -> dict[str, float]:
    """An automatic corner keeps an octave clear of a given one."""
    pulse_mhz = 1000 / period_ns(line)
    low = min(pulse_mhz / 4, (step.high_mhz or np.inf) / 2)
    return {"low_mhz": low, "high_mhz": max(2.5 * pulse_mhz, 2 * (step.low_mhz or 0))}


def _gain(line: Line, step: Gain) -> dict[str, float]:
    if step.kind == "sec":
        return {"db_per_ns": _attenuation_db_per_ns(line, step.power)}
    return {"window_ns": 5 * period_ns(line)} if step.kind == "agc" else {}


_AUTOMATIC: dict[str, Callable[[Line, Any], dict[str, float]]] = {
    "time_zero": lambda line, step: {"at_ns": zero_ns(line)},
    "dewow": lambda line, step: {"window_ns": 2 * period_ns(line)},
    "bandpass": _corners,
    "gain": _gain,
    "migrate": lambda line, step: {"velocity_m_per_ns": _velocity(line)},
}


def settled(line: Line, step: Step) -> Step:
    """The step with its automatic settings filled in, to five figures."""
    unset = {name for name, value in step if value is None}
    if not unset or step.step not in _AUTOMATIC:
        return step
    found = _AUTOMATIC[step.step](line, step)
    return step.model_copy(update={k: float(f"{v:.5g}") for k, v in found.items() if k in unset})
