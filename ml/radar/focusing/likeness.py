"""A range of simulated ground, surveyed as one real line was.

Maxwell's equations keep their form when lengths and times are scaled together. So every survey
is simulated with one pulse, and only its proportions to the wavelength are the user's.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.signal import hilbert

from ml.radar.focusing.hyperbolas import Focus
from ml.radar.focusing.lessons import LIBRARY_SEED, Course, View
from ml.radar.generation.scans import with_noise
from ml.radar.generation.settings import PRESETS, Kind, Settings, Survey, UnevenSoil
from ml.radar.scan import LIGHT_M_PER_NS

PERIODS = 11  # that are examined after the direct wave
WINDOW_WAVES = 3.2  # of line that are read at once
DEPTH_WAVES = (0.1, 1.1)
HIGHEST_WAVES = 0.17  # of antennas whose height is not known
VIEWS = 5

_MHZ = 1500
_PERIOD_NS = 1000 / _MHZ
_WAVE_M = _PERIOD_NS * LIGHT_M_PER_NS
_ZERO_NS = 2**0.5 * _PERIOD_NS
_LARGEST_CELL_M = 0.0034
_MARGIN_M = 0.08
RADIUS_WAVES = {"metal": (0.0125, 0.035), "plastic": (0.025, 0.05)}


def course_like(
    focus: Focus,
    material: Kind,
    separation_waves: float | None,
    height_waves: float | None,
    doubt: float,
) -> Course:
    """`doubt`, from 0 to 1, is how unlike the simulated antenna the user's may be."""
    step_m = round(focus.step_waves * _WAVE_M, 4)
    traces = max(round(WINDOW_WAVES / focus.step_waves), focus.traces)

    def settings(index: int) -> Settings:
        rng = np.random.default_rng([LIBRARY_SEED, index, 1])
        apart = rng.uniform(0.08, 0.3) if separation_waves is None else separation_waves
        height = max(rng.uniform(-1, 1), 0) * HIGHEST_WAVES
        height = height if height_waves is None else height_waves
        return _ground(rng, _survey(step_m, traces, apart * _WAVE_M, height * _WAVE_M), material)

    def record(clean: np.ndarray, dt_ns: float, rng: np.random.Generator) -> View:
        first = int(rng.integers(traces - focus.traces + 1))
        data = _distorted(clean[:, first : first + focus.traces], dt_ns, doubt, rng)
        data = data[: int((_ZERO_NS + (focus.periods + 1) * _PERIOD_NS) / dt_ns)]
        return View(data, dt_ns * rng.uniform(0.9, 1.1), first)

    scaled = focus.model_copy(update={"period_ns": _PERIOD_NS, "zero_ns": _ZERO_NS})
    return Course(settings, record, scaled, VIEWS)


def _survey(step_m: float, traces: int, separation_m: float, height_m: float) -> Survey:
    cell_m = step_m / math.ceil(step_m / _LARGEST_CELL_M)

    def on_grid(length_m: float) -> float:
        return round(length_m / cell_m) * cell_m

    half_m = max(on_grid(separation_m / 2), cell_m)
    start_m = on_grid(_MARGIN_M) + half_m
    return Survey(
        width_m=2 * start_m + step_m * (traces - 1),
        soil_m=on_grid(DEPTH_WAVES[1] * _WAVE_M + 0.03) + 10 * cell_m,
        air_m=on_grid(height_m) + 18 * cell_m,
        cell_m=cell_m,
        window_ns=_ZERO_NS + (PERIODS + 1) * _PERIOD_NS,
        keep_every=6,
        antenna_mhz=_MHZ,
        height_m=on_grid(height_m),
        separation_m=2 * half_m,
        start_m=start_m,
        step_m=step_m,
        traces=traces,
    )


def _ground(rng: np.random.Generator, survey: Survey, material: Kind) -> Settings:
    """From even dry sand to patchy wet clay, with a few stones and wires or nothing."""
    water, span = rng.uniform(1, 20), rng.uniform(0, 14)
    name = "dry" if water < 5 else "damp" if water < 12 else "wet"
    soil = UnevenSoil(name, (water, water + span), loss=0.03 + 1.1 * rng.random() ** 1.5)
    objects: tuple[Kind, ...] = (material, material, "stone", "stone", "stone")
    low, high = RADIUS_WAVES[material]
    return replace(
        PRESETS["thesis"],
        survey=survey,
        soils=(soil,),
        target=material,
        objects=("none",),
        depth=(DEPTH_WAVES[0] * _WAVE_M, DEPTH_WAVES[1] * _WAVE_M),
        radius=(low * _WAVE_M, high * _WAVE_M),
        plastic_permittivity=(2.2, 6),
        stone_permittivity=(4, 9),
        stone_radius=(0.006, 0.028),
        clutter=(0, 7),
        clutter_objects=objects,
    )


def _distorted(
    clean: np.ndarray, dt_ns: float, doubt: float, rng: np.random.Generator
) -> np.ndarray:
    """With noise, a gain that grows with time, and echoes of another strength and phase."""
    mean = clean.mean(axis=1, keepdims=True)
    turn = np.exp(doubt * (rng.normal(0, 0.9) + 1j * rng.normal(0, 0.5)))
    data = mean + (hilbert(clean - mean, axis=0) * turn).real
    data = with_noise(data, np.abs(mean).max() * 10 ** rng.uniform(-4.5, -2.6 + doubt / 2), 0, rng)
    late = np.clip((dt_ns * np.arange(len(data)) - _ZERO_NS) / _PERIOD_NS - 1, 0, None) / PERIODS
    gain = 1 + late * 30 * doubt**2 * max(rng.uniform(-1, 1), 0)
    return (data * gain[:, None]).astype(np.float32)
