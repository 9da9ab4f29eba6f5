from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import read_model, write_model
from ml.crops.default import cues
from ml.crops.default.series import groups_divide_sites
from ml.crops.default.views import read_view
from ml.crops.example import STAGES, generate
from ml.crops.regions.form import Region, Regions
from ml.learning import backbones

QUICK = {"label": "stage", "group": "plot", "backbones": "none"}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return {"cache": tmp_path_factory.mktemp("cache")}


@pytest.fixture(scope="module")
def trained(run, season, cache):
    return run("train", season, cache, **QUICK, order=", ".join(STAGES))


@pytest.fixture(scope="module")
def new_plot(tmp_path_factory, photos_in):
    folder = tmp_path_factory.mktemp("new_plot")
    generate(folder, plots=1, visits=40, seed=1)
    return photos_in(folder)


def model_of(result):
    return Item.from_path(result["out"] / "model.mercek")


def answers(result):
    return {file: (label, sure) for file, label, sure in result["tables"][0]["rows"]}


def share_right(result, items):
    return np.mean([answers(result)[item.name][0] == item.columns["stage"] for item in items])


def altered(items, folder, change):
    """Copies with the same names and columns, made by `change` on their levels."""
    folder.mkdir()
    for number, item in enumerate(items):
        levels = change(np.asarray(Image.open(item.path), float))
        path = folder / f"{number}.bmp"
        Image.fromarray(np.rint(levels).clip(0, 255).astype(np.uint8)).save(path)
        yield Item.from_path(path, item.name, item.columns)


def test_it_beats_the_paper_on_the_same_folds_and_each_says_what_it_ignored(
    run, season, cache, trained
):
    paper = run("train", season, cache, **QUICK, method="paper", classifier="knn")
    default = run("train", season, cache, **QUICK, method="default", classifier="knn")
    assert paper["split"] == default["split"] == trained["split"]
    assert default["metrics"]["accuracy"] > max(0.85, paper["metrics"]["accuracy"])
    assert default["metrics"]["accuracy"] == trained["metrics"]["accuracy_without_order"]
    assert paper["notes"][0].endswith(": backbones.")
    assert default["notes"][0].endswith(": classifier.")


@pytest.mark.parametrize(
    ("values", "method"),
    [({}, "default"), ({"split": "random"}, "default"), ({"kernel": "auto"}, "paper")],
)
def test_a_setting_of_the_paper_alone_asks_for_the_paper(values, method):
    assert find_operation("crops.train").validate(values).method == method


def test_threads_and_the_cache_change_no_byte_and_a_cached_photo_is_not_read(
    run, season, cache, trained, monkeypatch
):
    few, events = season[::3], []
    fresh = run("train", few, {"threads": 3}, **QUICK)
    monkeypatch.setattr(cues, "read_view", lambda *_: pytest.fail("it was read"))
    context = cache | {"threads": 1, "listener": lambda kind, data: events.append(data)}
    assert model_of(run("train", few, context, **QUICK)).sha256 == model_of(fresh).sha256
    fractions = [data["fraction"] for data in events if "fraction" in data]
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_meaningless_labels_score_as_chance(run, season, cache):
    labels = np.random.default_rng(0).permutation(len(season)) % 4
    items = [
        replace(item, columns={**item.columns, "stage": str(label)})
        for item, label in zip(season, labels, strict=True)
    ]
    result = run("train", items, cache, **QUICK)
    assert result["metrics"]["accuracy"] < 0.38
    assert run("predict", items, cache, model=model_of(result))["metrics"]["mean_confidence"] < 0.4


def test_a_class_for_each_of_two_groups_still_gives_a_result(run, season, cache):
    items = [replace(i, columns={**i.columns, "stage": i.columns["plot"]}) for i in season[:32]]
    assert run("train", items, cache, **QUICK)["metrics"]["accuracy"] == 0


def test_a_new_plot_is_labelled_in_another_light(run, trained, new_plot, cache, tmp_path):
    relit = list(altered(new_plot, tmp_path / "relit", lambda rgb: rgb * (0.55, 0.6, 0.7)))
    for items in (new_plot, relit):
        result = run("predict", items, cache, model=model_of(trained), in_order=False)
        right = share_right(result, items)
        assert right >= 0.8
        assert result["metrics"]["mean_confidence"] == pytest.approx(right, abs=0.15)


def test_a_stray_photo_is_outvoted_by_its_season(run, trained, new_plot, cache):
    items = [*new_plot[:25], replace(new_plot[2], name=new_plot[25].name), *new_plot[26:]]
    alone = answers(run("predict", items, cache, model=model_of(trained), in_order=False))
    result = run("predict", items, cache, model=model_of(trained))
    labels = [label for label, _ in answers(result).values()]
    assert (alone[items[25].name][0], labels[25]) == ("1_sown", "3_canopy")
    assert labels == sorted(labels) and result["figures"][0]["title"] == "Stage timeline"


def test_a_blank_frame_is_marked_and_gets_no_confident_label(
    run, trained, new_plot, cache, tmp_path
):
    (night,) = altered(new_plot[:1], tmp_path / "night", lambda rgb: 0 * rgb)
    result = run("predict", [night, *new_plot[20:24]], cache, model=model_of(trained))
    assert (result["out"] / "unfamiliar.csv").read_text().split() == ["file", night.name]
    assert answers(result)[night.name][1] <= 0.25 and "1 is unlike" in result["summary"]


def test_only_the_region_is_seen_and_the_model_remembers_it(run, season, cache, tmp_path):
    def spoilt(rgb):
        rgb[:, 140:] = np.random.default_rng(0).uniform(0, 255, 3)
        return rgb

    left = Region(polygons=[[(0, 0), (0.5, 0), (0.4, 1), (0, 1)]])
    (tmp_path / "left.regions").write_text(Regions(regions=[left]).to_text())
    regions, few = Item.from_path(tmp_path / "left.regions"), season[:48:2]
    model = model_of(run("train", [*few, regions], cache, **QUICK))
    others = list(altered(few[:8], tmp_path / "spoilt", spoilt))
    given = run("predict", few[:8], cache, model=model, regions=regions)
    remembered = run("predict", others, cache, model=model)
    assert answers(given) == answers(remembered) and share_right(given, few[:8]) > 0.8
    assert any("had in training: plot1" in note for note in remembered["notes"])
    elsewhere = run("predict", season[-8:], cache, model=model)
    assert any("measured whole" in note for note in elsewhere["notes"])


@pytest.mark.parametrize("method", ["paper", "default"])
def test_a_model_decodes_as_it_was_trained_to(run, season, tmp_path, monkeypatch, method):
    few, drafts = season[:32:3], []
    monkeypatch.setattr("PIL.JpegImagePlugin.JpegImageFile.draft", lambda *a: drafts.append(a))
    for decoding in ("reduced", "full"):
        values = {"method": method, "decoding": decoding, "classifier": "knn", "features": "laws"}
        model = model_of(run("train", few, **QUICK, **values))
        drafts.clear()
        run("predict", few[:1], model=model)
        assert bool(drafts) == (decoding == "reduced")
    if method == "paper":  # a file that names no decoding means the full one
        old = read_model(model)
        recipe = {k: v for k, v in old.settings["recipe"].items() if k != "decoding"}
        write_model(replace(old, settings=old.settings | {"recipe": recipe}), Context(tmp_path))
        run("predict", few[:1], model=model_of({"out": tmp_path}))
        assert not drafts


def test_pots_side_by_side_are_series_of_their_own_and_years_are_not():
    times = np.repeat(np.array(["2023-05-01", "2024-05-01"], "datetime64[s]"), 2)
    sites = np.full(4, "tray")
    assert groups_divide_sites(sites, np.array(list("abab")), times)
    assert not groups_divide_sites(sites, np.array(list("aabb")), times)


def test_the_real_trays_pots_are_never_decoded_as_one_crop(run, photos_in, shared_data, cache):
    items = photos_in(shared_data / "crops/arabidopsis_tray031")
    values = QUICK | {"group": "pot", "order": "1_seedling, 2_early, 3_full"}
    result = run("train", items, cache, **values)
    assert result["metrics"]["accuracy"] > 0.85
    assert any("at any time: 0_bare" in note for note in result["notes"])
    bare = [replace(item, columns={}) for item in items]
    unnamed = run("predict", bare, cache, model=model_of(result))
    assert share_right(unnamed, items) > 0.9
    assert any("follows each pot" in note for note in unnamed["notes"])


@pytest.mark.parametrize(
    ("settings", "arrays"),
    [
        ({"shares": {"smell": 1}}, {}),
        ({"features_version": 0}, {}),
        ({"order": [0, 1, 2, 9]}, {}),
        ({"classes": list("abcde")}, {}),
        ({"temperature": 0}, {}),
        ({"known_by": "dinov2", "backbones": {"dinov2": "0" * 64}}, {}),
        ({}, {"weights_colour": lambda a: a * np.nan}),
        ({}, {"known": lambda a: a[:0]}),
        ({}, {"known_scale": lambda a: a * 0}),
        ({}, {"regions": lambda a: a[:-1]}),
    ],
)
def test_a_model_with_wrong_settings_or_arrays_is_refused(
    run, trained, season, tmp_path, settings, arrays
):
    model = read_model(model_of(trained))
    changed = model.arrays | {key: change(model.arrays[key]) for key, change in arrays.items()}
    write_model(
        replace(model, settings=model.settings | settings, arrays=changed), Context(tmp_path)
    )
    with pytest.raises(InputError, match=r"model\.mercek cannot be used") as error:
        run("predict", season[:1], model=model_of({"out": tmp_path}))
    assert error.value.field == "model"


@pytest.mark.parametrize(
    ("within_reach", "asked", "said"),
    [
        ([], "both", "without DINOv2-small, ResNet-18, on colour and texture alone"),
        (["resnet18"], "dinov2", "without DINOv2-small, on ResNet-18, colour and texture"),
    ],
)
def test_without_weights_the_run_and_the_model_say_what_ran(
    run, season, cache, monkeypatch, within_reach, asked, said
):
    def weights_file(name, real=backbones.weights_file):
        if name not in within_reach:
            raise backbones.NoWeights(f"No {name}.")
        return real(name)

    monkeypatch.setattr(backbones, "weights_file", weights_file)
    result = run("train", season[:32:3], cache, **QUICK | {"backbones": asked})
    model = read_model(model_of(result))
    assert said in result["summary"] and "No dinov2." in result["notes"][0]
    assert list(model.settings["backbones"]) == within_reach
    assert "dinov2" in model.settings["unavailable"] and "no weights" in model.description


def test_the_networks_tell_real_species_apart_and_know_a_field_from_a_seedling(
    run, photos_in, shared_data, season, cache
):
    items = photos_in(shared_data / "crops/seedlings")
    kinds = ("Charlock", "Common_wheat", "Fat_Hen")
    by_kind = [[item for item in items if item.name.startswith(kind)] for kind in kinds]
    model = model_of(run("train", [i for kind in by_kind for i in kind[:6]], cache))
    new = [item for kind in by_kind for item in kind[6:8]]
    result = run("predict", [*new, season[8]], cache, model=model)
    assert sum(item.name.startswith(answers(result)[item.name][0]) for item in new) >= 5
    assert result["tables"][1]["rows"] == [[season[8].name]]


def test_a_networks_features_outlast_a_change_of_light_and_of_precision(season, monkeypatch):
    import torch

    from ml.crops.default import networks

    view = read_view(season[8], lambda size: None, "full")
    usual = networks.features("dinov2", view)
    other = networks.features("dinov2", read_view(season[9], lambda size: None, "full"))
    monkeypatch.setattr(networks, "fast_dtype", lambda: torch.float32)
    relit = networks.features("dinov2", view._replace(rgb=view.rgb * np.float32([0.5, 0.7, 0.9])))
    assert np.linalg.norm(relit - usual) < 0.15 * np.linalg.norm(other - usual)


@pytest.mark.parametrize("form", ["{stage}/IMG_{date}.png", "{stage}_{date}.png"])
def test_a_class_s_folder_or_name_is_no_series_to_decode(run, tmp_path, form):
    rng, items = np.random.default_rng(0), []
    for number in range(48):
        stage, path = "ab"[number % 2], tmp_path / f"{number}.png"
        levels = rng.normal(100, 20, (16, 16, 3)) + np.array(
            [0, rng.normal(8 * (number % 2), 8), 0]
        )
        Image.fromarray(levels.clip(0, 255).astype(np.uint8)).save(path)
        name = form.format(stage=stage, date=f"2024-03-{1 + number // 2:02}")
        items.append(Item.from_path(path, name, {"stage": stage}))
    alone, ordered = (run("train", items, backbones="none", order=text) for text in ("", "a, b"))
    assert ordered["metrics"]["accuracy"] == alone["metrics"]["accuracy"] < 0.9
    assert "just the classes" in ordered["notes"][-1]
