import csv
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import mercek
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import read_model, write_model
from ml.crops.colourtable import process
from ml.crops.colourtable.record import read_record
from ml.formats.inputs import gather
from tests.colours import STAGES, as_csv, farms, field
from tests.servers import picture

ROWS = farms()
NEW = list(field("new", "z", 230, 99))


def write(folder, **tables):
    folder.mkdir(exist_ok=True)
    for stem, text in tables.items():
        (folder / f"{stem}.csv").write_text(text, encoding="utf-8")
    return folder


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def record_of(folder, **tables):
    return read_record(gather([write(folder, **tables)], ["image", "colours"], folder)[0])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out, folder = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("tables")
    write(folder, labels=as_csv(ROWS[::2]), series=as_csv(ROWS, ["site", "date", "gcc"]))
    result = mercek.run("crops.train", folder, out=out, group="farm")
    return result | {"out": out, "model": out / "model.mercek"}


def test_each_farm_is_left_out_in_turn_and_the_order_is_found(trained):
    scored = rows_of(trained["out"] / "scored.csv")
    assert {(row["group"], row["fold"]) for row in scored} == {("a", "1"), ("b", "2"), ("c", "3")}
    assert len(scored) == len(ROWS) // 2 and trained["metrics"]["accuracy"] > 0.95
    assert f"Stages keep the order {', '.join(STAGES)}, which" in trained["notes"][-1]


@pytest.mark.parametrize("columns", [["site", "date", "gcc", "rcc"], ["site", "date", "gcc"]])
def test_a_winter_crop_at_a_new_site_is_labelled_in_order(trained, tmp_path, columns):
    table = write(tmp_path, new=as_csv(NEW[::-1], columns)) / "new.csv"
    result = mercek.run("crops.predict", table, out=tmp_path, model=trained["model"])
    rows = rows_of(tmp_path / "predictions.csv")
    assert list(rows[0]) == ["site", "date", "label", "confidence"]
    assert [row["date"] for row in rows] == [row["date"] for row in NEW]
    assert np.mean([a["label"] == b["stage"] for a, b in zip(rows, NEW, strict=True)]) > 0.95
    assert [row["label"] for row in rows_of(tmp_path / "stages.csv")] == [*STAGES, "bare"]
    assert result["figures"][0]["title"] == "Stage timeline"


def test_a_held_out_farms_labels_and_other_columns_change_none_of_its_predictions(tmp_path):
    def predicted(name, rows):
        folder = write(tmp_path / name, labels=as_csv(rows))
        mercek.run("crops.train", folder, out=folder, label="stage", group="farm")
        scored = rows_of(folder / "scored.csv")
        return {row["file"]: row["prediction"] for row in scored if row["group"] == "a"}

    rows = ROWS[::2]
    changed = [
        row
        | {"crop": row["stage"]}
        | ({"stage": ("", "ripe")[n % 2]} if row["farm"] == "a" else {})
        for n, row in enumerate(rows)
    ]
    before, after = predicted("before", rows), predicted("after", changed)
    assert len(after) == len(before) // 2 and after.items() <= before.items()


@pytest.mark.parametrize(("given", "folds"), [({}, 6), ({"folds": 5}, 5)])
def test_a_number_of_folds_is_kept_even_if_it_is_the_usual_one(tmp_path, given, folds):
    rows = [row for name in "abcdef" for row in list(field(name, name, 30, 0))[::8]]
    mercek.run("crops.train", write(tmp_path / "in", labels=as_csv(rows)), out=tmp_path, **given)
    assert len({row["fold"] for row in rows_of(tmp_path / "scored.csv")}) == folds


def test_shuffled_labels_score_no_better_than_the_commonest_class(tmp_path):
    stages = np.random.default_rng(0).permutation([row["stage"] for row in ROWS[::2]])
    rows = [row | {"stage": stage} for row, stage in zip(ROWS[::2], stages, strict=True)]
    result = mercek.run("crops.train", write(tmp_path, labels=as_csv(rows)), group="farm")
    assert result["metrics"]["accuracy"] < result["metrics"]["majority_rate"] + 0.03
    assert "no clear order" in result["notes"][-1]


@pytest.mark.parametrize("colour", ["gcc", "rcc"])
def test_one_site_and_one_colour_are_enough(tmp_path, colour):
    rows = [*field("x", "x", 30, 0, 240, 3), *field("x", "x", 290, 0, 500, 3)]
    rows = rows[:80] + rows[160:]
    table = write(tmp_path, plot=as_csv(rows, ["date", "stage", colour]))
    result = mercek.run("crops.train", table, order="bare, early, green, ripe")
    assert "from days that it was not trained on" in result["summary"]
    assert result["metrics"]["accuracy"] > 0.8


@pytest.mark.parametrize(
    "text",
    [
        "Site Name,Date,GCC,RCC\nEast,2024-03-14,0.4,0.35\n",
        "Kamera;Tarih;Yeşillik (%);rcc_mean\nEast;14.03.2024 12:00;40;0,35\n",
        "plot,year,doy,Red,Green,Blue\nEast,2024,74,70,80,50\n",
        "site,time,date,mean R,mean G,mean B\nEast,12:00,14 Mar 2024,70,80,50\n",
        "#\n# Site: East\n#\ndate,midday_filename,midday_rcc,gcc_mean,gcc_90,smooth_gcc_90\n"
        "2024-03-14,a.jpg,0.35,0.38,0.4,0.5\n2024-03-17,None,NA,-9999,-9999,0.5\n",
    ],
)
def test_tables_are_read_as_people_save_them(tmp_path, text):
    record = record_of(tmp_path, table=text)
    assert record.day_names([0]) == ["East 2024-03-14"]
    assert record.colours[0, [0, 2]] == pytest.approx([0.4, 0.35])
    assert np.isnan(record.colours[1:]).all()


def test_labels_of_dates_join_the_series_which_alone_draws_the_curve(tmp_path):
    record = record_of(
        tmp_path,
        east_AG_1000_3day="date,gcc_90\n2024-03-01,0.4\n2024-03-04,0.41\n2024-03-07,0.42\n",
        labels="date,stage\n2024-03-02,Bare\n2024-03-04,bare\n",
        visit="site,date,gcc,rcc\nEAST,2024-03-04,0.5,0.3\n",
        predictions="site,date,label,confidence\neast,2024-03-04,green,0.5\n",
    )
    assert record.values("stage") == {1: {"bare"}, 2: {"bare"}} and not record.values("label")
    assert record.colours[2, :2] == pytest.approx([0.41, 0.5])


@pytest.mark.parametrize("second_visit", ["01", "02"])
def test_plots_that_share_a_site_are_kept_apart_with_their_labels(tmp_path, second_visit):
    record = record_of(
        tmp_path,
        table="site,plot,date,gcc\na,1,2024-03-01,0.4\na,1,2024-03-03,0.5\nb,1,2024-03-01,0.35\n"
        f"A,2,2024-03-{second_visit},0.3\n",
        labels="site,plot,date,stage\na,1,2024-03-03,green\n",
    )
    assert record.sites.tolist() == ["a/1", "a/1", "a/2", "b"] and "'plot'" in record.notes[0]
    assert record.colours[:, 0].tolist() == [0.4, 0.5, 0.3, 0.35]
    assert record.values("stage") == {1: {"green"}}


def test_a_replaced_camera_or_labels_by_plot_divide_no_site(tmp_path):
    record = record_of(
        tmp_path,
        table="site,camera,date,gcc\na,old,2024-03-01,0.4\na,new,2024-03-02,0.4\n",
        labels="site,plot,date,stage\na,1,2024-03-01,bare\na,2,2024-03-01,bare\n",
    )
    assert record.sites.tolist() == ["a", "a"] and record.notes == []


def test_a_sites_plots_are_held_out_together(tmp_path):
    rows = [row | {"plot": row["site"], "site": row["farm"]} for row in ROWS[::4]]
    folder = write(tmp_path / "in", labels=as_csv(rows, ["site", "plot", "date", "stage", "gcc"]))
    mercek.run("crops.train", folder, out=tmp_path)
    scored = rows_of(tmp_path / "scored.csv")
    assert {row["group"] for row in scored} == set("abc") and len(scored) == len(rows)


@pytest.mark.parametrize(
    "text",
    [
        "date,site,gcc\n2024-03-01,a,0.4\n2024-03-02,a,0.7\nTotal,,1.1\n",
        "site,date,gcc\na,2024-03-01,0.4\na,2024-03-02,0.7\nToplam,,1.1\n",
        "year,doy,site,gcc\n2024,61,a,0.4\n2024,62,a,0.7\nMean,61.5,a,0.55\n",
        "```csv\ndate,site,gcc\n2024-03-01,a,0.4\n2024-03-02,a,0.7\n```\n",
        "| date | site | gcc |\n|---|---|---:|\n| 2024-03-01 | a | 0.4 |\n| 2024-03-02 | a | 0.7 |",
    ],
)
def test_a_total_or_markdown_around_a_table_is_no_value(tmp_path, text):
    record = record_of(tmp_path, table=text)
    assert record.day_names([0, 1]) == ["a 2024-03-01", "a 2024-03-02"]
    assert record.colours[:, 0].tolist() == [0.4, 0.7]


@pytest.mark.parametrize("last", ["Total,2", "```"])
def test_a_total_or_a_fence_below_labels_is_no_class(tmp_path, last):
    for name in "ab":
        (tmp_path / f"{name}.png").write_bytes(picture(ord(name)))
    write(tmp_path, labels=f"```\nfile,stage\na.png,bare\nb.png,ripe\n{last}\n")
    photos, _ = gather([tmp_path], ["image"], tmp_path)
    assert [photo.columns for photo in photos] == [{"stage": "bare"}, {"stage": "ripe"}]


def test_beside_photos_a_table_with_colours_still_labels_them(tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    write(tmp_path, labels="file,date,gcc,stage\na.png,2024-03-01,0.4,bare\n", more=as_csv(NEW))
    (photo,), _ = gather([tmp_path], ["image", "colours"], tmp_path)
    assert (photo.name, photo.columns["stage"]) == ("a.png", "bare")


def test_tables_may_come_in_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("labels.csv", as_csv(NEW))
        archive.writestr("notes.csv", "who,what\nada,sowed\n")
    items, notes = gather([tmp_path / "all.zip"], ["image", "colours"], tmp_path)
    assert [item.name for item in items] == ["labels.csv"] and "notes.csv" in notes[0]


@pytest.mark.parametrize(
    ("text", "params", "cause"),
    [
        ("when,gcc\n2024-03-01,0.4\n", {}, "labels.csv has no column of dates"),
        ("date,gcc\n2024-03-01,0.4\n2024-03-02,0.4\n2024-03-03,41\n", {}, "line 4: 41 in column"),
        ("date,gcc\n03/04/2024,0.4\n", {}, "Set `date_order`"),
        ("date,gcc\n03/04/2024,0.4\n", {"date_order": "dmy"}, "No stages were found in labels"),
        ("date,stage\n2024-03-01,bare\n", {}, "No colour values were found in labels.csv"),
        ("date,gcc,stage\n2024-03-01,0.4,bare\n", {}, "at least 8 days"),
        (as_csv(NEW), {"label": "stag"}, "Did you mean 'stage'"),
        (as_csv(NEW), {"label": "farm"}, "1 different values"),
        (as_csv(NEW), {"group": "farm"}, "in one group"),
        (as_csv(NEW), {"method": "paper"}, "labels.csv is a table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_tables_are_refused_with_the_cause(tmp_path, text, params, cause):
    with pytest.raises(InputError, match=cause):
        mercek.run("crops.train", write(tmp_path, labels=text), **params)


def test_prediction_says_what_it_cannot_do(trained, tmp_path):
    def predict(inputs, model=trained["model"]):
        return mercek.run("crops.predict", inputs, model=model)

    (tmp_path / "a.png").write_bytes(picture())
    write(
        tmp_path, red=as_csv(NEW, ["date", "rcc"]), few=as_csv([*NEW[:9:4], NEW[40] | {"gcc": ""}])
    )
    with pytest.raises(InputError, match=r"cannot label a\.png"):
        predict(tmp_path / "a.png")
    with pytest.raises(InputError, match="needs values of gcc"):
        predict(tmp_path / "red.csv")
    notes = " ".join(predict(tmp_path / "few.csv")["notes"])
    assert "Not labelled" in notes and "every 20 days" in notes and "Under 120 days" in notes

    model = read_model(Item.from_path(trained["model"]))
    cut = model.arrays | {"weights": model.arrays["weights"][:, 1:]}
    write_model(replace(model, arrays=cut), Context(tmp_path))
    with pytest.raises(InputError, match="cannot be used: weights should be"):
        predict(tmp_path / "few.csv", tmp_path / "model.mercek")


def test_the_likelihoods_slope_matches_finite_differences():
    rng = np.random.default_rng(0)
    z, logs = rng.normal(size=(30, 4)), rng.normal(0, 0.3, 4)
    targets = np.eye(3)[np.digitize(z[:, 0], [-0.5, 0.5])] - 1 / 3
    kinship, noise = 1 + 0.2 * np.kron(np.eye(3), np.ones((10, 10))), 0.1 * np.eye(30)

    def likelihood(logs):
        points = z * np.exp(logs) / np.sqrt(2 * np.exp(2 * logs).sum())
        covariance = np.exp(-np.linalg.norm(points[:, None] - points, axis=2)) * kinship + noise
        misfit = np.sum(targets * np.linalg.solve(covariance, targets))
        return -30 * np.log(misfit) - np.linalg.slogdet(covariance)[1]

    expected = [(likelihood(logs + h) - likelihood(logs - h)) / 2e-5 for h in 1e-5 * np.eye(4)]
    found = process.likelihood_slope(z, logs, targets, kinship, noise)
    assert found == pytest.approx(expected, abs=1e-2)


def test_real_farms_that_were_left_out_are_mostly_right(shared_data):
    """Three folds keep it quick; docs/crops-stages.md has the score with one farm in a fold."""
    folder = shared_data / "crops" / "crop_stage_colour"
    result = mercek.run("crops.train", folder, label="stage4", group="farm", folds=3)
    assert "1,459" in result["summary"] and result["metrics"]["accuracy"] > 0.77
