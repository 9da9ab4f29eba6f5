"""Real workers beside a web process that has none, and a small run of faults on a cluster."""

import contextlib
import os
import signal

import psutil
import pytest

from tests import faults
from tests.cluster import Cluster, Part
from tests.job_study import stamped
from tests.servers import MERCEK, Server, eventually, is_alive, picture

STUDY = {"MERCEK_STUDIES": "tests.job_study"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    limits = {"MERCEK_JOB_MEMORY_GB": "0.4"}
    with contextlib.ExitStack() as stack:
        command = (*MERCEK, "serve", "--no-worker", "--port", "0")
        server = stack.enter_context(Server(folder, command, **STUDY))
        server.workers = [
            Part(folder, ["worker", "--only", "jobs.s*"], "Mercek's worker", STUDY),
            Part(folder, ["worker", "--only", "jobs"], "Mercek's worker", STUDY | limits),
        ]
        for number, worker in enumerate(server.workers):
            worker.log = folder / f"worker{number}.log"
            stack.callback(worker.launch().stop)
        server.dataset = server.sign_up().new_dataset()
        files = {"file": ("a.png", picture())}
        server.api.post(f"datasets/{server.dataset['id']}/files/", files=files)
        for worker in server.workers:
            worker.wait()
        yield server


def submit(server, operation, **params):
    place = {"dataset": server.dataset["id"]}
    return server.post("runs/", operation=f"jobs.{operation}", params=params, **place)["id"]


def events(server, run, kind):
    found = server.get(f"runs/{run}/events/")["events"]
    return [event["data"] for event in found if event["kind"] == kind]


def process_of(server, run):
    return psutil.Process(int(eventually(lambda: events(server, run, "log"))[0]["message"][4:]))


def test_a_job_whose_child_takes_too_much_memory_fails_at_once_and_the_child_ends(server):
    run = submit(server, "hog", megabytes=450)
    assert "over the limit of 0.4 GB" in server.get(f"runs/{run}/wait/")["error"]
    assert not events(server, run, "restart")
    with contextlib.suppress(psutil.NoSuchProcess):
        child = process_of(server, run)
        assert eventually(lambda: not is_alive(child))


def test_an_idle_worker_helps_with_the_pieces(server):
    run = server.get(f"runs/{submit(server, 'stamp', pieces=20, seconds=0.1)}/wait/")
    assert run["metrics"]["makers"] == 2
    for index in range(20):
        content = server.api.get(f"runs/{run['id']}/files/{index}.bin/").content
        assert content == stamped(0, index, picture())


def test_sigterm_to_the_whole_group_hands_the_run_back(server):
    assert server.workers[1].stop() == 0
    assert "takes jobs.hog" in server.get(f"runs/{submit(server, 'hog')}/")["stalled"]
    run, worker = submit(server, "stamp", seconds=300), server.workers[0]
    process_of(server, run)
    family = psutil.Process(worker.process.pid).children(recursive=True)
    os.killpg(worker.process.pid, signal.SIGTERM)
    assert worker.process.wait(60) == 0 and "Traceback" not in worker.log.read_text()
    assert eventually(lambda: not any(map(is_alive, family)))
    assert "No worker is running" in server.get(f"runs/{run}/")["stalled"]
    assert "was stopped" in events(server, run, "restart")[0]["message"]


def test_files_that_never_finish_being_read_are_listed_and_hold_up_no_others(tmp_path):
    with Server(tmp_path, MERCEK_JOB_MEMORY_GB="0.4", **STUDY) as server:
        dataset = server.sign_up().new_dataset()["id"]
        files = [("file", (name, picture())) for name in ("slow.stuck", "large.stuck", "a.png")]
        server.api.post(f"datasets/{dataset}/files/", files=files, timeout=None)
        assert server.get(f"datasets/{dataset}/wait/")["ready"]
        listed = server.get(f"datasets/{dataset}/rejections/")["results"]
        reasons = {row["name"]: row["reason"] for row in listed}
        assert "took too long" in reasons["slow.stuck"] and "more memory" in reasons["large.stuck"]
        assert [row["name"] for row in server.get("items/", dataset=dataset)["results"]] == [
            "a.png"
        ]


def test_a_cluster_loses_and_repeats_nothing_under_faults(tmp_path, postgres, redis, s3):
    variables = postgres.new_database() | redis.variables() | s3.new_bucket() | faults.VARIABLES
    with Cluster(tmp_path, webs=1, **variables) as cluster:
        known = faults.cluster_faults(cluster, postgres, redis)
        plan = ["kill a child", "kill a worker", "restart PostgreSQL"]
        trial = faults.Trial(cluster.sign_up(), seed=1).run(9, known, plan)
    assert trial.problems == []
    assert trial.tally["uploads intact"] == 9 and trial.tally["succeeded"] >= 5
