"""Home, search, tags, notes, and moving runs."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests import many_runs
from webapp.experiments.models import Event, Experiment, Run


@pytest.fixture
def project(ada):
    return ada.call("post", "projects/", name="Iğdır ovası")["id"]


@pytest.fixture
def runs(project):
    return [str(run.pk) for run in many_runs.add_runs(project, [1, 2, 3])]


def numbers(caller, **query):
    return sorted(run["number"] for run in caller.call("get", "runs/", **query)["results"])


def test_home_shows_the_studies_the_jobs_the_rigs_and_the_results(ada, project, runs):
    (running,) = many_runs.add_runs(project, [4], state="running", finished=None)
    Event.objects.create(run=running, kind="progress", data={"fraction": 0.4, "message": "Fold 2"})
    ada.call("post", "rigs/", project=project, name="Roof")
    page = ada.get("/").content.decode()
    for study in ("crops", "wires", "soil", "tracker", "maps", "restoration"):
        assert f'href="/studies/{study}/"' in page
    jobs, results = page.split("Running now")[1].split("Recent results")
    assert "run 4" in jobs and "40% · Fold 2" in jobs and "run 3" not in jobs
    assert "run 3" in results and "run 4" not in results
    assert "Roof" in page and "starts when opened" in page


@pytest.mark.parametrize("typed", ["IŞIK", "ışık", "isik", "İZMİR", "izmir", "IZMIR", "şık izm"])
def test_search_ignores_case_and_accents_in_every_field(ada, runs, typed):
    ada.call("patch", f"runs/{runs[0]}/", note="İzmir'de Işık")
    ada.call("patch", f"runs/{runs[1]}/", tags=["ışık", "İzmir"])
    assert numbers(ada, q=typed) == [1, 2]
    Run.objects.filter(pk=runs[2]).update(params={"label": "IŞIK"}, dataset_name="i\u0307zmir")
    assert numbers(ada, q=typed) == [1, 2, 3]


def test_search_needs_every_word_and_takes_none_as_a_pattern(ada, runs, sign_in):
    assert numbers(ada, q="many p0=2") == [2]
    assert numbers(ada, q="many absent") == numbers(ada, q="%") == numbers(ada, q="\\") == []
    assert "Iğdır ovası</a>" in ada.get("/search/?q=IGDIR").content.decode()
    eve = sign_in("eve")
    assert "ovası" not in eve.get("/search/?q=IGDIR").content.decode()
    assert "Run 1" not in eve.get("/search/?q=many").content.decode()


def test_tags_are_tidied_and_filter_as_wholes(ada, runs):
    changed = ada.call("patch", f"runs/{runs[0]}/", tags=[" İyi ,  dry  soil", "iyi", ""])
    assert changed["tags"] == ["İyi", "dry soil"]
    assert ada.call("patch", f"runs/{runs[0]}/", note="Look")["tags"] == changed["tags"]
    assert numbers(ada, tag="IYI") == [1] and numbers(ada, tag="dry") == []
    assert "50" in ada.call("patch", f"runs/{runs[0]}/", 400, tags=["x" * 51])["fields"]["tags"]
    ada.call("patch", f"runs/{runs[0]}/", 400, tags=[",".join(map(str, range(21)))])
    assert ada.call("patch", f"runs/{runs[0]}/", tags=[""])["tags"] == []


def test_runs_move_within_their_project(ada, project, runs):
    ada.call("patch", f"runs/{runs[0]}/", tags=["old"])
    ada.call("post", "runs/organise/", 204, runs=runs[:2], experiment="Best", tags=["new"])
    best = str(Experiment.objects.get(name="Best").pk)
    assert numbers(ada, experiment=best) == [1, 2]
    assert ada.call("get", f"runs/{runs[0]}/")["tags"] == ["old", "new"]
    assert ada.call("patch", f"runs/{runs[2]}/", experiment=best)["experiment"] == best
    assert ada.call("patch", f"runs/{runs[2]}/", experiment_name="Other")["experiment"] != best
    away = ada.call("post", "experiments/", project=ada.new_dataset()["project"], name="Away")
    refusal = ada.call("patch", f"runs/{runs[0]}/", 400, experiment=away["id"])
    assert "own project" in refusal["detail"]


def test_runs_are_moved_all_or_none_and_only_by_editors(project, runs, sign_in):
    eve = sign_in("eve")
    (hers,) = many_runs.add_runs(eve.new_dataset()["project"], [1])
    asked = {"runs": [str(hers.pk), runs[0]], "experiment": "Taken"}
    eve.call("post", "runs/organise/", 404, **asked)
    eve.joins(project, "viewer").call("post", "runs/organise/", 403, **asked)
    assert not Experiment.objects.filter(name="Taken").exists()


def test_the_top_runs_come_with_their_own_settings_and_metrics(ada, project):
    many_runs.add_runs(project, range(1, 31))
    Run.objects.get(number=7).metrics.filter(name="m3").delete()
    best = sorted(set(range(1, 31)) - {7}, key=lambda n: -many_runs.scores_of(n)["m3"])
    answer = ada.call("get", "runs/", sort="-m3", page_size=20)
    assert answer["count"] == 30
    assert answer["results"] == [ada.call("get", f"runs/{r['id']}/") for r in answer["results"]]
    assert [r["metrics"] for r in answer["results"]] == list(map(many_runs.scores_of, best[:20]))
    rest = ada.call("get", "runs/", sort="-m3", page_size=20, page=2)["results"]
    assert [run["number"] for run in rest] == [*best[20:], 7]


def test_curves_come_whole_and_exact(ada, runs):
    run, values = Run.objects.get(number=1), many_runs.curve(1200)
    many_runs.add_curve(run, values)
    many_runs.add_curve(run, [3.5], "held out")
    long, short = ada.call("get", f"runs/{run.pk}/curves/")["curves"]
    assert (long["x"], long["y"]) == (list(range(1200)), values)
    assert short == {**long, "series": "held out", "x": [0], "y": [3.5]}
    assert ada.call("get", f"runs/{runs[1]}/curves/") == {"curves": []}


def test_a_page_makes_as_many_queries_for_many_runs_as_for_few(ada, project, runs):
    def count(url):
        with CaptureQueriesContext(connection) as queries:
            assert ada.get(url).status_code == 200
        return len(queries)

    pages = many_runs.listing_pages(project, runs[0])
    many_runs.add_runs(project, [4], state="running")
    few = {name: count(url) for name, url in pages.items()}
    many_runs.add_runs(project, range(5, 120), tags=["many"])
    many_runs.add_runs(project, range(120, 130), state="running")
    assert {name: count(url) for name, url in pages.items()} == few
