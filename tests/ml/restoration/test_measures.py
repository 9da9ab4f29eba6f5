import csv
import tracemalloc

import numpy as np
import plotly.graph_objects
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage, signal
from skimage import metrics

import mercek
from ml.core.items import Item
from ml.formats.images import read_image
from ml.restoration import degrading, kernels, measures
from ml.restoration.damage import KINDS
from ml.restoration.degrading import degraded
from ml.restoration.pairing import pairs_by_name


def picture(seed, shape=(45, 61, 3)):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return (128 + 40 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("tile_px", [16, 512])
def test_the_nine_measures_agree_with_scikit_image_and_plain_formulas(tile_px, monkeypatch):
    monkeypatch.setattr(measures, "TILE_PX", tile_px)
    true, other = picture(0), picture(0) // 2 + picture(1) // 2
    x, y = true.astype(float), other.astype(float)
    a, b = (sliding_window_view(v, (8, 8), (0, 1)).reshape(-1, 64) for v in (x, y))
    mean_a, mean_b = a.mean(1), b.mean(1)
    top = 4 * ((a * b).mean(1) - mean_a * mean_b) * mean_a * mean_b
    blocks = np.maximum(y[:40, :56], 1).reshape(5, 8, 7, 8, 3)
    window = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}
    assert measures.all_measures(true, other) == pytest.approx(
        {
            "psnr": metrics.peak_signal_noise_ratio(true, other),
            "ssim": metrics.structural_similarity(true, other, **window),
            "mse": metrics.mean_squared_error(true, other),
            "rmse": np.sqrt(np.mean((x - y) ** 2)),
            "mae": np.abs(x - y).mean(),
            "snr": 10 * np.log10(np.sum(x**2) / np.sum((x - y) ** 2)),
            "pcc": np.corrcoef(x.ravel(), y.ravel())[0, 1],
            "uiqi": np.mean(top / (a.var(1) + b.var(1)) / (mean_a**2 + mean_b**2)),
            "eme": np.mean(20 * np.log10(blocks.max((1, 3)) / blocks.min((1, 3)))),
        }
    )


@pytest.mark.parametrize("true", [picture(0), np.zeros((9, 9), "u1"), np.full((1, 2), 77, "u1")])
def test_a_picture_equals_itself_at_any_depth(true):
    for same in (true, true.astype(np.uint16) * 257, true / np.float32(255)):
        found = measures.all_measures(true, same)
        assert [found[name] for name in ("psnr", "ssim", "uiqi")] == pytest.approx([100, 1, 1])


def test_measuring_needs_less_memory_than_one_picture_in_floats(monkeypatch):
    monkeypatch.setattr(measures, "TILE_PX", 64)
    true = picture(0, (800, 800))
    tracemalloc.start()
    measures.all_measures(true, true[::-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * true.nbytes


@pytest.mark.parametrize("shape", [(5, 5), (4, 7)])
def test_blurring_is_a_true_convolution_that_does_not_wrap(shape):
    image, kernel = picture(0, (20, 30)) / np.float32(255), np.random.default_rng(0).random(shape)
    expected = ndimage.convolve(image, kernel, mode="reflect")
    assert kernels.blurred(image, kernel) == pytest.approx(expected, abs=1e-4)


def test_kernels_have_the_size_and_direction_asked_for():
    assert kernels.motion_kernel(7, 0)[3] == pytest.approx(np.full(7, 1 / 7))
    rising = kernels.motion_kernel(9, 45)
    assert rising[2, 6] > 0 == rising[2, 2]
    assert 1 / kernels.disc_kernel(4.5).max() == pytest.approx(np.pi * 4.5**2, rel=0.01)
    assert kernels.gaussian_kernel(2).sum(0) @ np.arange(-7, 8) ** 2 == pytest.approx(4, rel=0.01)
    shake = kernels.shake_kernel(np.random.default_rng(0), 15)
    assert ndimage.center_of_mass(shake) == pytest.approx([len(shake) // 2] * 2, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "level", "deviation"),
    [
        ("gaussian_noise", 25.5, 0.1),
        ("speckle", 0.3, 0.15),
        ("salt_and_pepper", 0.16, 0.2),
        ("periodic", 51, 0.2 / 2**0.5),
    ],
)
def test_noise_has_the_level_asked_for(kind, level, deviation):
    noisy = degraded(np.full((200, 200), 0.5), kind, level, np.random.default_rng(0)).image
    assert (noisy.mean(), noisy.std()) == pytest.approx((0.5, deviation), rel=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_made_in_bands_that_leave_no_trace(kind, monkeypatch):
    def damaged():
        return degraded(true, kind, KINDS[kind].mild, np.random.default_rng(0), clipped=True).image

    true = np.tile(picture(0), (80, 1, 1))
    whole = damaged()
    monkeypatch.setattr(degrading, "BAND_PIXELS", 2000)
    tracemalloc.start()
    banded = damaged()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * true.nbytes
    assert np.abs(banded.astype(int) - whole).max() <= 1 and np.mean(banded != whole) < 0.01


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    Image.fromarray(picture(0)).save(folder / "a.png")
    Image.fromarray(picture(1, (50, 40))).save(folder / "a.jpg")
    return folder


def test_a_degraded_dataset_is_labelled_truly_and_can_be_measured(photos, tmp_path):
    out = tmp_path / "set"
    assert mercek.run("restoration.degrade", photos, out=out)["synthetic"]
    labels = {row["file"]: row for row in rows(out / "labels.csv") if row["original"]}
    assert sorted(row["kind"] for row in labels.values()) == sorted([*KINDS] * 2)
    result = mercek.run("restoration.measure", out, out=tmp_path / "measured")
    plotly.graph_objects.Figure(result["figures"][0]["data"], result["figures"][0]["layout"])
    measured = {r["file"]: float(r["psnr"]) for r in rows(tmp_path / "measured" / "measures.csv")}
    assert measured == pytest.approx({f: float(r["psnr"]) for f, r in labels.items()}, abs=1e-3)

    motion = labels["degraded/a-motion-1.png"]
    true, copy = (np.asarray(Image.open(out / motion[key])) for key in ("original", "file"))
    kernel = np.loadtxt(out / motion["kernel"], delimiter=",")
    inner = slice(len(kernel) // 2, -(len(kernel) // 2))
    assert copy[inner, inner] == pytest.approx(signal.convolve2d(true, kernel, "valid"), abs=0.51)


def test_the_seed_and_the_content_alone_decide_a_copy(photos, tmp_path):
    def copy(inputs, number, seed):
        out = tmp_path / f"{number}-{seed}"
        settings = {"kind": "gaussian_noise", "level": 200, "unclipped": True, "seed": seed}
        mercek.run("restoration.degrade", inputs, out=out, **settings)
        return read_image(Item.from_path(out / f"degraded/a-gaussian_noise-{number}.tif")).pixels

    first = copy(photos, 2, 0)
    assert first.min() < 0 and np.array_equal(first, copy(photos / "a.png", 1, 0))
    assert not np.array_equal(first, copy(photos, 2, 1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"level": 3}, "choose one kind"),
        ({"kind": "salt_and_pepper", "level": 20}, "share of values, at most 1"),
        ({"kind": "motion", "level_to": 20}, "Give level too"),
        ({"copies": 100_000}, "at most 100,000"),
    ],
)
def test_impossible_damage_is_refused(photos, settings, message):
    with pytest.raises(mercek.InputError, match=message):
        mercek.run("restoration.degrade", photos, **settings)


@pytest.mark.parametrize(
    "pairs",
    [
        {"x_1_real.JPG": "x_1_mean.JPG", "x_11_real.JPG": "x_11_mean.JPG"},
        {"restored/x-motion-1.png": "originals/x.jpg", "noisy/x_2.png": "originals/x_2.png"},
        {"a/NOISY_SRGB.PNG": "a/GT_SRGB.PNG", "b/NOISY_SRGB.PNG": "b/GT_SRGB.PNG"},
        {"a/noisy.png": "a/clean.png", "b/noisy.png": "b/clean.png"},
        {"cat_noisy.png": "cat.png"},
        {"x-motion-1.png": "x.png", "x_1-motion-1.png": "x_1.png"},
        {"x_noisy_1.png": "x_clean_1.png", "x_noisy_2.png": "x_clean_2.png"},
        {"salt_lake-speckle-1.png": "salt_lake.png", "lake-salt_and_pepper-1.png": "lake.png"},
    ],
)
def test_pairs_are_found_by_name(pairs):
    items = [Item(name, name, None) for name in [*pairs, *pairs.values()]]
    assert {item.name: true.name for item, true in pairs_by_name(items).items()} == pairs


def test_a_labelled_original_is_not_taken_for_a_copy_by_its_name(photos, tmp_path):
    (photos / "a.jpg").rename(photos / "a in motion.jpg")
    (photos / "a.png").rename(photos / "a in.png")
    mercek.run("restoration.degrade", photos, out=tmp_path / "set", kind="speckle")
    mercek.run("restoration.measure", tmp_path / "set", out=tmp_path / "measured")
    assert len(rows(tmp_path / "measured/measures.csv")) == 2


def test_runs_on_one_reference_are_comparable_and_grey_may_be_saved_as_rgb(photos, tmp_path):
    grey, results = Image.open(photos / "a.jpg"), []
    for error in (1, 2):
        grey.point(lambda v, e=error: v ^ e).convert("RGB").save(path := tmp_path / "copy.png")
        results.append(mercek.run("restoration.measure", path, reference=photos / "a.jpg"))
    assert [result["metrics"]["mae"] for result in results] == [1, 2]
    assert results[0]["split"] == results[1]["split"] is not None


def test_what_cannot_be_compared_is_refused(photos, tmp_path):
    with pytest.raises(mercek.InputError, match="No reference was found"):
        mercek.run("restoration.measure", photos)
    with pytest.raises(mercek.InputError, match=r"a\.png is 61×45 px"):
        mercek.run("restoration.measure", photos, reference=photos / "a.jpg")
    Image.open(photos / "a.png").convert("L").save(tmp_path / "grey.png")
    with pytest.raises(mercek.InputError, match=r"only a\.png is in colour"):
        mercek.run("restoration.measure", tmp_path / "grey.png", reference=photos / "a.png")
    (photos / "labels.csv").write_text("file,original\na.png,b.png\n")
    with pytest.raises(mercek.InputError, match=r"'b\.png', is not among the inputs"):
        mercek.run("restoration.measure", photos)
