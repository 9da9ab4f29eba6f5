"""The default method on simulated scans, with a library far smaller than its usual one."""

import csv
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

import mercek
from ml.core.errors import InputError
from ml.radar.files.line import as_line
from ml.radar.focusing import scenes
from ml.radar.focusing.scenes import known_scene
from ml.radar.generation.scans import labelled_scan
from ml.radar.generation.settings import PRESETS
from ml.radar.recognition.default import Contest
from ml.radar.simulation.output import write_merged

BENCHMARK = PRESETS["benchmark"]
# A plastic wire and a metal one differ enough for a small library.
EASY = replace(BENCHMARK, objects=("plastic", "metal"))


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def made():
    return [labelled_scan(EASY, 5, index) for index in range(36)]


@pytest.fixture(scope="module")
def trained(made, tmp_path_factory):
    """On the first 24, in folders with the user's own names."""
    folder, out = tmp_path_factory.mktemp("scans"), tmp_path_factory.mktemp("model")
    for number, one in enumerate(made[:24]):
        name = "kablo" if one.labels.object == "plastic" else "boru"
        (folder / name).mkdir(exist_ok=True)
        write_merged(folder / name / f"{number}.out", one.scan)
    # Between so small a library and none, six validation scans decide by the processor's rounding.
    # A tie goes to simulation, which these tests are about.
    with patch.object(Contest, "_score", return_value=(0, 0.0)):
        result = mercek.run("wires.train", folder, out=out, simulated=240, folds=2)
    return result, out / "model.mercek"


def test_a_scene_is_known_by_its_layout_and_its_direct_wave(made):
    scans = [as_line(one.scan) for one in made[:6]]
    assert known_scene(scans) == "benchmark"
    assert known_scene([replace(scan, data=2 * scan.data) for scan in scans]) is None
    assert known_scene([replace(scan, data=-scan.data) for scan in scans]) is None
    assert known_scene([replace(scan, step_m=0.02) for scan in scans]) is None


def test_simulation_teaches_the_class_and_place_of_unseen_scans(made, trained, tmp_path):
    result, model = trained
    assert any("240 simulated scans" in note for note in result["notes"])
    for number, one in enumerate(made[24:]):
        write_merged(tmp_path / f"{number:02}.out", one.scan)
    mercek.run("wires.predict", tmp_path, out=tmp_path / "out", model=model)
    pairs = list(zip(rows(tmp_path / "out" / "predictions.csv"), made[24:], strict=True))
    assert (
        sum((row["label"] == "kablo") == (one.labels.object == "plastic") for row, one in pairs)
        >= 10
    )
    for place in ("x_m", "depth_m"):
        errors = [abs(float(row[place] or 9) - getattr(one.labels, place)) for row, one in pairs]
        assert np.median(errors) < 0.01


def test_each_object_on_a_long_line_is_listed_once(trained, tmp_path):
    survey = replace(BENCHMARK.survey, width_m=1.4, traces=120)
    one = labelled_scan(replace(EASY, survey=survey, x=(0.7, 0.72), objects=("metal",)), 1, 0)
    write_merged(tmp_path / "line.out", one.scan)
    mercek.run("wires.predict", tmp_path / "line.out", out=tmp_path / "out", model=trained[1])
    finds = [
        row
        for name in ("detections", "candidates")
        for row in rows(tmp_path / "out" / f"{name}.csv")
    ]
    here = [row for row in finds if abs(float(row["x_m"]) - one.labels.x_m) < 0.03]
    assert sum(abs(float(row["depth_m"]) - one.labels.depth_m) < 0.025 for row in here) == 1


def test_a_real_line_gets_a_model_marked_as_simulated(shared_data, tmp_path):
    line = shared_data / "radar" / "instruments" / "FILE____032.DZT"
    result = mercek.run("wires.survey", line, out=tmp_path / "a", simulated=20)
    assert result["synthetic"]
    assert "simulation only" in result["summary"]
    assert result["metrics"]["out_of_range"] == 0
    mercek.run("wires.predict", line, out=tmp_path / "b", model=tmp_path / "a" / "model.mercek")
    for name in ("detections.csv", "candidates.csv"):
        assert rows(tmp_path / "a" / name) == rows(tmp_path / "b" / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda scan: replace(scan, step_m=None), "Set step_m"),
        (lambda scan: replace(scan, step_m=0.1), "too coarse"),
        (lambda scan: replace(scan, data=scan.data[:, :8]), "too short"),
        (lambda scan: replace(scan, data=scan.data[:70]), "ends too soon"),
        (lambda scan: replace(scan, data=0 * scan.data), "blank"),
    ],
)
def test_a_line_that_cannot_be_simulated_is_refused_by_name(made, tmp_path, change, message):
    write_merged(tmp_path / "line.out", change(made[0].scan))
    with pytest.raises(InputError, match=f"line.out: .*{message}"):
        mercek.run("wires.survey", tmp_path / "line.out", out=tmp_path / "out")


def test_retuning_a_scan_equals_simulating_another_pulse():
    usual = labelled_scan(BENCHMARK, 3, 0)
    for mhz in (1200, 1750):
        other = replace(BENCHMARK, survey=replace(BENCHMARK.survey, antenna_mhz=mhz))
        wanted = labelled_scan(other, 3, 0).clean
        retuned = scenes._retuned(usual.clean, usual.scan.dt_ns, 1500, mhz / 1500)
        sizes = [np.linalg.norm(np.fft.rfft(data, axis=0), axis=1) for data in (retuned, wanted)]
        assert np.linalg.norm(sizes[0] - sizes[1]) < 0.02 * np.linalg.norm(sizes[1])


def test_empty_ground_and_metal_are_remarked_on(made, trained, tmp_path):
    empty = labelled_scan(replace(BENCHMARK, objects=("none",)), 2, 0)
    metal = next(one for one in made[24:] if one.labels.object == "metal")
    for name, one in (("empty", empty), ("metal", metal)):
        write_merged(tmp_path / f"{name}.out", one.scan)
    mercek.run("wires.predict", tmp_path, out=tmp_path / "out", model=trained[1])
    first, second = rows(tmp_path / "out" / "predictions.csv")
    assert first["label"] != "kablo"
    assert "does not rule an object out" in first["note"]
    assert "metal" in second["note"]
