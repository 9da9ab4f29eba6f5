import json
import zipfile
from dataclasses import replace

import plotly.graph_objects
import pytest

from ml.core.errors import InputError
from ml.core.items import Item
from ml.radar.files.exports import write_png
from ml.radar.recognition import methods
from ml.radar.recognition.coverage import coverage_of
from ml.radar.recognition.stored import open_model
from tests.ml.radar.files.instrument_files import gprmax
from tests.ml.radar.recognition import drawn
from tests.ml.radar.recognition.drawn import Strongest, model_file, predicted, scan, trained


@pytest.fixture(autouse=True)
def _known_method(monkeypatch):
    monkeypatch.setitem(methods._LOADERS, "strongest", drawn.__name__)


def test_a_scan_gets_a_label_a_place_on_its_own_axes_and_a_mark(tmp_path):
    fine = scan(0.12, dt_ns=0.01, samples=1000, late_ns=1, start_m=5)
    result, tables = predicted(tmp_path, {"a.out": fine})
    (row,) = tables["predictions"]
    assert list(row) == ["file", "label", "confidence", "x_m", "depth_m", "note"]
    assert (row["label"], row["x_m"], row["depth_m"]) == ("wire", "5.12", "0.14")
    assert "resampled" in row["note"] and "at 5.12 m along the line" in result["summary"]
    (figure,) = result["figures"]
    _, mark = plotly.graph_objects.Figure(figure["data"], figure["layout"]).data
    assert (*mark.x, *mark.y) == pytest.approx((5.12, drawn.APEX_NS + 1), abs=0.01)
    assert "detections" not in tables and "every scan was forced" in " ".join(result["notes"])


def test_confidence_is_tempered_and_an_unknown_place_is_empty(tmp_path):
    model = trained(Strongest(places=False), temperature=15)
    (row,) = predicted(tmp_path, {"a.out": scan(0.15, noise=0)}, model)[1]["predictions"]
    assert (row["confidence"], row["x_m"], row["depth_m"]) == ("0.7311", "", "")


def test_odd_and_damaged_files_do_not_stop_the_others(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/c.dzt").write_bytes(b"cut")
    result, tables = predicted(tmp_path, {"a.out": scan(mhz=600, late_ns=1), "b.out": scan(0.1)})
    odd, good, damaged = tables["predictions"]
    assert (odd["label"], odd["confidence"], good["label"]) == ("out of range", "", "wire")
    assert "frequency" in odd["note"] and damaged["label"] == "unreadable"
    assert "Labelled 1 of 3" in result["summary"] and "not examined: 1" in result["summary"]


def test_a_lone_damaged_file_is_an_error(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/c.dzt").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"c\.dzt is cut short"):
        predicted(tmp_path, {})


def test_a_long_line_out_of_range_does_not_look_like_nothing_found(tmp_path):
    result, tables = predicted(tmp_path, {"a.out": scan(traces=300, direct=9000)})
    assert "was not examined" in result["summary"] and "another scale" in result["summary"]
    assert list(tables) == ["predictions"] and result["metrics"] == {"out_of_range": 1}


def test_the_users_spacing_replaces_the_files(tmp_path):
    line = replace(scan(0.15, step_m=0.005, traces=60), step_m=None)
    (row,) = predicted(tmp_path, {"a.out": line}, step_m=0.005)[1]["predictions"]
    assert (row["label"], row["x_m"]) == ("wire", "0.15")


def test_a_file_for_each_trace_makes_one_line(tmp_path):
    (tmp_path / "in").mkdir()
    for index, trace in enumerate(scan(0.15, dt_ns=0.005, samples=1600).data.T):
        gprmax(tmp_path / f"in/scene{index + 1}.out", trace, x=0.1 + 0.01 * index)
    (row,) = predicted(tmp_path, {})[1]["predictions"]
    assert (row["file"], row["label"], row["x_m"]) == ("scene1.out", "wire", "0.25")
    assert "joined with the next 29" in row["note"]


def test_a_model_from_simulation_says_so_everywhere(tmp_path):
    model = trained(simulated_only=True, empty_class="stone")
    lines = {"a.out": scan(), "b.out": scan(1, traces=200), "c.out": scan(direct=1)}
    result, tables = predicted(tmp_path, lines, model)
    rows = [*tables["predictions"], *tables["detections"]]
    for text in (result["summary"], " ".join(result["notes"]), *(row["note"] for row in rows)):
        assert "simulation only" in text and "unchecked on real ground" in text
    assert rows[0]["x_m"] == "" and "does not rule an object out" in rows[0]["note"]
    assert result["synthetic"] and "forced" not in " ".join(result["notes"])


def test_a_model_is_loaded_once_and_only_for_its_own_study(tmp_path):
    file = model_file(tmp_path)
    assert open_model(Item.from_path(file), "wires") is open_model(Item.from_path(file), "wires")
    with pytest.raises(InputError, match=r"for wires\.predict, not for soil"):
        open_model(Item.from_path(file), "soil")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("classes", ["wire", "wire"]),
        ("classes", "wire"),
        ("target", "pipe"),
        ("temperature", 0),
        ("recogniser", {}),
        ("recogniser.kind", "unknown"),
        ("recogniser.surprise", 1),
        ("coverage.samples", 10**12),
        ("coverage.traces", 31),
        ("coverage.dt_ns", 0),
        ("coverage.frequency_mhz", None),
        ("coverage.amplitudes.noise", float("nan")),
        ("coverage.amplitudes.direct_waves.waves", [[1, 2], [1, 2, 3]]),
        ("coverage.amplitudes.direct_waves.waves", [[0, 0]]),
    ],
)
def test_a_damaged_model_is_refused_by_name(tmp_path, path, value):
    with zipfile.ZipFile(model_file(tmp_path)) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    *parents, key = path.split(".")
    place = manifest["settings"]
    for parent in parents:
        place = place[parent]
    place[key] = value
    with zipfile.ZipFile(tmp_path / "bad.mercek", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(InputError, match=r"^bad\.mercek cannot be used") as caught:
        open_model(Item.from_path(tmp_path / "bad.mercek"), "wires")
    assert caught.value.field == "model"


def test_a_model_whose_answers_do_not_fit_its_classes_is_refused(tmp_path):
    with pytest.raises(InputError, match="a number for each of its classes"):
        predicted(tmp_path, {"a.out": scan()}, trained(classes=["stone", "wire", "pipe"]))


def test_a_picture_of_any_width_gets_one_answer_and_no_metres(tmp_path):
    (tmp_path / "in").mkdir()
    write_png(tmp_path / "in/wide.png", scan(1, traces=300, direct=0))
    model = trained(coverage=coverage_of([replace(scan(), timed=False)]))
    result, tables = predicted(tmp_path, {"timed.out": scan()}, model)
    timed, picture = tables["predictions"]
    assert (timed["label"], picture["label"], picture["x_m"]) == ("out of range", "wire", "")
    assert result["figures"][0]["layout"]["yaxis"]["title"]["text"] == "Row"
