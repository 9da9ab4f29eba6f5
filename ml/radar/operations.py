"""The radar study, as the interfaces see it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ml.core.context import Context
from ml.core.items import Item
from ml.core.operation import Example, FileKind, Study
from ml.core.result import Result
from ml.radar.generation.params import GenerateParams
from ml.radar.processing.params import HyperbolaParams, ProcessParams
from ml.radar.simulation.params import SimulateParams

Inspection = tuple[dict[str, Any], bytes | None]


def _inspect_scan(item: Item) -> Inspection:
    from ml.radar.files.reading import inspect_scan

    return inspect_scan(item)


def _inspect_scene(item: Item) -> Inspection:
    from ml.radar.simulation.operation import inspect_scene

    return inspect_scene(item)


def _inspect_recipe(item: Item) -> Inspection:
    from ml.radar.processing.recipe import inspect_recipe

    return inspect_recipe(item)


def _generate_example(folder: Path) -> None:
    from ml.radar.example import generate

    generate(folder)


study = Study(
    "radar",
    "Ground-penetrating radar",
    "Simulate scenes, and process and interpret lines from real instruments.",
    example=Example("A simulated wire", _generate_example, "radar.hyperbola", {"radius_m": 0.004}),
    preload=("ml.radar.viewing", "ml.radar.simulation.operation", "ml.radar.generation.operation"),
    kinds=(
        FileKind(
            "radar",
            (".out", ".h5", ".hdf5", ".dzt", ".rd3", ".rd7", ".dt1", ".sgy", ".segy"),
            _inspect_scan,
            side_suffixes=(".dzg", ".rad", ".cor", ".hd"),
        ),
        FileKind("scene", (".in",), _inspect_scene),
        FileKind("recipe", (".recipe",), _inspect_recipe),
    ),
)


@study.operation("Simulate scenes", reads="scene")
def simulate(inputs: Sequence[Item], params: SimulateParams, context: Context) -> Result:
    """Compute the B-scan of each 2-D gprMax scene."""
    from ml.radar.simulation import operation

    return operation.simulate(inputs, params, context)


@study.operation("Generate labelled scans")
def generate(inputs: Sequence[Item], params: GenerateParams, context: Context) -> Result:
    """Simulate a labelled dataset of wires and stones in a range of soils."""
    from ml.radar.generation import operation

    return operation.generate(params, context)


@study.operation("Process radar lines", reads="radar image")
def process(inputs: Sequence[Item], params: ProcessParams, context: Context) -> Result:
    """Apply a recipe of steps to each radar line, and export it."""
    from ml.radar.processing import operation

    return operation.process(inputs, params, context)


@study.operation("Fit a hyperbola", reads="radar image")
def hyperbola(inputs: Sequence[Item], params: HyperbolaParams, context: Context) -> Result:
    """Find the soil's velocity and an object's depth from its hyperbola."""
    from ml.radar.processing import operation

    return operation.hyperbola(inputs, params, context)
