"""`mercek compare`, on what the real operations write."""

import json

import numpy as np
import pytest
from PIL import Image

import mercek
from mercek.cli import main
from ml.maps.files.writing import write_points
from tests.ml.maps.test_fitting import sheet
from tests.ml.restoration.test_measures import picture


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*folders):
        assert main(["compare", *folders, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_map_errors_are_compared_in_metres(compare, tmp_path, capsys):
    write_points(sheet(shrinkage_m=0.5), tmp_path / "points.csv")
    errors = [
        mercek.run("maps.fit", "points.csv", transform=name, out=f"fits/{name}")["metrics"]
        for name in ("affine", "tps")
    ]
    found = compare("fits")
    assert (found["metric"], found["winner"]) == ("cv_rmse", "tps")
    assert found["pairs"][0]["gain"] == pytest.approx(errors[0]["cv_rmse"] - errors[1]["cv_rmse"])
    assert main(["compare", "fits/affine", "fits/tps/result.json"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("tps is better than affine") and "They disagree on" in printed


def test_two_restorations_are_paired_by_their_originals(compare, tmp_path):
    rng = np.random.default_rng(0)
    for name, sigma, first in (("good", 3, 0), ("poor", 6, 0), ("other", 3, 3)):
        (tmp_path / name).mkdir()
        for number in range(first, first + 6):
            clean = picture(number)
            noisy = (clean + rng.normal(0, sigma, clean.shape)).clip(0, 255).astype(np.uint8)
            Image.fromarray(clean).save(tmp_path / name / f"={name}{number}_clean.png")
            Image.fromarray(noisy).save(tmp_path / name / f"={name}{number}_noisy.png")
        mercek.run("restoration.measure", name, out=f"out/{name}")
    found = compare("out/poor", "out/good")
    assert (found["metric"], found["winner"]) == ("psnr", "good")
    assert found["pairs"][0]["gain"] == pytest.approx(6, abs=0.3)
    assert found["disagreements"][0]["file"].startswith("=good")
    assert "different data (6 and 6 items, 3 in" in compare("out/good", "out/other")["summary"]


def test_classifiers_are_compared_across_seeds_but_not_across_splits(compare, season):
    settings = {"label": "stage", "group": "plot", "method": "paper", "classifier": "knn"}
    changes = {"a": {}, "b": {"seed": 1}, "c": {"seed": 2, "neighbours": 9}}
    splits = {
        mercek.run("crops.train", season, **{"neighbours": 1} | settings | change, out=name)[
            "split"
        ]
        for name, change in (changes | {"d": {"split": "random"}}).items()
    }
    found = compare("a", "b", "c")
    assert len(splits) > 2 and found["comparable"] and found["metric"] == "accuracy"
    assert [side["runs"] for side in found["sides"]] == [["a", "b"], ["c"]]
    assert "different splits" in compare("a", "d")["summary"]


def test_what_is_no_run_folder_is_refused_by_name(compare, tmp_path, capsys):
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut/result.json").write_text('{"metrics": {')
    for folder, cause in (("absent", "Cannot read absent"), ("cut", "not as Mercek wrote it")):
        assert main(["compare", folder, "cut"]) == 2
        assert cause in capsys.readouterr().err
