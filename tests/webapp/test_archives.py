import hashlib
import io
import json
import re
import shutil
import zipfile

import pytest
from django.conf import settings
from django.db.models import JSONField

from mercek.cli import main
from ml.core.result import Figure
from tests.webapp.furniture import contents, stored_files
from tests.webapp.test_access import everything_stored
from webapp import store
from webapp.accounts.models import Member, Project, Token, User
from webapp.database import installation
from webapp.datasets.models import Edit, Item
from webapp.experiments.models import Run
from webapp.rigs.models import Rig
from webapp.sharing import archive, imports
from webapp.sharing.models import Import
from webapp.sharing.tables import belonging, keys, tables


@pytest.fixture
def bring(worker, tmp_path):
    """Uploads an archive in two parts, and does what the worker would."""

    def upload(caller, content):
        facts = {"name": "field.mercek.zip", "size": len(content), "tag": "t"}
        url = f"imports/{caller.call('post', 'imports/', **facts)['id']}/"
        for part in (content[:5], content[5:]):
            offset = caller.call("post", "imports/", **facts)["received"]
            sent = caller.post(f"/api/v1/{url}parts/?offset={offset}", part, "application/zip")
            assert sent.status_code == 200
        row = imports.claim(worker.id)
        imports.perform(row.pk, row.attempt, tmp_path / str(row.pk))
        return caller.call("get", f"{url}wait/")

    return upload


def exported(caller, project):
    return caller.download(f"projects/{project}/export/")[1]


def test_every_table_and_field_of_a_project_is_carried_or_left_out_on_purpose(db):
    within = belonging(Project())
    outside = {label for label, table in tables().items() if table not in within}
    assert outside == {  # these belong to the server
        "database.installation",
        *("accounts.user", "accounts.user_groups", "accounts.user_user_permissions"),
        *("integrations.receipt", "integrations.webhook", "integrations.delivery"),
        *("storage.lease", "storage.doomed", "storage.freeing"),
        *("jobs.workerrecord", "jobs.spread", "jobs.batch"),
        *("sharing.auditentry", "sharing.import"),
    }
    may_name_files = set()
    for table in within:
        assert archive.is_carried(table) != (table._meta.label_lower in archive.LEFT_OUT), table
        assert all(key.related_model is not table for key in keys(table))
        for field in archive.carried_fields(table).values() if archive.is_carried(table) else ():
            assert not re.search("token|secret|password|key|digest", field.name), field
            if field.related_model:
                assert field.null if field.related_model is User else field.related_model in within
                assert field.related_model is User or archive.is_carried(field.related_model), field
            if isinstance(field, JSONField) or field.max_length == 64:
                may_name_files.add(f"{table.__name__}.{field.name}")
    # A new one that names stored files must be added to `archive.pinned_files`.
    assert may_name_files == {
        *("Item.sha256", "Item.sides", "Rejection.sha256", "TrainedModel.sha256"),
        *("Run.inputs", "Run.outputs", "Run.param_files"),
    } | {
        *("Column.classes", "Dataset.date_question", "Dataset.label_notes", "Drawing.document"),
        *("Event.data", "Item.info", "Rig.presets", "Rig.settings", "Sheet.document"),
        *("Run.chosen_items", "Run.input_notes", "Run.params", "Run.split", "Run.tags"),
        *("Sweep.logarithmic", "Sweep.varied"),
    }


def test_every_field_comes_back_twice_in_one_server_and_no_secret_does(furnished, ada, bring):
    before = contents(furnished.project.pk)
    assert [name for name, rows in before.items() if rows == "[]"] == []
    content = exported(ada, furnished.project.pk)
    for secret in (furnished.rig.token_sha256, Token.objects.get().digest, ada.user.password):
        assert secret.encode() not in content
    earlier = set(stored_files())  # other tests leave unfinished uploads
    made = {bring(ada, content)["project"] for _ in range(2)}
    assert [contents(pk) for pk in {*made, furnished.project.pk}] == [before] * 3
    assert Rig.objects.exclude(token_sha256="").count() == Token.objects.count() == 1
    assert not any("parts" in path.parts for path in set(stored_files()) - earlier)


def test_an_import_is_its_senders_alone_and_starts_nothing(furnished, ada, sign_in, bring):
    ada.submit({"id": str(furnished.dataset.pk)})
    made = bring(sign_in("eve"), exported(ada, furnished.project.pk))["project"]
    assert [str(member.user) for member in Member.objects.filter(project=made)] == ["eve"]
    runs = Run.objects.filter(project=made).order_by("number")
    assert list(runs.values_list("user", "state")) == [(None, "succeeded"), (None, "cancelled")]
    assert Edit.objects.get(dataset__project=made).user is None


def test_an_empty_server_gets_the_same_files_labels_runs_and_predictions(
    trained, ada, work, tmp_path, capsys
):
    def predicted(run):
        work()
        return ada.download(f"runs/{run['id']}/files/predictions.csv/")[1]

    def state(project):
        items = Item.objects.order_by("name")
        paths = [f"items/{item.pk}/file/" for item in items[:3]]
        paths += [f"items/{items.filter(kind='image')[0].pk}/thumbnail/"]
        paths += [f"runs/{run.pk}/files/result.json/" for run in Run.objects.order_by("number")]
        return contents(project), [ada.download(path)[1] for path in paths]

    predictions = predicted(
        ada.submit(trained.dataset, "crops.predict", model=trained.run["model"])
    )
    assert predictions.count(b"\n") > 20
    before, file = state(trained.project), str(tmp_path / "season.zip")
    assert main(["export", "Project of Secret season", file]) == 0
    Project.objects.all().delete()
    for folder in (settings.DATA / "files", settings.FEATURE_CACHE):
        shutil.rmtree(folder)
        folder.mkdir()
    installation.adopt()
    assert main(["export", "Nothing", file]) == main(["import", file]) == 2
    assert main(["import", file, "--owner", "ada"]) == 0

    assert state(Project.objects.get().pk) == before
    last = Run.objects.get(number=3)
    anew = ada.submit({"id": str(last.dataset_id)}, "crops.predict", **last.params)
    assert predicted(anew) == predicted(ada.call("post", f"runs/{last.pk}/again/")) == predictions
    assert ada.get(f"/runs/{Run.objects.get(number=1).pk}/").status_code == 200


def altered(content, table="", manifest=None, members=None, **values):
    """The archive with those values in the last row of a table, and a hash that fits them."""
    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        files = {name: packed.read(name) for name in packed.namelist()}
    rows = [json.loads(line) for line in files["rows.jsonl"].splitlines()]
    if table:
        [row for label, row in rows if label == table][-1].update(values)
    files["rows.jsonl"] = "\n".join(map(json.dumps, rows)).encode()
    facts = {"rows_sha256": hashlib.sha256(files["rows.jsonl"]).hexdigest()} | (manifest or {})
    files["mercek.json"] = json.dumps(json.loads(files["mercek.json"]) | facts)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as packed:
        for name, data in (files | (members or {})).items():
            if data is not None:
                packed.writestr(name, data)
    return file.getvalue()


def test_a_faulty_archive_changes_nothing(furnished, ada, bring):
    good = exported(ada, furnished.project.pk)
    other, foreign = ada.new_dataset("Other"), {"name": "x", "sha256": store.keep_text("not in it")}
    listing = json.dumps([foreign])
    listed = hashlib.sha256(listing.encode()).hexdigest()
    weights, run, item = f"files/{furnished.model.sha256}", "experiments.run", "datasets.item"
    faults = [
        ("newer Mercek", altered(good, manifest={"mercek_project": archive.FORMAT + 1})),
        ("does not have its hash", altered(good, manifest={"rows_sha256": "0" * 64})),
        ("does not have its hash", altered(good, members={weights: b"WEIGHTS"})),
        ("not a Mercek project", altered(good, members={"mercek.json": None})),
        ("cut short", good[:-100]),
        ("does not hold it", altered(good, members={weights: None})),
        ("does not hold it", altered(good, item, sha256=foreign["sha256"])),
        ("does not hold it", altered(good, item, sides={".rad": foreign})),
        ("does not hold it", altered(good, "datasets.rejection", sha256=foreign["sha256"])),
        ("does not hold it", altered(good, run, outputs={"x": foreign})),
        ("does not hold it", altered(good, run, param_files={"model": foreign})),
        (
            "does not hold it",
            altered(good, run, inputs=listed, members={f"files/{listed}": listing}),
        ),
        ("names a row", altered(good, item, dataset_id=other["id"])),
        ("names a row", altered(good, run, project_id=other["project"])),
        ("out of its folder", altered(good, item, name="../x.png")),
        ("start by itself", altered(good, run, state="queued")),
        ("does not import", altered(good, "rigs.rig", token_sha256="0" * 64)),
        ("constraint", altered(good, item, name=Item.objects.earliest("pk").name)),
        ("damaged", altered(good, "maps.sheet", document={"points": 1})),
        ("damaged", altered(good, "radar.pick", channel=-1)),
        ("damaged", altered(good, item, info={"taken": "soon"})),
        ("wrong form", altered(good, run, tags="x")),
    ]

    def state():
        return everything_stored() | {Import: None}, stored_files()

    before = state()
    for words, content in faults:
        answer = bring(ada, content)
        assert (answer["state"], answer["project"]) == ("failed", None), words
        assert words in answer["error"]
        assert state() == before
    assert bring(ada, altered(good))["state"] == "done"


def carrying(content):
    """A file as a row names it, and as the archive's member."""
    sha256 = hashlib.sha256(content).hexdigest()
    return {"sha256": sha256, "size": len(content)}, {f"files/{sha256}": content}


def with_result(content, **result):
    file, members = carrying(json.dumps(result).encode())
    return altered(content, "experiments.run", members=members, outputs={"result.json": file})


def test_an_archive_plants_no_path_and_nothing_that_stops_others_work(furnished, ada, bring):
    good, run = exported(ada, furnished.project.pk), "experiments.run"
    file = {"name": "a.points", "sha256": furnished.model.sha256}
    wide, members = carrying("[]".encode("utf-16"))
    faults = {
        "a file that is tried again": altered(
            good, "datasets.rejection", name="../a.rd3", sha256=file["sha256"]
        ),
        "a parameter's name": altered(good, run, param_files={"../../a": file}),
        "a parameter's file": altered(good, run, param_files={"a": file | {"name": "../a"}}),
        "a list that freeing reads": altered(good, run, inputs=wide["sha256"], members=members),
        "a time that others cannot be compared with": altered(
            good, "datasets.item", info={"taken": "2024-05-01T12:00+03:00"}
        ),
    }
    states = {what: bring(ada, content)["state"] for what, content in faults.items()}
    assert states == dict.fromkeys(faults, "failed")
    named = {"model": file | {"name": "../a model's name is free text"}}
    predicted = altered(good, run, operation="crops.predict", param_files=named)
    assert bring(ada, predicted)["state"] == "done"


def test_an_archive_puts_no_link_on_a_page(furnished, ada, bring):
    good, address = exported(ada, furnished.project.pk), "https://elsewhere.invalid/"
    for trace in ({"name": f'<a href="{address}">x</a>'}, {"texttemplate": "<%{meta} href=x>"}):
        figure = {"title": "", "data": [trace], "layout": {}}
        assert "markup" in bring(ada, with_result(good, figures=[figure]))["error"]

    trace = {"name": "<a href=x>", "hovertemplate": "%{x}<br><extra></extra>", "pictures": ["<i"]}
    figure = Figure("<b>x</b>", [trace]).to_json({"<i": "0" * 64})
    picture = {"file": "a.png", "sha256": "0" * 64, "caption": "", "link": address}
    galleries = [{"title": "Planted", "pictures": [picture]}]
    made = bring(ada, with_result(good, figures=[figure], galleries=galleries))["project"]
    page = ada.get(f"/runs/{Run.objects.get(project=made).pk}/").content.decode()
    assert "Planted" in page and address not in page


def test_a_result_that_pages_could_not_show_is_refused(furnished, ada, bring):
    good = exported(ada, furnished.project.pk)
    table = {"name": "t", "title": "", "columns": ["a", "b"], "rows": [[1, 2]], "row_count": 1}
    picture = {"file": "a.png", "sha256": "a/b", "caption": ""}
    faults = [
        ("notes", {"notes": 5}),
        ("the whole", {"summary": "\ud800"}),
        ("figures.0.data.0", {"figures": [{"title": "", "data": [1], "layout": {}}]}),
        ("sha256", {"galleries": [{"title": "", "pictures": [picture]}]}),
        ("does not fit", {"tables": [table | {"rows": [[1]]}]}),
        ("has no file", {"tables": [table]}),
    ]
    for words, result in faults:
        error = bring(ada, with_result(good, **result))["error"]
        assert "the result of Run 1 is malformed" in error and words in error


def test_an_import_whose_worker_died_twice_says_so(ada, worker):
    url = f"imports/{ada.call('post', 'imports/', name='a.zip', size=1)['id']}/"
    ada.post(f"/api/v1/{url}parts/?offset=0", b"x", "application/zip")
    for state in ("queued", "failed"):
        imports.claim(worker.id)
        imports.lose(imports.held_by(worker.id), "It died.")
        assert ada.call("get", url)["state"] == state
    assert "Send the archive again" in ada.call("get", url)["error"]
