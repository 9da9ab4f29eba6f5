"""Sweeps and reproductions over REST, and their pages."""

import pytest

from ml.core.catalogue import studies
from tests.servers import picture
from webapp.experiments import queue
from webapp.experiments.models import Metric, Run, RunState, Sweep
from webapp.experiments.winners import mark_winner


@pytest.fixture
def dataset(transactional_db, ada, work):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"a.png": picture()})
    work()
    return dataset


def sweep(caller, dataset, vary, status=201, operation="lab.guess", **more):
    body = {"operation": operation, "dataset": dataset["id"], "vary": vary, **more}
    return caller.call("post", "sweeps/", status, **body)


def succeed(run, **metrics):
    queue.end(Run.objects.filter(pk=run["id"]), RunState.SUCCEEDED)
    for name, value in metrics.items():
        Metric.objects.create(run_id=run["id"], name=name, title=name, value=value, better="higher")
    mark_winner(Sweep.objects.get(pk=run["sweep"]))


def test_the_winner_is_marked_wherever_it_is_shown(dataset, ada, work):
    queued = sweep(ada, dataset, {"method": ["poor", "broken", "good"]})
    assert not queued["finished"] and queued["figures"] == []
    work()
    done = ada.call("get", f"sweeps/{queued['id']}/wait/")
    assert done["summary"].endswith("succeeded, 1 failed. The best is method=good, with 90.0%.")
    assert [run["selected"] for run in done["runs"]] == [False, False, True]
    assert [row["mean"] for row in done["standings"]] == [0.9, 0.6, None]
    assert done["figures"][0]["data"][0]["x"] == ["poor", "good"]
    loser, _, winner = (run["id"] for run in done["runs"])
    pages = ["/", f"/runs/{winner}/", f"/projects/{dataset['project']}/runs/"]
    for page in (*pages, f"/compare/?{done['query']}", f"/sweeps/{done['id']}/"):
        assert ">Selected<" in ada.get(page).text, page
    assert ">Selected<" not in ada.get(f"/runs/{loser}/").text
    assert ada.call("post", f"runs/{winner}/again/")["selected"]


def test_one_bad_combination_or_a_viewer_queues_nothing(dataset, ada, sign_in):
    assert "seconds=601" in sweep(ada, dataset, {"seconds": "1,601"}, 400)["fields"]["seconds"]
    assert "vary.seconds" in sweep(ada, dataset, {"seconds": "1..x"}, 400)["fields"]
    assert "no seed" in sweep(ada, dataset, {"seconds": "1,2"}, 400, repeats=2)["detail"]
    assert "group" in sweep(ada, dataset, {"group": ["", "plot"]}, 400, "crops.train")["fields"]
    sweep(sign_in("eve").joins(dataset["project"], "viewer"), dataset, {"seconds": "1,2"}, 403)
    assert not Run.objects.exists() and not Sweep.objects.exists()


def test_cancelling_stops_the_rest_and_keeps_what_is_done(dataset, ada, worker):
    queued = sweep(ada, dataset, {"seconds": "1..100:3:log"})
    succeed(queued["runs"][0], accuracy=0.5)
    queue.claim(worker.id)
    other = ada.submit(dataset)
    done = ada.call("post", f"sweeps/{queued['id']}/cancel/")
    assert [run["state"] for run in done["runs"]] == ["succeeded", "cancelled", "cancelled"]
    assert done["finished"] and done["figures"][0]["layout"]["xaxis"]["type"] == "log"
    assert Run.objects.get(pk=other["id"]).state == "queued"


def test_the_mark_follows_the_best_mean_and_values_stay_text(dataset, ada):
    vary = {"order": ["<b>x</b>", "=1+1"]}
    queued = sweep(ada, dataset, vary, operation="crops.train", repeats=2, metric="second")
    marked = []
    for run, score in zip(queued["runs"], (9, 6, 1, 6), strict=True):
        succeed(run, first=-score, second=score)
        marked.append(sorted(Run.objects.filter(selected=True).values_list("number", flat=True)))
    assert marked == [[], [1], [2], [2, 4]]
    done = ada.call("get", f"sweeps/{queued['id']}/")
    assert "<b>" not in str(done["figures"])
    assert "<b>" not in ada.get(f"/sweeps/{done['id']}/").text


def test_a_reproduction_fills_the_papers_table_and_selects_nothing(ada):
    project = ada.call("post", "projects/", name="Rig")["id"]
    body = {"study": "tracker", "project": project, "params": {"duration_s": 5}}
    queued = ada.call("post", "reproductions/", 201, **body)
    assert len(queued["runs"]) == 12 and {r["params"]["duration_s"] for r in queued["runs"]} == {5}
    for run in queued["runs"][:3]:
        succeed(run, time_per_lock_s=run["number"])
    done = ada.call("get", f"sweeps/{queued['id']}/")
    first, second = done["paper"]["rows"][:2]
    assert first["published"] == "1.87 s" and first["paper_run"] == queued["runs"][0]["id"]
    assert (first["paper"]["value"], first["default"]["value"], second["default"]) == (1, 2, None)
    assert not Run.objects.filter(selected=True).exists()
    assert "Different data" in ada.get(f"/sweeps/{done['id']}/").text
    assert done["id"] in ada.get("/studies/tracker/").text


def test_every_study_has_a_page_that_offers_only_datasets_it_can_read(dataset, ada):
    pages = {name: ada.get(f"/studies/{name}/") for name in studies()}
    assert {page.status_code for page in pages.values()} == {200}
    assert dataset["id"] in pages["crops"].text and dataset["id"] not in pages["tracker"].text
    listed = {study["name"]: study["paper"] for study in ada.call("get", "studies/")}
    assert listed["soil"]["rows"][0]["published"] == "58.60%" and listed["lab"] is None
    assert ada.get("/studies/none/").status_code == 404
