import io
import zipfile

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ml.core import limits
from tests.servers import picture
from webapp.datasets import reading
from webapp.datasets.models import Upload


@pytest.fixture
def dataset(ada):
    return ada.new_dataset()


@pytest.fixture
def add(ada, dataset, work):
    """Uploads files, and gives the dataset as it then is."""

    def add(files):
        ada.upload(dataset, files)
        work()
        return ada.call("get", f"datasets/{dataset['id']}/")

    return add


def items(client, **query):
    return {item["name"]: item for item in client.call("get", "items/", **query)["results"]}


def reasons(client, dataset):
    listed = client.call("get", f"datasets/{dataset['id']}/rejections/")["results"]
    return {row["name"]: row["reason"] for row in listed}


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


PHOTOS = {
    "tray/bare/ış.png": picture(1),
    "tray/bare/b.png": picture(2),
    "tray/full/c.png": picture(3),
}


@pytest.mark.parametrize("files", [PHOTOS, {"tray.zip": zipped(PHOTOS)}], ids=["folder", "zip"])
def test_sub_folders_become_classes(add, ada, files):
    dataset = add(files)
    assert dataset["ready"] and dataset["item_count"] == 3
    assert dataset["columns"] == {"folder": {"bare": 2, "full": 1}}
    assert list(items(ada, column="folder", value="full")) == ["tray/full/c.png"]


def test_a_zip_for_each_class_is_a_folder_for_each(add):
    files = {
        f"{name}.zip": zipped({"1.png": picture(n)}) for n, name in enumerate(["bare", "full"])
    }
    assert add(files)["columns"] == {"folder": {"bare": 1, "full": 1}}


def test_a_label_table_may_come_first_and_be_replaced_or_removed(add, ada, work):
    add({"evreler.csv": "Deneme 1\n\nDosya;Evre\nış.png;çıkış\nB.PNG;çıkış\n".encode("cp1254")})
    dataset = add(PHOTOS)
    assert dataset["columns"]["evre"] == {"çıkış": 2} and dataset["default_label"] == "evre"
    assert "tray/full/c.png" in dataset["label_notes"][0]
    assert add({"evreler.csv": b"file,evre\nc.png,hasat\n"})["columns"]["evre"] == {"hasat": 1}
    ada.call("delete", f"items/{items(ada)['evreler.csv']['id']}/")
    assert list(add({})["columns"]) == ["folder"]


def test_an_unreadable_table_leaves_the_earlier_labels(add, ada):
    add(PHOTOS | {"labels.csv": b"file,stage\nc.png,late\n"})
    dataset = add({"labels.csv": b"stage,plot\nlate,1\n"})
    assert dataset["columns"]["stage"] == {"late": 1}
    assert "no column called 'file'" in ada.submit(dataset, status=400)["detail"]
    ada.call("delete", f"datasets/{dataset['id']}/rejections/")
    ada.submit(dataset)


def test_the_table_that_came_last_wins_and_says_so(add):
    add(PHOTOS | {"labels.csv": b"file,stage\nc.png,old\n"})
    dataset = add({"tray/labels.csv": b"file,stage\nc.png,new\n"})
    assert dataset["columns"]["stage"] == {"new": 1}
    assert dataset["label_notes"][0].startswith("tray/labels.csv overrides")


def batch(stage, shade):
    return {
        "images/1.png": picture(shade),
        "labels.csv": f"file,stage\nimages/1.png,{stage}".encode(),
    }


def test_zips_that_reuse_names_keep_their_own_labels(add):
    for name, files in [("april", batch("bare", 1)), *[("june", batch("full", 2))] * 2]:
        dataset = add({f"{name}.zip": zipped(files)})
    assert dataset["columns"]["stage"] == {"bare": 1, "full": 1} and dataset["item_count"] == 2


def test_a_row_that_could_mean_either_of_two_files_labels_neither(add):
    add(batch("bare", 1))
    dataset = add(batch("full", 2))
    assert "could mean either" in dataset["label_error"] and dataset["columns"] == {}


def test_deleting_a_zip_that_is_being_read_stops_it(ada, dataset, worker, tmp_path):
    ada.upload(dataset, {"tray.zip": zipped(PHOTOS)})
    reading.read_next(worker.id, tmp_path, lambda: items(ada) and Upload.objects.all().delete())
    assert len(items(ada)) == 1


def test_contradictory_labels_stop_runs_until_they_are_mended(add, ada):
    dataset = add(PHOTOS | {"labels.csv": b"file,stage\nc.png,late\nc.png,early\n"})
    assert "line 3" in dataset["label_error"]
    assert ada.submit(dataset, status=400)["detail"] == dataset["label_error"]
    assert add({"labels.csv": b"file,stage\nc.png,late\n"})["label_error"] == ""


def test_each_unreadable_file_is_listed_and_the_rest_are_kept(add, ada):
    bad = {
        "cut.png": picture()[:50],
        "empty.jpg": b"",
        "notes.docx": b"words",
        "tray/predictions.csv": b"file,label\nc.png,wrong\n",
        "broken.zip": b"PK",
    }
    inside = {"x/ok.png": picture(4), "../out.png": picture(5), "x/inner.zip": zipped(PHOTOS)}
    dataset = add(PHOTOS | bad | {"more.zip": zipped(inside), "tray/.DS_Store": b"litter"})
    listed = reasons(ada, dataset)
    assert set(listed) == {*bad, "../out.png", "x/inner.zip"}
    assert all(name in reason for name, reason in listed.items())
    assert set(items(ada)) == {*PHOTOS, "x/ok.png"}
    assert add({"cut.png": picture()})["rejection_count"] == len(listed) - 1


def test_a_second_photo_of_the_same_name_replaces_nothing(add, ada):
    for shade in (1, 1, 2, 2, 1):
        add({"IMG_1.png": picture(shade)})
    kept = {name: ada.download(f"items/{i['id']}/file/")[1] for name, i in items(ada).items()}
    assert kept == {"IMG_1.png": picture(1), "IMG_1 (2).png": picture(2)}


def test_a_broken_upload_goes_on_where_it_stopped(ada, dataset, work):
    content = picture()
    announcement = {"dataset": dataset["id"], "name": "a.png", "size": len(content), "tag": "v1"}
    upload = ada.call("post", "uploads/", **announcement)
    assert ada.send_part(upload, 0, content[:30]).json()["received"] == 30
    assert ada.call("post", "uploads/", **announcement) == upload | {"received": 30}
    assert ada.send_part(upload, 0, content[:30]).status_code == 409
    assert ada.send_part(upload, 30, content).status_code == 400
    assert ada.send_part(upload, 30, content[30:]).json()["state"] == "queued"
    parts = Upload.objects.get(id=upload["id"]).parts
    assert "still being read" in ada.submit(dataset, status=409)["detail"]
    work()
    assert ada.download(f"items/{items(ada)['a.png']['id']}/file/")[1] == content
    assert len(parts) == 2 and not any(map(default_storage.exists, parts))
    assert ada.call("post", "uploads/", **announcement)["state"] == "done"
    ada.call("delete", f"items/{items(ada)['a.png']['id']}/")
    assert ada.call("post", "uploads/", **announcement)["received"] == 0


@pytest.mark.parametrize(
    "wrong",
    [{"name": "../a.png"}, {"name": "a\n.png"}, {"size": limits.FILE_BYTES + 1}, {"size": -1}],
)
def test_an_impossible_file_is_refused_before_it_is_sent(ada, dataset, wrong):
    ada.call(
        "post", "uploads/", 400, **{"dataset": dataset["id"], "name": "a.png", "size": 1} | wrong
    )


def test_another_version_of_a_file_is_not_joined_to_the_first(ada, dataset):
    announcement = {"dataset": dataset["id"], "name": "a.png", "size": 9}
    ada.send_part(ada.call("post", "uploads/", **announcement, tag="v1"), 0, b"first")
    assert ada.call("post", "uploads/", **announcement, tag="v2")["received"] == 0


def test_small_files_go_in_one_request(ada, dataset, work):
    files = [SimpleUploadedFile(f"{n}.png", picture(n)) for n in range(4)]
    names = ["bare/0.png", "bare/1.png", "Icon\r", "../2.png"]
    url = f"/api/v1/datasets/{dataset['id']}/files/?timeout=0"
    assert ada.post(url, {"file": files, "name": names}).json()["ready"] is False
    work()
    assert set(items(ada)) == {"bare/0.png", "bare/1.png"}
    assert list(reasons(ada, dataset)) == ["'../2.png'"]


def test_a_file_that_keeps_killing_the_reader_is_listed(ada, dataset, worker):
    ada.upload(dataset, {"a.png": picture()})
    for states in (["queued"], ["queued"], ["queued"], []):
        Upload.objects.update(state="reading", worker=worker)
        reading.release(worker.id, "was killed by SIGSEGV")
        assert [upload.state for upload in Upload.objects.all()] == states
    assert "SIGSEGV" in reasons(ada, dataset)["a.png"]


@pytest.mark.parametrize(
    ("asked", "status", "part"),
    [
        ("bytes=2-5", 206, slice(2, 6)),
        ("bytes=10-", 206, slice(10, None)),
        ("bytes=-4", 206, slice(-4, None)),
        ("bytes=0-99999", 206, slice(None)),
        ("bytes=99999-", 416, slice(0)),
        ("bytes=0-1,4-5", 200, slice(None)),
    ],
)
def test_a_download_is_an_attachment_and_honours_ranges(add, ada, asked, status, part):
    add({"ış.png": picture()})
    response, content = ada.download(f"items/{items(ada)['ış.png']['id']}/file/", range=asked)
    assert (response.status_code, content) == (status, picture()[part])
    assert status == 416 or response["Content-Disposition"].startswith("attachment; filename*=")


def test_the_gallery_is_paged_in_a_constant_number_of_queries(add, ada, dataset):
    def page(number):
        with CaptureQueriesContext(connection) as queries:
            html = ada.get(f"/datasets/{dataset['id']}/?page={number}").content.decode()
        return html.count("/thumbnail/"), len(queries)

    add(PHOTOS)
    _, few = page(1)
    add({f"tray/more/{n}.png": picture(n) for n in range(50)})
    assert [page(1), page(2)] == [(48, few), (5, few)]
