import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import read_model, write_model
from ml.crops.example import generate


@pytest.fixture(scope="module")
def models(run, season):
    values = {"group": "plot", "features": "laws", "hidden_units": 10, "neighbours": 3}
    results = {
        name: run("train", season, classifier=name, **values) for name in ("mlp", "knn", "svm")
    }
    return {
        name: Item.from_path(result["out"] / "model.mercek") for name, result in results.items()
    }


@pytest.fixture(scope="module")
def new_plots(tmp_path_factory, photos_in):
    folder = tmp_path_factory.mktemp("new_plots")
    generate(folder, plots=12, seed=1)
    return sorted(photos_in(folder), key=lambda item: item.name)


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize("name", ["mlp", "knn", "svm"])
def test_confidence_tells_how_often_labels_of_new_plots_are_right(run, models, new_plots, name):
    result = run("predict", new_plots, model=models[name])
    assert (result["out"] / "predictions.csv").read_text().startswith("file,label,confidence\n")
    files, labels, sure = map(np.array, zip(*result["tables"][0]["rows"], strict=True))
    right = labels == [item.columns["stage"] for item in new_plots]
    assert right.mean() > 0.55
    assert sure.mean() == pytest.approx(right.mean(), abs=0.15)
    assert sure[right].mean() > sure[~right].mean()
    shown = [picture["file"] for picture in result["galleries"][0]["pictures"]]
    assert shown == files[np.argsort(sure, kind="stable")[:48]].tolist()


@pytest.mark.parametrize("name", ["mlp", "knn", "svm"])
def test_one_photo_gets_the_answer_it_gets_among_many_in_a_sentence(run, models, new_plots, name):
    row = run("predict", new_plots[:9], model=models[name])["tables"][0]["rows"][5]
    result = run("predict", new_plots[5:6], model=models[name])
    assert result["tables"][0]["rows"] == [row]
    assert result["summary"] == f"{row[0]} is labelled {row[1]}, with {row[2]:.0%} confidence."


def test_a_model_measures_texture_as_it_was_trained_to(run, season):
    values = {"features": "glcm", "glcm_levels": 32, "glcm_angle_deg": 90, "neighbours": 1}
    model = Item.from_path(run("train", season, classifier="knn", **values)["out"] / "model.mercek")
    labels = {
        file: label for file, label, _ in run("predict", season, model=model)["tables"][0]["rows"]
    }
    assert labels == {item.name: item.columns["stage"] for item in season}


def test_a_blank_frame_gets_no_confident_label(run, models, tmp_path):
    Image.new("RGB", (100, 80)).save(tmp_path / "night.png")
    result = run("predict", [Item.from_path(tmp_path / "night.png")], model=models["svm"])
    assert result["tables"][0]["rows"][0][2] <= 0.25
    assert "night.png" in result["notes"][-1]


@pytest.mark.parametrize(
    ("name", "settings", "arrays"),
    [
        ("mlp", {"classifier": "forest"}, {}),
        ("mlp", {"setting": 11}, {}),
        ("mlp", {"classes": ["a", "b"]}, {}),
        ("mlp", {"recipe": {"features": "glcm", "glcm_levels": 8, "glcm_angle_deg": 0}}, {}),
        ("mlp", {"recipe": {"features": "laws", "glcm_levels": 8, "glcm_angle_deg": 7}}, {}),
        ("mlp", {"recipe": None}, {}),
        ("mlp", {}, {"hidden_weights": lambda a: a * np.nan}),
        ("mlp", {}, {"output_weights": lambda a: a.astype(str)}),
        ("mlp", {}, {"confidence_curve": lambda a: a[:1]}),
        ("knn", {"setting": 0}, {}),
        ("knn", {"setting": "poly"}, {}),
        ("knn", {}, {"point_class": lambda a: a + 1}),
        ("knn", {}, {"point_class": lambda a: a.astype(float)}),
        ("knn", {}, {"points": lambda a: a.astype(int)}),
        ("knn", {}, {"feature_span": lambda a: a * 0}),
        ("svm", {"setting": "linear"}, {}),
        ("svm", {"classifier": "mlp", "setting": 5}, {}),
        ("svm", {}, {"coefficients": lambda a: a.T}),
    ],
)
def test_a_model_with_wrong_settings_or_arrays_is_refused(
    run, models, season, tmp_path, name, settings, arrays
):
    model = read_model(models[name])
    changed = {key: change(model.arrays[key]) for key, change in arrays.items()}
    write_model(
        replace(model, settings=model.settings | settings, arrays=model.arrays | changed),
        Context(tmp_path),
    )
    with pytest.raises(InputError, match=r"model\.mercek cannot be used") as error:
        run("predict", season[:1], model=Item.from_path(tmp_path / "model.mercek"))
    assert error.value.field == "model"


def test_declaring_loads_no_numpy_and_predicting_no_training_library(models, season, tmp_path):
    code = """
import pathlib, sys
from ml.crops.operations import Context, Item, PredictParams, predict
print("numpy" in sys.modules)
out, photo, *models = map(pathlib.Path, sys.argv[1:])
for model in models:
    predict([Item.from_path(photo)], PredictParams(model=Item.from_path(model)), Context(out))
print(*{"sklearn", "numba", "scipy"} & set(sys.modules))
"""
    assert python(code, tmp_path, season[0].path, *(m.path for m in models.values())) == ["False"]


def test_preloading_starts_no_threads():
    code = """
import importlib, threading
from ml.crops.operations import study
for name in study.preload:
    importlib.import_module(name)
print(threading.active_count())
"""
    assert python(code) == ["1"]
