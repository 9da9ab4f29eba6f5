import io
from datetime import date

import pytest
from django.test import Client
from django.utils import timezone
from PIL import ExifTags, Image

from tests.servers import picture
from webapp.accounts.models import Member
from webapp.datasets.models import Item, Label, Suggestion
from webapp.experiments.models import TrainedModel

# The preview process reads and writes the database too.
pytestmark = pytest.mark.usefixtures("transactional_db")


def photo(shade, taken=None):
    exif, file = Image.Exif(), io.BytesIO()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    Image.new("RGB", (24, 16), (20 * shade, 90, 30)).save(file, "JPEG", exif=exif)
    return file.getvalue()


class Camera(Client):
    def __init__(self, owner, dataset):
        self.url = f"/api/v1/stations/{dataset['id']}/photos/"
        token = owner.call("post", f"stations/{dataset['id']}/token/")["token"]
        super().__init__(headers={"Authorization": f"Bearer {token}"})

    def send(self, content, status=201, name=None, **query):
        """With a name, as `curl -F` does; without, as `curl --data-binary`."""
        if name:
            file = io.BytesIO(content)
            file.name = name
            response = self.post(self.url, {"image": file}, query_params=query)
        else:
            form = "application/x-www-form-urlencoded"
            response = self.post(self.url, content, form, query_params=query)
        assert response.status_code == status, response.content
        return response.json()


def test_a_photo_is_dated_by_a_parameter_its_name_its_exif_or_its_arrival(ada):
    camera, taken = Camera(ada, ada.new_dataset()), "2024:05:02 11:30:00"
    today = timezone.now().date()
    names = [
        camera.send(photo(1, taken), name="east_2024_05_01_120000.jpg")["name"],
        camera.send(photo(2, taken), name="snapshot.cgi")["name"],
        camera.send(photo(3, taken), name="snapshot.cgi", time="2024-05-03T09:00")["name"],
        camera.send(photo(4, "2024:04:03 08:00:00"), name="03-04-2024.jpg")["name"],
        camera.send(photo(7, "2024:04:04 08:00:00"))["name"],
        camera.send(picture(5), time="2024-05-03T09:00", site="west")["name"],
    ]
    assert names == [
        "east_2024_05_01_120000.jpg",
        "east_2024_05_02_113000.jpg",
        "east_2024_05_03_090000.jpg",
        "east_2024_04_03_080000.jpg",
        "east_2024_04_04_080000.jpg",
        "west_2024_05_03_090000.png",
    ]
    stored = Item.objects.get(name=names[2])
    assert (stored.site, stored.time.date()) == ("east", date(2024, 5, 3))
    undated = Item.objects.get(pk=camera.send(photo(6))["item"])
    assert today <= undated.time.date() <= timezone.now().date()


def test_a_posted_name_makes_no_class_folder_and_no_mask(ada):
    camera = Camera(ada, ada.new_dataset())
    for shade, name in enumerate(["C:\\bare\\a_2024_05_01_1200", "a_2024_05_02_1200_AG_0001_01"]):
        camera.post(camera.url, picture(shade), "image/png", query_params={"name": f"{name}.png"})
    names = sorted(Item.objects.values_list("name", flat=True))
    assert names == ["a_2024_05_01_1200.png", "a_2024_05_02_120000.png"]
    assert not Label.objects.exists()


def test_a_repeat_makes_no_second_photo_and_a_reused_name_loses_none(ada):
    camera = Camera(ada, ada.new_dataset())
    first = camera.send(photo(1), name="image.jpg", time="2024-05-01")
    assert camera.send(photo(1), 200) == first | {"new": False}
    assert first["label"] is None and first["label_error"] == ""
    camera.send(photo(2), name="image.jpg", time="2024-05-01")
    assert Item.objects.count() == 2


def test_what_is_no_photo_is_refused_and_shown_on_the_page(ada):
    dataset = ada.new_dataset()
    camera = Camera(ada, dataset)
    assert "year first" in camera.send(photo(1), 400, time="03/04/2024")["fields"]["time"]
    assert "site" in camera.send(photo(1), 400, site="../up")["fields"]
    assert camera.post(camera.url, {"time": "2024-05-01"}).status_code == 400
    assert "not a JPEG" in camera.send(b"", 400)["detail"]
    assert "cut.jpg" in camera.send(photo(1)[:300], 400, name="cut.jpg")["detail"]
    assert "cut.jpg" in ada.get(f"/datasets/{dataset['id']}/").content.decode()
    assert not Item.objects.exists()


def test_a_camera_token_posts_to_its_dataset_while_its_maker_may_edit(ada, sign_in):
    dataset, other = ada.new_dataset(), ada.new_dataset("Other")
    bob = sign_in("bob").joins(dataset["project"], "editor").joins(other["project"], "editor")
    replaced, camera = Camera(bob, dataset), Camera(bob, dataset)
    replaced.send(photo(1), 401)
    for path in ("projects/", f"datasets/{dataset['id']}/", f"stations/{dataset['id']}/"):
        assert camera.get(f"/api/v1/{path}").status_code == 403
    elsewhere = f"/api/v1/stations/{other['id']}/photos/"
    assert camera.post(elsewhere, photo(1), "image/jpeg").status_code == 404
    Member.objects.filter(user=bob.user).update(role="viewer")
    camera.send(photo(1), 403)
    ada.call("delete", f"stations/{dataset['id']}/token/")
    camera.send(photo(1), 401)
    assert not Item.objects.exists()


def test_the_model_suggests_a_label_and_its_failure_loses_no_photo(trained, ada, season):
    dataset = ada.call("post", "datasets/", project=trained.project, name="Live")
    station, camera = f"stations/{dataset['id']}/", Camera(ada, dataset)
    ada.call("patch", f"stations/{ada.new_dataset()['id']}/", 400, model=trained.run["model"])
    ada.call("patch", station, model=trained.run["model"], column="Stage")
    first, *_, last = sorted(season.glob("*plot1*"))
    assert camera.send(first.read_bytes(), name=first.name)["label"] == "1_sown"
    model = TrainedModel.objects.filter(pk=trained.run["model"])
    whole = model.get()

    model.update(sha256=Item.objects.first().sha256)  # which is no model
    kept = camera.send(last.read_bytes(), name=last.name)
    assert kept["label"] is None and whole.name in kept["label_error"]
    assert ada.call("get", station)["last_failed"]

    model.update(sha256=whole.sha256)
    again = camera.send(last.read_bytes(), 200, name=last.name)
    assert (again["item"], again["label"]) == (kept["item"], "4_harvested")
    suggestion = Suggestion.objects.get(item=again["item"], column="stage")
    assert (suggestion.model, suggestion.confidence) == (whole.name, again["confidence"])
    assert not Label.objects.filter(dataset=dataset["id"]).exists()
    assert ada.call("patch", station, model="")["model"] is None
