"""Scan number i of a dataset, which depends only on the settings, the seed and i."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ml.radar.generation.ground import moist_soil, stone_cells, water_field
from ml.radar.generation.settings import Kind, Settings, Survey, UnevenSoil, UniformSoil
from ml.radar.scan import BScan
from ml.radar.simulation.geometry import Patch, shape_patches
from ml.radar.simulation.grid import Grid, build_grid
from ml.radar.simulation.scene import METAL, Cylinder, Receiver, Scene, Source, Waveform
from ml.radar.simulation.solve import simulate_grid

# Each has a stream of random numbers to itself, so that more noise or clutter moves nothing else.
_ORDER, _SOIL, _OBJECT, _CLUTTER, _NOISE = range(5)


class Labels(NamedTuple):
    """What does not apply is None. Of uneven soil, the means are given."""

    target: str  # "target" or "clutter"
    soil: str
    object: Kind
    x_m: float | None
    depth_m: float | None
    radius_m: float | None
    permittivity: float | None
    soil_permittivity: float
    soil_conductivity_s_per_m: float
    further_objects: int
    noise_v_per_m: float


class Buried(NamedTuple):
    kind: Kind
    x_m: float
    depth_m: float
    radius_m: float
    permittivity: float | None  # of all but metal


_Place = tuple[float | None, float | None, float | None, float | None]


class Drawn(NamedTuple):
    grid: Grid  # ready for a solver
    labels: Labels
    buried: list[Buried]  # the further objects, and last the labelled one


@dataclass(frozen=True)
class LabelledScan:
    scan: BScan
    clean: np.ndarray  # `scan.data` before noise and rounding
    labels: Labels
    solver: str


def labelled_scan(settings: Settings, seed: int, index: int, threads: int = 1) -> LabelledScan:
    grid, labels, _ = draw_scene(settings, seed, index)
    simulation, every = simulate_grid(grid, threads=threads), settings.survey.keep_every
    clean = simulation.scan.data[: grid.iterations // every * every : every].copy()
    rng = _stream(seed, index, _NOISE)
    data = with_noise(clean, labels.noise_v_per_m, settings.resolution, rng)
    scan = replace(simulation.scan, data=data, dt_ns=simulation.scan.dt_ns * every)
    return LabelledScan(scan, clean, labels, simulation.solver)


def with_noise(
    clean: np.ndarray, deviation: float, resolution: float, rng: np.random.Generator
) -> np.ndarray:
    """Add white Gaussian noise, and round to multiples of `resolution` unless that is 0."""
    data = clean + np.float32(deviation) * rng.standard_normal(clean.shape, np.float32)
    return np.rint(data / resolution) * resolution if resolution else data


def draw_scene(settings: Settings, seed: int, index: int) -> Drawn:
    """The model behind a scan."""
    pairs = list(product(settings.soils, settings.objects))
    block, place = divmod(index, len(pairs))
    soil, kind = pairs[_stream(seed, block, _ORDER).permutation(len(pairs))[place]]
    survey, scene = settings.survey, _survey_scene(settings.survey)
    ground = _ground(_stream(seed, index, _SOIL), survey, scene, soil)

    rng, objects = _stream(seed, index, _CLUTTER), []
    noise = round(rng.uniform(*settings.noise), 6)
    further = int(rng.integers(int(settings.clutter[0]), int(settings.clutter[1]) + 1))
    line = survey.start_m, survey.start_m + survey.step_m * (survey.traces - 1)
    for choice in rng.integers(len(settings.clutter_objects), size=further):
        anywhere = replace(settings, x=line)
        objects.append(_bury(rng, anywhere, scene, settings.clutter_objects[choice]))
    if kind != "none":  # last, so that nothing covers it
        objects.append(_bury(_stream(seed, index, _OBJECT), settings, scene, kind))
    patches, buried = [ground, *(patch for patch, _ in objects)], [one for _, one in objects]

    where: _Place = buried[-1][1:] if kind != "none" else (None,) * 4
    labels = Labels(
        "target" if kind == settings.target else "clutter",
        soil.name,
        kind,
        *where,
        round(float(np.mean(ground.permittivity)), 6),
        round(float(np.mean(ground.conductivity)), 9),
        further,
        noise,
    )
    return Drawn(build_grid(scene, survey.traces, patches), labels, buried)


def _stream(seed: int, index: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index, purpose)))


def _survey_scene(survey: Survey) -> Scene:
    y_m, half_m = survey.soil_m + survey.height_m, survey.separation_m / 2
    return Scene(
        width_m=survey.width_m,
        height_m=survey.soil_m + survey.air_m,
        dx_m=survey.cell_m,
        dy_m=survey.cell_m,
        time_window_s=survey.window_ns / 1e9,
        waveforms=(Waveform(name="pulse", frequency_hz=survey.antenna_mhz * 1e6),),
        sources=(Source(x_m=survey.start_m - half_m, y_m=y_m, waveform="pulse"),),
        receivers=(Receiver(x_m=survey.start_m + half_m, y_m=y_m),),
        source_step_m=(survey.step_m, 0),
        receiver_step_m=(survey.step_m, 0),
    )


def _ground(
    rng: np.random.Generator, survey: Survey, scene: Scene, soil: UniformSoil | UnevenSoil
) -> Patch:
    shape = scene.node(survey.width_m, survey.soil_m)
    inside = np.broadcast_to(True, shape)
    if isinstance(soil, UniformSoil):
        return Patch(inside, rng.uniform(*soil.permittivity), rng.uniform(*soil.conductivity))
    water = water_field(rng, shape, *soil.water) / 100
    permittivity, conductivity = moist_soil(water, survey.antenna_mhz * 1e6)
    return Patch(inside, permittivity, soil.loss * conductivity)


def _bury(
    rng: np.random.Generator, settings: Settings, scene: Scene, kind: Kind
) -> tuple[Patch, Buried]:
    """One object, centred on a node."""
    cell_m = settings.survey.cell_m
    surface = scene.node(0, settings.survey.soil_m)[1]
    first, last = (scene.node(settings.x[end], settings.depth[end]) for end in (0, 1))
    i, down = map(int, rng.integers(first, last, endpoint=True))
    radius_m = round(rng.uniform(*settings.stone_radius if kind == "stone" else settings.radius), 6)
    if kind == "stone":
        inside = stone_cells(rng, radius_m / cell_m, settings.roughness)
        corner = np.array([i, surface - down]) - len(inside) // 2
        # A stone may be cut off by the surface, or by the domain's edge.
        (i0, j0), (i1, j1) = np.maximum(0, -corner), np.array([scene.size[0], surface]) - corner
        patch = Patch(inside[i0:i1, j0:j1], corner=(corner[0] + i0, corner[1] + j0))
    else:
        x_m, y_m = i * cell_m, (surface - down) * cell_m
        wire = Cylinder(x_m=x_m, y_m=y_m, radius_m=radius_m, material=METAL)
        (patch,) = shape_patches(scene, [wire])
    permittivity = None
    if kind != "metal":
        permittivity = round(rng.uniform(*getattr(settings, f"{kind}_permittivity")), 6)
        patch = replace(patch, permittivity=permittivity, conductivity=0.0)
    place_m = round(i * cell_m, 6), round(down * cell_m, 6)
    return patch, Buried(kind, *place_m, radius_m, permittivity)
