"""From a scene to its B-scan, by whichever solver suits it."""

import math
from dataclasses import dataclass

import numpy as np

from ml.core.errors import InputError
from ml.radar.scan import BScan
from ml.radar.scattering import solver as scattering
from ml.radar.simulation import fdtd
from ml.radar.simulation.fdtd import Progress
from ml.radar.simulation.grid import Grid, build_grid
from ml.radar.simulation.params import Solver
from ml.radar.simulation.scene import Scene


@dataclass(frozen=True)
class Simulation:
    scan: BScan  # Ez at the first receiver
    outputs: list[dict[str, np.ndarray]]  # each receiver's components, (iterations, traces)
    solver: Solver  # the one that ran
    grid: Grid
    notes: tuple[str, ...]


def simulate_scene(
    scene: Scene,
    traces: int = 0,
    solver: Solver = "auto",
    threads: int = 1,
    progress: Progress | None = None,
) -> Simulation:
    """`traces=0` is as many as fit. `progress` is given the share done, on the caller's thread."""
    return simulate_grid(build_grid(scene, traces), solver, threads, progress)


def simulate_grid(
    grid: Grid, solver: Solver = "auto", threads: int = 1, progress: Progress | None = None
) -> Simulation:
    """Every receiver records Ez, besides the outputs that it names."""
    components = [sorted({"Ez", *receiver.outputs}) for receiver in grid.scene.receivers]
    only_ez, notes = all(names == ["Ez"] for names in components), grid.notes
    if solver == "auto":
        solver = "scattering" if only_ez and _scattering_suits(grid) else "fdtd"
    if solver == "fdtd":
        outputs = fdtd.solve_components(grid, components, threads, progress)
    else:
        outputs = [{"Ez": data} for data in scattering.solve(grid, threads, progress)]
        if not only_ez:
            notes += ("The scattering solver gives only Ez. For the others, use solver=fdtd.",)
    if not all(np.isfinite(data).all() for receiver in outputs for data in receiver.values()):
        raise InputError("The field is too strong for 32-bit numbers. Lower the amplitude.")
    return Simulation(_scan(grid, outputs[0]["Ez"]), outputs, solver, grid, notes)


def _scattering_suits(grid: Grid) -> bool:
    """By a count of the work and not by a clock, so that a scene always takes the same solver."""
    return scattering.estimated_seconds(grid) < fdtd.estimated_seconds(grid)


def _scan(grid: Grid, data: np.ndarray) -> BScan:
    """Positions are x where the line runs that way, and otherwise distances from its start."""
    scene, cell_m = grid.scene, np.array([grid.dx_m, grid.dy_m])
    source, receiver = grid.sources[0, 0], grid.receivers[0, 0]
    steps = np.array([scene.node(*scene.source_step_m), scene.node(*scene.receiver_step_m)])
    along_x, along_y = steps.mean(0) * cell_m
    runs_along_x = along_x > 0 and not along_y
    together = grid.traces == 1 or np.array_equal(*steps)
    return BScan(
        data,
        dt_ns=grid.dt_s * 1e9,
        step_m=math.hypot(along_x, along_y) or None,
        start_m=float(source[0] + receiver[0]) / 2 * grid.dx_m if runs_along_x else 0.0,
        antenna_mhz=grid.frequency_hz / 1e6,
        separation_m=math.hypot(*(receiver - source) * cell_m) if together else None,
        simulated=True,
    )
