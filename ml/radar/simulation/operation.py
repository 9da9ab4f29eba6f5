"""`radar.simulate`, and what a dataset shows of a scene."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from ml.core.context import Context
from ml.core.errors import naming
from ml.core.items import Item
from ml.core.result import Cell, Metric, Result, Table
from ml.formats.text import counted
from ml.radar.figures import bscan_figure
from ml.radar.simulation.grid import build_grid, time_steps, traces_that_fit
from ml.radar.simulation.output import write_simulation
from ml.radar.simulation.params import SimulateParams
from ml.radar.simulation.picture import thumbnail
from ml.radar.simulation.scenefile import read_scene
from ml.radar.simulation.solve import simulate_scene

SHOWN_SCANS = 6
_COLUMNS = ("file", "output", "solver", "traces", "samples", "dt_ns")
_SOLVERS = {"fdtd": "FDTD", "scattering": "the scattering solver"}


def simulate(inputs: Sequence[Item], params: SimulateParams, context: Context) -> Result:
    scenes = [read_scene(item) for item in inputs]
    for item, (scene, _) in zip(inputs[1:], scenes[1:], strict=True):
        with naming(item.name):  # so that a fault in the last scene does not waste the others' time
            build_grid(scene, params.traces)

    rows: list[list[Cell]] = []
    notes, figures, traces = [], [], 0
    for done, (item, name) in enumerate(zip(inputs, _output_names(inputs), strict=True)):
        scene, reading_notes = scenes[done]

        def progress(share: float, done: int = done) -> None:
            context.progress((done + share) / len(inputs), f"Simulating {inputs[done].name}")

        progress(0)
        with naming(item.name):
            result = simulate_scene(scene, params.traces, params.solver, context.threads, progress)
        scan, grid = result.scan, result.grid
        (context.out / name).parent.mkdir(parents=True, exist_ok=True)
        write_simulation(context.out / name, scan, grid, result.outputs)
        rows.append([item.name, name, result.solver, grid.traces, grid.iterations, scan.dt_ns])
        notes += [f"{item.name}: {note}" for note in (*reading_notes, *result.notes)]
        traces += grid.traces
        if done < SHOWN_SCANS:
            figures.append(bscan_figure(scene.title or item.name, scan))

    metrics = {"traces": Metric(traces, "Traces")}
    if len(inputs) == 1:
        summary = (
            f"Simulated {counted(traces, 'trace')} of {item.name}, {scan.times_ns[-1]:.3g} ns "
            f"long, by {_SOLVERS[result.solver]}."
        )
        metrics["samples"] = Metric(grid.iterations, "Samples in a trace")
        metrics["dt_ns"] = Metric(scan.dt_ns, "Time step", "ns")
    else:
        summary = f"Simulated {counted(traces, 'trace')} of {len(inputs):,} scenes."
    table = Table("scenes", "Scenes", _COLUMNS, rows)
    return Result(summary, metrics, notes, figures, tables=[table], synthetic=True)


def inspect_scene(item: Item) -> tuple[dict[str, Any], bytes]:
    scene, _ = read_scene(item)
    with naming(item.name):
        picture = thumbnail(scene)
    objects = len(scene.shapes) - len(scene.layers)
    facts = {
        "summary": f"{scene.width_m:g} × {scene.height_m:g} m, {counted(objects, 'object')}",
        "title": scene.title,
        "cells": list(scene.size),
        "samples": time_steps(scene)[1],
        "traces": traces_that_fit(scene),
    }
    return facts, picture


def _output_names(inputs: Sequence[Item]) -> list[str]:
    if len(inputs) == 1:
        return ["bscan.out"]
    names, seen = [], Counter[str]()
    for item in inputs:
        stem = str(PurePosixPath(item.name).with_suffix(""))
        seen[stem.lower()] += 1  # a.in and A.in are one name on some disks
        number = seen[stem.lower()]
        names.append(f"{stem}.out" if number == 1 else f"{item.name}.{number}.out")
    return names
