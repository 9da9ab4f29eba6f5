"""The soil's velocity and an object's depth, from the object's hyperbola.

A coarse search stacks the traces along trial curves. The best is refined by fitting the echo's
whole waveform, with the pulse's shape and anything flat left free. So the fit needs no picking,
and gives the same answer before and after the mean trace is removed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft, optimize

from ml.core.errors import InputError
from ml.radar.files.line import Line
from ml.radar.processing.apexes import SPEEDS, Apex, Patch, search, strong_echoes
from ml.radar.processing.echoes import direct_delay_ns, half_space, path_m, rays
from ml.radar.processing.pulse import peak_at, with_direct_wave
from ml.radar.scan import LIGHT_M_PER_NS, BScan

LEAST_QUALITY = 0.3
_FITTED_TRACES = 81
_LAGS = np.linspace(-1.5, 1.5, 49)  # in periods
# How far, in periods, an echo may come early or late through an unknown radius or a wrong time
# zero, and how many independent values a fit is taken to have when that is weighed against it.
_TIMING_DOUBT = 0.1
_EVIDENCE = 30


@dataclass(frozen=True)
class Fit:
    """`position_m` and `time_ns` are the apex, on the scan's own axes, as is the curve.

    `depth_m` is to the object's centre, and `top_m` to where the echo comes from. `quality` is
    the share of the energy along the curve that the fit explains, from 0 to 1.
    """

    position_m: float
    time_ns: float
    velocity_m_per_ns: float
    permittivity: float
    depth_m: float
    top_m: float
    quality: float
    curve_m: list[float]
    curve_ns: list[float]


class _Trial(NamedTuple):
    cost: float
    position: float
    depth: float
    velocity: float
    time: float
    quality: float


def require_scales(line: Line, task: str) -> float:
    """The trace spacing in metres, once the line is known to have that and a time scale."""
    if line.step_m is None:
        message = f"{task} needs the trace spacing, which this file does not give. Set it."
        raise InputError(message, "step_m")
    if not line.timed:
        raise InputError(f"{task} needs the picture's time window. Set it.", "window_ns")
    return line.step_m


def fit_hyperbola(
    scan: BScan, position: float | None, time_ns: float | None, radius_m: float = 0
) -> Fit:
    """Fit the hyperbola whose apex is near a click, or the strongest where either is None."""
    line = with_direct_wave(scan)
    require_scales(line, "A hyperbola fit")
    for value, axis, unit in ((position, line.positions, "m"), (time_ns, line.times_ns, "ns")):
        slack = (axis[-1] - axis[0]) / len(axis)
        if value is not None and not axis[0] - slack <= value <= axis[-1] + slack:
            message = f"{value:g} {unit} is outside the scan: {axis[0]:g} to {axis[-1]:g} {unit}."
            raise InputError(message, "position_m" if unit == "m" else "time_ns")
    found = [search(line, *click) for click in strong_echoes(line, position, time_ns)]
    tried: list[Apex] = []
    for patch, apex in sorted(filter(None, found), key=lambda pair: -pair[1].energy):
        if any(apex.is_near(other, patch.period) for other in tried):
            continue
        tried.append(apex)
        trial = _refined(line, patch, apex, radius_m)
        if trial and trial.quality >= LEAST_QUALITY:
            return _fit(line, trial, patch.period, radius_m)
    where = "in this scan" if position is None and time_ns is None else "there"
    raise InputError(
        f"No hyperbola was found {where}. Point at the top of one that shows both of its limbs, "
        "before any migration."
    )


def _zero_ns(line: Line, velocity: float, period: float) -> float:
    if line.direct_ns is None:
        return 0.0
    return line.direct_ns - direct_delay_ns(line.separation_m or 0, velocity, period)


def _fit(line: Line, trial: _Trial, period: float, radius_m: float) -> Fit:
    _, position, depth, velocity, time, quality = trial
    separation = line.separation_m or 0
    offsets = np.linspace(-1, 1, 61) * _aperture(depth, velocity, period)
    delays = (path_m(offsets, depth, separation) - path_m(0, depth, separation)) / velocity
    echo_path = velocity * (time - _zero_ns(line, velocity, period))
    echo_depth = np.sqrt(max(echo_path**2 - separation**2, 0)) / 2
    return Fit(
        position_m=position,
        time_ns=time,
        velocity_m_per_ns=velocity,
        permittivity=(LIGHT_M_PER_NS / velocity) ** 2,
        depth_m=depth,
        top_m=max(min(float(echo_depth), depth - radius_m), 0.0),
        quality=quality,
        curve_m=(position + offsets).tolist(),
        curve_ns=(time + delays).tolist(),
    )


def _aperture(depth: float, velocity: float, period: float) -> float:
    """Half the width that is fitted: to where the echo is two periods late, and at least 45°."""
    return max(depth, float(np.sqrt((depth + velocity * period) ** 2 - depth**2)))


def _refined(line: Line, patch: Patch, apex: Apex, radius_m: float) -> _Trial | None:
    """The better of the two models' fits, or None if it is not a hyperbola."""
    fits = [
        _descend(_Echo(line, patch, apex, radius_m), model, apex) for model in (rays, half_space)
    ]
    best = min(fits)
    inside = SPEEDS[0] * 1.02 < best.velocity < SPEEDS[-1]
    return best if inside else None


def _descend(echo: "_Echo", model: Callable[..., np.ndarray], apex: Apex) -> _Trial:
    wavelength = apex.velocity * echo.period

    def trial(at: np.ndarray) -> _Trial:
        """Moving along `at[1]` keeps the apex's time, and along `at[2]` its curvature."""
        velocity = float(np.clip(apex.velocity * np.exp(at[1] - at[2] / 2), SPEEDS[0], SPEEDS[-1]))
        depth = (apex.depth + echo.radius_m) * np.exp(
            np.clip(at[1] + at[2] / 2, -1, 1) - at[2] * 1.5
        )
        return echo.trial(model, apex.position + at[0] * wavelength, depth, velocity, at[3])

    start = np.vstack([np.zeros(4), np.diag([0.05, -0.06, 0.06, 0.3])])
    options = {"initial_simplex": start, "xatol": 3e-3, "fatol": 0.02, "maxfev": 300}
    found = optimize.minimize(
        lambda at: trial(at).cost, start[0], method="Nelder-Mead", options=options
    )
    return trial(found.x)


class _Echo:
    """The spectra of the traces about one apex, less their mean, to try models on."""

    def __init__(self, line: Line, patch: Patch, apex: Apex, radius_m: float) -> None:
        self.line, self.period, self.radius_m, self.time = line, patch.period, radius_m, apex.time
        self.separation = line.separation_m or 0
        reach = _aperture(apex.depth + radius_m, apex.velocity, patch.period)
        columns = patch.columns(apex.position, reach, _FITTED_TRACES)
        self.positions = patch.positions[columns]
        far = np.abs(self.positions - apex.position).max()
        late = 2 * (np.hypot(far, apex.depth) - apex.depth) / apex.velocity
        # The same gate for every trace, so that what is flat stays flat.
        beyond = np.maximum(apex.time - patch.times, patch.times - apex.time - late) / self.period
        gate = np.sin(np.pi / 2 * np.clip((1.8 - beyond) / 0.8, 0, 1)) ** 2
        rows = np.flatnonzero(gate)
        gated = patch.signal[rows][:, columns] * gate[rows, None]
        ghz = fft.fftfreq(len(rows), patch.dt)
        used = (ghz * self.period > 0.2) & (ghz * self.period < 2.6)
        self.ghz = ghz[used]
        spectra = fft.fft(gated - gated.mean(axis=1, keepdims=True), axis=0)[used]
        lead = apex.time - patch.times[rows[0]]
        self.spectra = spectra * np.exp(2j * np.pi * self.ghz * lead)[:, None]
        self.energy = float((np.abs(self.spectra) ** 2).sum())
        self.to_lags = np.exp(2j * np.pi * np.outer(_LAGS * self.period, self.ghz))
        self.per_lag = (_LAGS[1] - _LAGS[0]) * self.period / (len(rows) * patch.dt)
        self.near = np.clip((1.5 - np.abs(_LAGS)) / 0.5, 0, 1) * self.per_lag

    def trial(
        self,
        model: Callable[..., np.ndarray],
        position: float,
        depth: float,
        velocity: float,
        fading: float,
    ) -> _Trial:
        """`fading` stands for the soil's loss, the antennas' beams and any gain."""
        offsets = self.positions - position
        apex_path = float(path_m(0, depth, self.separation))
        longer = path_m(offsets, depth, self.separation) / apex_path
        echo = model(self.ghz, offsets, depth, velocity, self.separation)
        echo *= longer ** -np.clip(3 * fading, -4, 12)
        curved = echo - echo.mean(axis=1, keepdims=True)
        size = np.linalg.norm(curved, axis=1) + 1e-30
        stack = (curved.conj() * self.spectra).sum(axis=1) / size
        explained = float(self.near @ np.abs(self.to_lags @ stack) ** 2)

        pulse = np.abs(self.to_lags @ (stack * np.linalg.norm(echo, axis=1) / size))
        time = self.time + self.period * float(
            np.interp(peak_at(pulse, int(pulse.argmax())), np.arange(len(_LAGS)), _LAGS)
        )
        due = (
            _zero_ns(self.line, velocity, self.period) + (apex_path - 2 * self.radius_m) / velocity
        )
        mistimed = (time - due) / self.period / _TIMING_DOUBT
        cost = _EVIDENCE * np.log(max(1 - explained / self.energy, 1e-4)) + mistimed**2

        flattened = self.to_lags @ (self.spectra * np.exp(-1j * np.angle(echo)))
        quality = explained / float(self.near @ (np.abs(flattened) ** 2).sum(axis=1))
        return _Trial(float(cost), float(position), float(depth), velocity, time, min(quality, 1.0))
