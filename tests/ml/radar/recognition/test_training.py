"""Training, on scans drawn from a formula. A wire's echo is upright, and a stone's inverted."""

import csv
from dataclasses import replace

import numpy as np
import plotly.graph_objects
import pytest
from PIL import Image

import mercek
from mercek.local import run_files
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import read_model
from ml.learning import backbones
from ml.radar.files.exports import write_hdf5
from ml.radar.files.line import Line
from ml.radar.recognition import default, features, methods, thesis_training
from ml.radar.recognition.method import Answers, Examples
from ml.radar.recognition.pictures import common, standardised, thesis_picture
from ml.radar.recognition.train_params import TrainParams
from ml.radar.recognition.validation import validation_folds
from tests.ml.radar.recognition.drawn import Strongest, scan

COUNT = 24


def drawn(n):
    sign, direct = (1, -1)[n % 2], (900, 1100)[n // 2 % 2]
    return scan(0.1 + 0.004 * n, echo=30 * sign, direct=direct, seed=n)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Its labels are as a Turkish spreadsheet saves them."""
    folder, rows = tmp_path_factory.mktemp("scans"), ["dosya;hedef;toprak;x_m;depth_m;hat"]
    for n in range(COUNT):
        write_hdf5(folder / f"s{n}.out", drawn(n))
        place = f"{0.1 + 0.004 * n:.3f};{(0.12, 0.15, 0.15)[n % 3]:.3f}".replace(".", ",")
        kind, soil = ("Kablo", "taş")[n % 2], ("kuru", "ıslak")[n // 2 % 2]
        rows.append(f"s{n}.out;{kind};{soil};{place};{n // 6}")
    (folder / "labels.csv").write_text("\n".join(rows), encoding="utf-8-sig")
    return folder


def examples(scans):
    numbers = np.arange(len(scans))
    return Examples(scans, ["wire", "stone"], numbers % 2, numbers, numbers // 2 % 2)


def unwatched(share, losses):
    pass


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(thesis_training, "EPOCHS", {"paper": 40, "transfer": 20, "stitch": 5})


def test_the_thesis_preprocessing_is_its_equation_on_the_covariance():
    line, empty = drawn(0), scan(direct=900, seed=99)
    x = (line.data - empty.data).astype(float)
    x -= x.mean(axis=0)
    d, v = np.linalg.eigh(np.cov(x, rowvar=False))
    whitened = np.float32(x @ v @ np.diag((d + 10) ** -0.5) @ v.T)
    wanted = np.array(Image.fromarray(whitened).resize((227, 227), Image.Resampling.BILINEAR))
    np.testing.assert_allclose(thesis_picture(line, empty.data), standardised(wanted), atol=1e-3)


@pytest.mark.parametrize("method", ["paper", "transfer", "multitask"])
def test_each_thesis_method_learns_polarity_and_survives_its_model_file(method, brief, tmp_path):
    known, fresh = examples([drawn(n) for n in range(16)]), [drawn(n) for n in range(16, 24)]
    learner = methods.prepare(method, known, TrainParams(), Context(tmp_path))
    recogniser = learner.fit(np.arange(16), 0, unwatched)
    logits = recogniser.answer(fresh).logits
    assert logits.argmax(axis=1).tolist() == [0, 1] * 4
    settings, arrays = recogniser.settings, recogniser.arrays
    assert np.array_equal(methods.load(method, settings, arrays).answer(fresh).logits, logits)
    with pytest.raises(ValueError, match="shape"):
        methods.load(method, settings | {"classes": 3}, arrays)
    if method != "paper":
        assert sum(array.nbytes for array in arrays.values()) < 2e6  # no backbone among them
        with pytest.raises(ValueError, match="other weights"):
            methods.load(method, settings | {"backbone_sha256": "0" * 64}, arrays)
    if method == "multitask":
        assert recogniser.alpha != pytest.approx(0.99, abs=1e-6)
        alone = recogniser.network.main(next(recogniser.batches(fresh))).argmax(dim=1)
        assert recogniser.classes_at(fresh, np.ones(1))[0].tolist() == alone.tolist()


def test_a_fit_reads_no_label_outside_its_rows(brief, tmp_path):
    known, rows = examples([drawn(n) for n in range(12)]), np.arange(8)
    learner = methods.prepare("multitask", known, TrainParams(), Context(tmp_path))
    flip = np.arange(12) >= 8
    flipped = replace(known, truth=known.truth ^ flip, other=known.other ^ flip)
    first = learner.fit(rows, 0, unwatched).arrays
    second = replace(learner, examples=flipped).fit(rows, 0, unwatched).arrays
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_validation_keeps_units_whole_and_never_takes_all_of_a_class():
    truth, units = np.array([0] * 6 + [1] * 6 + [2] * 2), np.arange(14) // 2
    known = Examples([], "abc", truth, units, truth)
    folds = validation_folds(known, np.arange(14), 3, 0)
    assert len(folds) == 3 and not validation_folds(known, np.arange(2), 3, 0)
    for train, test in folds:
        assert set(truth[train]) == {0, 1, 2} and not set(units[train]) & set(units[test])


def test_a_run_reports_alpha_and_draws_curves_and_its_model_predicts(folder, brief, tmp_path):
    events, params = [], {"method": "multitask", "folds": 2, "group": "hat"}
    result = run_files("wires.train", [folder], params, tmp_path, lambda *e: events.append(e))
    assert result["metrics"]["accuracy"] > 0.9 and 0.9 < result["metrics"]["alpha"] < 1.1
    assert "'Kablo' scans" in result["summary"] and "from groups" in result["summary"]
    titles = {figure["title"] for figure in result["figures"]}
    assert {"ROC", "Accuracy against α", "Accuracy by soil", "Saliency"} <= titles
    for figure in result["figures"]:
        plotly.graph_objects.Figure(figure["data"], figure["layout"])
    shares = [data["fraction"] for kind, data in events if kind == "progress"]
    assert np.diff(shares).min() > -1e-9 and shares[-1] == 1
    assert 20 < sum(kind == "curve" for kind, _ in events) < 200
    model = tmp_path / "model.mercek"
    mercek.run("wires.predict", folder / "s2.out", model=model, out=tmp_path / "p")
    assert "s2.out,Kablo," in (tmp_path / "p" / "predictions.csv").read_text()


def test_the_empty_scan_is_kept_in_the_model_and_must_fit(folder, brief, tmp_path):
    params = {"method": "paper", "folds": 2, "empty": tmp_path / "empty.out"}
    write_hdf5(params["empty"], scan(direct=900))
    result = mercek.run("soil.train", folder, out=tmp_path / "out", **params)
    model = read_model(Item.from_path(tmp_path / "out" / "model.mercek"))
    assert model.settings["classes"] == ["kuru", "ıslak"] and model.settings["target"] is None
    assert np.array_equal(model.arrays["empty"], scan(direct=900).data)
    assert result["metrics"]["accuracy"] == 1 and "auc" not in result["metrics"]
    write_hdf5(params["empty"], scan(dt_ns=0.05))
    with pytest.raises(InputError, match=r"empty\.out has 200 samples 0\.05 ns apart"):
        mercek.run("soil.train", folder, **params)


class Planted(Strongest):
    """Wrong on one stone, 2 cm too deep or 1 cm too shallow, and needing no training."""

    def fit(self, rows, seed, watch):
        return self

    def answer(self, scans):
        wire = [line.data[90:110].max() > -line.data[90:110].min() for line in scans]
        odd = [np.array_equal(line.data, drawn(1).data) for line in scans]
        logits = np.column_stack([np.where(wire, 2, np.where(odd, 3, -2)), np.zeros(len(wire))])
        return Answers(
            logits,
            *np.array([[0.146], [4], [0.14]]).repeat(len(wire), axis=1),
            np.full(len(wire), ""),
        )

    def explain(self, scan):
        return []


@pytest.fixture
def planted(monkeypatch):
    monkeypatch.setattr(methods, "prepare", lambda *arguments: Planted())


def test_soil_is_not_scored_by_where_a_wire_lies(folder, planted, tmp_path):
    metrics = mercek.run("soil.train", folder, out=tmp_path)["metrics"]
    assert "accuracy" in metrics and not {"depth_error_m", "position_error_m"} & set(metrics)


def test_the_scores_are_those_of_planted_answers(folder, planted, tmp_path):
    result = mercek.run("wires.train", folder, out=tmp_path, repeats=25, false_alarm_rate=0.1)
    wanted = {"accuracy": 23 / 24, "accuracy_mean": 23 / 24, "accuracy_sd": 0, "auc": 11 / 12}
    wanted |= {"detection_rate": 1, "depth_error_m": 0.01, "position_error_m": 0.024}
    assert {name: result["metrics"][name] for name in wanted} == pytest.approx(wanted)
    by_depth = list(csv.reader((tmp_path / "by_depth.csv").read_text().splitlines()))
    assert by_depth[1:] == [["0.12", "8", "1.0"], ["0.15", "16", "0.9375"]]
    wrong, right = result["galleries"]
    assert [picture["file"] for picture in wrong["pictures"]] == ["s1.out"]
    assert len(right["pictures"]) == 23
    assert mercek.run("wires.train", folder)["metrics"]["detection_rate"] == 0


@pytest.mark.parametrize(
    ("names", "typed", "sought"),
    [
        (["no wire", "wire"], "", "wire"),
        (["hedef dışı", "HEDEF"], "", "HEDEF"),
        (["0", "1"], "", "1"),
        (["empty", "void"], "", "void"),
        (["stone", "wire"], "STONE", "stone"),
    ],
)
def test_the_target_among_class_folders(names, typed, sought, planted, tmp_path):
    for n in range(8):
        (tmp_path / "in" / names[n % 2]).mkdir(parents=True, exist_ok=True)
        write_hdf5(tmp_path / "in" / names[n % 2] / f"{n}.out", drawn(n))
    mercek.run("wires.train", tmp_path / "in", target=typed, out=tmp_path / "out")
    settings = read_model(Item.from_path(tmp_path / "out" / "model.mercek")).settings
    assert settings["target"] == sought
    assert settings["empty_class"] == ("empty" if "empty" in names else None)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"target": "kablolar"}, "no class 'kablolar'.*Did you mean 'Kablo'"),
        ({"method": "multitask", "other_label": "nem"}, "no file has a column called 'nem'"),
        ({"method": "multitask", "other_label": "Hedef"}, "cannot be the second task too"),
    ],
)
def test_a_wrong_setting_is_named(folder, params, message):
    with pytest.raises(InputError, match=message):
        mercek.run("wires.train", folder, **params)


@pytest.fixture
def only(monkeypatch):
    """Leaves the weights of the named backbones alone within reach."""

    def leave(*names):
        def backbone(name):
            if name not in names:
                raise backbones.NoWeights(f"No {name}.")
            return backbones.backbone(name)

        for module in (features, thesis_training):
            monkeypatch.setattr(module, "backbone", backbone)

    return leave


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Three classes, at sizes that say nothing of them."""
    folder, rng = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for name, places in {"intact": [], "pipe": [0.15], "two": [0.05, 0.25]}.items():
        (folder / name).mkdir()
        for n in range(4):
            data = scan(*places, direct=0, echo=8, seed=int(rng.integers(1e6))).data[70:140]
            picture = Image.fromarray(np.uint8(128 + 10 * data))
            picture.resize(rng.integers(110, 400, 2).tolist()).save(folder / name / f"{n}.png")
    return folder


def test_the_default_on_pictures_is_backbone_features(pictures, tmp_path):
    result = mercek.run("wires.train", pictures, folds=2, out=tmp_path)
    assert result["metrics"]["accuracy"] > 0.9 and "'pipe' scans" in result["summary"]
    assert any("frozen features of DINOv2-small" in note for note in result["notes"])
    model, out = tmp_path / "model.mercek", tmp_path / "p"
    mercek.run("wires.predict", pictures / "two" / "0.png", model=model, out=out)
    assert "0.png,two," in (out / "predictions.csv").read_text()


@pytest.mark.parametrize(
    ("method", "within_reach", "said"),
    [
        ("transfer", [], "The method paper ran in place of transfer."),
        ("default", [], "The method paper ran in place of backbone features."),
        ("default", ["resnet18"], "ResNet-18 ran in place of DINOv2-small."),
    ],
)
def test_without_weights_the_run_says_what_ran(method, within_reach, said, pictures, only, brief):
    only(*within_reach)
    result = mercek.run("wires.train", pictures, method=method, folds=2)
    assert result["summary"].startswith(said) and result["notes"][0].startswith(f"{said} No ")


def test_a_picture_is_the_same_to_the_model_at_any_size():
    source = Image.fromarray(scan(0.15, direct=0, noise=0).data)
    sizes = (224, 224), (700, 300), (300, 900)
    seen = [common(Line(np.array(source.resize(size)), 1.0, timed=False)) for size in sizes]
    assert all(np.abs(other - seen[0]).max() < 0.02 * seen[0].max() for other in seen[1:])


def test_the_contest_picks_the_learner_that_validates_better(tmp_path):
    class Guessing(Planted):
        def answer(self, scans):
            return super().answer(scans[:1] * len(scans))

    known = examples([drawn(n) for n in range(16)])
    learners = {
        "first": Guessing(),
        "features": features.prepare("resnet18", known, Context(tmp_path)),
    }
    winner = default.Contest(known, learners).fit(np.arange(16), 0, unwatched)
    loaded = methods.load("features", winner.settings, winner.arrays)
    assert loaded.answer([drawn(20), drawn(21)]).logits.argmax(axis=1).tolist() == [0, 1]


def test_the_default_on_an_unknown_survey_says_which_method_it_used(folder, only, tmp_path):
    only()
    result = mercek.run("wires.train", folder, folds=2, out=tmp_path)
    assert result["summary"].startswith("Focusing alone ran in place of backbone features.")
    assert result["metrics"]["accuracy"] > 0.9 and result["metrics"]["position_error_m"] < 0.02
    settings = read_model(Item.from_path(tmp_path / "model.mercek")).settings
    assert settings["recogniser"]["kind"] == "focusing"
