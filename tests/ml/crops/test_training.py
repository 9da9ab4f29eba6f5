import csv
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops.example import STAGES, generate
from ml.crops.operations import study
from ml.learning import svm

PAPER = {"label": "stage", "method": "paper"}
QUICK = {"label": "stage", "features": "laws", "classifier": "knn"}


def rows_of(result, table):
    with (result["out"] / f"{table}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def with_columns(items, **columns):
    """Set columns from functions of the item's position."""
    return [
        replace(item, columns={**item.columns, **{k: str(f(i)) for k, f in columns.items()}})
        for i, item in enumerate(items)
    ]


def folds_by(result, key):
    folds = {}
    for row in rows_of(result, "scored"):
        folds.setdefault(key(row), set()).add(row["fold"])
    return folds


@pytest.fixture(scope="module")
def example(run, season):
    events = []
    context = {"threads": 2, "listener": lambda kind, data: events.append((kind, data))}
    return run("train", season, context, **PAPER, group="plot") | {"events": events}


def test_the_example_is_the_same_each_time_and_says_that_it_is_synthetic(
    tmp_path, photos_in, season
):
    study.example.generate(tmp_path)
    assert photos_in(tmp_path) == season
    assert {item.columns["stage"] for item in season} == set(STAGES)
    assert all("synthetic" in item.name for item in season)


def test_the_example_is_learned_well_but_not_perfectly(example):
    low, high = example["metric_details"]["accuracy"]["interval"]
    assert next(iter(example["metrics"])) == "accuracy"
    assert example["metrics"]["majority_rate"] < low < example["metrics"]["accuracy"] < high < 1


def test_the_rows_the_matrix_and_the_gallery_agree_with_the_score(example):
    rows = rows_of(example, "scored")
    wrong = {row["file"] for row in rows if row["truth"] != row["prediction"]}
    matrix = np.array(example["figures"][0]["data"][0]["z"])
    assert len(rows) == matrix.sum() == 96
    assert example["metrics"]["accuracy"] == np.trace(matrix) / 96 == (96 - len(wrong)) / 96
    assert matrix.sum(axis=1).tolist() == [sum(r["truth"] == s for r in rows) for s in STAGES]
    assert {picture["file"] for picture in example["galleries"][0]["pictures"]} == wrong
    assert all(len(folds) == 1 for folds in folds_by(example, lambda r: r["group"]).values())


def test_the_whole_grid_of_the_paper_is_tabled_and_plotted(example):
    grid = rows_of(example, "grid")
    settings = [*range(5, 51, 5), *range(1, 21), "gaussian", "poly", "polyhomog", "htrbf"]
    assert [row["setting"] for row in grid] == [str(setting) for setting in settings] * 2
    assert sum(int(row["folds_chosen"]) for row in grid) == 5
    assert sum(len(series["y"]) for f in example["figures"][1:] for series in f["data"]) == 68
    assert any("flatters" in note for note in example["notes"])


def test_progress_only_rises_and_each_fold_is_plotted_live(example):
    fractions = [data["fraction"] for kind, data in example["events"] if kind == "progress"]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    curves = [data for kind, data in example["events"] if kind == "curve"]
    assert [p["x"] for p in curves if p["title"] == "Accuracy by fold"] == [1, 2, 3, 4, 5]


def test_threads_the_cache_and_a_folder_prefix_change_no_number(run, season, tmp_path):
    few = season[::2]
    values = {"label": "stage", "group": "plot", "hidden_units": 10, "features": "laws"}
    moved = [replace(item, name=f"tray/{item.name}") for item in few]
    results = [
        run("train", few, {"threads": 1}, **values),
        run("train", moved, {"threads": 3, "cache": tmp_path}, **values),
        run("train", few, {"threads": 2, "cache": tmp_path}, **values),
    ]
    assert len({(result["out"] / "model.mercek").read_bytes() for result in results}) == 1
    for part in ("metric_details", "split", "figures"):
        assert results[0][part] == results[1][part] == results[2][part]


def test_the_fingerprint_follows_the_folds_and_not_the_classifier(run, season, example):
    assert run("train", season, **QUICK, group="plot")["split"] == example["split"]
    assert run("train", season, **QUICK, group="plot", folds=3)["split"] != example["split"]


def test_without_a_group_whole_days_are_held_out(run, season):
    result = run("train", season, **QUICK)
    days = folds_by(result, lambda row: row["file"].split("_")[2])
    assert len(days) == 16
    assert all(len(folds) == 1 for folds in days.values())


def test_the_random_split_tests_a_quarter_and_says_that_it_flatters(run, season):
    result = run("train", season, **QUICK, split="random")
    assert 22 <= len(rows_of(result, "scored")) <= 26
    assert "flatters" in result["summary"]


def test_copies_stay_in_one_fold_when_nothing_else_ties_them(run, season, tmp_path):
    items = []
    for i, item in enumerate(season[::4]):
        Image.open(item.path).save(tmp_path / f"{i}.jpg", quality=95)
        items += [replace(item, name=f"p{i}_{end}.jpg") for end in "ab"]
        items += [Item.from_path(tmp_path / f"{i}.jpg", f"p{i}_c.jpg", item.columns)]
    result = run("train", items, **QUICK)
    photos = folds_by(result, lambda row: row["file"].split("_")[0])
    assert all(len(folds) == 1 for folds in photos.values())
    assert any("No groups or differing dates" in note for note in result["notes"])


def test_a_class_in_one_or_two_groups_is_called_out(run, season):
    renamed = {0: "once", 1: "once", 17: "twice", 33: "twice"}
    items = with_columns(season, stage=lambda i: renamed.get(i, season[i].columns["stage"]))
    result = run("train", items, **QUICK, group="plot")
    assert result["summary"].startswith("Too few groups for an honest score of once.")
    assert any("dependable score of twice (2)" in note for note in result["notes"])


def test_a_class_for_each_of_two_groups_still_gives_a_result(run, season):
    items = with_columns(season[:32], stage=lambda i: i // 16)
    result = run("train", items, **PAPER, group="plot")
    assert result["metrics"]["accuracy"] == 0
    assert "honest score of 0, 1" in result["summary"]


def test_unlabelled_photos_are_left_out_with_a_note(run, season):
    result = run("train", [replace(season[0], columns={}), *season[1:]], **QUICK)
    assert len(rows_of(result, "scored")) == 95
    assert season[0].name in result["notes"][0]


def test_a_gallery_of_many_mistakes_is_cut_short(run, season):
    result = run("train", with_columns(season, stage=lambda i: i % 11), **QUICK, group="plot")
    assert len(result["galleries"][0]["pictures"]) == 48
    assert "not clearly better" in result["summary"]


def test_a_sampled_svm_says_so(run, season, monkeypatch):
    monkeypatch.setattr(svm, "WORK", 30**3)
    result = run("train", season, label="stage", classifier="svm", kernel="poly")
    assert any("each SVM learned from about" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("change", "values", "message", "field"),
    [
        (lambda s: s[:5], {}, "at least 8", None),
        (lambda s: with_columns(s, stage=lambda i: "green"), {}, "two classes", "label"),
        (lambda s: with_columns(s, stage=lambda i: i), {}, "96 different values", "label"),
        (lambda s: s[:16], {"group": "plot"}, "one group", "group"),
        (lambda s: s, {"group": "stage"}, "cannot be the group", "group"),
        (lambda s: s, {"group": "Stage"}, "cannot be the group", "group"),
        (lambda s: s, {"group": "pot"}, "pot", "group"),
        (lambda s: s, {"glcm_angle_deg": "30"}, "45", "glcm_angle_deg"),
        (
            lambda s: [*s, replace(s[0], name="again.jpg", columns={"stage": "3_canopy"})],
            {},
            "again.jpg.* are the same file",
            None,
        ),
    ],
)
def test_unusable_input_is_explained(run, season, change, values, message, field):
    with pytest.raises(InputError, match=message) as error:
        run("train", change(season), **QUICK, **values)
    assert error.value.field == field


def test_the_real_tray_is_learned_across_pots(run, photos_in, shared_data):
    items = photos_in(shared_data / "crops/arabidopsis_tray031")
    result = run("train", items, **PAPER, group="pot")
    assert result["metric_details"]["accuracy"]["interval"][0] > result["metrics"]["majority_rate"]
    assert any("0_bare (2)" in note for note in result["notes"])


def mean_score_of_meaningless_labels(run, frames, cache, **values):
    scores = []
    for seed in range(20):
        blocks = np.random.default_rng(seed).permutation(np.arange(len(frames) // 6) % 4)
        items = with_columns(frames, label=np.repeat(blocks, 6).__getitem__)
        result = run("train", items, {"cache": cache}, label="label", method="paper", **values)
        scores.append(result["metrics"]["accuracy"])
    return np.mean(scores)


def test_meaningless_labels_on_a_real_series_score_at_most_30_percent(
    run, photos_in, shared_data, tmp_path
):
    frames = sorted(photos_in(shared_data / "crops/plantcv_hourly"), key=lambda item: item.name)
    assert mean_score_of_meaningless_labels(run, frames, tmp_path) <= 0.3
    assert (
        mean_score_of_meaningless_labels(run, frames, tmp_path, split="random", classifier="knn")
        > 0.6
    )


def test_meaningless_labels_on_a_generated_series_score_at_most_30_percent(
    run, photos_in, tmp_path
):
    generate(tmp_path / "series", plots=1, visits=48)
    frames = sorted(photos_in(tmp_path / "series"), key=lambda item: item.name)
    assert mean_score_of_meaningless_labels(run, frames, tmp_path, classifier="knn") <= 0.3
