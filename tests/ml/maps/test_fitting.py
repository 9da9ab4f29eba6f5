"""maps.fit: its verdicts, its warnings and its files."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import mercek
from benchmarks import maps as benchmark
from ml.core.items import Item
from ml.maps.example import generated_paper
from ml.maps.files.reading import read_points
from ml.maps.files.writing import write_points
from ml.maps.fitting import assess
from ml.maps.fitting.assessment import rmse
from ml.maps.fitting.example import measured
from ml.maps.fitting.parameters import parameters, sigma0
from ml.maps.fitting.report import report
from ml.maps.operations import study
from ml.maps.points import ControlPoints
from ml.maps.transforms.validation import CANDIDATES


def sheet(shrinkage_m=0.12, error_px=0.2):
    return measured(generated_paper(1, shrinkage_m=shrinkage_m).crosses(), error_px)


def only(points, rows):
    names = tuple(f"P{number + 1}" for number in range(len(rows)))
    source, target = points.source[rows], points.target[rows]
    return ControlPoints(source, target, names, np.ones(len(rows), bool), crs=points.crs)


@pytest.fixture
def fit(tmp_path):
    def run(points, **params):
        write_points(points, tmp_path / "points.csv")
        return mercek.run("maps.fit", tmp_path / "points.csv", out=tmp_path / "out", **params)

    return run


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_real_files_agree_with_gdal_and_with_the_reference_validation(shared_data):
    sets = benchmark.real_sets(shared_data / "maps")
    assert len(sets) >= 13
    for name, points, expected in sets:
        assert benchmark.gdal_difference(points, expected) < 1e-6, name
        if "cross_validation" in expected:
            differences = benchmark.validation_differences(points, expected)
            assert np.abs(list(differences.values())).max() < 2e-4, name
            auto = assess(points)
            best = min(rmse(auto.compared[one]) for one in CANDIDATES)
            assert auto.cv_rmse <= (720 if "basel" in name else 1.15 * best), name


def test_the_papers_table_gives_its_printed_errors(shared_data):
    assert np.round(benchmark.paper_table(shared_data / "maps"), 3).tolist() == [
        0.118,
        0.175,
        0.211,
    ]


@pytest.mark.parametrize("seed", range(4))
def test_auto_halves_the_affine_error_on_shrunk_paper(seed):
    points, places, truth = benchmark.shrunk_sheet(seed)
    affine, auto = (assess(points, name).transform.forward(places) for name in ("affine", "auto"))
    assert rmse(auto - truth) < rmse(affine - truth) / 2


@pytest.mark.parametrize(("rows", "off_m"), [([], 0), ([33], 0.6), ([0, 1, 10], 3), ([5, 6], 100)])
def test_blunders_are_named_and_kept_though_neighbours_share_them(rows, off_m):
    points = sheet()
    points.target[rows, 0] += off_m
    found = assess(points)
    assert sorted(found.blunders) == rows and found.points.enabled.all()
    assert list(found.blunders.values()) == pytest.approx([off_m] * len(rows), abs=0.3)
    assert all(f"Point {row + 1} is off by" in found.warnings[0] for row in rows)


def test_two_blunders_among_eight_points_do_not_hide_each_other():
    points = only(sheet(), [0, 4, 9, 32, 37, 60, 65, 69])
    points.target[[0, 1]] += 10
    assert sorted(assess(points, "affine").blunders) == [0, 1]


@pytest.mark.parametrize(
    ("transform", "count"),
    [("auto", 2), ("affine", 3), ("tps", 3), ("collocation", 3), ("paper", 3), ("projective", 4)],
)
def test_with_no_point_to_spare_nothing_checks_the_fit(fit, transform, count):
    result = fit(only(sheet(), [0, 9, 69, 60][:count]), transform=transform, tolerance=1)
    assert result["summary"].startswith("Nothing checks this fit")
    assert not {"cv_rmse", "sigma0", "passed"} & set(result["metrics"])
    assert result["split"] is None


def test_the_one_point_off_a_line_is_named_as_unchecked():
    found = assess(only(sheet(), [0, 3, 6, 9, 65]), "affine")
    assert found.warnings[0].startswith("Nothing checks point P5") and found.cv_rmse < 1


def test_a_repeated_row_is_named_and_does_not_vouch_for_itself():
    rows = [0, 4, 9, 32, 60, 69]
    once, twice = assess(only(sheet(), rows)), assess(only(sheet(), [*rows, 4]))
    assert twice.cv_rmse == once.cv_rmse and "P2 = P7" in twice.warnings[0]


def test_collinear_points_and_swapped_axes_are_refused_with_the_files_name(fit):
    with pytest.raises(mercek.InputError, match=r"points\.csv: Points P1, P2, P3 are collinear"):
        fit(only(sheet(), [0, 4, 9]))
    with pytest.raises(mercek.InputError, match="swapped"):
        assess(replace(sheet(), target=sheet().target[:, ::-1], crs=""))


def test_a_spline_through_two_exchanged_points_is_said_to_fold():
    points = sheet()
    points.target[[33, 34]] = points.target[[34, 33]]
    assert any("folds the sheet over" in warning for warning in assess(points, "tps").warnings)


@pytest.mark.parametrize("transform", ["affine", "collocation"])
def test_sigma0_and_the_parameters_recover_what_was_planted(transform):
    paper = generated_paper(1, shrinkage_m=0.12 * (transform == "collocation"))
    found = assess(measured(paper.crosses(), 0.5), transform)
    assert sigma0(found) == pytest.approx(0.5 / paper.px_per_m, rel=0.25)
    scale_x, _, rotation = (row.value for row in parameters(found)[:3])
    assert scale_x == pytest.approx(1 / paper.px_per_m / paper.stretch[0], rel=1e-3)
    assert rotation == pytest.approx(-paper.rotation_deg, abs=0.05)


def test_the_printed_coefficients_reproduce_the_transform():
    found = assess(sheet(), "poly2")
    x0, y0, r, e0, n0, *weights = (row.value for row in parameters(found)[4:])
    u, v = (900 - x0) / r, (y0 - 700) / r
    by_hand = np.reshape(weights, (2, 6)) @ [1, u, v, u * u, u * v, v * v] + [e0, n0]
    assert by_hand == pytest.approx(found.transform.forward([900, 700]), abs=1e-6)


def test_degrees_across_the_antimeridian_are_fitted_and_scored_in_metres():
    points = sheet(0, 0)
    lonlat = (points.target - points.target.mean(axis=0)) / 111_000 + [180, 0]
    lonlat[:, 0] = (lonlat[:, 0] + 180) % 360 - 180
    lonlat[20, 1] += 50 / 110_574
    found = assess(replace(points, target=lonlat, crs="EPSG:4326"), "affine")
    assert found.unit == "m" and found.held_out[20] == pytest.approx([0, -50], abs=0.05)
    there = found.transform.forward(points.source)
    assert found.transform.inverse(there) == pytest.approx(points.source, abs=1e-3)


def test_a_list_keeps_its_names_and_digits_and_is_marked_beyond_the_hull(fit, tmp_path):
    points = sheet()
    (tmp_path / "list.csv").write_text("name,x,y\nA/1,2000.123456789,3000\nfar,-500,10\n")
    result = fit(points, probes=tmp_path / "list.csv", tolerance=0.01)
    inside, outside = rows_of(tmp_path / "out/transformed.csv")
    assert list(inside)[:4] == ["x", "y", "easting", "northing"]
    assert (inside["name"], inside["beyond_hull"], outside["beyond_hull"]) == ("A/1", "0", "1")
    expected = assess(points).transform.forward([2000.123456789, 3000])
    assert [float(inside["easting"]), float(inside["northing"])] == pytest.approx(
        expected, abs=1e-8
    )
    assert result["metrics"]["passed"] == 0 and "fails the tolerance" in result["summary"]
    losses = [float(row["loss"]) for row in rows_of(tmp_path / "out/scored.csv")]
    assert np.sqrt(np.mean(losses)) == pytest.approx(result["metrics"]["cv_rmse"])
    for name in ("control.points", "control.csv"):
        again = read_points(Item.from_path(tmp_path / "out" / name))
        assert np.array_equal(again.source, points.source) and again.crs == points.crs


def test_the_papers_split_fits_sixty_and_checks_ten_alike_for_every_transform(fit, tmp_path):
    affine = fit(sheet(), transform="affine", split="paper", tolerance=1)
    checks = [row for row in rows_of(tmp_path / "out/residuals.csv") if row["use"] == "check"]
    assert len(checks) == 10 and affine["metrics"]["points"] == 60
    by_hand = np.sqrt(np.mean([float(row["residual"]) ** 2 for row in checks]))
    assert affine["metrics"]["check_rmse"] == pytest.approx(by_hand, rel=1e-5)
    assert affine["metrics"]["passed"] == 1
    assert fit(sheet(), split="paper")["split"] == affine["split"] != fit(sheet())["split"]


def test_another_datum_moves_the_list_and_states_its_accuracy(fit, tmp_path):
    (tmp_path / "list.csv").write_text("x,y\n2000,3000\n")
    result = fit(sheet(), probes=tmp_path / "list.csv", output_crs="EPSG:5256")
    (row,) = rows_of(tmp_path / "out/transformed.csv")
    before = assess(sheet()).transform.forward([2000, 3000])
    assert 150 < np.hypot(*(before - [float(row["easting"]), float(row["northing"])])) < 220
    assert f"good to {result['metrics']['datum_accuracy']:g} m" in row["datum_step"]


def test_common_points_give_the_datum_step(fit, tmp_path):
    old, shift = sheet().target[[0, 9, 60, 69]], np.array([-20.0, -185.0])
    header = "old easting,old northing,new easting,new northing"
    common, probes = tmp_path / "common.csv", tmp_path / "list.csv"
    np.savetxt(common, np.hstack([old, old + shift]), "%.3f", ",", header=header, comments="")
    probes.write_text("x,y\n2000,3000\n")
    fit(sheet(), probes=probes, output_crs="EPSG:5256", common=common)
    (row,) = rows_of(tmp_path / "out/transformed.csv")
    expected = assess(sheet()).transform.forward([2000, 3000]) + shift
    assert [float(row["easting"]), float(row["northing"])] == pytest.approx(expected, abs=1e-3)
    assert "Helmert" in row["datum_step"]


def test_the_example_fits_all_seventy_crosses(tmp_path):
    study.example.generate(tmp_path)
    result = mercek.run(study.example.operation, tmp_path, **study.example.params)
    assert result["metrics"]["points"] == 70 and result["metrics"]["cv_rmse"] < 0.1
    assert len(result["figures"]) == 2


def test_crs_does_not_relabel_a_stated_system_but_replaces_an_assumed_one(fit):
    with pytest.raises(mercek.InputError, match=r"points\.csv.*EPSG:2322.*EPSG:5256.*output_crs"):
        fit(sheet(), crs="5256")
    lonlat = (sheet().target - sheet().target.mean(axis=0)) / 111_000 + [35, 39]
    result = fit(replace(sheet(), target=lonlat, crs=""), crs="4230", transform="affine")
    assert "EPSG:4230" in result["notes"][-1]


@pytest.fixture
def lists(tmp_path):
    """Local Y and X lie 392 km west and 4,483 km south of the national grid's."""
    local = [(20000, 30000), (20900, 30000), (20000, 29400), (20900, 29400), (20300, 29700)]
    rows = [(n, y, x, y + 392_000, x + 4_483_000) for n, (y, x) in enumerate(local)]
    for name, header, line in (
        ("both.csv", "Nokta;Yerel Y;Yerel X;Y;X\n", "P{0};{1};{2};{3};{4}\n"),
        ("local.ncn", "", "P{0} {1} {2} 0\n"),
        ("grid.ncn", "", "P{0} {3} {4} 0\n"),
    ):
        (tmp_path / name).write_text(header + "".join(line.format(*row) for row in rows))

    def run(files, probes, text, **params):
        (tmp_path / probes).write_text(text)
        inputs, params["probes"] = [tmp_path / name for name in files], tmp_path / probes
        mercek.run("maps.fit", inputs, out=tmp_path / "out", transform="affine", **params)
        (row,) = rows_of(tmp_path / "out/transformed.csv")
        return [float(row["easting"]), float(row["northing"])]

    return run


@pytest.mark.parametrize("files", [["both.csv"], ["local.ncn", "grid.ncn"]])
@pytest.mark.parametrize(
    "probes", [("p.ncn", "A 20250 29800 0\n"), ("p.csv", "Nokta;Y;X\nA;20250;29800\n")]
)
def test_local_probes_land_alike_from_ncn_and_from_csv(lists, files, probes):
    assert lists(files, *probes) == pytest.approx([412_250, 4_512_800], abs=1e-3)


def test_probes_that_fit_only_when_swapped_are_refused_but_pixels_extrapolate(lists, tmp_path):
    with pytest.raises(mercek.InputError, match="probes look swapped"):
        lists(["both.csv"], "p.csv", "x,y\n20250,29800\n")
    (tmp_path / "pixels.csv").write_text(
        "x,y,easting,northing\n0,0,0,0\n2000,0,2000,0\n0,500,0,-500\n2000,500,2000,-500\n"
    )
    assert lists(["pixels.csv"], "p.csv", "x,y\n100,1500\n") == pytest.approx([100, -1500])


def test_source_list_says_which_of_two_national_lists_is_fitted_from(lists, tmp_path):
    grid, old = tmp_path / "grid.ncn", tmp_path / "old.ncn"
    rows = [line.split() for line in grid.read_text().splitlines()]
    old.write_text("".join(f"{n} {int(y) + 30} {int(x) + 180} 0\n" for n, y, x, _ in rows))
    both, probes = ["old.ncn", "grid.ncn"], ("p.ncn", "A 412230 4512780 0\n")
    with pytest.raises(mercek.InputError, match="as source_list"):
        lists(both, *probes)
    with pytest.raises(mercek.InputError, match="needs one other"):
        lists(["old.ncn"], *probes, source_list=old)
    for files, start, expected in (
        (both, old, [412_200, 4_512_600]),
        (["old.ncn"], grid, [412_260, 4_512_960]),
    ):
        assert lists(files, *probes, source_list=start) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("transform", ["tps", "affine"])
def test_a_fit_through_every_point_says_so_and_draws_the_left_out_errors(transform):
    found = assess(only(sheet(), [0, 4, 9, 32, 37, 60, 65, 69]), transform)
    result = report(found, np.zeros(0, int), None)
    assert any("passes through every" in note for note in result.notes) == (transform == "tps")
    assert result.figures[0].title.startswith("Held-out errors")
    assert result.figures[0].title.endswith(f"{np.hypot(*found.held_out.T).max():.3g} m")
