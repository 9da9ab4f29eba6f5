import csv
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import mercek
from ml.core.context import Context
from ml.core.items import Item
from ml.core.modelfile import read_model, write_model
from ml.restoration.identity import paper, protocol
from ml.restoration.identity.matching import Library, thumbnail


def scene(seed, side=128):
    """Detail at every scale, with a brightness and contrast of its own."""
    rng = np.random.default_rng(seed)
    layers = (ndimage.gaussian_filter(rng.normal(size=(side, side)), s) * s for s in (1, 2, 4, 9))
    return (rng.uniform(70, 180) + rng.uniform(40, 90) * sum(layers)).clip(0, 255).astype(np.uint8)


def small(pixels):
    return thumbnail(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))


def answers(folder):
    with (folder / "predictions.csv").open(encoding="utf-8") as file:
        return {row["file"]: row["label"] for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("identity")
    (home / "library").mkdir()
    for seed in range(5):
        Image.fromarray(scene(seed)).save(home / "library" / f"{seed}.png")
    return home


@pytest.fixture(scope="module")
def trained(home):
    return mercek.run("restoration.train", home / "library", out=home / "match", repeats=1)


def test_the_protocol_has_the_thesis_numbers():
    [drawn] = protocol.rounds(30, 1, 0)
    truths = [drawn.truth(test) for test in drawn.tests]
    assert (len(drawn.known), len(truths), truths.count(protocol.NOT_KNOWN)) == (8, 20, 2)
    x, y = paper.training_set([paper.lessons(scene(0, 16), np.random.default_rng(0))] * 8)
    assert (x.shape, y.shape, y[7].tolist()) == ((302, 11), (302, 4), [0.1, 0.9, 0.9, 0.9])
    outputs = np.array([[0.056, 0.816, 0.988, 0.569], [0.1, 0.9, 0.9, 0.5], [0.9, 0.1, 0.1, 0.1]])
    assert paper.decode(outputs, 8).tolist() == [7, protocol.NOT_KNOWN, protocol.NOT_KNOWN]


def test_the_default_passes_the_protocol_on_real_pictures(shared_data):
    result = mercek.run("restoration.train", shared_data / "restoration" / "set11", repeats=1)
    assert result["metrics"]["accuracy"] == result["metrics"]["strangers_rejected"] == 1


def test_copies_are_named_and_strangers_are_not(home, trained, tmp_path):
    (queries := tmp_path / "queries").mkdir()
    noise = np.random.default_rng(0).normal(0, 40, (128, 128))
    copies = {
        "noisy.jpg": Image.fromarray((scene(0) + noise).clip(0, 255).astype(np.uint8)),
        "resized.png": Image.fromarray(scene(1)).resize((300, 90)).convert("RGB"),
        "cropped.png": Image.fromarray(ndimage.uniform_filter(scene(2), (1, 9))[6:-6, 6:-6]),
        "stranger.png": Image.fromarray(scene(9)),
        "negative.png": Image.fromarray(255 - scene(3)),
        "blank.png": Image.new("L", (1, 1)),
    }
    for name, copy in copies.items():
        copy.save(queries / name)
    mercek.run("restoration.identify", queries, out=tmp_path, model=home / "match/model.mercek")
    expected = ["0.png", "1.png", "2.png", *["not in the library"] * 3]
    assert answers(tmp_path) == dict(zip(copies, expected, strict=True))


def test_a_degraded_dataset_is_scored_against_its_labels(home, trained, tmp_path):
    Image.fromarray(scene(9)).save(tmp_path / "9.png")
    inputs = [home / "library" / "0.png", tmp_path / "9.png"]
    mercek.run("restoration.degrade", inputs, out=tmp_path / "set")
    result = mercek.run("restoration.identify", tmp_path / "set", model=home / "match/model.mercek")
    assert result["metrics"]["known_named"] == result["metrics"]["strangers_rejected"] == 1


def test_twins_are_told_apart_by_a_patch_or_by_colour():
    grey = np.dstack([scene(0)] * 3).astype(float)
    edited = grey.copy()
    edited[40:80, 40:80] = scene(1)[40:80, 40:80, None]
    tint = (scene(2)[..., None] - 128.0) * [0.3, -0.153, 0]  # which leaves the brightness alone
    twins = [grey, edited, grey + tint, grey - tint]
    library, rng = Library(np.array([small(twin) for twin in twins])), np.random.default_rng(0)
    found = [library.find(small(twin + rng.normal(0, 15, twin.shape))).found for twin in twins]
    assert found[1:] == [1, 2, 3] and found[0] != 1
    assert library.find(small(edited), without=1).found is None


def test_a_sky_is_not_taken_for_another_sky():
    skies = [np.linspace(60, 200, 128)[:, None] + (scene(seed) - 128.0) / 20 for seed in range(4)]
    library = Library(np.array([small(sky) for sky in skies]))
    wave = 40 * np.sin(np.add.outer(0.31 * np.arange(128), 0.2 * np.arange(128)))
    for number, sky in enumerate(skies):
        assert library.find(small(sky + wave)).found == number
        assert library.find(small(sky + wave), without=number).found is None


def test_the_paper_learns_on_the_same_tests_and_needs_the_originals(home, trained, tmp_path):
    settings = {"method": "paper", "repeats": 1, "hidden_units": 8}
    result = mercek.run("restoration.train", home / "library", out=tmp_path, **settings)
    assert result["split"] == trained["split"]
    assert result["metrics"]["known_named"] > 0.7
    assert len(result["tables"][0]["rows"]) == 7
    model = tmp_path / "model.mercek"
    mercek.run("restoration.degrade", home / "library", out=tmp_path / "set", kind="speckle")
    named = mercek.run("restoration.identify", tmp_path / "set", model=model)
    assert named["metrics"]["accuracy"] >= 0.6
    with pytest.raises(mercek.InputError, match="needs each copy's original"):
        mercek.run("restoration.identify", home / "library", model=model)


def test_the_papers_code_cannot_name_seventeen_pictures(tmp_path):
    for level in range(17):
        Image.new("L", (8, 8), level).save(tmp_path / f"{level}.png")
    with pytest.raises(mercek.InputError, match="at most 16 pictures"):
        mercek.run("restoration.train", tmp_path, method="paper")


def test_a_damaged_library_is_refused(home, trained, tmp_path):
    model = read_model(Item.from_path(home / "match/model.mercek"))
    short = model.arrays | {"thumbnails": model.arrays["thumbnails"][1:]}
    write_model(replace(model, arrays=short), Context(tmp_path))
    with pytest.raises(mercek.InputError, match="is not a whole library"):
        mercek.run("restoration.identify", home / "library", model=tmp_path / "model.mercek")
