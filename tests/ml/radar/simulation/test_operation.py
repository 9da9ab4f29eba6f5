import io
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.runner import execute
from ml.radar.scan import BScan
from ml.radar.simulation.operation import inspect_scene
from ml.radar.simulation.output import write_merged
from ml.radar.simulation.solve import simulate_scene


@pytest.fixture
def simulate(tmp_path):
    def run(*items, threads=1, listener=lambda kind, data: None, **values):
        operation, out = find_operation("radar.simulate"), Path(tempfile.mkdtemp(dir=tmp_path))
        context = Context(out, threads, listener=listener)
        return execute(operation, items, operation.validate(values), context), out

    return run


def test_one_scene_gives_bscan_out_in_gprmaxs_merged_layout(simulate, item, scene):
    result, out = simulate(item("#snapshot: 0 0 0 1 1 1 1 1 1 1e-9 snap"), traces=4)
    assert result["synthetic"]
    assert result["metrics"]["traces"] == 4
    assert "wire.in: Ignored" in result["notes"][-1]
    with h5py.File(out / "bscan.out") as file:
        assert np.array_equal(file["rxs/rx1/Ez"], simulate_scene(scene(), 4).scan.data)
        assert (file.attrs["Title"], file.attrs["Iterations"]) == ("A wire in sand", 425)
        assert file.attrs["dt"] == pytest.approx(4.717308673499368e-12, rel=1e-15, abs=0)
        assert file.attrs["rxsteps"].tolist() == [5, 0, 0]
        along_m = file["trace_metadata/srcs/src1/Position"][:, 0]
        assert along_m == pytest.approx([0.04, 0.05, 0.06, 0.07])


def test_a_bare_receiver_writes_all_six_components(simulate, item):
    _, out = simulate(item("#rx: 0.06 0.11 0"), traces=1)
    with h5py.File(out / "bscan.out") as file:
        live = {name: data[:].any() for name, data in file["rxs/rx1"].items()}
    assert live == {"Ex": False, "Ey": False, "Ez": True, "Hx": True, "Hy": True, "Hz": False}


def test_the_same_scene_gives_the_same_bytes(simulate, item):
    first, second = (simulate(item(), threads=n)[1] / "bscan.out" for n in (1, 2))
    assert first.read_bytes() == second.read_bytes()


def test_several_scenes_each_get_a_file_and_share_the_progress(simulate, item):
    events = []
    items = [item(name=name) for name in ("site/a.in", "b.in", "b.IN")]
    result, _ = simulate(*items, traces=3, listener=lambda kind, data: events.append(data))
    assert {"site/a.out", "b.out", "b.in.2.out"} < set(result["files"])
    assert result["summary"] == "Simulated 9 traces of 3 scenes."
    shares = [event["fraction"] for event in events]
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_fault_in_a_later_scene_is_named_before_any_is_run(simulate, item):
    events = []
    items = item(name="a.in"), item("#rx_steps: 0.1 0 0", name="b.in")
    with pytest.raises(InputError, match=r"^b\.in: On trace 3") as caught:
        simulate(*items, traces=3, listener=lambda *event: events.append(event))
    assert (caught.value.field, events) == ("traces", [])


def test_a_field_that_overflows_is_refused(simulate, item):
    huge = item(
        "#waveform: gaussiandotdot 1e12 2e11 pulse",
        "#dx_dy_dz: 1e-4 1e-4 0.002",
        "#domain: 0.01 0.01 0.002",
        "#time_window: 80",
        "#hertzian_dipole: z 0.005 0.005 0 pulse",
        "#rx: 0.005 0.005 0 rx1 Ez",
        "#box: 0 0 0 0.01 0.01 0.002 free_space",
        "#cylinder: 0 0 0 0 0 0.002 0.001 pec",
    )
    with pytest.raises(InputError, match="Lower the amplitude"):
        simulate(huge, traces=1)


SURVEY = (
    "#domain: 0.5 0.5 0.002",
    "#time_window: 8e-9",
    "#box: 0 0 0 0.5 0.4 0.002 sand",
    "#hertzian_dipole: z 0.08 0.4 0 pulse",
    "#rx: 0.12 0.4 0 rx1 Ez",
    "#cylinder: 0.25 0.3 0 0.25 0.3 0.002 0.006 pec",
)


def test_auto_takes_the_scattering_solver_for_a_wire_and_gives_the_same_scan(scene, error):
    chosen, general = (simulate_scene(scene(*SURVEY), 20, solver) for solver in ("auto", "fdtd"))
    assert (chosen.solver, general.solver) == ("scattering", "fdtd")
    assert error(chosen.scan.data, general.scan.data) < 1e-4


@pytest.mark.parametrize(
    "change",
    [
        "#material: 4 0.01 2 0 sand",
        "#rx: 0.12 0.4 0",
        "#waveform: sine 1 1e9 pulse",
        "#cylinder: 0.2 0.2 0 0.2 0.2 1 0.1 free_space",
    ],
)
def test_auto_takes_fdtd_where_scattering_would_be_wrong_or_slow(scene, change):
    assert simulate_scene(scene(*SURVEY, change), 20).solver == "fdtd"


def test_the_scattering_solver_on_request_says_what_it_cannot_do(simulate, item):
    result, _ = simulate(item(*SURVEY, "#rx: 0.12 0.4 0"), traces=2, solver="scattering")
    assert "gives only Ez" in result["notes"][-1]
    with pytest.raises(InputError, match=r"^wire\.in: .*solver=fdtd") as caught:
        simulate(item(*SURVEY, "#material: 4 0.01 2 0 sand"), traces=2, solver="scattering")
    assert caught.value.field == "solver"


def test_the_scan_knows_its_survey(scene):
    scan = simulate_scene(scene(), 3).scan
    assert scan.positions == pytest.approx([0.05, 0.06, 0.07])
    assert (scan.separation_m, scan.antenna_mhz, scan.simulated) == (0.02, 2000, True)
    midpoint_gather = simulate_scene(scene("#src_steps: -0.01 0 0"), 3).scan
    assert (midpoint_gather.step_m, midpoint_gather.separation_m) == (None, None)


def test_any_scan_can_be_written_with_further_attributes(tmp_path):
    scan = BScan(np.arange(6, dtype=np.float32).reshape(3, 2), 0.5, step_m=0.02, start_ns=-1)
    write_merged(tmp_path / "line.out", scan, "Line 7", recipe="dewow")
    with h5py.File(tmp_path / "line.out") as file:
        assert np.array_equal(file["rxs/rx1/Ez"], scan.data)
        assert file["rxs/rx1/Ez"].attrs["TimeSampleOffset"] == -1e-9
        assert [file.attrs[name] for name in ("dt", "step_m", "recipe")] == [5e-10, 0.02, "dewow"]
        assert "antenna_mhz" not in file.attrs


def test_a_scenes_thumbnail_shows_air_over_soil_and_the_wire(item):
    facts, jpeg = inspect_scene(item())
    assert (facts["summary"], facts["traces"]) == ("0.2 × 0.16 m, 1 object", 13)
    picture = Image.open(io.BytesIO(jpeg)).convert("L")
    assert picture.size == (320, 256)
    air, soil, wire = (picture.getpixel(at) for at in ((250, 20), (250, 200), (160, 144)))
    assert air > soil + 30 > wire + 100
