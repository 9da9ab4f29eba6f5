"""What other programs do with a real server."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import InvalidStatus

from tests.receivers import Receiver
from tests.rigs import Hardware, Viewer
from tests.servers import MERCEK, Server, eventually, picture


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("integrations"), MERCEK_STUDIES="tests.lab_study"
    ) as server:
        server.dataset = server.sign_up().new_dataset()
        files = {"file": ("a.png", picture())}
        server.api.post(f"datasets/{server.dataset['id']}/files/", files=files)
        yield server


def submission(server, seconds=0):
    params = {"seconds": seconds}
    return {"operation": "lab.count", "dataset": server.dataset["id"], "params": params}


def test_one_submission_sent_eight_times_at_once_makes_one_run(server):
    def submit(_):
        return server.api.post("runs/", json=submission(server), headers={"Idempotency-Key": "k"})

    before = server.get("runs/")["count"]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(submit, range(8)))
    assert {answer.status_code for answer in answers} == {201}
    (run,) = {answer.json()["id"] for answer in answers}
    assert server.get("runs/")["count"] == before + 1
    assert server.get(f"runs/{run}/wait/")["state"] == "succeeded"


def test_a_read_token_watches_a_rig_and_cannot_move_it(server, tmp_path):
    def token(*limit):
        words = [*MERCEK, "token", "ada", *limit]
        return subprocess.check_output(words, env=server.env, text=True).strip()

    rig = server.post("rigs/", project=server.dataset["project"], name="Gate", simulated=False)
    with Hardware(server, rig, tmp_path), Viewer(server, rig, token("--read-only")) as viewer:
        assert len(viewer.wait("telemetry")["pose_deg"]) == 2
        assert viewer.ask("take")["error"] == "forbidden"
    with pytest.raises(InvalidStatus):
        Viewer(server, rig, token("--upload-to", server.dataset["id"]))


def test_signed_webhooks_pass_a_stalled_receiver_and_outlast_a_restart(server):
    def told(run):
        return [m["type"] for m in quick.messages(secret) if m["data"]["id"] == run]

    with Receiver() as stalled, Receiver() as quick:
        stalled.open.clear()
        server.post("webhooks/", url=stalled.url)
        secret = server.post("webhooks/", url=quick.url)["secret"]
        for _ in range(2):
            run = server.post("runs/", **submission(server))["id"]
            assert eventually(lambda run=run: told(run)) == ["run.succeeded"]
        assert stalled.calls

        run = server.post("runs/", **submission(server, 300))["id"]
        eventually(lambda: server.get(f"runs/{run}/")["state"] == "running")
        assert "Traceback" not in server.log.read_text()
        server.stop()
        server.start()
        assert told(run) == []  # it has not ended, but starts again
        server.post(f"runs/{run}/cancel/")
        assert set(eventually(lambda: told(run))) == {"run.cancelled"}
