"""Rigs over REST, and their sessions among the other runs."""

import io
import uuid
from itertools import count
from types import SimpleNamespace

import pytest

from hardware.follow.settings import FollowSettings
from hardware.follow.statistics import Sample
from hardware.rig import protocol
from hardware.rig.protocol import Reply
from hardware.rig.recorder import Row
from hardware.rig.spool import write_record
from ml.tracking.pose import Pose
from tests.servers import picture
from webapp.datasets.models import Item
from webapp.rigs import wording
from webapp.rigs.models import Rig, token_hash
from webapp.rigs.sessions import Intake


@pytest.fixture
def dataset(ada):
    return ada.new_dataset()


@pytest.fixture
def rig(ada, dataset):
    return ada.call("post", "rigs/", project=dataset["project"], name="Gate", simulated=False)


def test_a_token_is_shown_once_and_stored_hashed(ada, rig):
    stored = Rig.objects.values().get()
    assert stored["token_sha256"] == token_hash(rig["token"]) and rig["token"] not in str(stored)
    assert "token" not in str(ada.call("get", f"rigs/{rig['id']}/")) + str(ada.call("get", "rigs/"))
    new = ada.call("post", f"rigs/{rig['id']}/token/")["token"]
    assert Rig.objects.get().token_sha256 == token_hash(new) != stored["token_sha256"]


def test_an_editor_cannot_add_change_or_stop_a_rig(rig, sign_in):
    eve, url = sign_in("eve").joins(rig["project"], "editor"), f"rigs/{rig['id']}/"
    eve.call("post", "rigs/", 403, project=rig["project"], name="Mine")
    eve.call("patch", url, 403, name="Mine")
    for action in ("stop", "reset", "commands", "token", "presets"):
        eve.call("post", f"{url}{action}/", 403, type="take", name="Mine")
    assert not eve.call("get", f"{url}state/")["state"]["online"]


def test_settings_are_merged_and_checked(ada, rig):
    url = f"rigs/{rig['id']}/"
    assert not rig["store_video"] and not rig["store_snapshots"]
    ada.call("patch", url, settings={"smoothing": 0.9})
    settings = ada.call("patch", url, settings={"classes": ["dog"]})["settings"]
    assert (settings["smoothing"], settings["classes"], settings["view_deg"]) == (0.9, ["dog"], 55)
    for name, value in (("smoothing", 2), ("view_deg", "nan"), ("colour", 1)):
        assert name in ada.call("patch", url, 400, settings={name: value})["fields"]
    assert "simulated" in ada.call("patch", url, 400, simulated=True)["fields"]
    assert ada.call("get", url)["settings"] == settings


def test_presets_and_soft_limits_keep_their_places_when_the_axes_change(ada, rig):
    url = f"rigs/{rig['id']}/"
    ada.call("patch", url, settings={"pan_min_deg": -10, "pan_max_deg": 60})
    ada.call("post", f"{url}presets/", name="Door", pan_deg=40, tilt_deg=8)

    def places(**changes):
        now = ada.call("patch", url, settings=changes)
        ends = [f"{axis}_{end}_deg" for axis in ("pan", "tilt") for end in ("min", "max")]
        return [*map(now["settings"].get, ends), *map(now["presets"][0].get, Pose._fields)]

    assert places(flip_pan=True, tilt_scale=0.5) == [-60, 10, -15, 22.5, -40, 4]
    assert places(flip_pan=False, tilt_scale=1, swap_axes=True) == [-30, 45, -10, 60, 8, 40]
    assert places(flip_tilt=True, tilt_min_deg=-5) == [-30, 45, -5, 10, 8, -40]


def test_presets_are_saved_replaced_and_removed(ada, rig):
    url = f"rigs/{rig['id']}/presets/"
    ada.call("post", url, name="Kapı / 1", pan_deg=1, tilt_deg=2)
    presets = ada.call("post", url, name="Kapı / 1", pan_deg=3, tilt_deg=4)["presets"]
    assert presets == [{"name": "Kapı / 1", "pan_deg": 3, "tilt_deg": 4}]
    assert "tilt_deg" in ada.call("post", url, 400, name="Half", pan_deg=1)["fields"]
    ada.call("post", url, 400, name="Far", pan_deg="inf", tilt_deg=0)
    assert "not connected" in ada.call("post", url, 409, name="Here")["detail"]
    ada.call("delete", f"{url}?name=Other", 404)
    assert ada.call("delete", f"{url}?name=Kap%C4%B1%20/%201")["presets"] == []


def test_a_world_is_a_video_of_the_same_project(ada, dataset, work):
    other = ada.new_dataset("Other")
    for place in (dataset, other):
        ada.upload(place, {"a.png": picture()})
    work()
    own, foreign = (str(Item.objects.get(dataset=d["id"]).pk) for d in (dataset, other))
    new = {"project": dataset["project"], "name": "Simulated"}
    assert "world" in ada.call("post", "rigs/", 400, world=own, **new)["fields"]
    assert "model" in ada.call("post", "rigs/", 400, detector="onnx", **new)["fields"]
    Item.objects.update(kind="video")
    for wrong in (foreign, __file__):
        assert "world" in ada.call("post", "rigs/", 400, world=wrong, **new)["fields"]
    rig = ada.call("post", "rigs/", world=own, **new)
    ada.call("delete", f"items/{own}/")
    assert ada.call("get", f"rigs/{rig['id']}/")["world"] is None


def hand_over(rig, controller, session_id):
    settings = FollowSettings(controller=controller)
    facts = {"started_unix_s": 1.8e9, "operator": None, "simulated": False, "detector": "<b>"}
    session, file = protocol.SessionInfo(id=session_id, settings=settings, **facts), io.BytesIO()
    write_record(file, session)
    for tenth in range(20):
        sample = Sample(tenth / 10, "following", 0, 0, 0, 0, 1, False, tenth < 5, 0, 0, 0, 0, 10)
        write_record(file, Row(sample=sample))
    content, offset = file.getvalue(), 0
    with Intake(Rig.objects.get(pk=rig["id"])) as intake:
        while offset < len(content):
            part = protocol.Part(session=session, offset=offset, size=len(content))
            offset = intake.add(part, content[offset : offset + 1000]).offset


def test_sessions_are_listed_and_compared_but_never_submitted(transactional_db, ada, rig, work):
    first, second = uuid.uuid4(), uuid.uuid4()
    for controller, session in (("paper", first), ("paper", first), ("continuous", second)):
        hand_over(rig, controller, session)
    work()
    new, old = ada.call("get", "runs/")["results"]
    assert old["metrics"]["on_target_share"] == pytest.approx(5 / 19) and not old["synthetic"]
    query = f"?run={old['id']}&run={new['id']}"
    assert ada.call("get", f"comparisons/{query}")["params"] == {
        "controller": ["paper", "continuous"]
    }
    for page in (
        "/",
        f"/projects/{rig['project']}/runs/",
        f"/compare/{query}",
        f"/runs/{old['id']}/",
    ):
        response = ada.get(page)
        assert response.status_code == 200 and b"<b>" not in response.content
    assert b"Time on target" in response.content and b"Run again" not in response.content
    ada.call("post", f"runs/{old['id']}/again/", 400)
    ada.call("post", "runs/", 400, project=rig["project"], operation="tracker.session")
    ada.call("delete", f"rigs/{rig['id']}/")
    assert ada.call("get", "runs/")["count"] == 2


def test_a_rig_cannot_keep_the_server_busy_with_translating(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0, thread_time=count(step=0.02).__next__)
    monkeypatch.setattr(wording, "time", clock)
    monkeypatch.setattr(wording, "_ration", wording._Ration())

    def heard(text="Take control first."):
        return wording.worded(Reply(detail=text), "tr").detail

    assert heard("Take control first. " * 20) == "Take control first. " * 20
    assert [heard() for _ in range(4)] == ["Önce kontrolü alın."] * 3 + ["Take control first."]
    clock.monotonic = lambda: 1
    assert heard() == "Önce kontrolü alın."
