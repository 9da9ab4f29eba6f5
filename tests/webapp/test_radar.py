import base64
import csv
import io
import itertools
import zipfile

import h5py
import numpy as np
import pytest

from ml.radar.example import FIRST_SCENE
from webapp import store
from webapp.experiments.models import Run

pytestmark = pytest.mark.django_db(transaction=True)

RAD = (
    b"SAMPLES:64\r\nFREQUENCY:2000\r\nDISTANCE FLAG:1\r\nDISTANCE INTERVAL:0.5\r\nLAST TRACE:5\r\n"
)
COR = b"".join(
    b"%d\t2020-01-01\t12:00:0%d\t%f\tN\t32.5\tE\t900\tM\t0.8\r\n" % (trace, trace, latitude)
    for trace, latitude in ((1, 39.0), (5, 39.0004))
)
MALA = {"d/Line.rd3": np.arange(320, dtype="<i2").tobytes(), "d/LINE.RAD": RAD, "d/line.cor": COR}


@pytest.fixture
def dataset(ada):
    return ada.new_dataset("Road")


@pytest.fixture
def add(ada, dataset, work):
    """Uploads files, and gives the dataset's items by name."""

    def add(files):
        ada.upload(dataset, files)
        work()
        listed = ada.call("get", "items/", dataset=dataset["id"])["results"]
        return {item["name"]: item["id"] for item in listed}

    return add


def unread(client, dataset):
    listed = client.call("get", f"datasets/{dataset['id']}/rejections/")["results"]
    return " ".join(row["reason"] for row in listed)


@pytest.mark.parametrize("order", list(itertools.permutations(MALA)), ids=lambda names: names[0])
def test_side_files_pair_in_any_order_and_give_picks_their_coordinates(ada, dataset, add, order):
    line = add({name: MALA[name] for name in order})["d/Line.rd3"]
    assert unread(ada, dataset) == ""
    assert ada.call("get", f"datasets/{dataset['id']}/")["item_count"] == 1
    ada.call("post", "picks/", item=line, position=1.0, time_ns=9, note="=pipe")
    exported = ada.download(f"radargrams/{line}/picks/")[1].decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(exported))
    assert float(row["latitude"]) == pytest.approx(39.0002) and row["note"] == "'=pipe"


def test_a_missing_header_is_named_and_another_lines_is_not_mixed_in(ada, dataset, add):
    assert add({"d/Line.rd3": MALA["d/Line.rd3"]}) == {}
    assert "line.rad" in unread(ada, dataset).lower()
    line = add({"d/LINE.RAD": RAD})["d/Line.rd3"]
    add({"d/LINE.RAD": RAD.replace(b"2000", b"1000"), "d/Line.rd3": bytes(640)})
    assert unread(ada, dataset).count("would be mixed up") == 2
    assert ada.call("get", f"items/{line}/")["info"]["dt_ns"] == 0.5
    ada.call("delete", f"items/{line}/")
    assert add({}) == {}


@pytest.mark.parametrize("order", [("d/Line.rd3", "d/line.cor"), ("d/line.cor", "d/Line.rd3")])
def test_a_later_lines_gps_never_goes_to_its_namesake(ada, dataset, add, order):
    line = add({name: MALA[name] for name in ("d/LINE.RAD", "d/Line.rd3")})["d/Line.rd3"]
    add({name: (MALA | {"d/Line.rd3": bytes(640)})[name] for name in order})
    assert ada.call("post", "picks/", item=line, position=1, time_ns=9)["latitude"] is None
    assert "mixed up" in unread(ada, dataset) and "either of two" in unread(ada, dataset)


def test_a_side_file_outlives_one_of_its_lines_and_can_be_replaced(ada, add):
    items = add(MALA | {"d/Line.rd7": np.arange(320, dtype="<i4").tobytes()})
    for name in ("d/Line.rd3", "d/line.cor"):
        ada.call("delete", f"items/{items[name]}/")
    add({"d/line.cor": COR.replace(b"39.", b"40.")})
    pick = ada.call("post", "picks/", item=items["d/Line.rd7"], position=0, time_ns=9)
    assert pick["latitude"] == pytest.approx(40)


def test_a_pick_keeps_its_place_in_the_file_whatever_the_steps_and_scales(ada, add):
    item = add(MALA)["d/Line.rd3"]
    plain = ada.call("post", "picks/", item=item, position=1, time_ns=9)
    line = {"steps": "time_zero(at_ns=4), crop(from_m=1)", "step_m": 1, "window_ns": 64}
    scaled = ada.call("post", "picks/", item=item, line=line, position=2, time_ns=14)
    assert (plain["trace"], plain["sample"]) == (scaled["trace"], scaled["sample"]) == (2, 18)
    assert "time_ns" in ada.call("post", "picks/", 400, item=item, position=1, time_ns=99)["fields"]


def test_a_file_for_each_trace_is_viewed_as_one_line(ada, add):
    def one_trace(number):
        file = io.BytesIO()
        with h5py.File(file, "w") as output:
            output.attrs["dt"] = 1e-11
            output["rxs/rx1/Ez"] = np.full(50, number, np.float32)
        return file.getvalue()

    items = add({f"s{number}.out": one_trace(number) for number in range(1, 12)})
    trace = ada.call("post", f"radargrams/{items['s3.out']}/trace/", position=9)
    assert (trace["number"], trace["amplitudes"][0]) == (10, 10)


def test_steps_that_bend_the_echo_do_not_bend_the_fit(ada, dataset, add, wire, work):
    url = f"radargrams/{add(wire)['wire.out']}/hyperbola/"
    bent = {"steps": "background, migrate, gain(agc), whiten"}
    assert ada.call("post", url, line=bent) == ada.call("post", url, line={"steps": "background"})
    run = ada.submit(dataset, "radar.process", steps="background, migrate")
    work()
    exported = add({"m.out": ada.download(f"runs/{run['id']}/files/bscan.out/")[1]})["m.out"]
    assert "Migration" in ada.call("post", f"radargrams/{exported}/hyperbola/", 400)["detail"]


def test_the_view_zooms_and_follows_the_steps(ada, add, wire):
    url = f"radargrams/{add(wire)['wire.out']}"
    raw = ada.call("post", f"{url}/view/")
    assert len(base64.b64decode(raw["greys"])) == raw["rows"] * raw["columns"]
    part = ada.call("post", f"{url}/view/", positions=[0.295, 0.325], times_ns=[2, 3])
    assert (part["columns"], part["first_position"]) == (5, pytest.approx(0.29))
    off = {"steps": [{"step": "background", "enabled": False}]}
    assert ada.call("post", f"{url}/view/", line=off) == raw
    zeroed = {"steps": "time_zero(at_ns=1), background"}
    assert ada.call("post", f"{url}/view/", line=zeroed)["file_axes"]["time_ns"] == -1
    before, after = (ada.call("post", f"{url}/trace/", line=line) for line in ({}, zeroed))
    assert max(after["amplitudes"]) < max(before["amplitudes"]) / 2
    assert 1000 < before["frequencies_mhz"][np.argmax(before["spectrum"])] < 2200
    assert "no step" in ada.call("post", f"{url}/view/", 400, line={"steps": "blur"})["detail"]
    ada.call("post", f"{url}/trace/", 400, position="nan")


def test_a_fitted_pick_has_the_wires_depth_and_the_soils_velocity(ada, add, wire):
    asked = {"position": 0.31, "time_ns": 2.8, "radius_m": 0.004, "fit": True}
    pick = ada.call("post", "picks/", item=add(wire)["wire.out"], **asked)
    assert pick["depth_m"] == pytest.approx(0.12, rel=0.05)
    assert pick["velocity_m_per_ns"] == pytest.approx(0.2998 / 5**0.5, rel=0.05)
    assert ada.call("patch", f"picks/{pick['id']}/", note="wire", depth_m=9) == pick | {
        "note": "wire"
    }


def test_a_given_velocity_gives_the_depth_of_any_place(ada, add, wire):
    url, velocity = f"radargrams/{add(wire)['wire.out']}/hyperbola/", 0.2998 / 5**0.5
    fitted = ada.call("post", url, radius_m=0.004)
    apex = {"position": 0.3, "time_ns": fitted["time_ns"], "radius_m": 0.004}
    drawn = ada.call("post", url, **apex, velocity_m_per_ns=velocity)
    assert drawn["quality"] is None and drawn["depth_m"] == pytest.approx(0.12, rel=0.05)
    faster = ada.call("post", url, **apex, velocity_m_per_ns=1.2 * velocity)
    assert faster["depth_m"] == pytest.approx(1.2 * drawn["depth_m"], rel=0.05)
    ada.call("post", url, 400, position=0.3, time_ns=0.1, velocity_m_per_ns=velocity)


def test_a_saved_recipe_processes_a_dataset_into_a_new_one(ada, dataset, add, work, wire, sign_in):
    files = {"a/1.out": wire["wire.out"], "b/1.out": wire["wire.out"]}
    line = add(files)["a/1.out"]
    recipe = ada.call("post", f"radargrams/{line}/recipe/", name="mine", steps="dewow, gain(agc)")
    work()
    run = ada.submit(dataset, "radar.process", recipe=recipe["id"])
    work()
    run = ada.call("get", f"runs/{run['id']}/")
    assert run["synthetic"] and "dewow, gain" in run["summary"]
    archive = zipfile.ZipFile(io.BytesIO(ada.download(f"runs/{run['id']}/archive/")[1]))
    assert archive.namelist() == run["files"] and archive.testzip() is None
    kept = ada.call("post", f"runs/{run['id']}/dataset/")
    work()
    kept = ada.call("get", f"datasets/{kept['id']}/")
    assert kept["synthetic"] and kept["columns"]["folder"] == {"a": 1, "b": 1}
    assert archive.read("a/1.out") == ada.download(f"runs/{run['id']}/files/a/1.out/")[1]

    eve = sign_in("eve")
    error = eve.submit(eve.new_dataset(), "radar.process", 400, recipe=recipe["id"])
    assert "mine" not in error["detail"] and "recipe" in error["fields"]


def test_an_edited_scene_replaces_only_its_own_file(ada, dataset, add, wire):
    original = add(wire)["wire.in"]
    scene = ada.call("get", f"scenes/{original}/")["scene"]
    scene["shapes"][1]["x_m"] = 0.2
    body = {"dataset": dataset["id"], "scene": scene, "name": "wire"}
    assert ada.call("post", "scenes/", **body)["name"] == "wire (2).in"
    assert ada.call("post", "scenes/", **body, replaces=original)["id"] == original
    assert ada.call("get", f"scenes/{original}/")["scene"] == scene
    scene["title"] = "x\n#python:"
    assert "title" in ada.call("post", "scenes/", 400, **body)["detail"]


def test_a_scene_that_is_wrong_or_too_large_to_follow_is_explained(ada):
    scene = FIRST_SCENE.model_dump()
    outside = scene | {"receivers": [{"x_m": 0.001, "y_m": 0.3}]}
    assert "absorbing layer" in ada.call("post", "scenes/simulate/", 400, scene=outside)["detail"]
    airy = scene | {"materials": [{"name": "ıslak", "permittivity": 0.5}]}
    detail = ada.call("post", "scenes/simulate/", 400, scene=airy)["detail"]
    assert detail.startswith("ıslak.permittivity: ")
    huge = scene | {"width_m": 10, "time_window_s": 3e-8}
    assert "too large" in ada.call("post", "scenes/simulate/", 400, scene=huge)["detail"]


def test_generated_scans_need_only_a_project_and_become_a_labelled_dataset(ada, dataset, work):
    body = {"operation": "radar.generate", "params": {"count": 6}}
    assert "project" in ada.call("post", "runs/", 400, **body)["fields"]
    run = ada.call("post", "runs/", project=dataset["project"], **body)
    work()
    assert b"Keep as a dataset" in ada.get(f"/runs/{run['id']}/").content
    kept = ada.call("post", f"runs/{run['id']}/dataset/")
    work()
    kept = ada.call("get", f"datasets/{kept['id']}/")
    assert kept["synthetic"] and sum(kept["columns"]["target"].values()) == kept["item_count"] == 6


def test_a_scan_that_a_model_did_not_examine_gets_no_suggestion(ada, dataset, add, wire):
    add({"a.out": wire["wire.out"], "b.out": wire["wire.out"]})
    run = ada.submit(dataset, "radar.process")
    answers = store.keep_text("file,label,confidence\na.out,tel,0.9\nb.out,out of range,\n")
    Run.objects.update(outputs={"predictions.csv": {"sha256": answers}})
    taken = ada.call("post", f"datasets/{dataset['id']}/suggest/", run=run["id"], column="target")
    assert taken["count"] == 1


def test_detections_need_one_of_the_projects_wires_models(trained, ada, work, wire):
    ada.upload(trained.dataset, {"wire.out": wire["wire.out"]})
    work()
    (line,) = ada.call("get", "items/", dataset=trained.dataset["id"], kind="radar")["results"]
    error = ada.call(
        "post", f"radargrams/{line['id']}/detections/", 400, model=trained.run["model"]
    )
    assert "no model for wires.predict" in error["fields"]["model"]
