from dataclasses import fields, replace

import numpy as np
import pytest
import segyio
from PIL import Image

import mercek
from ml.core.errors import InputError
from ml.radar.files.exports import WRITERS
from ml.radar.files.line import Line
from tests.ml.radar.files.instrument_files import gprmax, read, samples

LINE = Line(
    np.float32(samples()),
    dt_ns=0.004717308673499368,
    step_m=0.0125,
    start_ns=-0.25,
    start_m=3.5,
    antenna_mhz=400,
    separation_m=0.04,
    coordinates=np.linspace([41, -29, 100], [41.0001, -29.0001, 101], 12),
    notes=("Çayır.", "Two."),
    period_ns=0.1,
    direct_ns=0.02,
)


@pytest.fixture
def series(tmp_path):
    (tmp_path / "in").mkdir()
    for number, trace in enumerate(samples().T, 1):
        gprmax(tmp_path / f"in/scene{number}.out", trace, x=0.09 + 0.01 * number)
    return tmp_path / "in"


def test_a_file_for_each_trace_is_joined_in_numeric_order(series, tmp_path):
    assert mercek.run("radar.process", series, out=tmp_path / "out")["synthetic"]
    scan = read(tmp_path / "out/bscan.out")
    assert (scan.data == samples()).all()
    assert (scan.start_m, scan.step_m, scan.separation_m) == (0.1, 0.01, 0.04)


def test_a_gap_in_a_series_is_named(series):
    (series / "scene7.out").unlink()
    with pytest.raises(InputError, match=r"scene8\.out is not the trace after scene6\.out"):
        mercek.run("radar.process", series)


def test_numbered_files_of_whole_lines_are_not_joined(series):
    for number in (1, 2):
        gprmax(series / f"line{number}.out", samples())
    written = set(mercek.run("radar.process", series)["files"])
    assert {"line1.out", "line2.out", "scene_series.out"} <= written


@pytest.mark.parametrize(
    "line", [LINE, Line(LINE.data, 1, simulated=True, timed=False, zeroed=True)]
)
def test_everything_about_a_line_survives_hdf5(tmp_path, line):
    WRITERS[".out"](tmp_path / "a.out", line)
    back = read(tmp_path / "a.out")
    for field in fields(line):
        assert np.array_equal(getattr(back, field.name), getattr(line, field.name)), field.name


def test_segy_keeps_the_samples_the_exact_dt_and_the_positions(tmp_path):
    WRITERS[".sgy"](tmp_path / "a.sgy", replace(LINE, coordinates=None))
    back = read(tmp_path / "a.sgy")
    assert (back.data == LINE.data).all() and back.dt_ns == pytest.approx(LINE.dt_ns, rel=1e-14)
    assert (back.start_m, back.step_m, back.separation_m) == pytest.approx((3.5, 0.0125, 0.04))
    with segyio.open(tmp_path / "a.sgy", ignore_geometry=True) as file:
        assert segyio.dt(file) == 5  # picoseconds, as other radar software expects


def test_segy_keeps_gps_and_the_spacing_together(tmp_path):
    coordinates = LINE.coordinates.copy()
    coordinates[0] = np.nan
    WRITERS[".sgy"](tmp_path / "a.sgy", replace(LINE, coordinates=coordinates))
    back = read(tmp_path / "a.sgy")
    np.testing.assert_allclose(back.coordinates[:, :2], coordinates[:, :2], atol=2e-7, rtol=0)
    assert back.step_m == pytest.approx(0.0125)


def test_a_png_has_a_pixel_for_each_sample(tmp_path):
    WRITERS[".png"](tmp_path / "a.png", LINE)
    pixels = np.asarray(Image.open(tmp_path / "a.png"))
    assert np.corrcoef(pixels.ravel(), LINE.data.ravel())[0, 1] > 0.999
