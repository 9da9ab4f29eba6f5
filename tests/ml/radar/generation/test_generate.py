import csv
from collections import Counter
from dataclasses import replace

import numpy as np
import plotly.graph_objects
import pytest
from scipy import stats

import mercek
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.radar.files.reading import read_scan
from ml.radar.generation.ground import moist_soil, stone_cells, water_field
from ml.radar.generation.operation import generate
from ml.radar.generation.params import GenerateParams
from ml.radar.generation.scans import draw_scene, labelled_scan
from ml.radar.generation.settings import PRESETS, settings_from
from ml.radar.scan import LIGHT_M_PER_NS

BENCHMARK, THESIS = PRESETS["benchmark"], PRESETS["thesis"]


def settings(**values):
    return settings_from(GenerateParams(**values))


def labels(chosen, count=24):
    return [draw_scene(chosen, 0, index)[1] for index in range(count)]


def rows_of(folder):
    with (folder / "labels.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def scan_in(path):
    return read_scan(Item.from_path(path))


def test_a_run_writes_a_labelled_folder_of_scans_that_read_back(tmp_path):
    result = mercek.run("radar.generate", count=12, seed=5, out=tmp_path)
    rows = rows_of(tmp_path)
    assert result["synthetic"] and result["metrics"] == {"scans": 12, "targets": 6}
    assert [tmp_path / row["file"] for row in rows] == sorted(tmp_path.glob("scans/*.out"))
    assert len(result["figures"]) == 3
    for figure in result["figures"]:
        plotly.graph_objects.Figure(figure["data"], figure["layout"])

    made, scan = labelled_scan(BENCHMARK, 5, 7), scan_in(tmp_path / rows[7]["file"])
    assert np.array_equal(scan.data, made.scan.data) and scan.data.shape == (265, 30)
    assert list(rows[7].values())[1:] == [str(value) for value in made.labels]
    assert (scan.start_m, scan.step_m, scan.dt_ns) == pytest.approx((0.1, 0.01, 0.0377385), 1e-5)


def test_a_scan_depends_on_its_seed_but_not_on_the_count_or_the_threads(tmp_path):
    def files(count, threads, seed=0):
        out = tmp_path / f"{count}-{seed}"
        out.mkdir()
        generate(GenerateParams(count=count, seed=seed), Context(out, threads))
        return [path.read_bytes() for path in sorted(out.glob("scans/*"))]

    few = files(2, 1)
    assert few == files(5, 3)[:2]
    assert not set(few) & set(files(2, 1, seed=1))


def test_every_twelve_scans_are_balanced_and_come_in_another_order():
    pairs = [(made.soil, made.object) for made in labels(BENCHMARK)]
    shares = {"plastic": 2, "asphalt": 1, "stone": 1}
    wanted = {(soil, kind): n for soil in ("dry", "damp", "wet") for kind, n in shares.items()}
    assert Counter(pairs[:12]) == Counter(pairs[12:]) == wanted and pairs[:12] != pairs[12:]


def test_the_echo_is_where_the_labels_say():
    thin = settings(material="metal", radius_min=0.003, radius_max=0.003)
    bare = replace(thin, objects=("none",) * len(thin.objects))
    wires = [index for index, made in enumerate(labels(thin, 12)) if made.object == "metal"]
    assert len(wires) == 6
    for index in wires:
        made, empty = labelled_scan(thin, 0, index), labelled_scan(bare, 0, index)
        scan, truth = made.scan, made.labels
        assert empty.labels.x_m is None and empty.labels.target == "clutter"
        power = (made.clean - empty.clean) ** 2
        arrival_ns = scan.times_ns @ power / power.sum(0)
        path_m = 2 * (np.hypot(truth.depth_m, 0.02) - truth.radius_m)
        due_ns = np.sqrt(2) / 1.5 + path_m * np.sqrt(truth.soil_permittivity) / LIGHT_M_PER_NS
        assert scan.positions[arrival_ns.argmin()] == pytest.approx(truth.x_m, abs=0.006)
        assert arrival_ns.min() == pytest.approx(due_ns, abs=0.1)


def test_the_benchmark_preset_is_distributed_as_the_benchmarks_training_scans(shared_data):
    folder = shared_data / "radar" / "wire-benchmark" / "train"
    theirs = [(row["soil"], scan_in(folder / row["file"]).data) for row in rows_of(folder)]
    made = (labelled_scan(BENCHMARK, 0, index) for index in range(96))
    ours = [(one.labels.soil, one.scan.data) for one in made]

    def traits(scans, soil):
        data = np.array([scan for name, scan in scans if name == soil])
        assert (data % 0.25 == 0).all()
        echoes = (data - np.median(data, axis=2, keepdims=True)) ** 2
        direct, noise = np.abs(data).max((1, 2)), data[:, :8].std((1, 2))
        return np.array([direct, noise, echoes.mean((1, 2)), echoes.sum(2).argmax(1)])

    for soil in ("dry", "damp", "wet"):
        assert stats.ks_2samp(traits(ours, soil), traits(theirs, soil), axis=1).pvalue.min() > 0.002


def test_the_thesis_preset_has_81_traces_over_uneven_soil():
    drawn = labels(THESIS, 12)
    assert Counter(made.object for made in drawn) == {"metal": 6, "stone": 3, "none": 3}
    assert all(0.01 <= made.depth_m <= 0.14 for made in drawn if made.object != "none")
    assert all((made.target == "target") == (made.object == "metal") for made in drawn)

    index = [made.object for made in drawn].index("metal")
    grid, truth, _ = draw_scene(THESIS, 0, index)
    assert grid.pec[grid.scene.node(truth.x_m, 0.17 - truth.depth_m)]
    assert len(np.unique(grid.cell_permittivity)) > 10_000
    made = labelled_scan(THESIS, 0, index, threads=2)
    assert made.solver == "fdtd" and made.scan.data.shape == (185, 81)
    assert made.scan.positions[[0, -1]] == pytest.approx([0.1, 0.9])


def test_ranges_replace_the_presets():
    chosen = settings(
        soil_permittivity_min=4,
        soil_permittivity_max=6,
        soil_conductivity_min=0,
        soil_conductivity_max=0,
        plastic_permittivity_min=2,
        radius_max=0.006,
        depth_min=0.1,
        depth_max=0.1,
        stone_radius_min=0.013,
        clutter_min=1,
        clutter_max=2,
        noise_min=0.5,
    )
    drawn = labels(chosen)
    for made in drawn:
        assert 4 <= made.soil_permittivity <= 6 and made.soil_conductivity_s_per_m == 0
        assert made.soil == ("dry" if made.soil_permittivity < 5 else "damp")
        assert made.depth_m == 0.1 and 0.5 <= made.noise_v_per_m <= 1
        assert made.radius_m >= 0.013 if made.object == "stone" else made.radius_m <= 0.006
    assert {made.further_objects for made in drawn} == {1, 2}
    assert 2 <= min(made.permittivity for made in drawn if made.object == "plastic") < 4


def test_either_preset_takes_either_kind_of_soil():
    assert [(s.name, s.water) for s in settings(water_min=20).soils] == [("wet", (20, 25))]
    (soil,) = settings(preset="thesis", soil_permittivity_min=5, soil_permittivity_max=5).soils
    assert soil.permittivity == (5, 5)


def test_a_plastic_target_never_has_plastic_clutter_beside_it():
    chosen = settings(preset="thesis", material="plastic")
    assert set(chosen.objects) == {"plastic", "stone", "none"}
    assert set(chosen.clutter_objects) == {"stone"}


def test_noise_changes_nothing_else():
    quiet, loud = (labelled_scan(settings(noise_min=n, noise_max=n), 0, 3) for n in (0, 5))
    assert np.array_equal(quiet.clean, loud.clean)
    assert np.abs(quiet.scan.data - quiet.clean).max() <= 0.125
    assert (loud.scan.data - loud.clean).std() == pytest.approx(5, rel=0.05)


@pytest.mark.parametrize("depth", [0.004, 0.146])
def test_large_stones_are_cut_off_by_the_surface_and_the_domain(depth):
    ranges = {"depth_min": depth, "depth_max": depth, "radius_max": 0.002, "clutter_max": 30}
    ranges |= {"stone_radius_min": 0.05, "stone_radius_max": 0.05, "roughness_max": 0.3}
    for index in range(6):
        grid, *_ = draw_scene(settings(preset="thesis", **ranges), 0, index)
        assert (grid.cell_permittivity[:, 85:] == 1).all()


@pytest.mark.parametrize(
    ("values", "field", "words"),
    [
        ({"depth_min": 0.3}, "depth_min", "above the preset's depth_max, 0.2"),
        ({"noise_max": 0.5}, "noise_max", "The preset's noise_min, 1, is above"),
        ({"depth_min": 0.005}, "depth_min", "stand out of the ground"),
        ({"preset": "thesis", "depth_max": 0.2}, "depth_max", "0.15 m deep"),
        ({"water_max": 9, "soil_permittivity_max": 9}, "water_max", "Unset either"),
        ({"count": 50_001}, "count", "50000"),
    ],
)
def test_impossible_ranges_are_refused_by_name(tmp_path, values, field, words):
    with pytest.raises(InputError, match=words) as caught:
        mercek.run("radar.generate", out=tmp_path, **values)
    assert caught.value.field == field


def test_a_stone_has_its_mean_radius_and_is_as_rough_as_asked():
    rng = np.random.default_rng(0)
    smooth, rough = (stone_cells(rng, 40, (ripple, ripple)) for ripple in (0, 0.18))
    assert smooth.sum() == pytest.approx(np.pi * 40**2, rel=0.01) and (smooth == smooth.T).all()
    assert rough.sum() == pytest.approx(np.pi * 40**2 * (1 + 3 * 0.18**2 / 2), rel=0.01)


def test_water_spans_its_range_in_patches():
    water = water_field(np.random.default_rng(0), (200, 60), 1, 25)
    assert (water.min(), water.max()) == pytest.approx((1, 25))
    assert np.corrcoef(water[:-3].ravel(), water[3:].ravel())[0, 1] > 0.7


def test_moist_soil_follows_topps_curve_roughly_and_conducts_more_when_wet():
    water = np.linspace(0.01, 0.25, 9)
    permittivity, conductivity = moist_soil(water, 1.5e9)
    topp = 3.03 + 9.3 * water + 146 * water**2 - 76.7 * water**3
    assert ((permittivity > topp) & (permittivity < 1.8 * topp)).all()
    assert (np.diff(conductivity) > 0).all() and 0.01 < conductivity[0] < conductivity[-1] < 0.3
