"""The soil's velocity and an object's depth, from the object's hyperbola.

A coarse search stacks the traces along trial curves, and a fit of the whole waveform refines the
best. Nothing is picked, and the answer is the same before and after the mean trace is removed.
"""

from dataclasses import dataclass, replace

import numpy as np

from ml.core.errors import InputError
from ml.radar.files.line import Line
from ml.radar.processing.apexes import SPEEDS, Apex, search, strong_echoes
from ml.radar.processing.echoes import path_m
from ml.radar.processing.pulse import period_ns, with_pulse
from ml.radar.processing.waveform import Solution, aperture_m, departure_ns, refine
from ml.radar.scan import LIGHT_M_PER_NS, BScan

LEAST_QUALITY = 0.3
_GOOD_QUALITY = 0.6


@dataclass(frozen=True)
class Fit:
    """`position_m` and `time_ns` are the apex, on the scan's own axes, as is the curve.

    `depth_m` is to the object's centre, and `top_m` to where the echo comes from. `quality` is
    the share of the energy along the curve that the fit explains, on the worse of its limbs;
    None for a curve that was drawn from a given velocity.
    `zero_ns` is when the pulse was taken to leave the antenna.
    """

    position_m: float
    time_ns: float
    velocity_m_per_ns: float
    permittivity: float
    depth_m: float
    top_m: float
    quality: float | None
    zero_ns: float
    curve_m: list[float]
    curve_ns: list[float]


def require_scales(line: Line, task: str) -> float:
    """The trace spacing in metres, once the line is known to have that and a time scale."""
    if line.step_m is None:
        message = f"{task} needs the trace spacing, which this file does not give. Set it."
        raise InputError(message, "step_m")
    if not line.timed:
        raise InputError(
            f"{task} needs the time window, which this file does not give. Set it.", "window_ns"
        )
    return line.step_m


def fit_hyperbola(
    scan: BScan,
    position: float | None,
    time_ns: float | None,
    radius_m: float = 0,
    velocity_m_per_ns: float | None = None,
) -> Fit:
    """Fit the hyperbola whose apex is near a click, or the strongest where either is None.

    With a velocity nothing is fitted: the curve goes through the click, to be matched by eye.
    """
    line = with_pulse(scan)
    require_scales(line, "A hyperbola fit")
    for value, axis, unit in ((position, line.positions, "m"), (time_ns, line.times_ns, "ns")):
        slack = (axis[-1] - axis[0]) / len(axis)
        if value is not None and not axis[0] - slack <= value <= axis[-1] + slack:
            message = f"{value:g} {unit} is outside the scan: {axis[0]:g} to {axis[-1]:g} {unit}."
            raise InputError(message, "position_m" if unit == "m" else "time_ns")
    if velocity_m_per_ns:
        return _drawn(line, position, time_ns, velocity_m_per_ns, radius_m)
    if line.migrated:
        raise InputError(
            "Migration has collapsed this line's hyperbolas. Fit on the line before it."
        )
    found = [search(line, *click) for click in strong_echoes(line, position, time_ns)]
    tried: list[Apex] = []
    for patch, apex in sorted(filter(None, found), key=lambda pair: -pair[1].energy):
        if any(apex.is_near(other, patch.period) for other in tried):
            continue
        tried.append(apex)
        best = refine(line, patch, apex, radius_m)
        if best.quality >= LEAST_QUALITY and SPEEDS[0] < best.velocity < SPEEDS[-1]:
            return _fit(line, best, patch.period, radius_m)
    pointed = position is not None or time_ns is not None
    raise InputError(
        f"No hyperbola was found {'there' if pointed else 'in this scan'}. Point at the top of one "
        "that shows both of its limbs, or give a velocity, and match its curve by eye."
    )


def doubts(scan: BScan, fit: Fit) -> list[str]:
    """What the user should know before trusting the fit."""
    poor = fit.quality is not None and fit.quality < _GOOD_QUALITY
    reasons = {
        "The fit is poor. Check the curve against the picture.": poor,
        "The antenna separation is unknown, and was taken as 0.": scan.separation_m is None,
    }
    return [text for text, holds in reasons.items() if holds]


def _drawn(
    line: Line, position: float | None, time_ns: float | None, velocity: float, radius_m: float
) -> Fit:
    if position is None or time_ns is None:
        raise InputError("A given velocity needs the apex's position and time too.", "time_ns")
    depth = _echo_depth_m(line, time_ns, velocity)
    if not depth:
        raise InputError(f"No echo can be back by {time_ns:g} ns. Point lower.", "time_ns")
    solution = Solution(position, depth + radius_m, velocity, time_ns, 0)
    return replace(_fit(line, solution, period_ns(line), radius_m), quality=None)


def _echo_depth_m(line: Line, time_ns: float, velocity: float) -> float:
    path = velocity * max(time_ns - departure_ns(line, velocity), 0)
    return float(np.sqrt(max(path**2 - (line.separation_m or 0) ** 2, 0)) / 2)


def _fit(line: Line, solution: Solution, period: float, radius_m: float) -> Fit:
    position, depth, velocity, time, quality = solution
    separation = line.separation_m or 0
    offsets = np.linspace(-1, 1, 61) * aperture_m(depth, velocity, period)
    delays = (path_m(offsets, depth, separation) - path_m(0, depth, separation)) / velocity
    return Fit(
        position_m=position,
        time_ns=time,
        velocity_m_per_ns=velocity,
        permittivity=(LIGHT_M_PER_NS / velocity) ** 2,
        depth_m=depth,
        top_m=max(min(_echo_depth_m(line, time, velocity), depth - radius_m), 0.0),
        quality=quality,
        zero_ns=departure_ns(line, velocity),
        curve_m=(position + offsets).tolist(),
        curve_ns=(time + delays).tolist(),
    )
