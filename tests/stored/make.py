"""Makes the sample of each format whose present version has none: `pytest tests/stored/make.py`.

It is run by pytest for the sake of the fixtures. It never replaces a sample.
"""

# ruff: noqa: F401, F811
import contextlib
import json
import lzma
import shutil
import sqlite3
import tarfile

import pytest
from django.conf import global_settings
from django.contrib.sessions.models import Session
from django.db import connection

from ml.crops.regions.form import Regions
from ml.radar.processing import recipe
from tests.servers import PASSWORD, picture
from tests.stored import models
from tests.stored.formats import CURRENT, FOLDER, expected
from tests.webapp.conftest import ada, furnished, sign_in, work, worker
from tests.webapp.furniture import contents
from webapp.accounts.models import Project
from webapp.backup import taking
from webapp.database import installation
from webapp.datasets.models import Dataset
from webapp.experiments import queue
from webapp.experiments.models import Run
from webapp.integrations.models import Webhook
from webapp.sharing import unpacking
from webapp.sharing.models import Binned

STEPS = (
    "time_zero(at_ns=1.2), dewow(window_ns=2), bandpass(low_mhz=200, high_mhz=2500, order=3), "
    "gain(kind=sec, db_per_ns=0.5), background(kind=svd, components=2), whiten(enabled=false), "
    "migrate(velocity_m_per_ns=0.1), crop(from_m=0.02, to_ns=6)"
)
REGIONS = [
    {"polygons": [[[0.1, 0.4], [0.9, 0.4], [0.9, 0.9]]]},
    {"site": "ıslak", "start": "2024-06-03", "mask": {"width": 4, "height": 2, "runs": [5, 2, 1]}},
]


def wanted(*kinds):
    paths = [FOLDER / CURRENT[kind] for kind in kinds]
    if all(path.exists() for path in paths):
        pytest.skip("it is there already")
    return paths


def expect(sample, facts):
    expected(sample).write_text(json.dumps(facts, ensure_ascii=False, indent=1) + "\n", "utf-8")


def pack(folder, sample):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(packed := folder.with_suffix(".xz"), "w:xz") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name, filter=anonymous)
    shutil.move(packed, sample)


def test_recipe():
    (sample,) = wanted("recipe")
    sample.write_text(recipe.recipe_text(recipe.parse_steps(STEPS)), "utf-8")


def test_regions():
    (sample,) = wanted("regions")
    sample.write_text(Regions.model_validate({"regions": REGIONS}).to_text(), "utf-8")


def test_models(tmp_path):
    (sample,) = wanted("models")
    models.write_data(tmp_path / "data")
    answers = {}
    for name in models.MODELS:
        models.train(name, tmp_path / "data", tmp_path / "models")
        answers[name] = models.answers(tmp_path / "models", name, tmp_path / name)
    pack(tmp_path / "models", sample)
    expect(sample, answers)


@pytest.fixture
def real_hasher(settings):
    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS


def test_installation(real_hasher, furnished, ada, work, worker, settings, tmp_path):
    """A project with a row of every kind, its twin in the bin, and work at every stage."""
    data, backup, project = wanted("data", "backup", "project")
    archive = ada.download(f"projects/{furnished.project.pk}/export/")[1]
    if not project.exists():
        project.write_bytes(archive)
        expect(project, {t: json.loads(rows) for t, rows in contents(furnished.project.pk).items()})
    (tmp_path / "twin.zip").write_bytes(archive)
    twin = unpacking.unpack(
        ada.user, unpacking.items.Item.from_path(tmp_path / "twin.zip"), tmp_path
    )
    ada.call("delete", f"projects/{twin.pk}/")
    only = ada.call("post", "datasets/", project=str(furnished.project.pk), name="Only in the bin")
    ada.upload(only, {"binned.png": picture(3)})
    Webhook.objects.create(url="http://127.0.0.1:9/never", active=False)
    work()
    ada.call("delete", f"datasets/{only['id']}/")

    dataset = {"id": str(furnished.dataset.pk)}
    running = ada.submit(dataset)
    Run.objects.filter(pk=running["id"]).update(state="running", worker=worker, attempt=1)
    ada.upload(dataset, {"unread.png": picture(4)})
    half = ada.call(
        "post", "uploads/", dataset=dataset["id"], name="half.png", size=len(picture(5))
    )
    ada.send_part(half, 0, picture(5)[:40])
    Session.objects.update(expire_date="2200-01-01T00:00:00Z")
    facts = {
        "token": ada.call("post", "tokens/", name="sample")["token"],
        "session": ada.cookies["mercek_session"].value,
        "password": PASSWORD,
        "running": running["id"],
        "half": {"id": half["id"], "rest": picture(5)[40:].hex()},
    }
    installation.adopt()
    taken, tally = taking.back_up(tmp_path / "backup")
    assert not tally.faults
    if not backup.exists():
        backup.write_bytes(lzma.compress(taken.read_bytes()))
    if not data.exists():
        shutil.copytree(settings.DATA / "files", tmp_path / "data" / "files")
        shutil.copy(settings.DATA / "secret-key", tmp_path / "data")
        with contextlib.closing(sqlite3.connect(tmp_path / "data" / "mercek.sqlite3")) as copy:
            connection.connection.backup(copy)
        pack(tmp_path / "data", data)
        expect(data, facts)
