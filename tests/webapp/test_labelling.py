import csv
import io
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import ExifTags, Image

from ml.formats.inputs import gather
from ml.formats.labels import default_label
from ml.formats.times import capture_times
from tests.servers import picture
from webapp import store
from webapp.datasets import editing, placing
from webapp.datasets.models import Dataset, Item, Source
from webapp.experiments.models import Run

NAMES = [f"{site}_2024_05_0{day}_230000.png" for site in ("east", "west") for day in (1, 2, 3)]


class Bench:
    """One person's labelling of one dataset, in the column "stage"."""

    def __init__(self, caller, dataset, work):
        self.caller, self.dataset, self.work = caller, dataset, work
        self.path = f"datasets/{dataset['id']}/"

    def add(self, files):
        if not isinstance(files, dict):
            files = {name: picture(shade) for shade, name in enumerate(files)}
        self.caller.upload(self.dataset, files)
        self.work()
        return self

    def get(self, action, **query):
        return self.caller.call("get", f"{self.path}{action}/", **{"column": "stage"} | query)

    def post(self, action, status=None, **body):
        body = {"column": "stage"} | body
        return self.caller.call("post", f"{self.path}{action}/", status, **body)

    def cells(self, field="value", **query):
        return [cell[field] for cell in self.get("labels", **query)["results"]]

    def give(self, value, *places, **more):
        return self.post("labels", value=value, items=[self.cells("id")[n] for n in places], **more)

    def suggest(self, place, value, confidence):
        items = Item.objects.filter(id=self.cells("id")[place])
        dataset = Dataset.objects.get(pk=self.dataset["id"])
        editing.set_labels(dataset, items, "stage", value, Source.MODEL, confidence=confidence)

    def pinned(self, operation="lab.count", **params):
        run = Run.objects.get(pk=self.caller.submit(self.dataset, operation, **params)["id"])
        self.caller.call("post", f"runs/{run.pk}/cancel/")
        inputs = [store.stored_item(**entry) for entry in store.read_json(run.inputs)]
        return SimpleNamespace(inputs=inputs, params=run.params)


@pytest.fixture
def empty(ada, work):
    return Bench(ada, ada.new_dataset(), work)


@pytest.fixture
def bench(empty):
    return empty.add(NAMES)


def table(*values):
    return "\n".join(["file,stage", *map(",".join, zip(NAMES, values, strict=False))]).encode()


def test_a_range_of_days_is_labelled_at_one_site_or_at_all(bench):
    bench.post("labels", value="bare", last_day="2024-05-01")
    done = bench.post("labels", value="leaf", site="west", first_day="2024-05-02")
    assert done["summary"] == "Labelled 2 files as leaf."
    assert bench.cells() == ["bare", None, None, "bare", "leaf", "leaf"]
    east, west = bench.get("timeline")["lanes"]
    assert east["days"][:2] == [["2024-05-01", "bare", False, 1], ["2024-05-02", "", False, 1]]
    assert (west["site"], west["days"][2]) == ("west", ["2024-05-03", "leaf", False, 1])
    assert bench.caller.call("get", bench.path)["default_label"] == "stage"
    assert bench.cells("time")[0] == "2024-05-01T23:00:00"


def test_peoples_labels_outlive_uploads_and_undo_returns_to_the_newest_table(bench):
    bench.add({"labels.csv": table("a", "a", "a")})
    bench.give("mine", 0)
    bench.give("", 1)
    bench.add({"labels.csv": table("b", "b", "b"), "west_2024_05_04_120000.png": picture(99)})
    assert bench.cells()[:3] == ["mine", None, "b"]
    assert bench.cells("origin")[:3] == ["person", None, "files"]
    bench.post("undo")
    bench.post("undo")
    assert (bench.cells()[:3], bench.cells("origin")[:3]) == (["b"] * 3, ["files"] * 3)
    assert bench.post("undo", 400)["detail"] == "Nothing to undo."


def test_undo_takes_back_only_ones_own_and_leaves_what_came_later(bench, sign_in):
    bob = Bench(sign_in("bob").joins(bench.dataset["project"], "editor"), bench.dataset, None)
    bench.give("a", 0, 1, 2)
    his = bob.give("b", 1)
    bob.give("a", 2)
    bench.post("undo", 400, edit=his["edit"])
    assert "Later labels of 2 files stay" in bench.post("undo")["summary"]
    assert bench.cells()[:3] == [None, "b", "a"]
    bob.post("undo", edit=his["edit"])
    assert bench.cells()[:3] == [None, None, "a"]  # what she took back does not return
    assert [edit["user"] for edit in bench.get("edits")["results"]] == ["bob"]


def test_suggestions_are_not_trained_on_and_replace_nothing_until_accepted(bench):
    bench.give("mine", 0)
    for place, sure in enumerate([0.99, 0.9, 0.4, 0.6]):
        bench.suggest(place, "leaf", sure)
    assert bench.cells("confidence", show="suggested") == [0.4, 0.6, 0.9]
    assert bench.cells(show="disputed") == ["mine"]
    assert [item.columns for item in bench.pinned().inputs] == [{"stage": "mine"}] + [{}] * 5

    assert bench.post("accept", min_confidence=0.6)["count"] == 2
    assert bench.cells("origin")[:4] == ["person", "accepted", None, "accepted"]
    assert bench.pinned().inputs[1].columns == {"stage": "leaf"}
    bench.post("undo")
    counts = {"all": 6, "unlabelled": 5, "suggested": 3, "disputed": 1}
    assert bench.get("classes")["counts"] == counts
    bench.post("accept", show="disputed", replace=True)
    assert bench.post("discard")["count"] == 4
    assert bench.cells()[:2] == ["leaf", None]


def test_a_prediction_run_becomes_suggestions(trained, ada, work):
    bench = Bench(ada, trained.dataset, work)
    run = ada.submit(trained.dataset, "crops.predict", model=trained.run["model"])
    work()
    assert "run" in bench.post("suggest", 400, run=trained.run["id"])["fields"]
    bench.post("suggest", run=run["id"], column="guess")
    text = ada.download(f"runs/{run['id']}/files/predictions.csv/")[1].decode()
    rows = list(csv.DictReader(io.StringIO(text)))
    shown = bench.get("labels", column="guess", show="suggested", limit=1000)["results"]
    assert [(c["confidence"], c["name"], c["suggested"]) for c in shown] == sorted(
        (float(row["confidence"]), row["file"], row["label"]) for row in rows
    )
    assert f'value="{run["id"]}"' in ada.get(f"/{bench.path}label/").text


def test_the_download_is_text_in_a_spreadsheet_and_reads_back_the_same(empty, tmp_path):
    files = {name: picture(n) for n, name in enumerate(["-a.png", "b.png", "ç.png"])}
    empty.add(files).give("=1+1", 0, column="Phase")
    empty.give("çiçek, erken", 1, column="phase")
    empty.suggest(2, "leaf", 0.5)
    response = empty.caller.get(f"/api/v1/{empty.path}labels/csv/")
    assert response.content.decode("utf-8-sig").splitlines() == [
        "file,phase,phase (origin),stage,stage (suggested),stage (confidence)",
        "'-a.png,'=1+1,person,,,",
        'b.png,"çiçek, erken",person,,,',
        "ç.png,,,,leaf,0.5",
    ]
    folder = tmp_path / "downloaded"
    folder.mkdir()
    for name, content in (files | {"labels.csv": response.content}).items():
        (folder / name).write_bytes(content)
    items, _ = gather([folder], ["image"], tmp_path)
    assert [item.columns for item in items] == [{"phase": "=1+1"}, {"phase": "çiçek, erken"}, {}]
    assert default_label(items) == "phase"


def test_the_training_form_starts_from_the_order_of_the_stages(bench):
    def form():
        return bench.caller.get(f"/{bench.path}run/crops.train/").text

    for place, value in enumerate(["sown", "leaf", " Sown "]):
        bench.give(value, place)
    assert bench.get("classes")["labelled"] == {"leaf": 1, "sown": 2}
    assert 'name="params.order" value=""' in form()  # the alphabet is no order of stages
    bench.post("classes", classes=["sown", "unused", "leaf"], ordered=True)
    assert 'name="params.order" value="sown, leaf"' in form()
    bench.give("ripe, dry", 3)
    assert 'name="params.order" value="sown; leaf; ripe, dry"' in form()


def test_a_class_keeps_its_key_when_its_last_file_is_relabelled(bench):
    bench.add({"labels.csv": table("a", "b", "c")}).give("c", 0)
    assert bench.get("classes")["classes"] == ["a", "b", "c"]


def test_mistakes_are_refused_and_change_nothing(bench, ada, work):
    other = Bench(ada, ada.new_dataset("Other"), work).add(["x.png"])
    for wrong in (
        {},
        {"site": "east", "from": "2024-05-02"},
        {"first_day": "2024-05-03", "last_day": "2024-05-01"},
        {"show": "all", "value": "NA"},
        {"show": "all", "value": "x" * 101},
        {"show": "all", "column": "File"},
    ):
        bench.post("labels", 400, **{"value": "a"} | wrong)
    for items in ([], other.cells("id")):
        assert bench.post("labels", value="a", items=items)["count"] == 0
    assert set(bench.cells() + other.cells()) == {None}


def test_an_ambiguous_date_is_asked_about_and_runs_use_the_answer(empty):
    empty.add(["03-04-2024.png", "05-04-2024.png"])
    assert empty.cells("time") == [None, None]
    page = empty.caller.get(f"/{empty.path}").text
    assert "3 April 2024" in page and "4 March 2024" in page
    for order, months in ("dmy", [4, 4]), ("mdy", [3, 5]):
        empty.caller.call("patch", empty.path, date_order=order)
        empty.work()
        assert [int(time[5:7]) for time in empty.cells("time")] == months
        assert [time.month for time in capture_times(empty.pinned().inputs)] == months
    assert empty.pinned("crops.season").params["date_order"] == "mdy"


def test_older_datasets_get_times_and_sites_and_a_person_can_name_the_site(empty):
    exif, file = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2023:06:07 08:09:10"
    Image.new("RGB", (8, 8)).save(file, "JPEG", exif=exif)
    empty.add({"IMG_1.jpg": file.getvalue(), NAMES[0]: picture()})
    Item.objects.update(time=None, site="")
    import_module("webapp.datasets.migrations.0002_labelling").label_again(apps, None)
    empty.work()
    assert (empty.cells("site"), empty.cells("time")[0]) == (["", "east"], "2023-06-07T08:09:10")
    empty.give("north", 0, column="site")
    empty.work()
    assert empty.cells("site") == ["east", "north"]


def test_more_files_cost_no_more_queries(bench):
    def queries():
        with CaptureQueriesContext(connection) as asked:
            bench.post("labels", value="a", show="all")
            for action in ("labels", "classes", "timeline", "edits", "labels/csv"):
                assert bench.caller.get(f"/api/v1/{bench.path}{action}/").status_code == 200
            bench.caller.get(f"/{bench.path}label/")
            bench.post("undo")
        return len(asked)

    queries()  # the first edit makes the column
    few = queries()
    bench.add([f"north_2024_06_{day:02}_120000.png" for day in range(1, 20)])
    assert queries() == few


def test_one_dataset_s_failure_stops_the_labelling_of_no_other(ada, empty, monkeypatch):
    def place(dataset, *more, real=placing.place):
        if str(dataset.pk) == broken["id"]:
            raise OverflowError
        return real(dataset, *more)

    broken = ada.new_dataset()
    ada.upload(broken, {"a.png": picture()})
    with monkeypatch.context() as patch:
        patch.setattr(placing, "place", place)
        assert set(empty.add(NAMES).cells("site")) == {"east", "west"}
    assert "could not be worked out" in ada.submit(broken, status=400)["detail"]
    Bench(ada, broken, empty.work).add(NAMES[:2])
    assert not Dataset.objects.get(pk=broken["id"]).label_error


def test_folders_of_visits_date_their_photos_and_are_not_the_column_to_label(ada, empty):
    empty.add(["2024-05-01/a.png", "2024-05-09/b.png"])
    assert empty.cells("time") == ["2024-05-01T00:00:00", "2024-05-09T00:00:00"]
    assert ada.call("get", f"{empty.path}classes/")["column"] == "label"
