"""Rigs, operators and viewers on a real server."""

import asyncio
import contextlib
import json
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import httpx
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from hardware.rig import process, protocol, wire
from hardware.simulated import simulated_devices
from ml.core import limits
from ml.core.errors import InputError
from tests.rigs import Hardware, Viewer, dial
from tests.servers import MERCEK, PASSWORD, Server, eventually, is_alive, picture, user_environment


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rigs")
    with Server(folder, MERCEK_RIG_LINGER_S="1") as server:
        server.command = (*MERCEK, "serve", "--port", str(server.port))  # for a restart
        yield server.sign_up()
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def bob(server):
    """A second user's token."""
    server.post("users/", username="bob", password=PASSWORD)
    with browser(server, "bob") as page:
        return page.post("/api/v1/tokens/", json={"name": "tests"}).json()["token"]


@contextlib.contextmanager
def browser(server, username):
    with httpx.Client(base_url=server.url, timeout=60) as page:
        page.get("/login/")
        form = {"username": username, "password": PASSWORD}
        page.post("/login/", data=form, headers={"X-CSRFToken": page.cookies["mercek_csrf"]})
        page.headers["X-CSRFToken"] = page.cookies["mercek_csrf"]
        yield page


@pytest.fixture
def rig(server):
    project = server.post("projects/", name="Field")
    return server.post("rigs/", project=project["id"], name="Gate", simulated=False)


@pytest.fixture
def hardware(server, rig, tmp_path):
    server.api.patch(f"rigs/{rig['id']}/", json={"settings": {"max_speed_dps": 2}})
    with Hardware(server, rig, tmp_path) as hardware:
        yield hardware


@pytest.fixture
def ada(server, rig, hardware):
    """In control, with the camera on a turn that would take over a minute."""
    with Viewer(server, rig) as ada:
        ada.switch_on()
        ada.do("go_to", pan_deg=170, tilt_deg=0)
        eventually(hardware.is_moving)
        yield ada


def comes_to_rest(hardware):
    eventually(lambda: not hardware.is_moving())
    return hardware.mount.state().pose.pan_deg < 100


def join(server, rig, role):
    return server.post("members/", project=rig["project"], user="bob", role=role)


def test_a_simulated_rig_runs_while_it_is_watched_and_its_session_is_a_run(server, rig):
    rig = server.post("rigs/", project=rig["project"], name="Simulated")
    assert rig["token"] is None and not rig["online"]
    with Viewer(server, rig) as ada, Viewer(server, rig, query="?video=0") as script:
        ada.switch_on()
        running = server.family()

        def click():
            frame = ada.wait("frame", lambda frame: frame["tracks"])
            left, top, right, bottom = frame["tracks"][0]["box"]
            reply = ada.ask(
                "pick", frame=frame["number"], x=(left + right) / 2, y=(top + bottom) / 2
            )
            return not reply["error"]

        eventually(click)
        script.wait("telemetry", lambda telemetry: telemetry["error_deg"])
        assert ada.jpeg.startswith(b"\xff\xd8") and not script.all("frame")
        assert "Motion" in ada.newest["frame"]["detector"]
    (run,) = eventually(lambda: server.get("runs/", project=rig["project"])["results"])
    run = server.get(f"runs/{run['id']}/wait/")
    assert (run["operation"], run["error"], run["synthetic"]) == ("tracker.session", "", True)
    assert "locks" in run["metrics"] and "video.mp4" not in run["files"]
    eventually(lambda: not server.get(f"rigs/{rig['id']}/")["online"] or time.sleep(1.5))
    assert not all(map(is_alive, running))
    maps = psutil.Process(server.process.pid).memory_maps()
    assert not [region.path for region in maps if "numpy" in region.path]


def test_only_so_many_simulated_rigs_run_and_one_that_cannot_start_says_why(server, rig):
    new = {"project": rig["project"], "name": "Simulated"}
    *first, last = (server.post("rigs/", **new) for _ in range(limits.SIMULATED_RIGS + 1))
    with contextlib.ExitStack() as stack:
        viewers = [stack.enter_context(Viewer(server, one, query="?video=0")) for one in first]
        waiting = stack.enter_context(Viewer(server, last))
        waiting.wait("state", lambda state: "are in use" in state["notice"])
        with contextlib.closing(sqlite3.connect(server.data / "mercek.sqlite3", 60)) as db, db:
            as_if_its_model_was_deleted = "UPDATE rigs_rig SET detector = 'onnx' WHERE id = ?"
            db.execute(as_if_its_model_was_deleted, [last["id"].replace("-", "")])
        server.api.delete(f"rigs/{first[0]['id']}/")
        assert eventually(lambda: viewers[0].close_code) == protocol.Closing.NOT_ALLOWED
        waiting.wait("state", lambda state: "needs an ONNX file" in state["notice"])
        server.api.patch(f"rigs/{last['id']}/", json={"detector": "motion"})
        waiting.wait("frame")


def test_two_operators_at_once(server, rig, hardware, ada, bob):
    join(server, rig, "operator")
    url, as_bob = f"rigs/{rig['id']}/", {"Authorization": f"Bearer {bob}"}
    with Viewer(server, rig, bob) as other:
        assert other.wait("state", online=True)["holder"]["name"] == "ada"
        assert eventually(lambda: other.ask("take")["error"] == "control")
        assert server.api.patch(url, json={"settings": {}}, headers=as_bob).status_code == 409
        assert server.api.post(f"{url}token/", headers=as_bob).status_code == 409
        assert server.api.delete(url, headers=as_bob).status_code == 409
        other.do("take", force=True)
        assert comes_to_rest(hardware)
        assert ada.ask("motion", on=False)["detail"] == "bob has control."
        other.do("motion", on=True)
        ada.do("stop")
        other.wait("state", stopped_by="ada", motion=False)
    ada.wait("state", holder=None, stopped_by="ada")


def test_each_viewer_hears_the_rig_in_their_own_language(server, rig, hardware, ada):
    with Viewer(server, rig, query="?video=0", Cookie="mercek_language=tr") as turkish:
        assert turkish.wait("state", online=True)["camera"] == "Benzetimli kamera"
        refusal = turkish.ask("motion", on=False)
        assert (refusal["error"], refusal["detail"]) == ("control", "Kontrol ada adlı kullanıcıda.")
        turkish.do("stop")
        turkish.wait("event", text="ada Durdur’a bastı.")
        ada.wait("event", text="ada pressed Stop.")
        turkish.wait("state", stopped_by="ada", mode="resting")
    asked = server.api.get(f"rigs/{rig['id']}/state/", headers={"Accept-Language": "tr"})
    assert asked.json()["state"]["mount"] == "Benzetimli taşıyıcı"
    assert ada.newest["state"]["mount"] == "Simulated mount"


def test_a_holder_whose_link_goes_silent_loses_control(hardware, ada):
    ada.send = lambda **message: None
    ada.wait("state", holder=None, motion=False)
    assert comes_to_rest(hardware) and ada.close_code is None


def test_a_viewer_cannot_command_and_a_removed_member_is_cut_off(server, rig, hardware, ada, bob):
    member = f"members/{join(server, rig, 'editor')['id']}/"
    with Viewer(server, rig, bob) as other:
        other.wait("frame")
        assert other.ask("stop")["error"] == other.ask("take", force=True)["error"] == "forbidden"
        as_bob = {"Authorization": f"Bearer {bob}"}
        assert server.api.post(f"rigs/{rig['id']}/stop/", headers=as_bob).status_code == 403
        assert hardware.is_moving()
        server.api.patch(member, json={"role": "operator"})
        other.wait("welcome", may_command=True)
        other.do("take", force=True)
        server.api.delete(member)
        assert eventually(lambda: other.close_code) == protocol.Closing.NOT_ALLOWED
    ada.wait("state", holder=None)


def test_late_malformed_and_too_many_commands_are_refused_but_never_stop(hardware, ada):
    assert ada.ask("jog", pan=-1, seen_s=ada.seen_s - 5)["error"] == "late"
    ada.socket.send('{"type": "jog", "pan": NaN}')
    assert "pan" in ada.wait("reply", error="invalid")["detail"]
    assert ada.ask("go_to", pan_deg=5)["command"] == "go_to"  # which is found by its id
    assert ada.newest["state"]["mode"] == "moving"
    for _ in range(600):
        ada.send(type="take", seen_s=ada.seen_s)
    ada.send(type="stop", seen_s="long ago")
    ada.wait("state", stopped_by="ada", motion=False)
    assert comes_to_rest(hardware) and "too_many" in [r["error"] for r in ada.all("reply")]


@pytest.mark.parametrize("way", ["socket", "rest"])
def test_stop_waits_for_neither_the_database_nor_the_detector(server, rig, hardware, ada, way):
    stuck, freed = threading.Event(), threading.Event()
    detect = hardware.detector.detect
    hardware.detector.detect = lambda *seen: (stuck.set(), freed.wait(), detect(*seen))[-1]
    with contextlib.closing(sqlite3.connect(server.data / "mercek.sqlite3", 60)) as database:
        latch = f"SELECT stopped_by FROM rigs_rig WHERE id = '{rig['id'].replace('-', '')}'"
        try:
            assert stuck.wait(60)
            database.execute("BEGIN IMMEDIATE")
            ada.do("stop") if way == "socket" else server.post(f"rigs/{rig['id']}/stop/")
            assert comes_to_rest(hardware)
            ada.wait("state", stopped_by="ada", motion=False)
            assert database.execute(latch).fetchone() == ("",)
        finally:
            freed.set()
            database.rollback()
        eventually(lambda: database.execute(latch).fetchone() == ("ada",))


def test_an_unplugged_camera_is_shown_and_ends_following(server, rig, hardware, ada):
    ada.wait("frame")
    ada.do("follow_anyone")
    hardware.camera.unplug()
    assert "unplugged" in ada.wait("state", mode="resting")["camera_fault"]
    assert comes_to_rest(hardware)
    assert "unplugged" in server.api.get(f"rigs/{rig['id']}/snapshot/").json()["detail"]
    assert "no video" in ada.ask("follow_anyone")["detail"]
    last = ada.newest["frame"]["number"]
    hardware.camera.plug()
    ada.wait("frame", lambda frame: frame["number"] > last)
    ada.wait("state", camera_fault="")


def test_after_a_board_reset_presets_wait_for_a_zero(server, rig, hardware, ada):
    presets = f"rigs/{rig['id']}/presets/"
    assert server.post(presets, name="Here")["presets"][0]["pan_deg"] < 100
    hardware.mount.reset()
    ada.wait("state", zeroed=False, motion=False)
    assert any("lost its zero" in event["text"] for event in ada.all("event"))
    ada.do("motion", on=True)
    assert "set zero here" in ada.ask("preset", name="Here")["detail"]
    assert server.api.post(presets, json={"name": "There"}).status_code == 409
    ada.do("set_zero")
    ada.do("preset", name="Here")


def test_a_crash_of_the_loop_stops_the_motors(hardware, ada):
    hardware.detector.detect = lambda *seen: 1 / 0
    assert isinstance(hardware.ended.result(60), ZeroDivisionError)
    assert comes_to_rest(hardware)
    ada.wait("state", online=False, motion=False)


def test_a_script_commands_over_rest(server, rig, hardware):
    url = f"rigs/{rig['id']}/"
    eventually(lambda: server.get(f"{url}state/")["frame"])
    assert server.api.post(f"{url}commands/", json={"type": "fire"}).status_code == 400
    for command in ({"type": "take"}, {"type": "motion", "on": True}, {"type": "jog", "tilt": 1}):
        eventually(lambda: server.api.post(f"{url}commands/", json=command).is_success)  # noqa: B023
    eventually(lambda: server.get(f"{url}state/")["telemetry"]["pose_deg"][1] > 0)
    assert comes_to_rest(hardware)
    assert server.api.get(f"{url}snapshot/").content.startswith(b"\xff\xd8")
    server.post(f"{url}stop/")
    assert server.get(f"{url}state/")["state"]["stopped_by"] == "ada"
    server.post(f"{url}reset/")
    assert server.get(f"{url}state/")["state"]["stopped_by"] == ""


def test_a_new_token_cuts_the_rig_off_and_a_logout_the_page(server, rig, hardware, ada):
    with browser(server, "ada") as page:
        cookie = f"mercek_session={page.cookies['mercek_session']}"
        socket = dial(server, f"/ws/rigs/{rig['id']}/", None, Cookie=cookie, Origin=server.url)
        page.post("/logout/")
    server.post(f"rigs/{rig['id']}/token/")
    with socket, pytest.raises(ConnectionClosed, match="4403"):
        while True:
            socket.recv(60)
    error = hardware.ended.result(60)
    assert isinstance(error, InputError) and "token was replaced" in str(error)
    assert comes_to_rest(hardware)


def as_rig(server, rig):
    return dial(server, "/ws/rig/", rig["token"], **{protocol.VERSION_HEADER: protocol.VERSION})


def test_a_stalled_viewer_is_owed_little_and_delays_nobody(server, rig):
    telemetry = protocol.Telemetry(time_s=1, pose_deg=(0, 0), speed_dps=(0, 0))
    fields = {"time_s": 1, "captured_unix_s": 1, "width": 24, "height": 16, "detector": ""}
    frame = protocol.FrameInfo(number=0, tracks=[], followed=None, telemetry=telemetry, **fields)
    stalled = dial(server, f"/ws/rigs/{rig['id']}/", server.token)
    with stalled, as_rig(server, rig) as uplink, Viewer(server, rig) as ada:
        for number in range(400):
            state = protocol.State(followed=number, classes=["x" * 200] * 300)
            uplink.send(state.model_dump_json())
            jpeg = picture(kind="JPEG")
            uplink.send(wire.pack(frame.model_copy(update={"number": number}), jpeg))
            if number % 20 == 19:
                ada.wait("frame", number=number)
        texts, numbers = [{}], []
        while texts[-1].get("followed") != 399 or numbers[-1] != 399:
            if isinstance(data := stalled.recv(60), str):
                texts.append(json.loads(data))
            else:
                numbers.append(json.loads(wire.unpack(data)[0])["number"])
            if texts[-1].get("followed") == 399:
                stalled.send(json.dumps({"type": "ack", "frame": numbers[-1]}))
    assert len(numbers) == 3 and len(texts) < 200  # the rest lay in the kernel's buffers


def test_a_token_is_good_for_its_rig_alone_and_what_a_rig_sends_is_checked(server, rig):
    for path, token in (("/ws/rig/", server.token), (f"/ws/rigs/{rig['id']}/", rig["token"])):
        with pytest.raises(InvalidStatus, match="403"):
            dial(server, path, token)
    nan = '{"type": "telemetry", "time_s": 1, "pose_deg": [NaN, 0], "speed_dps": [0, 0]}'
    wrong = '{"type": "calibrated", "settings": {"view_deg": -1}}'
    for data in (nan, wrong, b"\xff" * 9, '{"type": "welcome"}'):
        with as_rig(server, rig) as uplink, pytest.raises(ConnectionClosed, match="4400"):
            uplink.send(data)
            while True:
                uplink.recv(60)
    with as_rig(server, rig) as uplink:
        found = {"view_deg": 70, "pan_max_deg": 700}
        uplink.send(protocol.Calibrated(settings=found).model_dump_json())
        eventually(lambda: server.get(f"rigs/{rig['id']}/")["settings"]["view_deg"] == 70)
    assert server.get(f"rigs/{rig['id']}/")["settings"]["pan_max_deg"] == 170


def test_the_command_takes_its_token_from_a_file_and_names_a_wrong_one(server, rig, tmp_path):
    Path(file := tmp_path / "token.txt").write_text(f"{rig['token']}\r\n", "utf-16")
    command = [*MERCEK, "rig", "--server", f"{server.url}/projects/", "--data", tmp_path]
    options = {"env": user_environment(MERCEK_RIG_TOKEN="wrong"), "stderr": subprocess.PIPE}
    with (
        subprocess.Popen(command, **options) as wrong,
        subprocess.Popen([*command, "--token-file", file], **options) as right,
    ):
        try:
            assert b"refused the token" in wrong.communicate()[1] and wrong.returncode == 2
            assert eventually(lambda: server.get(f"rigs/{rig['id']}/state/")["frame"])
        finally:
            right.terminate()
    assert right.returncode == 0


def test_a_server_restart_stops_motion_and_loses_neither_stop_nor_the_session(
    server, rig, hardware, ada, tmp_path
):
    stopped = server.post("rigs/", project=rig["project"], name="Stopped", simulated=False)
    away = server.post("rigs/", project=rig["project"], name="Away", simulated=False)
    assert "on its return" in server.post(f"rigs/{away['id']}/stop/")["detail"]

    def state(rig):
        return eventually(
            lambda: (s := server.get(f"rigs/{rig['id']}/state/")["state"])["online"] and s
        )

    with Hardware(server, stopped, tmp_path):
        state(stopped)
        server.post(f"rigs/{stopped['id']}/stop/")
        ada.wait("frame", lambda frame: frame["telemetry"]["pose_deg"][0] > 0.5)
        server.stop()
        assert comes_to_rest(hardware)
        with pytest.raises(InputError, match="No Mercek server answers"):
            asyncio.run(
                process.operate(
                    hardware.options, *simulated_devices(time.monotonic), hardware.detector, []
                )
            )
        server.start()
        assert state(stopped)["stopped_by"] == "ada"
    assert (state(rig)["motion"], state(rig)["holder"]) == (False, None)
    (run,) = eventually(lambda: server.get("runs/", project=rig["project"])["results"])
    assert run["params"]["max_speed_dps"] == 2
    eventually(lambda: not list(tmp_path.rglob("*.session")))
    with Hardware(server, away, tmp_path), Viewer(server, away) as back:
        back.wait("telemetry")
        back.do("take")
        assert "ada pressed Stop" in back.ask("motion", on=True)["detail"]
