"""Jobs on a real server, with real kills."""

import json
import socket
import subprocess

import psutil
import pytest
from websockets.sync.client import connect

from tests.servers import MERCEK, Server, eventually, is_alive, picture, require


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    with Server(folder, MERCEK_STUDIES="tests.lab_study", MERCEK_JOBS="1") as server:
        server.dataset = server.sign_up().new_dataset()["id"]
        server.api.post(f"datasets/{server.dataset}/files/", files={"file": ("a.png", picture())})
        yield server


def submit(server, seconds):
    params = {"seconds": seconds}
    return server.post("runs/", operation="lab.count", dataset=server.dataset, params=params)["id"]


def long_job(server, run=None):
    """A run that is under way, and its process."""
    run = run or submit(server, 300)

    def logged():
        return [e for e in server.get(f"runs/{run}/events/")["events"] if e["kind"] == "log"]

    return run, psutil.Process(int(eventually(logged)[0]["data"]["message"].split()[1]))


def test_a_websocket_that_reconnects_misses_nothing(server):
    run = submit(server, 1)
    points, cursor, last = [], 0, False
    while not last:
        url = f"ws://127.0.0.1:{server.port}/ws/runs/{run}/?after={cursor}"
        bearer = {"Authorization": f"Bearer {server.token}"}
        with connect(url, additional_headers=bearer, proxy=None) as websocket:
            for message, _ in zip(websocket, range(3), strict=False):
                news = json.loads(message)
                points += [e["data"]["x"] for e in news["events"] if e["kind"] == "curve"]
                cursor, last = news["cursor"], news["last"]
    assert points == list(range(20)) and news["state"] == "succeeded"


def test_cancelling_kills_the_job_and_frees_its_place(server):
    run, process = long_job(server)
    dropped, waiting = submit(server, 300), submit(server, 0)
    assert server.get(f"runs/{waiting}/wait/", timeout=0)["state"] == "queued"
    for one in (dropped, run):
        assert server.post(f"runs/{one}/cancel/")["state"] == "cancelled"
    assert server.get(f"runs/{waiting}/wait/")["state"] == "succeeded"
    assert not is_alive(process)
    assert server.get(f"runs/{dropped}/")["started"] is None
    assert server.post(f"runs/{waiting}/cancel/")["state"] == "succeeded"


def test_the_disks_reserve_is_back_before_the_next_job(server):
    (server.data / "reserve").unlink(missing_ok=True)
    submit(server, 0)
    assert server.get(f"runs/{submit(server, 0)}/wait/")["state"] == "succeeded"
    assert (server.data / "reserve").exists()


def test_a_killed_job_starts_afresh_once_and_then_fails_with_the_reason(server):
    run, process = long_job(server)
    process.kill()
    eventually(lambda: server.get(f"runs/{run}/events/")["events"][0]["kind"] == "restart")
    second = long_job(server, run)[1]
    assert second.pid != process.pid
    second.kill()
    ended = server.get(f"runs/{run}/wait/")
    assert ended["state"] == "failed" and "SIGKILL" in ended["error"]


def test_work_goes_on_after_every_child_was_killed(server):
    for process in server.family():
        process.kill()
    files = {"file": ("b.png", picture(1))}
    assert server.api.post(f"datasets/{server.dataset}/files/", files=files).json()["ready"]
    assert server.get(f"runs/{submit(server, 0)}/wait/")["metrics"] == {"files": 2}


def test_only_the_jobs_that_use_torch_start_with_it_and_they_do_not_hang(server):
    require(psutil.LINUX, "only Linux has fork servers")
    project = server.get(f"datasets/{server.dataset}/")["project"]
    for _ in range(2):
        run = server.post("runs/", operation="torchlab.multiply", project=project)
        facts = server.get(f"runs/{run['id']}/wait/")["metrics"]
        assert (facts["total"], facts["warm"], facts["threads"]) == (500, 1, facts["allowed"])
    plain = server.get(f"runs/{submit(server, 0)}/wait/")["id"]
    assert "torch is absent" in str(server.get(f"runs/{plain}/events/"))


def test_the_web_process_loads_no_numerical_library(server):
    require(psutil.LINUX, "only Linux lists a process's libraries")
    server.get(f"runs/{submit(server, 0)}/wait/")
    server.get("../schema/", format="json")
    loaded = " ".join(region.path for region in psutil.Process(server.process.pid).memory_maps())
    assert not any(name in loaded for name in ("numpy", "llvmlite", "torch"))


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGKILL"])
def test_stopping_ends_every_process_and_a_restart_leaves_no_run_stuck(server, ending):
    run, _ = long_job(server)
    waiting = submit(server, 0)
    family = server.family()
    waiter = socket.create_connection(("127.0.0.1", server.port))
    head = f"Host: localhost\r\nAuthorization: Bearer {server.token}\r\n\r\n"
    waiter.sendall(f"GET /api/v1/runs/{run}/wait/?timeout=600 HTTP/1.1\r\n{head}".encode())
    server.get(f"runs/{run}/wait/", timeout=1)
    if ending == "SIGKILL":
        server.process.kill()
        server.process.wait()
    else:
        assert server.stop() == 0
    assert eventually(lambda: not any(map(is_alive, family)))
    assert ending == "SIGKILL" or "Traceback" not in server.log.read_text()
    waiter.close()
    server.api.close()
    server.start()
    assert server.setup_link is None
    first = server.get(f"runs/{run}/events/")["events"][0]["data"]["message"]
    assert ("died" if ending == "SIGKILL" else "was stopped") in first
    assert server.post(f"runs/{run}/cancel/")["state"] == "cancelled"
    assert server.get(f"runs/{waiting}/wait/")["state"] == "succeeded"


def test_a_port_in_use_is_explained(server, tmp_path):
    command = [*MERCEK, "serve", "--port", str(server.port), "--data", tmp_path]
    second = subprocess.run(command, env=server.env, capture_output=True, text=True, timeout=60)
    assert second.returncode == 2 and f"port {server.port}" in second.stderr


def test_the_command_line_makes_a_token_and_finds_the_server_healthy(server):
    def mercek(*words):
        return subprocess.run([*MERCEK, *words], env=server.env, capture_output=True, text=True)

    bearer = {"Authorization": f"Bearer {mercek('token', 'ada').stdout.strip()}"}
    assert server.api.get("users/me/", headers=bearer).json()["username"] == "ada"
    nobody = mercek("token", "nobody")
    assert nobody.returncode == 2 and "no active user 'nobody'" in nobody.stderr
    doctor = mercek("doctor")
    assert doctor.returncode == 0 and "crops.train" in doctor.stdout
    assert "GPU: " in doctor.stdout and "ResNet-18 is " in doctor.stdout
    assert not (server.data / "secret-key").stat().st_mode & 0o077
