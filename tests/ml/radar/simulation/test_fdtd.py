import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.core.items import Item
from ml.radar.simulation import fdtd, kernel
from ml.radar.simulation.geometry import Patch
from ml.radar.simulation.grid import EPSILON_0, LIGHT_M_PER_S, MU_0, build_grid
from ml.radar.simulation.scene import Pml, Receiver, Scene, Source, Waveform
from ml.radar.simulation.scenefile import read_scene
from ml.radar.simulation.shots import crossing_steps, light_cone, plan_shots
from ml.radar.simulation.solve import simulate_scene


def plain_fdtd(grid, trace):
    """Ez, Hx and Hy as (3, receivers, iterations): every node at every step, in float64."""
    (nx, ny), pml, dt = grid.scene.size, grid.scene.pml_cells, grid.dt_s
    ez, hx, hy = fields = np.zeros((3, nx + 1, ny + 1))
    magnetic = grid.permeability is not None
    mu = MU_0 * (grid.permeability if magnetic else np.ones((2, nx + 1, ny + 1)))
    loss = grid.magnetic_loss if magnetic else 0
    db = 1 / (mu / dt + loss / 2)
    da = db * (mu / dt - loss / 2)
    cb = 1 / (EPSILON_0 * grid.permittivity / dt + grid.conductivity / 2)
    ca = cb * (EPSILON_0 * grid.permittivity / dt - grid.conductivity / 2)

    def derivative(axis, half):
        cells, cell = (nx, ny)[axis], (grid.dx_m, grid.dy_m)[axis]
        low, high = ((pml.left, pml.right), (pml.bottom, pml.top))[axis]
        place = np.arange(cells + 1) + half / 2
        sigma = 0
        for side, (depth, layer) in enumerate([(low - place, low), (place - cells + high, high)]):
            most = 4 / (MU_0 * LIGHT_M_PER_S * cell * grid.pml_index[2 * side + axis])
            sigma = sigma + (most * (depth.clip(0) / layer) ** 4 if layer else 0 * place)
        s = np.expand_dims(sigma * dt / (2 * EPSILON_0), 1 - axis)
        memory = np.zeros_like(ez)

        def of(field):
            plain = (np.roll(field, -half, axis) - np.roll(field, 1 - half, axis)) / cell
            stretched = (plain + memory) / (1 + s)
            memory[:] = ((1 - s) * memory - 2 * s * plain) / (1 + s)
            return stretched

        return of

    dez_dx, dez_dy, dhy_dx, dhx_dy = (derivative(a, h) for h in (1, 0) for a in (0, 1))
    records = []
    for step in range(grid.iterations):
        records.append(fields[:, *grid.receivers[trace].T])
        hx[:] = da[0] * hx - db[0] * dez_dy(ez)
        hy[:] = da[1] * hy + db[1] * dez_dx(ez)
        ez[:] = ca * ez + cb * (dhy_dx(hy) - dhx_dy(hx))
        for (i, j), current in zip(grid.sources[trace], grid.currents, strict=True):
            ez[i, j] -= cb[i, j] * current[step] / (grid.dx_m * grid.dy_m)
        ez[grid.pec] = ez[[0, -1]] = ez[:, [0, -1]] = 0
    return np.stack(records, -1)


@given(
    size=st.tuples(st.integers(46, 82), st.integers(46, 60)),
    pml=st.tuples(*[st.sampled_from([0, 1, 10, 16, 17])] * 4),
    dy_m=st.sampled_from([0.002, 0.0015]),
    sources=st.integers(1, 2),
    magnetic=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_the_kernel_agrees_with_plain_numpy_in_random_ground(
    size, pml, dy_m, sources, magnetic, seed
):
    random = np.random.default_rng(seed)
    scene = Scene(
        width_m=size[0] * 0.002,
        height_m=size[1] * dy_m,
        dx_m=0.002,
        dy_m=dy_m,
        iterations=131,
        pml_cells=Pml(**dict(zip(Pml.model_fields, pml, strict=True))),
        waveforms=[Waveform(name="pulse", kind="gaussian", frequency_hz=4e9)],
        sources=[Source(x_m=0.04 + 0.006 * k, y_m=0.04, waveform="pulse") for k in range(sources)],
        receivers=[Receiver(x_m=0.056, y_m=0.036)],
    )
    ranges = [(1, 3), (0, 0.2)] + [(1, 2), (0, 900)] * magnetic
    ground = Patch(
        np.ones((size[0], 25), bool), *(random.uniform(*r, (size[0], 25)) for r in ranges)
    )
    metal = Patch(random.random((8, 8)) < 0.2, conductivity=np.inf, corner=(15, 7))
    grid = build_grid(scene, 1, [ground, metal])

    found = fdtd.solve_components(grid, [["Ez", "Hx", "Hy"]])[0]

    for values, expected in zip(found.values(), plain_fdtd(grid, 0), strict=True):
        assert np.abs(values.T - expected).max() < 2e-5 * np.abs(expected).max()


@pytest.mark.parametrize(("solver", "most"), [("fdtd", 2e-5), ("auto", 1e-4)])
def test_our_scenes_match_what_gprmax_gave(recorded, error, solver, most):
    item, expected = recorded
    traces = expected["rx1/Ez"].shape[1]
    outputs = simulate_scene(read_scene(item)[0], traces, solver).outputs
    for key, values in expected.items():
        receiver, component = key.split("/")
        assert error(outputs[int(receiver[2:]) - 1][component], values) < most, key


def test_the_reference_scenes_and_their_scattered_fields_match_gprmax(shared_data, error):
    def both(name):
        folder = shared_data / "radar" / "gprmax"
        scene, _ = read_scene(Item.from_path(folder / f"{name}.in"))
        with h5py.File(folder / f"{name}_merged.out") as file:
            return simulate_scene(scene, 30, "fdtd", 2).scan.data, file["rxs/rx1/Ez"][:]

    names = ("damp_empty", "damp_plastic", "dry_pec", "wet_box_cylinder")
    scans = {name: np.array(both(name)) for name in names}
    assert all(error(*pair) < 2e-5 for pair in scans.values())
    assert error(*(scans["damp_plastic"] - scans["damp_empty"])) < 2e-4


def test_swapping_source_and_receiver_saves_shots_and_changes_no_trace(scene, error):
    grid = build_grid(scene("#time_window: 300"), 8)
    assert len(plan_shots(grid, [["Ez"]])) == 4
    assert len(plan_shots(grid, [["Ez", "Hx"]])) == 8
    expected = np.stack([plain_fdtd(grid, trace)[0] for trace in range(8)], -1)
    assert error(fdtd.solve(grid), expected) < 1e-5


@pytest.mark.parametrize("still", ["#src_steps: 0 0 0", "#rx_steps: 0 0 0"])
def test_a_gather_about_one_fixed_antenna_takes_one_shot(scene, still):
    assert len(plan_shots(build_grid(scene(still), 9), [["Ez"]])) == 1


@pytest.mark.parametrize("kind", ["ricker", "impulse"])
def test_skipping_what_lies_outside_the_light_cone_changes_nothing(scene, error, kind):
    deep_and_wide = scene(
        "#domain: 0.9 0.3 0.002",
        "#time_window: 330",
        f"#waveform: {kind} 1 3e9 pulse",
        "#box: 0 0 0 0.9 0.26 0.002 sand",
        "#hertzian_dipole: z 0.4 0.26 0 pulse",
        "#rx: 0.44 0.26 0 rx1 Ez",
        "#cylinder: 0.42 0.17 0 0.42 0.17 0.002 0.02 pec",
    )
    grid = build_grid(deep_and_wide, 1)
    cone = light_cone(plan_shots(grid, [["Ez"]])[0], crossing_steps(grid), grid.iterations)
    assert (cone[:, 1] - cone[:, 0]).prod(0).mean() < grid.pec.size / 3
    assert error(fdtd.solve(grid)[..., 0], plain_fdtd(grid, 0)[0]) < 2e-5


def test_a_receiver_that_the_wave_never_reaches_records_zeros(scene):
    far = scene("#domain: 2 0.16 0.002", "#time_window: 100", "#rx: 1.9 0.12 0 rx1 Ez")
    assert not simulate_scene(far, 2, "fdtd").scan.data.any()


def test_the_thread_count_changes_no_bit(scene):
    grid = build_grid(scene(), 9)
    assert np.array_equal(fdtd.solve(grid, 1), fdtd.solve(grid, 3))


@pytest.mark.parametrize("amplitude", [1e-30, 1e12])
def test_the_field_is_in_proportion_to_any_amplitude(scene, error, amplitude):
    unit = fdtd.solve(build_grid(scene(), 1))
    scaled = fdtd.solve(build_grid(scene(f"#waveform: ricker {amplitude} 2e9 pulse"), 1))
    assert error(scaled.astype(float) / amplitude, unit) < 1e-5


def test_one_compiled_kernel_serves_every_domain(scene):
    for width in (0.2, 0.31, 0.6):
        fdtd.solve(build_grid(scene(f"#domain: {width} 0.16 0.002", "#time_window: 20"), 1))
    assert len(kernel.run.signatures) == 1


def test_the_kernel_leaves_its_threads_arithmetic_as_it_was(scene, monkeypatch):
    monkeypatch.setattr(fdtd, "in_threads", lambda work, jobs, threads: map(work, jobs))
    fdtd.solve(build_grid(scene("#time_window: 20"), 1))
    assert np.float32(1e-38) / np.float32(100) > 0


def test_importing_the_solver_compiles_nothing_and_starts_no_thread():
    script = (
        "import threading, ml.radar.simulation.operation, ml.radar.simulation.kernel as kernel;"
        "assert threading.active_count() == 1 and not kernel.run.signatures"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
