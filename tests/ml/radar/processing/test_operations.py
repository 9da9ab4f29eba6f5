import csv

import numpy as np
import plotly.graph_objects
import pytest
from PIL import Image

import mercek
from ml.core.errors import InputError
from ml.radar.files.exports import write_hdf5
from tests.ml.radar.files.instrument_files import dzt, mala, read, samples
from tests.ml.radar.processing.planted import line, run

USUAL = "time_zero, dewow, bandpass, background, gain(kind=agc)"


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.fixture
def wire(tmp_path):
    write_hdf5(tmp_path / "wire.out", line((2, 0.6), noise=0.02))
    return tmp_path / "wire.out"


def test_the_saved_recipe_repeats_the_run(wire, tmp_path):
    result = mercek.run("radar.process", wire, steps=USUAL, export="all", out=tmp_path / "a")
    mercek.run("radar.process", wire, recipe=tmp_path / "a/steps.recipe", out=tmp_path / "b")
    assert (tmp_path / "a/bscan.out").read_bytes() == (tmp_path / "b/bscan.out").read_bytes()
    assert (read(tmp_path / "a/bscan.sgy").data == run(read(wire), USUAL).data).all()
    assert "bscan.png" in result["files"] and not result["synthetic"]
    assert "time_zero(at_ns=" in rows(tmp_path / "a/lines.csv")[0]["steps"]


def test_a_dataset_keeps_its_names_and_labels_and_loses_no_line(tmp_path):
    for folder in ("in/pipe", "in/void"):
        (tmp_path / folder).mkdir(parents=True)
    dzt(tmp_path / "in/pipe/A.dzt", samples(seed=0))
    mala(tmp_path / "in/pipe/a.rd3", samples(seed=1))
    dzt(tmp_path / "in/pipe/a_rd3.dzt", samples(seed=2))
    dzt(tmp_path / "in/void/a.dzt", samples(seed=3))
    mercek.run("radar.process", tmp_path / "in", out=tmp_path / "out")
    labels = [tuple(row.values()) for row in rows(tmp_path / "out/labels.csv")]
    names = ["pipe/A.out", "pipe/a_rd3.out", "pipe/a_rd3_dzt.out", "void/a.out"]
    assert labels == [(name, name[:4]) for name in names]
    for seed, name in enumerate(names):
        assert (read(tmp_path / "out" / name).data[2:] == samples(seed=seed)[2:]).all()


def test_a_channel_and_the_scales_can_be_chosen(tmp_path):
    path = dzt(tmp_path / "a.dzt", samples(), samples(seed=1))
    result = mercek.run("radar.process", path, channel=1, step_m=2, window_ns=4, out=tmp_path / "o")
    scan = read(tmp_path / "o/bscan.out")
    assert (scan.step_m, scan.dt_ns) == (2, 0.1) and (scan.data[2:] == samples(seed=1)[2:]).all()
    assert "Of 2 channels, only channel 1" in result["notes"][0]


def test_gprmaxs_empty_soil_is_subtracted_exactly(shared_data, tmp_path):
    scene, empty = (shared_data / f"radar/gprmax/damp_{n}_merged.out" for n in ("plastic", "empty"))
    mercek.run("radar.process", scene, steps="background(empty)", empty=empty, out=tmp_path)
    assert (read(tmp_path / "bscan.out").data == read(scene).data - read(empty).data).all()


def test_settings_that_would_be_ignored_are_refused(wire):
    with pytest.raises(InputError, match="No step uses the empty scan"):
        mercek.run("radar.process", wire, empty=wire)
    with pytest.raises(InputError, match="not both"):
        mercek.run("radar.process", wire, step_m=1, length_m=2)
    with pytest.raises(InputError, match=r"wire\.out: Nothing would be left"):
        mercek.run("radar.process", wire, steps="crop(from_ns=99)")


def test_a_processed_file_still_knows_its_time_zero(wire, tmp_path):
    mercek.run("radar.process", wire, steps="background, gain", out=tmp_path / "a")
    result = mercek.run("radar.hyperbola", tmp_path / "a/bscan.out", position_m=2.1, time_ns=14)
    assert result["metrics"]["depth_m"] == pytest.approx(0.6, rel=0.02)
    for figure in result["figures"]:
        plotly.graph_objects.Figure(figure["data"], figure["layout"])


def test_a_line_without_a_hyperbola_is_noted_among_the_others(wire, tmp_path):
    write_hdf5(tmp_path / "bare.out", line(noise=0.02))
    result = mercek.run("radar.hyperbola", tmp_path)
    assert [row[0] for row in result["tables"][0]["rows"]] == ["wire.out"]
    assert any(note.startswith("bare.out: No hyperbola") for note in result["notes"])


def test_a_picture_is_fitted_once_it_has_both_scales(tmp_path):
    Image.fromarray(np.uint8(line((2, 0.6)).data * 12 + 128)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="time window"):
        mercek.run("radar.hyperbola", tmp_path / "a.png", length_m=3.98)
    result = mercek.run("radar.hyperbola", tmp_path / "a.png", length_m=3.98, window_ns=40)
    assert result["metrics"]["velocity_m_per_ns"] == pytest.approx(0.1, rel=0.02)
