"""The rules of the queue, with workers that are only rows."""

import uuid
from datetime import timedelta
from unittest.mock import Mock

import psutil
import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone

from ml.core.context import Context
from ml.core.errors import InputError
from tests.servers import picture
from webapp.database.outage import Busy
from webapp.datasets import reading
from webapp.experiments import execution, queue, reporting, spreading
from webapp.experiments.models import Event, Metric, Run
from webapp.integrations.models import Delivery, Webhook
from webapp.jobs import allowance, presence, supervision
from webapp.jobs.models import Batch, Spread, WorkerRecord
from webapp.worker import chosen_operations


@pytest.fixture
def dataset(ada, work):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"a.png": picture()})
    work()
    return dataset


def sweep(user, dataset, count):
    body = {
        "operation": "lab.count",
        "dataset": dataset["id"],
        "vary": {"seconds": f"0..1:{count}"},
    }
    return uuid.UUID(user.call("post", "sweeps/", **body)["id"])


def test_a_sweep_holds_up_neither_another_user_nor_its_own(ada, sign_in, dataset, worker):
    def next_one():
        run = queue.claim(worker.id)
        queue.end(queue.held(run), "succeeded")
        return run.sweep_id or run.user.username

    bob = sign_in("bob").joins(dataset["project"], "editor")
    first, second = sweep(ada, dataset, 6), sweep(ada, dataset, 6)
    assert [next_one() for _ in range(3)] == [first, second, first]
    for user in (ada, ada, bob, bob):
        user.submit(dataset)
    assert [next_one() for _ in range(5)] == ["bob", "ada", "bob", "ada", second]


def test_who_has_the_fewest_running_goes_first(ada, sign_in, dataset, worker):
    bob = sign_in("bob").joins(dataset["project"], "editor")
    sweep(ada, dataset, 4)
    assert queue.claim(worker.id) and queue.claim(worker.id)
    sweep(bob, dataset, 4)
    assert [queue.claim(worker.id).user for _ in range(3)] == [bob.user, bob.user, ada.user]


def test_a_run_that_no_worker_can_take_says_why(ada, dataset, worker):
    run = ada.submit(dataset)["id"]

    def said(**facts):
        WorkerRecord.objects.update(**facts)
        reason = ada.call("get", f"runs/{run}/")["stalled"]
        assert ada.call("get", "runs/")["results"][0]["stalled"] == reason
        page = ada.get(f"/runs/{run}/").content.decode()
        assert reason in page and ('id="stalled"' in page) == bool(reason)
        return reason

    assert "takes lab.count" in said(operations=["lab.guess"])
    assert queue.claim(worker.id, ["lab.guess"]) is None
    assert "full disk" in said(operations=["lab.count"], disk_free=0)
    assert said(disk_free=2**40) == ""
    assert "No worker is running" in said(heartbeat=timezone.now() - timedelta(minutes=1))


def test_patterns_choose_operations():
    assert chosen_operations(["lab", "soil.t*"]) == ["lab.count", "lab.guess", "soil.train"]
    with pytest.raises(InputError, match=r"Did you mean 'radar\.generate'"):
        chosen_operations(["radar.generat"])


def test_only_deaths_use_up_the_retry_and_the_end_is_told_once(ada, dataset, worker, tmp_path):
    Webhook.objects.create(url="http://127.0.0.1/never-sent")
    ada.submit(dataset)
    for _ in range(3):
        queue.hand_back(queue.held(queue.claim(worker.id)), "It was stopped.")
    superseded = queue.claim(worker.id)
    Event.objects.create(run=superseded, kind="log", data={})
    queue.lose(queue.held(superseded), "It died.")
    last = queue.claim(worker.id)
    execution.perform(superseded.id, superseded.attempt, tmp_path / "late", 1)
    assert [event.kind for event in Event.objects.all()] == ["restart"]
    assert not Delivery.objects.exists() and not Metric.objects.exists()
    worker.delete()
    assert not queue.held(last).exists()
    queue.recover()
    queue.recover()
    assert Run.objects.get().error.startswith(queue.WORKER_DIED)
    assert [delivery.event for delivery in Delivery.objects.all()] == ["run.failed"]


@pytest.mark.parametrize("got_through", [False, True])
def test_a_commit_that_meets_an_outage_is_made_once(
    transactional_db, ada, dataset, tmp_path, monkeypatch, got_through
):
    Webhook.objects.create(url="http://127.0.0.1/never-sent")
    run, commit, commits = ada.submit(dataset), connection.commit, []

    def fail_every_other():
        commits.append(is_failing := len(commits) % 2 == 0)
        if got_through or not is_failing:
            commit()
        if is_failing:
            raise Busy("The connection was lost.")

    claimed = queue.claim(WorkerRecord.objects.get().id)
    monkeypatch.setattr(reporting, "FLUSH_S", 60)
    with monkeypatch.context() as patch:
        patch.setattr(connection, "commit", fail_every_other)
        execution.perform(claimed.id, claimed.attempt, tmp_path / "job", 1)
    assert sum(commits) >= 3
    assert ada.call("get", f"runs/{run['id']}/")["state"] == "succeeded"
    assert (Metric.objects.count(), Delivery.objects.count()) == (1, 1)
    assert Event.objects.filter(kind="log").count() == 2


def test_the_silent_are_buried_but_not_for_an_outage_or_for_a_namesake(db, settings, tmp_path):
    def pass_time(seconds):
        """For all but the database's clock, which cannot be moved."""
        span = timedelta(seconds=seconds)
        WorkerRecord.objects.update(heartbeat=F("heartbeat") - span)
        me._unbroken = tuple(moment - span for moment in me._unbroken)

    settings.SCRATCH = tmp_path
    me, namesake = presence.Presence(), presence.Presence()  # one host name and one pid
    assert not namesake.beat() and not me.beat()
    pass_time(3600)
    for _ in range(4):
        assert not me.beat()
        pass_time(12)
    assert me.beat() and WorkerRecord.objects.get().id == me.id
    namesake.beat()
    assert presence.alive().count() == 2


def test_one_reader_has_a_dataset_at_a_time(ada, worker):
    first, second = ada.new_dataset("First"), ada.new_dataset("Second")
    ada.upload(first, {"a.png": picture(), "b.png": picture()})
    ada.upload(second, {"c.png": picture()})
    assert [str(reading._claim(worker.id)) for _ in range(3)] == ["a.png", "c.png", "None"]


def test_the_lead_takes_what_helpers_hand_in_and_makes_what_they_drop(
    transactional_db, ada, dataset, worker, tmp_path
):
    ada.submit(dataset)
    lead = spreading.Lead(queue.claim(worker.id), tmp_path / "lead")
    other = WorkerRecord.objects.create(host="other", pid=1, heartbeat=timezone.now())
    made, fractions = [], []

    def make(index, folder):
        made.append(index)
        (folder / f"{index}.txt").write_text(str(index))
        return {"z": index, "a": 1e22}

    def listen(kind, data):
        fractions.append(data["fraction"])
        if len(made) == 1:  # a helper hands in one batch, and dies over the next
            helper = spreading.Helper(Spread.objects.get(), other.id, tmp_path / "helper")
            with pytest.raises(ZeroDivisionError):
                Context(tmp_path, 1, spreader=helper).spread(
                    lambda index, folder: make(index, folder) if index == 1 else 1 / 0, 9
                )
            assert Batch.objects.filter(worker=other).update(worker=None) == 1

    answers = Context(tmp_path / "out", 1, listener=listen, spreader=lead).spread(make, 9)
    assert repr(answers) == repr([{"z": index, "a": 1e22} for index in range(9)])
    assert sorted(made) == list(range(9))
    assert [path.read_text() for path in sorted((tmp_path / "out").iterdir())] == list("012345678")
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_a_job_gives_way_and_never_gains_priority():
    for niceness, wanted in ((0, 10), (15, 15)):
        job = Mock(**{"nice.return_value": niceness})
        supervision._give_way(job)
        job.nice.assert_called_with(wanted)


def test_a_job_is_told_when_its_time_is_up(settings):
    settings.JOB_MEMORY_GB, job = 1000, allowance.Allowance(psutil.Process())
    assert job.excess() == ""
    settings.JOB_HOURS = 1e-12
    assert "MERCEK_JOB_HOURS" in job.excess()


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "1000", "memory.max": "2000"}),
        ("4:memory:/docker/x", {"memory/memory.limit_in_bytes": "1000"}),
    ],
)
def test_the_tightest_control_group_bounds_the_memory(tmp_path, line, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": f"1:cpu:/\n{line}"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert allowance.machine_bytes(tmp_path) == 1000
