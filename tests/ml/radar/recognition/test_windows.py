import tracemalloc
from dataclasses import replace

import numpy as np
import plotly.graph_objects
import pytest

import mercek
from ml.radar.files.exports import write_hdf5
from ml.radar.recognition import methods
from ml.radar.recognition.coverage import conformed
from ml.radar.recognition.verdicts import judge
from tests.ml.radar.recognition import drawn
from tests.ml.radar.recognition.drawn import Strongest, predicted, scan, trained


@pytest.fixture(autouse=True)
def _known_method(monkeypatch):
    monkeypatch.setitem(methods._LOADERS, "strongest", drawn.__name__)


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_each_wire_is_listed_once_where_it_lies(tmp_path):
    wires = [0.03, 0.9, 1.15, 2.47, 3.96]
    result, tables = predicted(tmp_path, {"a.out": scan(*wires, traces=400, start_m=10)})
    found, (row,) = tables["detections"], tables["predictions"]
    assert list(found[0]) == ["file", "x_m", "depth_m", "time_ns", "label", "confidence"]
    assert column(found, "x_m") == pytest.approx(np.add(wires, 10), abs=0.021)
    assert column(found, "time_ns") == pytest.approx([drawn.APEX_NS] * 5, abs=0.05)
    assert row["label"] == "wire" and row["note"].startswith("5 detections of wire along 3.99 m")
    assert "every window was forced" in " ".join(result["notes"])
    (figure,) = result["figures"]
    assert len(plotly.graph_objects.Figure(figure["data"], figure["layout"]).data[1].x) == 5


def test_a_model_that_gives_no_place_finds_the_middle_of_its_hits(tmp_path):
    lines = {"a.out": scan(0.8, 2.13, traces=300)}
    found = predicted(tmp_path, lines, trained(Strongest(places=False)))[1]["detections"]
    assert column(found, "x_m") == pytest.approx([0.8, 2.13], abs=0.04)
    assert found[0]["depth_m"] == found[0]["time_ns"] == ""


def test_finds_below_the_threshold_are_only_candidates(tmp_path):
    lines = {"a.out": scan(1, traces=200, echo=16, noise=0)}
    _, tables = predicted(tmp_path, lines, threshold=0.9)
    assert not tables["detections"] and tables["predictions"][0]["label"] == "candidates only"
    (candidate,) = tables["candidates"]
    assert (candidate["label"], candidate["confidence"]) == ("possible wire", "0.7311")


def test_nothing_found_is_no_assurance(tmp_path):
    result, tables = predicted(tmp_path, {"a.out": scan(traces=200)})
    (row,) = tables["predictions"]
    assert (row["label"], row["confidence"], tables["detections"]) == ("nothing found", "", [])
    assert "does not rule an object out" in result["summary"]


def test_a_recogniser_may_search_the_line_itself(tmp_path):
    result, tables = predicted(
        tmp_path, {"a.out": scan(traces=200)}, trained(Strongest(detects=True))
    )
    assert column(tables["detections"], "x_m") == [1.5]
    assert [row["label"] for row in tables["candidates"]] == ["stone", "possible wire"]
    assert "window" not in " ".join(result["notes"])


def test_detections_keep_their_gps_through_resampling():
    line, model = scan(1.0, traces=400, step_m=0.005), trained()
    place = np.column_stack([40 + 1e-5 * line.positions, np.full((400, 2), 29.0)])
    line = conformed(replace(line, coordinates=place), model.coverage)
    (mark,) = judge(line, model, 0.5, lambda share: None).detections
    assert (mark.latitude, mark.longitude) == pytest.approx((40.00001, 29), abs=2e-7)


def test_a_dead_stretch_is_reported_and_not_taken_for_empty_ground(tmp_path):
    line = scan(traces=300)
    line.data[:, 120:180] = 0
    result, tables = predicted(tmp_path, {"a.out": line})
    assert tables["predictions"][0]["label"] == "partly out of range"
    assert "not examined: 1.2–1.79 m. It is blank" in result["summary"]
    assert [row["label"] for row in tables["stretches"]] == ["out of range"]


def test_soil_is_given_in_stretches(tmp_path):
    model = trained(Strongest(by="direct"), classes=["wet", "dry"], target=None)
    line = scan(traces=300, direct=np.where(np.arange(300) < 200, 1080, 920))
    _, tables = predicted(tmp_path, {"a.out": line}, model, "soil")
    assert [row["label"] for row in tables["stretches"]] == ["dry", "wet"]
    assert column(tables["stretches"], "to_m") == pytest.approx([2, 2.99], abs=0.08)
    assert tables["predictions"][0]["label"] == "dry" and "detections" not in tables


def test_a_very_long_line_needs_little_memory_beside_itself():
    model, metre = trained(), scan(0.5, traces=100)
    line = replace(metre, data=np.tile(metre.data, 200))
    tracemalloc.start()
    verdict = judge(conformed(line, model.coverage), model, 0.5, lambda share: None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(verdict.detections) == 200 and peak < line.data.nbytes / 2


def test_a_trained_network_finds_wires_along_a_line(tmp_path):
    for index in range(32):
        folder = tmp_path / "scans" / ("wire" if index % 2 else "empty")
        folder.mkdir(parents=True, exist_ok=True)
        wires = [0.08 + 0.0045 * index] * (index % 2)
        write_hdf5(folder / f"{index}.out", scan(*wires, echo=200, seed=index))
    mercek.run("wires.train", tmp_path / "scans", method="paper", folds=2, out=tmp_path / "trained")
    line = scan(0.6, 1.7, echo=200, traces=480, step_m=0.005, noise=2**0.5, seed=99)
    write_hdf5(tmp_path / "line.out", line)
    model = tmp_path / "trained/model.mercek"
    result = mercek.run("wires.predict", tmp_path / "line.out", model=model)
    (found,) = (table["rows"] for table in result["tables"] if table["name"] == "detections")
    assert [row[1] for row in found] == pytest.approx([0.6, 1.7], abs=0.08)
