import csv
from datetime import date, timedelta

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.special import expit

import mercek
from tests.colours import STAGES, as_csv, farms
from tests.colours import field as colours

SOWN = date(2023, 9, 1)
SOIL, LEAF = np.array([130, 105, 80]), np.array([70, 130, 50])
SCENE = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 1, (72, 120)), 1)[..., None]


def grown(day):
    """A winter crop: half green on 31 October, and half faded on 18 May."""
    return expit((day - 60) / 6) * expit((260 - day) / 6)


def picture(green, right=0):
    """The crop is on the left, and an evergreen hedge on the right."""
    colours = np.where(np.arange(96)[:, None] < 48, SOIL + green * (LEAF - SOIL), LEAF)
    return colours * (1 + SCENE[:, 12 - right : 108 - right])


def save(path, rgb):
    Image.fromarray(np.clip(rgb, 0, 255).astype(np.uint8)).save(path)


@pytest.fixture
def season_of(tmp_path_factory):
    def season_of(*inputs, **values):
        out = tmp_path_factory.mktemp("out")
        result = mercek.run("crops.season", inputs, out=out, **values) | {"out": out}
        for path in out.glob("*.csv"):
            result[path.stem] = list(csv.DictReader(path.read_text("utf-8").splitlines()))
        return result

    return season_of


def halves(result, site=None):
    rows = [r for r in result["transitions"] if r["level"] == "50" and site in (None, r["site"])]
    return [(date.fromisoformat(row["date"]) - SOWN).days for row in rows]


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("field"), [("file", "stage")]
    for day in range(0, 330, 6):
        name = f"farm_{SOWN + timedelta(day):%Y_%m_%d}_120000.png"
        save(folder / name, picture(grown(day), right=8 * (day >= 300)))
        rows.append((name, "green" if grown(day) >= 0.49 else "bare"))
    save(folder / "farm_AG_0001_01.tif", np.tile(np.arange(96) >= 48, (72, 1)) * 255)
    (folder / "labels.csv").write_text("\n".join(map(",".join, rows)))
    return folder


def table(path, sites=("a",), spelling="%Y-%m-%d", days=range(0, 330, 3)):
    rows = [
        f"{site},{SOWN + timedelta(day):{spelling}},{0.34 + 0.1 * grown(day - 20 * late):.4f},0.4"
        for late, site in enumerate(sites)
        for day in days
    ]
    path.write_text("\n".join(["site,date,gcc_90,smooth_gcc_90", *rows]))
    return path


def test_photos_of_a_winter_crop_give_dates_stages_and_a_photo_for_each_day(season_of, field):
    result = season_of(field)
    assert list(result["transitions"][0])[:3] == ["direction", "level", "date"]
    assert halves(result) == pytest.approx([60, 260], abs=2)
    assert [(row["stage"], row["start"]) for row in result["stages"]] == [
        *(("bare", "2023-09-01"), ("green", "2023-10-31"), ("bare", "2024-05-22"))
    ]
    days = {row["date"]: row for row in result["days"]}
    assert days["2023-09-07"]["file"] == "farm_2023_09_07_120000.png"
    assert days["2023-09-08"]["smooth"] and not days["2023-09-08"]["file"]
    assert float(days["2023-09-07"]["cover"]) == 0 and float(days["2024-01-29"]["cover"]) > 0.95
    assert [(row["date"], row["new_region"]) for row in result["shifts"]] == [("2024-06-27", "0")]
    moved = "The camera moved on 2024-06-27 (farm). No new region follows"
    assert any(note.startswith(moved) for note in result["notes"])
    assert result["galleries"][0]["pictures"][1]["caption"] == "Moved by 8% of the picture"
    assert "Sites and years" not in [figure["title"] for figure in result["figures"]]

    written = result["out"] / "phenocam" / "farm_XX_0001_1day.csv"
    assert halves(season_of(written), "farm") == halves(result)


def test_a_new_region_answers_a_shift(season_of, field, tmp_path):
    square = '"polygons": [[[0, 0], [0.4, 0], [0.4, 1]]]'
    drawn = tmp_path / "a.regions"
    drawn.write_text(f'{{"regions": [{{{square}}}, {{"start": "2024-06-27T00:00", {square}}}]}}')
    result = season_of(field, regions=drawn)
    assert [row["new_region"] for row in result["shifts"]] == ["1"]
    assert not any("No new region" in note for note in result["notes"])


def test_a_model_gives_the_timeline_its_stages(season_of, field, tmp_path):
    mercek.run("crops.train", field, out=tmp_path, backbones="none")
    result = season_of(*field.glob("farm*"), model=tmp_path / "model.mercek")
    assert [row["stage"] for row in result["stages"]] == ["bare", "green", "bare"]


def test_a_model_keeps_the_sites_of_a_named_column_apart(season_of, field, tmp_path):
    mercek.run("crops.train", field, out=tmp_path / "m", backbones="none", order="bare, green")
    (folder := tmp_path / "pots").mkdir()
    rows = ["file,pot,date"]
    for number in range(6):
        save(folder / f"{number}.png", picture(number % 2)[:, :48])
        rows.append(f"{number}.png,{'ab'[number % 2]},2024-03-0{1 + number // 2}")
    (folder / "labels.csv").write_text("\n".join(rows))
    result = season_of(folder, site="pot", model=tmp_path / "m" / "model.mercek")
    assert [(r["site"], r["stage"]) for r in result["stages"]] == [("a", "bare"), ("b", "green")]


def test_a_table_s_model_gives_each_site_its_timeline(season_of, field, tmp_path):
    (tmp_path / "known.csv").write_text(as_csv(farms()[::3]))
    mercek.run("crops.train", tmp_path / "known.csv", out=tmp_path, label="stage", folds=2)
    model, new = tmp_path / "model.mercek", tmp_path / "new.csv"
    rows = [*colours("x", "z", 230, 99), *colours("y", "z", 100, 98)]
    new.write_text(as_csv(rows, ["site", "date", "gcc"]).replace("site", "strip", 1))
    stages = season_of(new, field, model=model)["stages"]
    assert {row["site"] for row in stages} == {"new"}
    stages = season_of(new, site="strip", model=model)["stages"]
    for site in "xy":
        assert [row["stage"] for row in stages if row["site"] == site][:4] == list(STAGES)
    with pytest.raises(mercek.InputError, match="learned from a table"):
        season_of(field, model=model)


def test_a_plot_called_ir_is_not_infrared(season_of, tmp_path):
    save(tmp_path / "wheat_IR_2024-06-01.png", picture(1))
    assert season_of(tmp_path)["frames"][0]["reason"] == ""


def test_bad_frames_are_listed_with_their_reason_and_kept_out_of_the_day(season_of, tmp_path):
    good = picture(1)
    frames = {
        "a_2024-06-01_1200": ("", good),
        "a_2024-06-01_1210": ("", picture(0)),
        "a_2024-06-01_0100": ("night", good * 0.1),
        "a_2024-06-01_0200": ("night", good * 0.45),
        "a_2024-06-01_1300": ("dark", good * 0.2),
        "a_2024-06-01_1310": ("washed out", good + 170),
        "a_2024-06-01_1320": ("washed out", good * 0.2 + 150),
        "a_2024-06-01_1330": ("monochrome", good.mean(axis=2)),
        "a_2024-06-01_1340": ("infrared", good[..., [1, 2, 1]]),
        "a_IR_2024-06-01_1200": ("infrared", good),
        "undated": ("no date", good),
    }
    for name, (_, rgb) in frames.items():
        save(tmp_path / f"{name}.png", rgb)
    (tmp_path / "a_2024-06-01_1400.png").write_bytes((tmp_path / "undated.png").read_bytes()[:900])
    result = season_of(tmp_path)
    reasons = {name: why for name, (why, _) in frames.items()} | {"a_2024-06-01_1400": "unreadable"}
    assert {row["file"][:-4]: row["reason"] for row in result["frames"]} == reasons
    kept = [float(row["gcc"]) for row in result["frames"] if row["kept"] == "1"]
    [day] = result["days"]
    assert float(day["gcc_90"]) == pytest.approx(np.percentile(kept, 90), abs=1e-4)
    assert result["three_days"] == [{"site": "a", "date": "2024-05-31", "gcc_90": day["gcc_90"]}]
    assert result["summary"].startswith("There is no season") and result["transitions"] == []


def test_a_second_run_reads_no_photo(run, photos_in, field, tmp_path, monkeypatch):
    items = photos_in(field)
    first = run("season", items, {"cache": tmp_path})
    for module in ("season.frames", "regions.shifts"):
        monkeypatch.setattr(f"ml.crops.{module}.read_srgb", None)
    assert run("season", items, {"cache": tmp_path})["tables"] == first["tables"]


def test_sites_of_a_table_are_dated_apart_from_raw_values_and_overlaid(season_of, tmp_path):
    result = season_of(table(tmp_path / "gcc.csv", ("a", "../b")))
    assert halves(result, "a") + halves(result, "../b") == pytest.approx([60, 260, 80, 280], abs=1)
    overlay = next(figure for figure in result["figures"] if figure["title"] == "Sites and years")
    assert {t["name"] for t in overlay["data"]} == {"a 2023", "a 2024", "../b 2023", "../b 2024"}
    assert "phenocam/b_XX_0001_3day.csv" in result["files"]


def test_a_table_of_dated_stages_beside_the_greenness_gives_the_timeline(season_of, tmp_path):
    table(tmp_path / "gcc.csv")
    (tmp_path / "labels.csv").write_text("date,stage\n2023-09-04,bare\n2023-11-03,green\n")
    assert [row["stage"] for row in season_of(tmp_path)["stages"]] == ["bare", "green"]


def test_a_table_s_ambiguous_dates_are_asked_about(season_of, tmp_path):
    path = table(tmp_path / "gcc.csv", spelling="%d/%m/%Y", days=range(10))
    with pytest.raises(mercek.InputError, match="date_order") as asked:
        season_of(path)
    assert asked.value.field == "date_order"
    assert season_of(path, date_order="dmy")["days"][0]["date"] == "2023-09-01"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,smooth_gcc_90\n2024-01-01,0.4\n", "gcc"),
        ("gcc,height\n0.4,1\n", "no column of dates"),
        ("date,gcc\n1902-01-01,0.4\n2024-01-01,0.4\n", "over 100 years"),
    ],
)
def test_a_table_that_cannot_give_a_curve_is_refused(season_of, tmp_path, text, cause):
    (tmp_path / "gcc.csv").write_text(text)
    with pytest.raises(mercek.InputError, match=cause):
        season_of(tmp_path / "gcc.csv")


def test_photos_with_no_date_at_all_are_refused(season_of, tmp_path):
    save(tmp_path / "a.png", picture(1))
    with pytest.raises(mercek.InputError, match=r"in the name, EXIF or folder of a\.png"):
        season_of(tmp_path)


def test_region_means_are_phenocam_s(season_of, shared_data):
    [frame] = season_of(shared_data / "crops" / "roi_reference")["frames"]
    means = [float(frame[band]) for band in ("red", "green", "blue")]
    assert means == pytest.approx([48.825, 69.229, 42.854], abs=0.01)


def test_half_way_dates_are_near_phenocam_s(season_of, shared_data):
    folder, errors = shared_data / "crops" / "gcc_reference", []
    ours = [row for row in season_of(folder)["transitions"] if row["level"] == "50"]
    for path in folder.glob("transition_dates_*"):
        for row in csv.DictReader(x for x in path.read_text().splitlines() if x[0] != "#"):
            key, theirs = (
                (row["sitename"], row["direction"]),
                date.fromisoformat(row["transition_50"]),
            )
            same = [
                date.fromisoformat(r["date"]) for r in ours if (r["site"], r["direction"]) == key
            ]
            errors += [min(abs(day - theirs).days for day in same)] * (row["gcc_value"] == "gcc_90")
    assert len(errors) == 8 and max(errors) <= 10 and np.median(errors) <= 5


def test_a_real_winter_day_keeps_only_its_daylight(season_of, shared_data):
    frames = season_of(shared_data / "crops" / "canadaojp_one_day")["frames"]
    assert [row["reason"] for row in frames] == [
        *["night"] * 17, "monochrome", *[""] * 17, "monochrome", *["night"] * 12
    ]  # fmt: skip
