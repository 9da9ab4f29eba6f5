"""The scenes that can be simulated for a user's scans, and telling whether theirs is one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ml.radar.files.line import Line
from ml.radar.focusing.hyperbolas import Focus
from ml.radar.focusing.lessons import LIBRARY_SEED, Course, View
from ml.radar.generation.scans import labelled_scan, with_noise
from ml.radar.generation.settings import PRESETS, Settings, Survey, UniformSoil
from ml.radar.scan import LIGHT_M_PER_NS, BScan

_SAMPLED_SCANS = 20
_LIKE = 0.15  # the most by which a mean trace differs from the scene's, over its size


class KnownScene(NamedTuple):
    settings: Settings  # the preset, with the kinds of object that a user's may differ by
    scans: int
    views: int
    varied: int  # one scan in so many has other antennas and soil; 0 for none


SCENES = {
    "benchmark": KnownScene(
        replace(
            PRESETS["benchmark"],
            objects=("plastic",) * 8 + ("asphalt",) * 4 + ("stone",) * 6 + ("metal", "none"),
        ),
        scans=4400,
        views=3,
        varied=4,
    ),
    "thesis": KnownScene(
        replace(PRESETS["thesis"], objects=("metal", "metal", "metal", "stone")),
        scans=720,
        views=4,
        varied=0,
    ),
}
_ANY_SOIL = (
    UniformSoil("dry", (2.5, 5), (0.0003, 0.01)),
    UniformSoil("damp", (7, 13), (0.003, 0.04)),
    UniformSoil("wet", (13, 26), (0.015, 0.1)),
)


def known_scene(scans: Sequence[Line]) -> str | None:
    """The scene with these scans' traces, time window and direct wave, at the same amplitude."""
    some = scans[:: max(len(scans) // _SAMPLED_SCANS, 1)]
    for name, scene in SCENES.items():
        if all(_laid_out_as(scan, scene.settings.survey) for scan in scans):
            differences = [_difference(scan, _empty_scans(name)) for scan in some]
            if np.median(differences) < _LIKE:
                return name
    return None


def _laid_out_as(scan: Line, survey: Survey) -> bool:
    samples, traces = scan.data.shape
    return (
        scan.timed
        and traces == survey.traces
        and abs((scan.step_m or survey.step_m) / survey.step_m - 1) < 0.01
        and abs(samples * scan.dt_ns / survey.window_ns - 1) < 0.03
    )


@cache
def _empty_scans(name: str) -> list[BScan]:
    settings = SCENES[name].settings
    short = replace(settings.survey, traces=4)
    empty = replace(settings, survey=short, objects=("none",), clutter=(0, 0))
    return [labelled_scan(empty, LIBRARY_SEED, index).scan for index in range(len(empty.soils))]


def _difference(scan: Line, empties: Sequence[BScan]) -> float:
    mean, times_ns = scan.data.mean(axis=1), scan.times_ns - scan.start_ns
    theirs = [np.interp(times_ns, one.times_ns, one.data.mean(axis=1)) for one in empties]
    return min(float(np.linalg.norm(mean - one) / np.linalg.norm(one)) for one in theirs)


def focus_of(survey: Survey) -> Focus:
    period_ns = 1000 / survey.antenna_mhz
    zero_ns = 2**0.5 * period_ns  # where a Ricker pulse peaks
    return Focus(
        period_ns=period_ns,
        zero_ns=zero_ns,
        periods=int((survey.window_ns - zero_ns) / period_ns),
        step_waves=survey.step_m / period_ns / LIGHT_M_PER_NS,
        traces=survey.traces,
        anchor="level",
    )


def course_for(name: str, scans: Sequence[Line]) -> Course:
    """The scene, mostly as `scans` were recorded.

    A net that knew nothing else would take any small difference for a stone. So some scans and
    views differ by as much as a model's range lets through.
    """
    scene, densities = SCENES[name], [_noise_density(scan) for scan in scans]
    usual, survey = scene.settings, scene.settings.survey

    def settings(index: int) -> Settings:
        if not scene.varied or index % scene.varied < scene.varied - 1:
            return usual
        cells = np.random.default_rng([LIBRARY_SEED, index, 1]).integers(-4, 7)
        apart_m = round(survey.separation_m + 2 * survey.cell_m * int(cells), 6)
        return replace(
            usual,
            survey=replace(survey, separation_m=apart_m),
            soils=_ANY_SOIL if index // scene.varied % 2 else usual.soils,
            clutter=(0, 1),
            clutter_objects=("plastic", "asphalt"),
        )

    def record(clean: np.ndarray, dt_ns: float, rng: np.random.Generator) -> View:
        if rng.random() < 0.3:
            clean = _retuned(clean, dt_ns, survey.antenna_mhz, rng.uniform(0.76, 1.2))
        factor = 1 if rng.random() < 0.7 else max(rng.uniform(-0.3, 2), 0)
        data = with_noise(clean, factor * rng.choice(densities) / dt_ns**0.5, 0, rng)
        if rng.random() < 0.08:  # as instruments stack traces
            data = uniform_filter1d(data, 3, axis=1, mode="nearest")
        return View(data, dt_ns)

    return Course(settings, record, focus_of(survey), scene.views)


def _retuned(clean: np.ndarray, dt_ns: float, mhz: float, factor: float) -> np.ndarray:
    """The scan that a Ricker pulse of `factor` times the frequency would have given.

    The ground is linear, so that is the ratio of the two spectra, as far as the first has any.
    """
    faded = np.pad(clean, [(0, len(clean)), (0, 0)], "linear_ramp")
    cycles = fft.rfftfreq(len(faded), dt_ns) * 1000 / mhz
    ratio = np.exp(cycles**2 * (1 - factor**-2) - (cycles / 3.8) ** 12) / factor**3
    spectra = fft.rfft(faded, axis=0) * ratio[:, None].astype(np.float32)
    return fft.irfft(spectra, axis=0)[: len(clean)]


def _noise_density(scan: Line) -> float:
    """The deviation of white noise times √ns, from the top quarter of the spectrum."""
    taper = np.hanning(len(scan.data))[:, None]
    power = np.abs(fft.rfft(scan.data * taper, axis=0)) ** 2 / np.sum(taper**2)
    return float(np.sqrt(power[-len(power) // 4 :].mean() * scan.dt_ns))
