from typing import get_args

import numpy as np
import pytest

from ml.core.errors import InputError
from ml.radar.simulation.geometry import Patch
from ml.radar.simulation.grid import build_grid
from ml.radar.simulation.scene import Source, Waveform, WaveformKind
from ml.radar.simulation.waveforms import highest_frequency_hz, source_current


def test_a_node_takes_the_mean_of_its_four_cells_and_is_still_beside_metal(scene):
    grid = build_grid(scene(), 1)
    assert grid.permittivity[20, 59:62].tolist() == [4, 2.5, 1]
    assert grid.conductivity[20, 60] == 0.005
    assert np.isinf(grid.cell_conductivity).sum() == 32  # centres within three cells of a node
    assert np.flatnonzero(grid.pec[:, 35]).tolist() == list(range(47, 54))


def test_without_smoothing_a_shape_keeps_its_outline(scene):
    grid = build_grid(scene("#box: 0 0 0 0.2 0.12 0.002 sand n"), 1)
    assert grid.permittivity[20, 59:62].tolist() == [4, 4, 1]


def test_patches_put_any_materials_on_the_cells(scene):
    uneven = np.array([[5.0, 6.0], [7.0, 10.0]])
    grid = build_grid(scene(), 1, [Patch(uneven > 5, uneven, corner=(20, 30))])
    assert grid.cell_permittivity[20:22, 30:32].tolist() == [[4, 6], [7, 10]]
    assert grid.permittivity[21, 31] == 6.75


@pytest.mark.parametrize("values", [{"permittivity": 0.9}, {"conductivity": np.nan}])
def test_a_material_that_would_blow_up_is_refused(scene, values):
    with pytest.raises(InputError, match="unstable"):
        build_grid(scene(), 1, [Patch(np.ones((2, 2), bool), **values)])


@pytest.mark.parametrize(
    ("steps", "fit"),
    [
        (["0.01 0 0"] * 2, 13),
        (["-0.01 0 0"] * 2, 3),
        (["0 0 0", "0 0.004 0"], 6),
        (["0 0 0"] * 2, 1),
    ],
)
def test_by_default_the_line_runs_until_an_antenna_meets_the_pml(scene, steps, fit):
    assert build_grid(scene(f"#src_steps: {steps[0]}", f"#rx_steps: {steps[1]}")).traces == fit


def test_a_trace_in_the_pml_is_refused_before_running(scene):
    with pytest.raises(InputError, match=r"On trace 14 .*PML.*at most 13 traces") as caught:
        build_grid(scene(), 14)
    assert caught.value.field == "traces"


def test_coarse_cells_get_a_note_and_hopeless_ones_are_refused(scene):
    assert build_grid(scene(), 1).notes == ()
    assert "spans 5.4 cells" in build_grid(scene("#material: 25 0 1 0 sand"), 1).notes[0]
    with pytest.raises(InputError, match=r"spans 2\.7 cells.*Cells of 0\.54 mm"):
        build_grid(scene("#material: 25 0 4 0 sand"), 1)


def test_an_antenna_in_metal_gets_a_note(scene):
    assert "touches metal" in build_grid(scene("#rx: 0.1 0.07 0"), 1).notes[0]


@pytest.mark.parametrize(
    ("lines", "traces", "cause"),
    [
        (["#time_window: 1e-3"], 1, "it is in seconds"),
        (["#time_window: 100000", "#src_steps: 0 0 0", "#rx_steps: 0 0 0"], 5000, "output samples"),
        (["#time_window: 150000", "#domain: 6 6 0.002"], 100, "cell updates"),
        (["#domain: 220 0.16 0.002"], 0, "traces is over the limit"),
        (["#cylinder: 0.1 0.07 0 0.1 0.07 0.002 0.001 pec"], 1, "Shape 2, a cylinder .* no cell"),
        (["#cylinder: 5 0.07 0 5 0.07 0.002 0.01 pec"], 1, "no cell"),
    ],
)
def test_what_cannot_be_run_is_refused(scene, lines, traces, cause):
    with pytest.raises(InputError, match=cause):
        build_grid(scene(*lines), traces)


@pytest.mark.parametrize("kind", [k for k in get_args(WaveformKind) if k[:3] in ("gau", "ric")])
def test_a_pulses_highest_frequency_is_where_it_has_fallen_by_40_db(kind):
    waveform = Waveform(name="pulse", kind=kind, frequency_hz=1e9)
    current = source_current(Source(x_m=0, y_m=0, waveform="pulse"), waveform, 1e-11, 10_000)
    spectrum = np.abs(np.fft.rfft(current))
    highest_hz = np.fft.rfftfreq(10_000, 1e-11)[spectrum > spectrum.max() / 100].max()
    assert highest_frequency_hz(waveform) == pytest.approx(highest_hz, abs=1e8)
