"""Refining a hyperbola by fitting its echo's whole waveform.

At each frequency the traces are modelled as `flat + pulse · echo(position, depth, velocity)`.
The flat part and the pulse are linear, so they are solved for directly and only the geometry is
searched. The pulse must be short, and should arrive when the geometry says.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft, optimize

from ml.radar.files.line import Line
from ml.radar.processing.apexes import SPEEDS, Apex, Patch
from ml.radar.processing.echoes import direct_delay_ns, half_space, path_m, rays
from ml.radar.processing.pulse import peak_at, period_ns

Model = Callable[[np.ndarray, np.ndarray, float, float, float], np.ndarray]

_FITTED_TRACES = 61
_LAGS = np.linspace(-2, 2, 65)  # in periods, about the apex
_PULSE_WINDOW = np.clip((2 - np.abs(_LAGS)) / 0.5, 0, 1)
# How far, in periods, an echo may come early or late through an unknown radius or a wrong time
# zero, and how many independent values the traces count as when their shape is weighed against it.
_TIMING_DOUBT = 0.1
_UNKNOWN_SEPARATION_DOUBT = 0.3
_EVIDENCE = 600
_MODEL_ERROR = 0.003  # the share of the energy that no fit is trusted below


class Solution(NamedTuple):
    position: float
    depth: float
    velocity: float
    time: float
    quality: float


class _Geometry(NamedTuple):
    position: float
    depth: float
    velocity: float
    fading: float  # along the limbs: the soil's loss, the antennas' beams and any gain


def departure_ns(line: Line, velocity: float) -> float:
    """When the pulse left the antenna, on the line's axis, over soil of this velocity."""
    if line.direct_ns is None:
        return 0.0
    return line.direct_ns - direct_delay_ns(line.separation_m or 0, velocity, period_ns(line))


def aperture_m(depth: float, velocity: float, period: float) -> float:
    """Half the width that is fitted: to where the echo is two periods late, and at least 45°."""
    return max(depth, float(np.sqrt((depth + velocity * period) ** 2 - depth**2)))


def refine(line: Line, patch: Patch, apex: Apex, radius_m: float) -> Solution:
    """By whichever fits better: antennas on the ground, or straight rays."""
    echo = _Echo(line, patch, apex, radius_m)
    # AGC erases the amplitudes that tell the two apart, and real antennas are on the ground.
    levelled = any(step.step == "gain" and step.kind == "agc" for step in line.steps)
    models = [half_space] if levelled else [half_space, rays]
    fits = [(*echo.descend(model), model) for model in models]
    _, geometry, model = min(fits, key=lambda fit: fit[0])
    rough = echo.solution(model, geometry)
    if rough.quality == 0 or rough.depth <= radius_m:
        return rough
    # Again from there, so that neither the gate nor the answer depends on where the click was.
    apex = Apex(apex.energy, rough.position, rough.time, rough.depth - radius_m, rough.velocity)
    echo = _Echo(line, patch, apex, radius_m)
    return echo.solution(model, echo.descend(model)[1])


class _Echo:
    """The spectra of the traces about one apex, less their mean, to try models on."""

    def __init__(self, line: Line, patch: Patch, apex: Apex, radius_m: float) -> None:
        self.line, self.apex, self.period, self.radius_m = line, apex, patch.period, radius_m
        self.separation = line.separation_m or 0
        known = line.separation_m is not None or line.direct_ns is None
        self.doubt = _TIMING_DOUBT if known else _UNKNOWN_SEPARATION_DOUBT
        reach = aperture_m(apex.depth + radius_m, apex.velocity, patch.period)
        columns = patch.columns(apex.position, reach, _FITTED_TRACES)
        self.positions = patch.positions[columns]
        far = np.abs(self.positions - apex.position).max()
        late = 2 * (np.hypot(far, apex.depth) - apex.depth) / apex.velocity
        # The same gate for every trace, so that what is flat stays flat.
        beyond = np.maximum(apex.time - patch.times, patch.times - apex.time - late) / self.period
        gate = np.sin(np.pi / 2 * np.clip(2 - beyond, 0, 1)) ** 2
        rows = np.flatnonzero(gate)
        gated = patch.signal[np.ix_(rows, columns)] * gate[rows, None]
        size = max(len(rows), int(np.ptp(_LAGS) * self.period / patch.dt) + 1)
        ghz = fft.fftfreq(size, patch.dt)
        used = (ghz * self.period > 0.2) & (ghz * self.period < 2.4)
        self.ghz = ghz[used]
        spectra = fft.fft(gated - gated.mean(axis=1, keepdims=True), size, axis=0)[used]
        lead = apex.time - patch.times[rows[0]]
        self.spectra = spectra * np.exp(2j * np.pi * self.ghz * lead)[:, None]
        self.energy = float((np.abs(self.spectra) ** 2).sum()) + 1e-300
        # Scaled so that it keeps energy.
        self.to_lags = np.exp(2j * np.pi * np.outer(_LAGS * self.period, self.ghz))
        self.to_lags *= np.sqrt((_LAGS[1] - _LAGS[0]) * self.period / (size * patch.dt))

    def descend(self, model: Model) -> tuple[float, _Geometry]:
        apex = self.apex

        def geometry(at: np.ndarray) -> _Geometry:
            """`at[1]` keeps the apex's time and `at[2]` its curvature: the cost's two valleys."""
            across, timed, curved, fading = np.clip(at, [-2, -1, -0.5, -4], [2, 1, 0.5, 12])
            return _Geometry(
                float(apex.position + across * apex.velocity * self.period),
                float((apex.depth + self.radius_m) * np.exp(timed + curved)),
                float(np.clip(apex.velocity * np.exp(timed - curved), SPEEDS[0], SPEEDS[-1])),
                float(fading),
            )

        start = np.vstack([np.zeros(4), np.diag([0.05, -0.06, 0.03, 0.5])])
        found = optimize.minimize(
            lambda at: self._cost(model, geometry(at)),
            start[0],
            method="Nelder-Mead",
            options={"initial_simplex": start, "xatol": 0.005, "fatol": 0.02, "maxfev": 250},
        )
        return found.fun, geometry(found.x)

    def _stacked(self, model: Model, at: _Geometry) -> tuple[np.ndarray, np.ndarray, float]:
        """The model less its mean with rows of length 1, the traces' share in it, and the time
        at which the pulse peaks at the apex."""
        offsets = self.positions - at.position
        longer = path_m(offsets, at.depth, self.separation) / path_m(0, at.depth, self.separation)
        echo = model(self.ghz, offsets, at.depth, at.velocity, self.separation)
        echo *= longer**-at.fading
        curved = echo - echo.mean(axis=1, keepdims=True)
        length = np.linalg.norm(curved, axis=1) + 1e-30
        curved /= length[:, None]
        stack = (curved.conj() * self.spectra).sum(axis=1)
        pulse = np.abs(self.to_lags @ (stack * np.linalg.norm(echo, axis=1) / length))
        lag = np.interp(peak_at(pulse, int(pulse.argmax())), np.arange(len(_LAGS)), _LAGS)
        return curved, stack, float(self.apex.time + self.period * lag)

    def _cost(self, model: Model, at: _Geometry) -> float:
        _, stack, time = self._stacked(model, at)
        left = 1 - _PULSE_WINDOW @ np.abs(self.to_lags @ stack) ** 2 / self.energy
        travel = (path_m(0, at.depth, self.separation) - 2 * self.radius_m) / at.velocity
        mistimed = (time - departure_ns(self.line, at.velocity) - travel) / self.period
        return float(_EVIDENCE * np.log(max(left, 0) + _MODEL_ERROR) + (mistimed / self.doubt) ** 2)

    def solution(self, model: Model, at: _Geometry) -> Solution:
        curved, stack, time = self._stacked(model, at)
        short = self.to_lags.conj().T @ (_PULSE_WINDOW * (self.to_lags @ stack))
        offsets = self.positions - at.position
        flatten = rays(self.ghz, offsets, at.depth, at.velocity, self.separation).conj()
        on_curve = self.to_lags[np.abs(self.apex.time + _LAGS * self.period - time) <= self.period]
        before, after = (
            (np.abs(on_curve @ (spectra * flatten)) ** 2).sum(axis=0)
            for spectra in (self.spectra, self.spectra - short[:, None] * curved)
        )
        # A free pulse explains about one trace in all of any noise, and the search a few more.
        chance = min(2 / len(offsets), 0.9)
        explained = min(
            1 - after[limb].sum() / (before[limb].sum() + 1e-300) if limb.sum() > 1 else 0
            for limb in (offsets < 0, offsets > 0)
        )
        quality = max((explained - chance) / (1 - chance), 0)
        return Solution(at.position, at.depth, at.velocity, time, float(quality))
