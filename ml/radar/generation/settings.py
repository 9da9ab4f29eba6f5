"""What a generated dataset is drawn from: the presets, and the user's changes to them."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from ml.core.errors import InputError
from ml.radar.generation.params import GenerateParams

Range = tuple[float, float]  # drawn from uniformly
Kind = Literal["plastic", "asphalt", "metal", "stone", "none"]


@dataclass(frozen=True)
class Survey:
    """A line over flat ground. The sizes include the absorbing layer, 10 cells on each side."""

    width_m: float
    soil_m: float
    air_m: float
    cell_m: float
    window_ns: float
    keep_every: int  # time steps to a sample
    antenna_mhz: float
    height_m: float  # of the antennas
    separation_m: float
    start_m: float  # the middle of the antennas on the first trace
    step_m: float
    traces: int


@dataclass(frozen=True)
class UniformSoil:
    name: str
    permittivity: Range
    conductivity: Range  # S/m


@dataclass(frozen=True)
class UnevenSoil:
    name: str
    water: Range  # per cent by volume, all of which one scan spans
    loss: float = 1  # its conductivity, over that of sandy clay


@dataclass(frozen=True)
class Settings:
    """Every run of `len(soils) × len(objects)` scans pairs each soil with each object once."""

    survey: Survey
    soils: tuple[UniformSoil | UnevenSoil, ...]
    target: Kind
    objects: tuple[Kind, ...]  # the labelled one in each scan
    x: Range  # m
    depth: Range  # m, to the centre
    radius: Range  # m, of a wire
    count: int  # by default
    plastic_permittivity: Range = (6, 6)
    asphalt_permittivity: Range = (4, 4)
    stone_permittivity: Range = (4.5, 7)
    stone_radius: Range = (0.008, 0.014)  # m
    roughness: Range = (0, 0.18)  # of each harmonic of a stone's outline, over its mean radius
    clutter: Range = (0, 0)  # how many further objects
    clutter_objects: tuple[Kind, ...] = ("stone",)
    noise: Range = (1, 1)  # V/m
    resolution: float = 0  # V/m, to which values are rounded


_UNIFORM = tuple(
    UniformSoil(name, (0.95 * permittivity, 1.05 * permittivity), (0.8 * loss, 1.2 * loss))
    for name, permittivity, loss in (("dry", 3, 0.001), ("damp", 8, 0.01), ("wet", 20, 0.05))
)
_UNEVEN = UnevenSoil("dry", (1, 13)), UnevenSoil("damp", (7, 19)), UnevenSoil("wet", (13, 25))

# What counts as dry, damp and wet within a range that the user gives.
_PERMITTIVITY_CLASSES = (1, 5), (5, 13), (13, math.inf)
_WATER_CLASSES = (0, 13), (7, 19), (13, math.inf)

PRESETS = {
    "benchmark": Settings(
        Survey(
            width_m=0.5,
            soil_m=0.5,
            air_m=0.1,
            cell_m=0.002,
            window_ns=10,
            keep_every=8,
            antenna_mhz=1500,
            height_m=0,
            separation_m=0.04,
            start_m=0.1,
            step_m=0.01,
            traces=30,
        ),
        _UNIFORM,
        target="plastic",
        objects=("plastic", "plastic", "asphalt", "stone"),
        x=(0.18, 0.32),
        depth=(0.05, 0.2),
        radius=(0.005, 0.01),
        count=120,
        resolution=0.25,
    ),
    "thesis": Settings(
        Survey(
            width_m=1,
            soil_m=0.17,
            air_m=0.07,
            cell_m=0.002,
            window_ns=7,
            keep_every=8,
            antenna_mhz=1500,
            height_m=0.03,
            separation_m=0.02,
            start_m=0.1,
            step_m=0.01,
            traces=81,
        ),
        _UNEVEN,
        target="metal",
        objects=("metal", "metal", "stone", "none"),
        x=(0.2, 0.8),
        depth=(0.01, 0.14),
        radius=(0.002, 0.005),
        count=12,
        stone_radius=(0.008, 0.025),
        clutter=(0, 3),
        clutter_objects=("stone", "stone", "plastic"),
    ),
}

_RANGES = (
    "depth",
    "radius",
    "plastic_permittivity",
    "stone_permittivity",
    "stone_radius",
    "roughness",
    "clutter",
    "noise",
)


def settings_from(params: GenerateParams) -> Settings:
    """The preset, with whatever `params` sets in place of its own ranges."""
    preset = PRESETS[params.preset]
    target = params.material or preset.target
    settings = replace(
        preset,
        soils=_soils(params) or preset.soils,
        target=target,
        objects=tuple(target if kind == preset.target else kind for kind in preset.objects),
        clutter_objects=tuple(kind for kind in preset.clutter_objects if kind != target),
    )
    for name in _RANGES:
        ends = _range(params, name, getattr(preset, name))
        settings = replace(settings, **{name: ends})  # type: ignore[arg-type]
    _check_fit(settings)
    return settings


def _is_set(params: GenerateParams, name: str) -> bool:
    return any(getattr(params, f"{name}_{end}") is not None for end in ("min", "max"))


def _range(params: GenerateParams, name: str, preset: Range) -> Range:
    given = getattr(params, f"{name}_min"), getattr(params, f"{name}_max")
    low, high = (end if value is None else value for value, end in zip(given, preset, strict=True))
    if low > high:
        raise InputError(
            ("The preset's " if given[0] is None else "")
            + f"{name}_min, {low:g}, is above "
            + ("the preset's " if given[1] is None else "")
            + f"{name}_max, {high:g}. Set both, with the smaller first.",
            f"{name}_max" if given[0] is None else f"{name}_min",
        )
    return low, high


def _soils(params: GenerateParams) -> tuple[UniformSoil | UnevenSoil, ...]:
    """The soils that `params` asks for, or none."""
    uniform = _is_set(params, "soil_permittivity") or _is_set(params, "soil_conductivity")
    if _is_set(params, "water"):
        if uniform:
            raise InputError(
                "Water makes the soil uneven, and decides its permittivity and conductivity. "
                "Unset either the water or those two.",
                "water_max" if params.water_min is None else "water_min",
            )
        water = _range(params, "water", (_UNEVEN[0].water[0], _UNEVEN[-1].water[1]))
        parts = _divided(water, _WATER_CLASSES)
        return tuple(replace(_UNEVEN[i], water=part) for i, part in parts)
    if not uniform:
        return ()
    soils, (dry, _, wet) = _UNIFORM, _UNIFORM
    if _is_set(params, "soil_permittivity"):
        whole = _range(params, "soil_permittivity", (dry.permittivity[0], wet.permittivity[1]))
        parts = _divided(whole, _PERMITTIVITY_CLASSES)
        soils = tuple(replace(_UNIFORM[i], permittivity=part) for i, part in parts)
    if _is_set(params, "soil_conductivity"):
        loss = _range(params, "soil_conductivity", (dry.conductivity[0], wet.conductivity[1]))
        soils = tuple(replace(soil, conductivity=loss) for soil in soils)
    return soils


def _divided(whole: Range, classes: tuple[Range, ...]) -> list[tuple[int, Range]]:
    """The part of `whole` in each class that has one. A single value goes to one class."""
    parts = [
        (i, (max(whole[0], low), min(whole[1], high))) for i, (low, high) in enumerate(classes)
    ]
    wide = [(i, (low, high)) for i, (low, high) in parts if low < high]
    return wide or [(i, (low, high)) for i, (low, high) in parts if low == high][:1]


def _check_fit(settings: Settings) -> None:
    radius, (shallowest, deepest) = settings.radius[1], settings.depth
    if radius > shallowest:
        raise InputError(
            f"A wire of radius {radius:g} m would stand out of the ground at a depth of "
            f"{shallowest:g} m. Raise depth_min or lower radius_max.",
            "depth_min",
        )
    floor = settings.survey.soil_m - 10 * settings.survey.cell_m
    if deepest + radius > floor + 1e-9:
        raise InputError(
            f"This preset's soil is {floor:g} m deep, which leaves no room for a wire of radius "
            f"{radius:g} m at {deepest:g} m. Lower depth_max or radius_max.",
            "depth_max",
        )
