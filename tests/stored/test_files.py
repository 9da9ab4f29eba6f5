"""Files that earlier releases wrote still open, and mean what they meant."""

# ruff: noqa: F401, F811
import json
import tarfile
import zipfile

import pytest

from ml.core import modelfile
from ml.core.catalogue import operations
from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops.regions.files import read_regions_file
from ml.learning import classifiers
from ml.radar.processing import recipe
from ml.radar.recognition import methods
from tests.stored import models
from tests.stored.formats import CURRENT, FOLDER, expected, samples
from tests.webapp.conftest import ada, sign_in
from tests.webapp.furniture import contents
from webapp import store
from webapp.sharing import unpacking

PINNED = {sample: json.loads(expected(sample).read_text("utf-8")) for sample in samples("models")}


def named(kind):
    return pytest.mark.parametrize("sample", samples(kind), ids=lambda path: path.name)


def test_the_present_version_of_each_format_has_a_small_sample():
    missing = [name for name in CURRENT.values() if not (FOLDER / name).exists()]
    assert not missing, "run `pytest tests/stored/make.py`, and keep the older samples"
    assert sum((FOLDER / name).stat().st_size for name in CURRENT.values()) < 1_000_000


@named("recipe")
def test_a_recipe_gives_every_setting_of_every_step(sample):
    written = json.loads(sample.read_text("utf-8"))["steps"]
    steps = recipe.read_recipe(Item.from_path(sample))
    for step, entry in zip(steps, written, strict=True):
        assert step.model_dump(include=set(entry)) == entry
    assert len({step.step for step in steps}) >= 8


@named("regions")
def test_regions_keep_their_shapes_sites_and_dates(sample):
    read = json.loads(read_regions_file(Item.from_path(sample)).to_text())["regions"]
    for region, entry in zip(read, json.loads(sample.read_text("utf-8"))["regions"], strict=True):
        assert region | entry == region


@named("project")
def test_a_project_archive_gives_every_field_and_file(sample, ada, tmp_path):
    project = unpacking.unpack(ada.user, Item.from_path(sample), tmp_path)
    now = contents(project.pk)
    for table, rows in json.loads(expected(sample).read_text("utf-8")).items():
        for row, was in zip(json.loads(now[table]), rows, strict=True):
            was |= {"user_id": str(ada.user.pk)} if was.get("user_id") else {}  # matched by name
            assert {name: row[name] for name in was} == was
    with zipfile.ZipFile(sample) as packed:
        for name in (name for name in packed.namelist() if name.startswith("files/")):
            assert store.local_path(name.removeprefix("files/")).read_bytes() == packed.read(name)
    assert "There are 1 files." in ada.get(f"/runs/{project.runs.get().pk}/").content.decode()


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for sample in PINNED:
        with tarfile.open(sample) as tar:
            tar.extractall(folder / sample.name, filter="data")
    return folder


def as_numbers(row):
    def number(text):
        try:
            return float(text)
        except ValueError:
            return text

    return row if isinstance(row, list) else {name: number(text) for name, text in row.items()}


@pytest.mark.parametrize(
    ("sample", "name"),
    [(sample, name) for sample in PINNED for name in PINNED[sample]],
    ids=lambda one: getattr(one, "name", one),
)
def test_a_model_answers_as_it_did(unpacked, sample, name, tmp_path):
    # Where the processor has it, these run in 16 bits. The denoiser's answers are grey levels.
    slack = {"denoiser": 2, "crops-backbones": 0.02, "wires-features": 0.02}.get(name, 0.002)
    answers = models.answers(unpacked / sample.name, name, tmp_path)
    assert answers
    for row, was in zip(map(as_numbers, answers), PINNED[sample][name], strict=True):
        row = {column: row[column] for column in was} if isinstance(was, dict) else row
        assert row == pytest.approx(as_numbers(was), abs=slack)


def test_every_kind_and_method_of_model_has_a_sample(unpacked):
    paths = (unpacked / CURRENT["models"]).glob("*/model.mercek")
    stored = [modelfile.read_model(Item.from_path(path)) for path in paths]
    applying = {name for name, one in operations().items() if one.params_of_kind("model")}
    borrowing = {"crops.season"}  # it takes the models of crops.predict
    assert applying - borrowing == {model.applied_by for model in stored}
    kinds = {model.settings.get("recogniser", {}).get("kind") for model in stored}
    assert kinds >= set(methods._LOADERS)
    assert {model.settings.get("classifier") for model in stored} >= set(classifiers.CLASSIFIERS)


def test_a_newer_model_recipe_or_regions_file_says_so(unpacked, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.mercek", "w") as model:
        model.writestr("manifest.json", json.dumps({"mercek_model": 999, "new": 1}))
    (tmp_path / "a.recipe").write_text('{"mercek_recipe": 999, "stages": {}}')
    (tmp_path / "a.regions").write_text('{"mercek_regions": 999, "areas": {}}')
    readers = {"mercek": modelfile.read_model, "recipe": recipe.read_recipe}
    for suffix, read in (readers | {"regions": read_regions_file}).items():
        with pytest.raises(InputError, match=f"a.{suffix} was made by a newer Mercek"):
            read(Item.from_path(tmp_path / f"a.{suffix}"))
