import csv
import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

import mercek
from ml.restoration import diagnosis
from ml.restoration.blur.finding import Blur
from ml.restoration.degrading import degraded
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.diagnosis import diagnose
from ml.restoration.measures import psnr
from ml.restoration.noise import grain
from ml.restoration.noise.filling import smoothed
from ml.restoration.noise.impulses import find_impulses, impulse_step
from ml.restoration.noise.levels import CONSTANT, SHOT, noise_level
from ml.restoration.noise.sample import WINDOW_PX, WINDOWS, centre, spread
from ml.restoration.noise.waves import SEARCH_PX, Wave, _are_overtones, find_waves
from ml.restoration.steps import Step, as_image
from ml.restoration.tiles import restore_pixels

GREY = data.camera()[60:252, 160:352, None]
COLOUR = data.stereo_motorcycle()[0][100:292, 280:472]
both = pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])


@pytest.fixture
def without_blur(monkeypatch):
    """The search for blur has its own tests, and takes most of the time."""
    monkeypatch.setattr(diagnosis, "find_blur", lambda *given: None)


def stored(image):
    return np.rint(image.clip(0, 1) * 255).astype(np.uint8)


def damaged(clean, *damage):
    image, rng = as_image(clean), np.random.default_rng(1)
    for kind, level in damage:
        image = degraded(image, kind, level, rng).image
    return image


def through_jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels.squeeze()).save(file, "JPEG", quality=quality)
    return np.atleast_3d(np.array(Image.open(file)))


def gain_db(clean, pixels, found):
    return psnr(clean, restore_pixels(pixels, found.steps)) - psnr(clean, pixels)


@both
@pytest.mark.parametrize("sigma", [8, 25, 50])
def test_white_noise_is_measured_whether_clipped_or_not(clean, sigma):
    image = damaged(clean, ("gaussian_noise", sigma))
    for saved in (image, as_image(stored(image))):
        level = noise_level(saved[None])
        assert (level.white, level.power) == (True, CONSTANT)
        assert 255 * level.sigma == pytest.approx(sigma, rel=0.06)
        assert find_impulses(saved[None]) is None


def test_shot_noise_is_told_from_speckle():
    photons = np.random.default_rng(0).poisson(as_image(COLOUR) * 100)
    level = noise_level(as_image(stored(photons / 100))[None])
    assert level.power == SHOT
    assert level.variance(np.array(0.5)) == pytest.approx(0.005, rel=0.15)


@both
@pytest.mark.parametrize(
    ("kind", "level", "least_db"),
    [
        ("gaussian_noise", 25, 6),
        ("speckle", 0.2, 5),
        ("salt_and_pepper", 0.02, 15),
        ("salt_and_pepper", 0.3, 15),
        ("periodic", 20, 18),
    ],
)
def test_noise_is_named_measured_and_removed(clean, kind, level, least_db, without_blur):
    pixels = stored(damaged(clean, (kind, level)))
    found = diagnose(pixels, Denoiser())
    assert (found.kind, len(found.steps)) == (kind, 1)
    assert found.strength == pytest.approx(level, rel=0.15)
    assert gain_db(clean, pixels, found) > least_db


@pytest.mark.parametrize("other", [("salt_and_pepper", 0.1), ("periodic", 30)])
def test_each_part_of_a_mixture_gets_a_step(other, without_blur):
    pixels = stored(damaged(GREY, ("gaussian_noise", 12), other))
    found = diagnose(pixels, Denoiser())
    assert (found.kind, len(found.steps)) == (other[0], 2)
    assert psnr(GREY, restore_pixels(pixels, found.steps)) > 29.5


def test_filling_keeps_sound_values_and_burnt_highlights():
    clean = GREY.copy()
    clean[20:80, 20:80], clean[150] = 255, 0
    image = damaged(clean, ("salt_and_pepper", 0.1))
    mended = impulse_step(find_impulses(image[None])).apply(image, (0, 0))
    sound = (image > 0) & (image < 1)
    assert np.array_equal(mended[sound], image[sound])
    assert mended[23:77, 23:77].min() > 0.95
    assert np.median(mended[150]) == 0


def test_two_waves_keep_their_phase_far_from_where_they_were_found():
    clean = np.tile(as_image(GREY), (3, 16, 1))
    rows, columns = np.indices(clean.shape[:2])[..., None]
    stripes = 0.08 * np.sin(0.3137 * rows + 0.8719 * columns) + 0.05 * np.cos(1.4142 * rows)
    pixels = (clean + stripes).astype(np.float32)
    sample = spread(pixels)
    found = find_waves(centre(pixels, SEARCH_PX), sample)
    assert sorted(wave.amplitude for wave in found) == pytest.approx([0.05, 0.08], rel=0.03)
    left = sample.images - sum(wave.over(sample) for wave in found) - spread(clean).images
    assert np.abs(left).max() < 1 / 255


def test_parallel_waves_are_overtones_without_their_fundamental():
    def wave(*cycles):
        return Wave(np.array(cycles) / 22, np.ones(1))

    assert _are_overtones(wave(3, 0), wave(-5, 0))
    assert not _are_overtones(wave(3, 0), wave(0, 5))
    assert not _are_overtones(wave(3, 0), wave(4.8, 0))


def print_page():
    page, rng = Image.new("L", (300, 220), "white"), np.random.default_rng(0)
    for top in range(0, 220, 11):
        ImageDraw.Draw(page).text((2, top), "".join(rng.choice(list("abcdefg hijk.mnop"), 70)))
    return np.array(page)


def dense_scan():
    """Its lines are nearly one sinusoid, with blank paper at the crests."""
    page, rng = Image.new("L", (300, 260), "white"), np.random.default_rng(105)
    size, gap = int(rng.integers(9, 20)), int(rng.integers(1, 8))
    for top in range(0, 260, size + gap):
        text = "".join(rng.choice(list("abcdefg hijk.mnop eeastt "), 90))
        ImageDraw.Draw(page).text((2, top), text, font_size=size)
    return stored(damaged(np.array(page), ("gaussian_blur", 0.7)))


def fence():
    pixels = as_image(GREY)
    pixels[100:] += 0.2 * np.sin(np.arange(192) * 0.9)[:, None]
    return stored(pixels)


HARMLESS = {
    "photo": lambda: COLOUR,
    "bricks": lambda: data.brick()[:256, :256],
    "fence": fence,
    "jpeg blocks": lambda: through_jpeg(GREY, 15),
    "print": print_page,
    "dense scan": dense_scan,
    "print as jpeg": lambda: through_jpeg(print_page(), 75),
    "dithered": lambda: np.array(Image.fromarray(COLOUR).convert("1").convert("L")),
    "palette": lambda: np.array(Image.fromarray(COLOUR).convert("P").convert("RGB")),
    "chart": lambda: stored(0.5 + 0.4 * np.sin(np.indices((99, 99)).sum(0) / 2)),
    "black": lambda: np.zeros((64, 64, 3), np.uint16),
    "one pixel": lambda: COLOUR[:1, :1],
    "icon": lambda: np.random.default_rng(0).integers(256, size=(33, 33), dtype=np.uint8),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_not_noise_comes_to_no_harm(name, without_blur):
    pixels = HARMLESS[name]()
    found = diagnose(pixels, Denoiser())
    assert found.kind == "none"
    assert psnr(pixels, restore_pixels(pixels, found.steps)) > 45


def test_correlated_noise_is_named_as_a_cameras(without_blur):
    clean = stored(smoothed(as_image(COLOUR), 5))
    blotches = smoothed(np.random.default_rng(0).standard_normal(clean.shape, np.float32), 0.8)
    pixels = through_jpeg(stored(as_image(clean) + blotches * 0.08), 92)
    found = diagnose(pixels, Denoiser())
    assert (found.kind, found.detail) == ("gaussian_noise", "camera noise")
    assert gain_db(clean, pixels, found) > 2


@pytest.mark.parametrize(
    ("levels", "compressed", "noise"),
    [
        ((3, 1, 3.2, 0.5), False, True),
        ((3, 9, 3.2, 0.5), False, False),
        ((1.6, 1, 1.8, 1.2), True, False),
        ((1.2, 0.5, 2.4, 0.3), False, False),
        ((1.2, 0.5, 2.4, 0.3), True, True),
    ],
    ids=["noise", "texture", "film grain", "faint", "faint after JPEG"],
)
def test_only_coarse_grain_that_is_everywhere_is_noise(levels, compressed, noise):
    assert grain.is_noise(grain.Grain(*np.divide(levels, 255), 0, compressed)) == noise


@pytest.mark.parametrize("size_px", [480, 700], ids=["whole", "in windows"])
def test_white_noise_is_still_removed_after_jpeg(size_px, without_blur):
    clean = cv2.resize(COLOUR, (size_px, size_px), interpolation=cv2.INTER_CUBIC)
    noisy = stored(damaged(clean, ("gaussian_noise", 15)))
    pixels = through_jpeg(noisy, 75)
    compressed = [grain.grain_of(spread(each), Denoiser()).compressed for each in (noisy, pixels)]
    assert compressed == [False, True]
    assert gain_db(clean, pixels, diagnose(pixels, Denoiser())) > 2


def test_a_small_picture_meets_the_camera_network_once(monkeypatch):
    sample = spread(through_jpeg(stored(damaged(COLOUR[:96, :96], ("gaussian_noise", 15))), 75))
    image, seen, camera = sample.images[0], [], Denoiser.camera
    monkeypatch.setattr(Denoiser, "camera", lambda *given: seen.append(1) or camera(*given))
    measured = grain.grain_of(sample, Denoiser())
    step = grain.camera_step(measured, Denoiser())
    restored = step.apply(image, (0, 0))
    assert len(seen) == 1
    afresh = grain.camera_step(measured._replace(answered=None), Denoiser())
    for each in (image, image[::-1]):
        assert np.array_equal(step.apply(each, (0, 0)), afresh.apply(each, (0, 0)))
    assert not np.array_equal(restored, image)


def test_deconvolution_replaces_the_denoising_of_light_noise(monkeypatch):
    step = Step("undid it", lambda image, origin: image)
    pixels = stored(damaged(COLOUR, ("gaussian_noise", 4)))
    for offered in (step, None):
        blur = Blur("shake", 9, np.ones((1, 1)), offered)
        monkeypatch.setattr(diagnosis, "find_blur", lambda *given, blur=blur: blur)
        found = diagnose(pixels, Denoiser())
        assert (found.kind, found.detail, found.kernel) == ("motion", "hand shake", blur.kernel)
        assert [each.says[:13] for each in found.steps] == [
            "undid it" if offered else "removed white"
        ]
        assert ("not safe to undo" in found.sentence) == (offered is None)


def test_grey_saved_as_rgb_or_in_16_bits_gets_the_same_diagnosis():
    pixels = stored(damaged(GREY, ("gaussian_noise", 20)))
    copies = (pixels, pixels.repeat(3, 2), pixels.astype(np.uint16) * 257)
    assert len({diagnose(copy, Denoiser()).sentence for copy in copies}) == 1


@pytest.mark.parametrize("shape", [(6000, 8000, 3), (48, 90_000, 1), (90_000, 48, 1)])
def test_the_sample_of_a_large_picture_is_bounded(shape):
    images = spread(np.broadcast_to(np.uint8(9), shape)).images
    assert 0 < images[..., 0].size <= WINDOWS * WINDOW_PX**2


def test_the_operation_writes_a_row_for_each_picture(tmp_path):
    (tmp_path / "in").mkdir()
    for name, damage in {"a": ("defocus", 4), "b": ("speckle", 0.3), "c": ("speckle", 0)}.items():
        Image.fromarray(stored(damaged(COLOUR, damage))).save(tmp_path / "in" / f"{name}.png")
    result = mercek.run("restoration.diagnose", [tmp_path / "in"], out=tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out" / "diagnosis.csv").read_text().splitlines()))
    assert [row["kind"] for row in rows] == ["defocus", "speckle", "none"]
    assert result["metrics"]["damaged"] == 2
