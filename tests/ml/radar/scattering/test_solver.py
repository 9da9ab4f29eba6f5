from pathlib import Path

import h5py
import numpy as np
import pytest

from ml.core.errors import InputError
from ml.radar.scattering.solver import estimated_seconds, obstacle, solve
from ml.radar.simulation import fdtd
from ml.radar.simulation.grid import build_grid
from ml.radar.simulation.scenefile import parse_scene
from tests.ml.radar.scattering.plain_fdtd import plain_fdtd
from tests.ml.radar.scattering.random_scenes import compare, relative

WIRE = """\
#domain: 0.3 0.24 0.002
#dx_dy_dz: 0.002 0.002 0.002
#time_window: 4e-9
#material: 6 0.01 1 0 sand
#waveform: ricker 1 1.5e9 pulse
#hertzian_dipole: z 0.06 0.18 0 pulse
#rx: 0.1 0.18 0 rx1 Ez
#src_steps: 0.01 0 0
#rx_steps: 0.01 0 0
#box: 0 0 0 0.3 0.18 0.002 sand
#cylinder: 0.15 0.1 0 0.15 0.1 0.002 0.006 pec
"""


def grid_of(text, traces):
    return build_grid(parse_scene(text, "scene.in")[0], traces)


def wire(*lines, traces=12):
    """The wire's grid, with each line given put in place of its command's, or at the end."""
    commands = {line.split(":")[0]: line for line in [*WIRE.splitlines(), *lines]}
    return grid_of("\n".join(commands.values()), traces)


def merged(path):
    with h5py.File(path) as file:
        return file["rxs/rx1/Ez"][:].astype(float)


@pytest.mark.parametrize("name", ["damp_empty", "damp_plastic", "dry_pec", "wet_box_cylinder"])
def test_the_reference_scenes_match_gprmax(shared_data, name):
    folder = shared_data / "radar" / "gprmax"
    (found,) = solve(grid_of((folder / f"{name}.in").read_text(), 30), 2)
    assert found.dtype == np.float32
    assert relative(found, merged(folder / f"{name}_merged.out")) < 1e-4


def test_the_echo_of_the_plastic_wire_matches_gprmax(shared_data):
    folder, names = shared_data / "radar" / "gprmax", ["damp_plastic", "damp_empty"]
    found = [solve(grid_of((folder / f"{name}.in").read_text(), 30))[0] for name in names]
    wanted = [merged(folder / f"{name}_merged.out") for name in names]
    assert relative(found[0] - found[1], wanted[0] - wanted[1]) < 1e-3


@pytest.mark.parametrize("name", ["road", "lake", "concrete"])
def test_other_grounds_and_their_echoes_match_gprmax(name):
    """The .npz holds every fourth sample from gprMax 4.0.1, with the cylinders and without."""
    path = Path(__file__).parent / "scenes" / f"{name}.in"
    text = path.read_text()
    whole, empty = (solve(grid_of(t, 3))[0, ::4] for t in (text, text.split("#cylinder")[0]))
    with np.load(path.with_suffix(".npz")) as wanted:
        assert relative(whole, wanted["whole"]) < 1e-4
        assert relative(whole - empty, wanted["whole"] - wanted["empty"]) < 1e-3


def test_random_scenes_match_the_fdtd_or_are_declined():
    errors = [outcome for seed in range(40, 70) if not isinstance(outcome := compare(seed), str)]
    assert len(errors) >= 10
    assert (np.max(errors, axis=0) < [1e-4, 1e-3]).all()


@pytest.mark.parametrize("seed", [10428, 11144], ids=["slow tail", "guided wave"])
def test_the_scenes_that_need_extra_wavenumbers_match_the_fdtd(seed):
    assert (np.array(compare(seed)) < [1e-4, 1e-3]).all()


def test_the_answer_is_the_same_on_any_number_of_threads_and_progress_ends_at_one():
    shares = []
    assert np.array_equal(solve(wire()), solve(wire(), 3, shares.append))
    assert len(shares) > 1 and shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("amplitude", [1e-12, 1e12])
def test_the_field_is_in_proportion_to_the_current(amplitude):
    (found,) = solve(wire(f"#waveform: ricker {amplitude} 1.5e9 pulse"))
    assert relative(found.astype(float) / amplitude, solve(wire())[0]) < 1e-5


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("#pml_cells: 4", "at least 8 cells"),
        ("#pml_cells: 10 10 0 12 10 0", "as thick on the left"),
        ("#hertzian_dipole: z 0.024 0.18 0 pulse", "antenna comes within"),
        ("#dx_dy_dz: 0.002 0.0008 0.002", "twice as long"),
        ("#material: 6 0.01 2 0 sand", "magnetic"),
        ("#material: 6 6e7 1 0 sand", "conducts so well"),
        ("#box: 0 0 0 0.2 0.18 0.002 sand", "not in flat layers"),
        ("#box: 0 0 0 0.3 0.05 0.002 pec", "not in flat layers"),
        ("#cylinder: 0.03 0.1 0 0.03 0.1 0.002 0.006 pec", "object comes within"),
        ("#cylinder: 0.15 0.1 0 0.15 0.1 0.002 0.05 free_space", "objects cover"),
        ("#cylinder: 0.1 0.18 0 0.1 0.18 0.002 0.006 pec", "touches metal"),
        ("#cylinder: 0.15 0.166 0 0.15 0.166 0.002 0.006 pec", "cells of an object"),
        ("#waveform: ricker 0 1.5e9 pulse", "No current"),
        ("#waveform: impulse 1 1.5e9 pulse", "too short for the cells"),
        ("#waveform: contsine 1 1.5e9 pulse", "too short for the cells"),
        ("#time_window: 1e-9", "outlasts the time window"),
        ("#time_window: 2.2e-9", "before the echo"),
    ],
)
def test_it_says_why_it_does_not_apply(line, cause):
    assert obstacle(wire()) is None
    assert cause in obstacle(wire(line)) and estimated_seconds(wire(line)) == np.inf
    with pytest.raises(InputError, match=rf"{cause}.*solver=fdtd"):
        solve(wire(line))


def test_antennas_buried_far_apart_in_clay_are_declined():
    buried = "#hertzian_dipole: z 0.04 0.06 0 pulse", "#rx: 0.26 0.06 0"
    assert "absorbs" in obstacle(wire("#material: 6 0.3 1 0 sand", *buried, traces=1))


def test_a_line_that_would_fill_the_memory_is_declined():
    long = wire("#domain: 20 0.24 0.002", "#box: 0 0 0 20 0.18 0.002 sand")
    assert "too large" in obstacle(long)


def test_it_expects_to_beat_the_fdtd_on_a_wire_but_not_on_one_trace_over_a_boulder():
    boulder = wire("#cylinder: 0.15 0.1 0 0.15 0.1 0.002 0.036 free_space", traces=1)
    assert estimated_seconds(wire(traces=15)) < fdtd.estimated_seconds(wire(traces=15))
    assert estimated_seconds(boulder) > fdtd.estimated_seconds(boulder)


def test_a_faint_echo_matches_a_double_precision_fdtd():
    clay = "#material: 6 0.55 1 0 sand"
    grids = (
        wire(clay, traces=1),
        wire(clay, "#cylinder: 0.15 0.1 0 0.15 0.1 0.002 0.006 sand", traces=1),
    )
    whole, empty = map(plain_fdtd, grids)
    assert relative(empty, whole) < 2e-3
    assert relative(solve(grids[0]) - solve(grids[1]), whole - empty) < 1e-3
