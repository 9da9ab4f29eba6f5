"""wires.survey on a long simulated line, whose ground is made unlike its training ground.

    python -m benchmarks.wire_line [--seeds 1 2 3] [--keep FOLDER]

The training soil is one layer of Peplinski's clay on cells of 3.3 mm. This has two layers with a
wavy boundary, elongated patches, a trend along the line, Topp's relation and cells of 2 mm.
"""

import argparse
import csv
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import linear_sum_assignment

from ml.core.catalogue import find_operation
from ml.core.context import Context, usable_cores
from ml.core.items import Item
from ml.core.runner import execute
from ml.radar.generation.ground import stone_cells
from ml.radar.generation.scans import with_noise
from ml.radar.scan import BScan
from ml.radar.simulation.geometry import Patch, shape_patches
from ml.radar.simulation.grid import build_grid
from ml.radar.simulation.output import write_merged
from ml.radar.simulation.scene import METAL, Cylinder, Receiver, Scene, Source, Waveform
from ml.radar.simulation.solve import simulate_grid

LENGTH_M, WIRES, STONES = 20, 20, 60
CELL_M, SOIL_M, STEP_M = 0.002, 0.3, 0.01
# Each metre is simulated with this much of the same ground on each side, which is about as far as
# an echo through the soil can come from within the time window.
MARGIN_M = 0.5
NEAR_M = 0.05  # a detection counts within this distance of a wire, along and down

SCENE = Scene(
    width_m=1 + 2 * MARGIN_M,
    height_m=SOIL_M + 0.06,
    dx_m=CELL_M,
    dy_m=CELL_M,
    time_window_s=9e-9,
    waveforms=(Waveform(name="pulse", frequency_hz=1.5e9),),
    sources=(Source(x_m=MARGIN_M - 0.02, y_m=SOIL_M, waveform="pulse"),),
    receivers=(Receiver(x_m=MARGIN_M + 0.02, y_m=SOIL_M),),
    source_step_m=(STEP_M, 0),
    receiver_step_m=(STEP_M, 0),
)


def _ground(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Permittivity and conductivity, (cells along, cells up), with the stones in."""
    shape = SCENE.node(LENGTH_M + 2 * MARGIN_M, SOIL_M)

    def patches(size: tuple[int, ...], *cells: float) -> np.ndarray:
        field = gaussian_filter(rng.standard_normal(size), cells, mode="wrap")
        return field / field.std()

    boundary = shape[1] - 60 + 12 * patches(shape[:1], 150)
    lower = np.arange(shape[1]) < boundary[:, None]
    water = 0.14 + 0.05 * patches(shape[:1], 600)[:, None] + 0.03 * lower
    water = (water + 0.015 * patches(shape, 30, 8) + 0.008 * patches(shape, 3, 3)).clip(0.02, 0.35)
    permittivity = np.polyval([-76.7, 146, 9.3, 3.03], water)  # Topp, Davis and Annan (1980)
    conductivity = 0.003 + 0.7 * water**2
    for _ in range(STONES):
        inside = stone_cells(rng, rng.uniform(0.008, 0.025) / CELL_M, (0, 0.18))
        i = round((MARGIN_M + rng.uniform(0, LENGTH_M)) / CELL_M)
        j = shape[1] - len(inside) - int(rng.integers(0, 85))
        cells = np.s_[i : i + len(inside), j : j + len(inside)]
        permittivity[cells][inside], conductivity[cells][inside] = rng.uniform(4.5, 7), 0
    return permittivity, conductivity


def long_line(seed: int, material: str, threads: int) -> BScan:
    permittivity, conductivity = _ground(np.random.default_rng([seed, 0]))
    parts, places = [], wires(seed, material)
    for metre in range(LENGTH_M):
        cells = np.s_[round(metre / CELL_M) : round((metre + SCENE.width_m) / CELL_M)]
        soil = Patch(
            np.ones(permittivity[cells].shape, bool), permittivity[cells], conductivity[cells]
        )
        shapes = [
            Cylinder(x_m=x - metre + MARGIN_M, y_m=SOIL_M - depth, radius_m=radius, material=METAL)
            for x, depth, radius in places
            if abs(x - metre - 0.5) < 0.5 + MARGIN_M - 0.04
        ]
        buried = list(shape_patches(SCENE, shapes))
        if material == "plastic":
            buried = [replace(patch, permittivity=3.0, conductivity=0.0) for patch in buried]
        grid = build_grid(SCENE, round(1 / STEP_M), [soil, *buried])
        parts.append(simulate_grid(grid, "fdtd", threads).scan)
    clean = np.hstack([part.data[::8] for part in parts])
    data = with_noise(clean, 1, 0, np.random.default_rng([seed, 2]))
    return replace(parts[0], data=data, dt_ns=8 * parts[0].dt_ns, start_m=0)


def wires(seed: int, material: str) -> np.ndarray:
    """One in each metre: x, depth and radius, (WIRES, 3)."""
    rng = np.random.default_rng([seed, 1])
    x = (np.arange(WIRES) + rng.uniform(0.1, 0.9, WIRES)) * LENGTH_M / WIRES
    radii = (0.002, 0.005) if material == "metal" else (0.005, 0.01)
    return np.column_stack([x, rng.uniform(0.04, 0.2, WIRES), rng.uniform(*radii, WIRES)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--material", choices=("metal", "plastic"), default="metal")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--keep", type=Path, help="a folder for the lines and the simulations")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, items = options.keep or Path(scratch), []
        folder.mkdir(parents=True, exist_ok=True)
        for seed in options.seeds:
            path = folder / f"{options.material}-line-{seed}.out"
            if not path.exists():
                write_merged(path, long_line(seed, options.material, options.threads))
            items.append(Item.from_path(path))
        out, operation = Path(scratch) / "out", find_operation("wires.survey")
        out.mkdir()
        params, started = operation.validate({"material": options.material}), time.perf_counter()
        result = execute(operation, items, params, Context(out, options.threads, folder / "cache"))
        print(f"wires.survey took {time.perf_counter() - started:.0f} s: {result['metrics']}")
        with (out / "detections.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
    print("| line | wires found | false alarms | median depth error |\n|---|---|---|---|")
    for seed, item in zip(options.seeds, items, strict=True):
        places = [(row["x_m"], row["depth_m"]) for row in rows if row["file"] == item.name]
        found, truth = np.array(places, float).reshape(-1, 2), wires(seed, options.material)[:, :2]
        errors = np.abs(found[:, None] - truth)
        pairs = errors[linear_sum_assignment(errors.max(axis=2) > NEAR_M)]
        hits = pairs[pairs.max(axis=1) <= NEAR_M]
        depth = f"{1000 * np.median(hits[:, 1]):.0f} mm" if len(hits) else ""
        print(f"| {seed} | {len(hits)} of {WIRES} | {len(found) - len(hits)} | {depth} |")


if __name__ == "__main__":
    main()
