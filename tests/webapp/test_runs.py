import csv
import io
import json
import os
import time

import psutil
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from ml.core.catalogue import operations
from ml.core.errors import InputError
from tests.servers import eventually, picture
from webapp.experiments import execution, queue
from webapp.experiments.models import Event, Metric, Run
from webapp.jobs.preview import Preview

# Jobs report from a second thread, and previews from another process: both need real commits.
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def dataset(ada, work):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"a.png": picture(), "labels.csv": b"file,label\na.png,early\n"})
    work()
    return dataset


def now(client, run):
    return client.call("get", f"runs/{run['id']}/")


def table(client, run, name):
    content = client.download(f"runs/{run['id']}/files/{name}/")[1]
    return list(csv.DictReader(io.StringIO(content.decode())))


def test_a_run_and_its_repeat_keep_the_inputs_of_its_submission(ada, dataset, work):
    run = ada.submit(dataset)
    ada.upload(dataset, {"b.png": picture(1), "labels.csv": b"file,label\na.png,late\n"})
    work()
    ada.call("delete", f"datasets/{dataset['id']}/")
    again = ada.call("post", f"runs/{run['id']}/again/")
    work()
    for one in (run, again):
        assert table(ada, one, "files.csv") == [{"file": "a.png", "label": "early"}]
        assert ada.get(f"/runs/{one['id']}/").status_code == 200
    assert (run["number"], again["number"]) == (1, 2)


@pytest.mark.parametrize(
    ("operation", "params", "field", "words"),
    [
        ("lab.cuont", {}, "operation", "Did you mean 'lab.count'"),
        ("lab.count", {"seconds": -1}, "seconds", "greater than or equal to 0"),
        ("lab.count", {"second": 1}, "second", "Did you mean 'seconds'"),
        ("crops.train", {"group": "pots"}, "group", "Choose from: label"),
        ("crops.predict", {}, "model", "needs the parameter"),
    ],
)
def test_bad_settings_are_refused_by_name(ada, dataset, operation, params, field, words):
    assert words in ada.submit(dataset, operation, 400, **params)["fields"][field]
    assert not Run.objects.exists()


def test_a_run_that_fails_on_its_input_puts_the_reason_beside_the_field(ada, dataset, work):
    run = ada.submit(dataset, fault="input", seconds=0.1)
    work()
    assert now(ada, run)["state"] == "failed"
    form = ada.get(f"/datasets/{dataset['id']}/run/lab.count/?like={run['id']}").content.decode()
    assert form.index('value="0.1"') < form.index("That is too long.") < form.index("param-fault")


def test_the_form_never_swaps_an_earlier_column_for_another(ada, dataset):
    form = ada.get(f"/datasets/{dataset['id']}/run/crops.train/?label=LABEL&group=pot").content
    assert b'"label" selected>' in form and b"selected>pot (no longer there)" in form


def test_a_deleted_runs_number_is_not_used_again(ada, dataset):
    ada.call("delete", f"runs/{ada.submit(dataset)['id']}/")
    assert ada.submit(dataset)["number"] == 2


def test_a_bug_fails_the_run_and_leaves_its_traceback_in_the_log(ada, dataset, work):
    run = ada.submit(dataset, fault="bug")
    with pytest.raises(KeyError):
        work()
    assert "KeyError" in now(ada, run)["error"]
    assert "Traceback" in str(ada.call("get", f"runs/{run['id']}/events/"))


def test_events_are_followed_by_cursor(ada, dataset, work):
    run = ada.submit(dataset, seconds=0.3)
    work()
    news = ada.call("get", f"runs/{run['id']}/events/")
    assert news["last"] and news["state"] == "succeeded"
    assert [e["data"]["x"] for e in news["events"] if e["kind"] == "curve"] == list(range(6))
    rest = ada.call("get", f"runs/{run['id']}/events/", after=news["events"][1]["id"])
    assert rest["events"] == news["events"][2:]


@pytest.mark.parametrize("change", [{"state": "cancelled"}, {"attempt": 2}])
def test_a_cancelled_or_superseded_job_commits_nothing(ada, dataset, worker, tmp_path, change):
    ada.submit(dataset)
    run = queue.claim(worker.id)
    assert queue.claim(worker.id) is None
    Run.objects.update(**change)
    execution.perform(run.id, run.attempt, tmp_path / "out", 1)
    assert Run.objects.get().outputs == {}
    assert not Metric.objects.exists() and not Event.objects.exists()


def test_runs_are_filtered_and_sorted_by_a_metric(ada, dataset, work):
    ada.submit(dataset)
    ada.upload(dataset, {"b.png": picture(1)})
    work()
    ada.submit(dataset)
    ada.submit(dataset, fault="input")
    work()

    def numbers(**query):
        return [run["number"] for run in ada.call("get", "runs/", **query)["results"]]

    assert numbers() == [3, 2, 1]
    assert numbers(sort="files") == [1, 2, 3]
    assert numbers(sort="-files", state="succeeded") == [2, 1]
    assert numbers(q="2 files") == [2]
    page = ada.get(f"/projects/{dataset['project']}/runs/?state=failed").content.decode()
    assert ">Run 3<" in page and ">Run 2<" not in page


def test_a_comparison_shows_what_differs_and_knows_other_folds(trained, ada, work):
    both = ada.call("get", "comparisons/", run=[trained.run["id"], trained.other["id"]])
    assert both["comparable"] and both["params"] == {"neighbours": [1, 3]}
    first = both["metrics"]["accuracy"][0]
    assert first["low"] < first["value"] == trained.run["metrics"]["accuracy"] < first["high"]
    random = ada.submit(trained.dataset, "crops.train", classifier="knn", split="random")
    work()
    unlike = ada.call("get", "comparisons/", run=[trained.run["id"], random["id"]])
    assert not unlike["comparable"] and "different splits" in unlike["summary"]
    ada.call("get", "comparisons/", 400, run=trained.run["id"])


def test_a_model_predicts_alike_in_a_run_at_once_and_after_a_round_trip(trained, ada, work, season):
    run = ada.submit(trained.dataset, "crops.predict", model=trained.run["model"])
    work()
    row = table(ada, run, "predictions.csv")[0]
    file = SimpleUploadedFile("m.mercek", ada.download(f"models/{trained.run['model']}/file/")[1])
    copy = ada.post("/api/v1/models/", {"project": trained.project, "file": file}).json()
    for model in (trained.run["model"], copy["id"]):
        photo = SimpleUploadedFile("x.jpg", (season / row["file"]).read_bytes())
        answer = ada.post(f"/api/v1/models/{model}/predict/", {"file": photo}).json()
        assert answer["tables"][0]["rows"] == [["x.jpg", row["label"], float(row["confidence"])]]


def test_a_wrong_file_for_a_model_or_a_photo_is_named(trained, ada):
    for url in ("/api/v1/models/", f"/api/v1/models/{trained.run['model']}/predict/"):
        body = {"project": trained.project, "file": SimpleUploadedFile("wrong.jpg", b"words")}
        response = ada.post(url, body)
        assert response.status_code == 400 and "wrong.jpg" in response.json()["detail"]


def test_all_that_comes_of_the_example_is_marked_synthetic(ada, work):
    run = ada.call("post", "examples/", study="crops")
    work()
    run = now(ada, run)
    assert run["synthetic"] and run["metrics"]["accuracy"] > run["metrics"]["majority_rate"]
    assert json.loads(ada.download(f"runs/{run['id']}/files/result.json/")[1])["synthetic"]
    file = SimpleUploadedFile("m.mercek", ada.download(f"models/{run['model']}/file/")[1])
    assert ada.post("/api/v1/models/", {"project": run["project"], "file": file}).json()[
        "synthetic"
    ]
    assert ada.call("post", "examples/", study="crops")["dataset"] == run["dataset"]


def test_the_preview_process_lives_on_and_is_replaced_when_it_hangs_or_dies():
    preview = Preview()
    first = preview.call(os.getpid)
    assert preview.call(os.getpid) == first != os.getpid()
    with pytest.raises(InputError, match="took over"):
        preview.call(time.sleep, 60, timeout_s=0.1)
    assert eventually(lambda: not psutil.pid_exists(first))
    with pytest.raises(InputError, match="status 3"):
        preview.call(os._exit, 3)
    assert preview.call(abs, -1) == 1


def test_every_operation_has_a_form_and_a_schema(ada, dataset):
    schema = ada.get("/api/schema/", headers={"accept": "application/json"}).json()
    # Client generators drop a component that is only another's name.
    assert not [part for part in schema["components"]["schemas"].values() if "$ref" in part]
    for name in operations():
        page = ada.get(f"/datasets/{dataset['id']}/run/{name}/").content.decode()
        described = schema["components"]["schemas"][name]["properties"]
        assert ada.call("get", f"operations/{name}/")["params"]["properties"] == described, name
        for key, spec in described.items():
            assert f'id="help-{key}"' in page and spec["description"], (name, key)


def test_the_schema_is_valid_and_the_migrations_are_complete(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yml")
    call_command("makemigrations", check=True, dry_run=True)
    assert "/api/v1/runs/{id}/wait/" in (tmp_path / "schema.yml").read_text()
