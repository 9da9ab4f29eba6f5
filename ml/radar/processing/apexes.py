"""The coarse search for a hyperbola's apex, by stacking traces along trial curves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ml.radar.files.line import Line
from ml.radar.processing.echoes import path_m
from ml.radar.processing.pulse import analytic, measured_period_ns, period_ns, zero_ns
from ml.radar.scan import LIGHT_M_PER_NS

SPEEDS = np.geomspace(0.03, LIGHT_M_PER_NS, 40)  # m/ns: from water to air
_USUAL_SPEED = 0.1
_SAMPLES_A_PERIOD = 12
_PATCH_TRACES = 1000
_STACKED_TRACES = 60
_LEAST_TRACES = 5
_CANDIDATES = 6
_FAINTEST = 1e-4  # of the strongest sample: anything less is rounding, or a model's edge


class Apex(NamedTuple):
    energy: float
    position: float
    time: float
    depth: float
    velocity: float

    def is_near(self, other: "Apex", period: float) -> bool:
        apart = abs(self.position - other.position) / self.velocity
        return max(apart, abs(self.time - other.time)) < period / 2


@dataclass(frozen=True)
class Patch:
    """The traces about a click, as a complex (times, positions) signal less its flat part."""

    signal: np.ndarray
    times: np.ndarray
    positions: np.ndarray
    dt: float
    period: float

    def columns(self, middle: float, reach: float, most: int) -> np.ndarray:
        distance = np.abs(self.positions - middle)
        near = np.flatnonzero(distance <= max(reach, np.sort(distance)[_LEAST_TRACES - 1]))
        return near[:: -(-len(near) // most)]


def strong_echoes(
    line: Line, position: float | None, time: float | None
) -> list[tuple[float, float]]:
    """(position, time) of strong echoes that are not flat, at whichever of the two is set."""
    if position is not None and time is not None:
        return [(position, time)]
    period, positions = period_ns(line), line.positions
    rows = max(round(period / line.dt_ns / 2), 1)
    # An apex is level for about a wavelength, so a mean over that keeps it and cancels the limbs.
    level = int(np.clip(_USUAL_SPEED * period / (line.step_m or 1), 1, len(positions) / 8 + 1)) | 1
    bands = np.arange(0, max(len(line.data) - rows, 1), rows)
    energy = np.empty((len(bands), len(positions)), np.float32)
    for index, top in enumerate(bands):
        part = line.data[top : top + 2 * rows]
        part = part - np.median(part[:, :: len(positions) // 500 + 1], axis=1, keepdims=True)
        energy[index] = ndimage.uniform_filter1d(part, level, axis=1).var(axis=0)
    times = line.times_ns[bands] + rows * line.dt_ns
    energy[times < zero_ns(line) + period] = 0
    if time is not None:
        energy[np.abs(times - time) > 2 * period] = 0
    if position is not None:
        energy[:, np.abs(positions - position) > max(_USUAL_SPEED * period, line.step_m or 0)] = 0
    found = []
    for _ in range(_CANDIDATES):
        band, column = np.unravel_index(energy.argmax(), energy.shape)
        if energy[band, column] > 0:
            found.append((float(positions[column]), float(times[band])))
        width = _USUAL_SPEED * max(period, (times[band] - zero_ns(line)) / 4)
        energy[max(band - 2, 0) : band + 3, np.abs(positions - positions[column]) <= width] = 0
    return found


def _patch(line: Line, position: float, time: float) -> Patch | None:
    period, travel = period_ns(line), max(time - zero_ns(line), 0)
    farthest = LIGHT_M_PER_NS / 2 * (travel + 4 * period)
    near = np.flatnonzero(np.abs(line.positions - position) <= farthest)
    if len(near) < _LEAST_TRACES:
        return None
    columns = slice(near[0], near[-1] + 1, -(-len(near) // _PATCH_TRACES))
    limits = time - 0.2 * travel - 6 * period, time + travel + 8 * period
    top, end = np.searchsorted(line.times_ns, limits)
    data = line.data[top:end, columns]
    curved = data - np.median(data, axis=1, keepdims=True)
    if len(data) < 4 or np.abs(curved).max() <= _FAINTEST * np.abs(data).max():
        return None
    # The soil passes low frequencies best, so an echo can be slower than the antenna's name.
    period = float(np.clip(measured_period_ns(curved, line.dt_ns), period / 1.5, period * 2))
    ratio = period / _SAMPLES_A_PERIOD / line.dt_ns
    dt = line.dt_ns * (np.floor(ratio) if ratio >= 1 else 1 / np.ceil(1 / ratio))
    signal = analytic(curved, line.dt_ns, period, dt)
    times = line.times_ns[top] + dt * np.arange(len(signal))
    return Patch(signal, times, line.positions[columns], dt, period)


def search(line: Line, position: float, time: float) -> tuple[Patch, Apex] | None:
    """The curve near a click along which the most energy adds up on both limbs."""
    patch = _patch(line, position, time)
    if patch is None:
        return None
    zero, separation = zero_ns(line), line.separation_m or 0
    slack = max(1.5 * patch.period, 0.12 * (time - zero))
    times = time + np.linspace(-slack, slack, 2 * round(3 * slack / patch.period) + 1)
    best = None
    for velocity in SPEEDS:
        paths = velocity * (times - zero)
        possible = paths > np.hypot(separation, velocity * patch.period / 2)
        if possible.any():
            depths = np.sqrt(paths[possible] ** 2 - separation**2) / 2
            apex = _best_at(patch, position, times[possible], depths, velocity, separation)
            best = max(best or apex, apex)
    return (patch, best) if best and best.energy > 0 else None


def _best_at(
    patch: Patch,
    position: float,
    times: np.ndarray,
    depths: np.ndarray,
    velocity: float,
    separation: float,
) -> Apex:
    wavelength, step = velocity * patch.period, patch.positions[1] - patch.positions[0]
    slack = max(wavelength, 0.5 * depths.mean(), 2 * step)
    middles = position + np.linspace(-slack, slack, 25)
    columns = patch.columns(position, slack + max(depths.max(), wavelength), _STACKED_TRACES)
    # (times, middles, traces)
    offsets = (patch.positions[columns] - middles[:, None]).astype(np.float32)
    deep = depths.astype(np.float32)[:, None, None]
    path, apex_path = path_m(offsets, deep, separation), path_m(0.0, deep, separation)
    rows = (times[:, None, None] - patch.times[0]) / patch.dt + 0.5
    rows = (rows.astype(np.float32) + (path - apex_path) / float(velocity * patch.dt)).astype(int)
    weights = (apex_path / path) ** 2 * ((rows >= 0) & (rows < len(patch.times)))
    stack = patch.signal.take(rows * len(patch.positions) + columns, mode="clip") * weights
    left = (stack * (offsets < 0)).sum(axis=2)
    right = stack.sum(axis=2) - left
    # A sloping layer lies along one limb only, and then the product is small.
    energy = (left * right.conj()).real / ((weights**2).sum(axis=2) + 1e-9)
    row, middle = np.unravel_index(energy.argmax(), energy.shape)
    span = step * (columns[1] - columns[0])
    best = energy[row, middle] * span, middles[middle], times[row], depths[row], velocity
    return Apex(*map(float, best))
