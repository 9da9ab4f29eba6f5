"""One action runs every method of an operation, and compares the runs."""

import pytest

from tests.servers import picture
from webapp.experiments import queue
from webapp.experiments.models import Run


@pytest.fixture
def dataset(transactional_db, ada, work):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"a.png": picture()})
    work()
    return dataset


def compare(caller, dataset, status=201, operation="lab.guess", **params):
    body = {"operation": operation, "dataset": dataset["id"], "params": params}
    return caller.call("post", "comparisons/", status, **body)


def test_each_method_gets_a_run_and_a_failure_leaves_the_others_compared(dataset, ada, work):
    queued = compare(ada, dataset, seconds=0.1, method="poor")
    assert queued["params"] == {"method": ["good", "poor", "broken"]}
    assert {run["params"]["seconds"] for run in queued["runs"]} == {0.1}
    assert not queued["finished"] and queued["summary"] == "0 of 3 runs have finished."
    work()
    done = ada.get(f"/api/v1/comparisons/?{queued['query']}").json()
    assert done["finished"] and "second column" in done["runs"][2]["error"]
    assert [score and score["value"] for score in done["metrics"]["accuracy"]] == [0.9, 0.6, None]
    (curves,) = done["curves"]
    lines = [(line["name"], line["x"]) for line in curves["data"]]
    assert lines == [("Run 1: good", [0, 1]), ("Run 2: poor", [0, 1])]


def test_a_refused_comparison_queues_nothing(dataset, ada, sign_in):
    assert "seconds" in compare(ada, dataset, 400, seconds=-1)["fields"]
    assert "no methods" in compare(ada, dataset, 400, "crops.predict")["detail"]
    viewer = sign_in("eve").joins(dataset["project"], "viewer")
    compare(viewer, dataset, 403)
    assert not Run.objects.exists()


def test_a_fault_after_the_first_run_takes_that_run_back(dataset, ada, monkeypatch):
    enqueue = queue.enqueue

    def only_once(user, **pinned):
        if Run.objects.exists():
            raise OSError("the disk is full")
        return enqueue(user, **pinned)

    monkeypatch.setattr(queue, "enqueue", only_once)
    with pytest.raises(OSError, match="full"):
        compare(ada, dataset)
    assert not Run.objects.exists()
