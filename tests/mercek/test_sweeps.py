"""Sweeps and reproductions on the command line."""

import csv
import json

import pytest

import mercek
from mercek.cli import main
from ml.core.context import Context
from ml.maps.fitting.example import generate


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_sweep_shares_its_features_and_marks_its_winner(season, tmp_path, capsys, monkeypatch):
    computed, remembered = [], Context.remembered

    def counting(self, recipe, sha256, compute):
        def noted():
            computed.append((recipe, sha256))
            return compute()

        return remembered(self, recipe, sha256, noted)

    monkeypatch.setattr(Context, "remembered", counting)
    words = ["--set", "classifier=knn", "--sweep", "features=glcm,laws", "--repeats", "2"]
    assert main(["run", "crops.train", *words, str(season), "--out", str(tmp_path)]) == 0
    assert computed and len(computed) == len(set(computed))
    runs = rows(tmp_path / "sweep.csv")
    assert [run["features"] + run["seed"] for run in runs] == ["glcm0", "laws0", "glcm1", "laws1"]
    best = max(
        ("glcm", "laws"),
        key=lambda f: sum(float(r["accuracy"]) for r in runs if r["features"] == f),
    )
    for run in runs:
        result = json.loads((tmp_path / run["folder"] / "result.json").read_bytes())
        assert result.get("selected", False) == bool(run["selected"]) == (run["features"] == best)
    assert "(mean of 2 seeds)" in capsys.readouterr().out


def test_python_sweeps_and_a_refusal_spares_the_other_runs(tmp_path):
    (tmp_path / "points").mkdir()
    generate(tmp_path / "points")
    shares = []
    vary = {"transform": ["similarity", "affine"], "crs": ["EPSG:2322", "EPSG:1"]}
    swept = mercek.sweep(
        "maps.fit", tmp_path / "points", vary=vary, progress=lambda share, _: shares.append(share)
    )
    scores = sorted(run["metrics"]["cv_rmse"] for run in swept["runs"].values())
    assert [row["mean"] for row in swept["standings"]] == scores and len(scores) == 2
    assert swept["best"]["metrics"]["cv_rmse"] == scores[0] and swept["verdict"]
    assert len(swept["failures"]) == 2 and shares == sorted(shares) and 0.25 < max(shares) <= 1
    with pytest.raises(mercek.InputError, match="EPSG:1"):
        mercek.sweep("maps.fit", tmp_path / "points", vary=vary | {"crs": ["EPSG:1"]})


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["run", "tracker.trial", "--sweep", "speed_kmh=4,400"], "speed_kmh=400"),
        (["run", "tracker.trial", "--sweep", "fps=5,9", "--set", "fps=3"], "both"),
        (["run", "tracker.trial", "--sweep", "fps=5", "--sweep", "fps=9"], "twice"),
        (["reproduce", "tracker", "--set", "speed_kmh=3"], "decides speed_kmh"),
        (["reproduce", "map"], "Did you mean 'maps'?"),
    ],
)
def test_one_bad_setting_runs_nothing(words, says, tmp_path, capsys):
    assert main([*words, "--out", str(tmp_path / "out")]) == 2
    assert says in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_reproduction_sets_published_figures_beside_measured_ones(tmp_path, capsys):
    generate(tmp_path)
    assert main(["reproduce", "maps", str(tmp_path), "--out", str(tmp_path / "out")]) == 0
    affine = rows(tmp_path / "out/paper.csv")[1]
    measured = json.loads((tmp_path / "out/2-affine/result.json").read_bytes())["metrics"]
    assert affine["published (different data)"] == "0.1708 m"
    shown = float(affine["paper's method, here"].split()[0])
    assert shown == pytest.approx(measured["fit_rmse"], rel=0.01)
    assert "(95% interval" in capsys.readouterr().out
