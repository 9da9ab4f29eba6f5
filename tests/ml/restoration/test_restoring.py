import csv
from typing import get_args

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps

import mercek
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.exif import exif_time
from ml.formats.images import Picture, read_image
from ml.formats.kinds import kind_of
from ml.restoration import planning, restoring
from ml.restoration.blur.finding import Blur
from ml.restoration.degrading import degraded
from ml.restoration.example import pebbles
from ml.restoration.kernels import blurred, shake_kernel
from ml.restoration.measures import psnr
from ml.restoration.params import Method
from ml.restoration.steps import as_pixels

COLOUR = cv2.resize(pebbles(np.random.default_rng(0), 96, 80), (192, 160))
GREY = pebbles(np.random.default_rng(1), 160, 160).mean(2)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def damaged(image, kind="gaussian_noise", level=20, seed=0):
    return degraded(image, kind, level, np.random.default_rng(seed)).image


def stored(image, dtype=np.uint8):
    return as_pixels(image, np.empty(0, dtype))


def read(path):
    return read_image(Item.from_path(path))


@pytest.fixture
def given(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def run(tmp_path, given):
    """Restore what is in `given`, and return the result, its table and the output folder."""

    def run(source=given, **params):
        result = mercek.run("restoration.restore", source, out=tmp_path / "out", **params)
        with (tmp_path / "out/restoration.csv").open(encoding="utf-8") as file:
            return result, list(csv.DictReader(file)), tmp_path / "out"

    return run


@pytest.mark.parametrize(
    ("method", "kind", "level", "gain_db"),
    [
        ("auto", "gaussian_noise", 20, 7),
        ("neural", "gaussian_noise", 20, 7),
        ("non_local_means", "gaussian_noise", 20, 5),
        ("adaptive_wiener", "gaussian_noise", 20, 4),
        ("median", "salt_and_pepper", 0.1, 12),
        ("notch", "periodic", 25, 15),
    ],
)
def test_each_method_estimates_its_noise_and_removes_it(given, run, method, kind, level, gain_db):
    noisy = stored(damaged(COLOUR, kind, level))
    Image.fromarray(noisy).save(given / "a.png")
    _, (row,), out = run(method=method)
    assert row["kind"] == kind
    assert psnr(COLOUR, read(out / "restored/a.png").pixels) > psnr(COLOUR, noisy) + gain_db


@pytest.mark.parametrize("method", ["auto", "wiener", "richardson_lucy"])
def test_a_given_kernel_is_undone_and_written_out(tmp_path, given, run, method):
    kernel = shake_kernel(np.random.default_rng(3), 11)
    np.savetxt(tmp_path / "k.csv", 100 * kernel, delimiter=",")
    tifffile.imwrite(given / "a.tif", soft := damaged(blurred(GREY, kernel), level=2.55))
    _, (row,), out = run(method=method, kernel=tmp_path / "k.csv")
    assert float(row["sigma"]) == pytest.approx(2.55, rel=0.2)
    assert psnr(GREY, tifffile.imread(out / "restored/a.tif")) > psnr(GREY, soft) + 3
    np.testing.assert_allclose(np.loadtxt(out / row["kernel"], delimiter=","), kernel, atol=1e-6)


def test_a_deconvolution_finds_the_kernel_that_it_is_not_given(given, run):
    scene = pebbles(np.random.default_rng(2), 256, 256).mean(2)
    Image.fromarray(soft := stored(damaged(damaged(scene, "motion", 11), level=2))).save(
        given / "a.png"
    )
    _, (row,), out = run(method="wiener")
    assert row["kind"] == "motion"
    assert psnr(scene, read(out / "restored/a.png").pixels) > psnr(scene, soft) + 2


def test_a_named_deconvolution_runs_in_the_light_that_the_blur_was_found_in(monkeypatch):
    blur = Blur("shake", 9, np.ones((1, 1)), None, linear_light=True)
    monkeypatch.setattr(planning, "find_blur", lambda *given: blur)
    found = planning.plan(Picture(GREY), planning.Request("wiener"))
    assert "hand shake 9 px wide" in found.sentence and "in linear light" in found.steps[0].says


def test_a_clean_picture_is_left_alone_pixel_for_pixel(given, run):
    Image.fromarray(stored(GREY)).save(given / "a.png")
    result, _, out = run()
    assert result["summary"].endswith("left it alone.") and result["metrics"]["left_alone"] == 1
    np.testing.assert_array_equal(read(out / "restored/a.png").pixels, stored(GREY))


def test_grey_saved_as_rgb_is_denoised_as_grey(given, run):
    grey = Image.fromarray(stored(damaged(GREY[:48, :48])))
    grey.save(given / "grey.png")
    grey.convert("RGB").save(given / "rgb.png")
    out = run(sigma=20)[2]
    grey, rgb = (read(out / f"restored/{name}.png").pixels for name in ("grey", "rgb"))
    np.testing.assert_array_equal(rgb, np.dstack([grey] * 3))


@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize("form", ["png uint8", "png uint16", "tif uint16", "tif float32"])
def test_depth_and_alpha_are_kept(given, run, form, colours):
    suffix, dtype = form.split()
    clean = COLOUR[:70, :33, :colours]
    pixels = stored(np.dstack([damaged(clean), GREY[:70, :33]]), dtype)
    if suffix == "png":
        (given / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    else:
        kind = "rgb" if colours == 3 else "minisblack"
        tifffile.imwrite(given / "a.tif", pixels, photometric=kind, extrasamples=["unassalpha"])
    restored = imagecodecs.imread(run(sigma=20)[2] / f"restored/a.{suffix}")
    assert (restored.dtype, restored.shape) == (pixels.dtype, pixels.shape)
    np.testing.assert_array_equal(restored[..., -1], pixels[..., -1])
    assert psnr(clean, restored[..., :-1]) > 27


@pytest.mark.parametrize(("kind", "level"), [("gaussian_noise", 20), ("salt_and_pepper", 0.1)])
def test_twelve_bits_in_a_sixteen_bit_file_are_restored_on_their_own_scale(given, run, kind, level):
    clean = COLOUR[:96, :96]
    tifffile.imwrite(
        given / "a.tif", np.rint(4095 * damaged(clean, kind, level).clip(0, 1)).astype("u2")
    )
    _, (row,), out = run()
    restored = tifffile.imread(out / "restored/a.tif")
    assert row["kind"] == kind and "12 bits" in row["found"]
    assert restored.max() <= 4095 and psnr(clean, restored / 4095) > 29


def test_a_photo_comes_out_upright_with_its_profile_time_and_place(given, run):
    exif, tag = Image.Exif(), ExifTags.Base
    exif.update({tag.Orientation: 6, tag.Model: "Field camera"})
    exif[ExifTags.IFD.Exif] = {tag.DateTimeOriginal: "2024:05:06 07:08:09", tag.MakerNote: b"xy"}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (39.0, 55.0, 12.0)}
    Image.fromarray(stored(COLOUR)).save(given / "a.jpg", exif=exif, icc_profile=PROFILE)
    path = run(sigma=0)[2] / "restored/a.png"
    with Image.open(path) as new, Image.open(given / "a.jpg") as old:
        np.testing.assert_array_equal(new, ImageOps.exif_transpose(old))
        kept = new.getexif()
        assert new.info["icc_profile"] == PROFILE
    assert tag.Orientation not in kept and kept[tag.Model] == "Field camera"
    assert tag.MakerNote not in kept.get_ifd(ExifTags.IFD.Exif)
    assert kept.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] == (39, 55, 12)
    assert str(exif_time(Item.from_path(path))) == "2024-05-06 07:08:09"


@pytest.mark.parametrize("order", "<>")
def test_a_tiff_keeps_its_profile_resolution_and_place_on_the_map(given, run, order):
    tags = [(33550, "d", 3, (0.5, 0.5, 0)), (34735, "H", 4, (1, 1, 0, 0))]
    options = {"resolution": (300, 300), "iccprofile": PROFILE, "extratags": tags}
    tifffile.imwrite(given / "a.tif", stored(COLOUR), byteorder=order, **options)
    with tifffile.TiffFile(run(sigma=0)[2] / "restored/a.tif") as tiff:
        page = tiff.pages.first
        assert [page.tags[code].value for code, *_ in tags] == [value for *_, value in tags]
        assert (page.resolution, page.iccprofile) == ((300, 300), PROFILE)


@pytest.mark.parametrize("small_pixels", [10**6, 0])
def test_folders_are_kept_and_equal_stems_do_not_collide(given, run, monkeypatch, small_pixels):
    monkeypatch.setattr(restoring, "SMALL_PIXELS", small_pixels)
    names = ["a.bmp", "a.png", "a_png.bmp", "ağaç/a.v2.png"]
    for level, name in enumerate(names):
        (given / name).parent.mkdir(exist_ok=True)
        Image.new("L", (4, 4), level).save(given / name)
    _, rows, out = run()
    assert [row["file"] for row in rows] == names
    assert [read(out / row["restored"]).pixels[0, 0] for row in rows] == [0, 1, 2, 3]
    assert rows[3]["restored"] == "restored/ağaç/a.v2.png"


def test_degrading_restoring_and_measuring_chain_with_the_truth_untouched(tmp_path, given, run):
    Image.fromarray(stored(GREY[:64, :64])).save(given / "x.jpg")
    Image.fromarray(stored(GREY[64:, 64:])).save(given / "x_1.png")
    damage = tmp_path / "damaged"
    made = mercek.run("restoration.degrade", given, out=damage, kind="gaussian_noise", level=25)
    result, _, out = run(damage, sigma=25)
    assert result["metrics"] == {"restored": 2, "left_alone": 2}
    true = read(out / "restored/originals/x.png").pixels
    np.testing.assert_array_equal(true, read(given / "x.jpg").pixels)
    for inputs in ([out], [out / "restored"], [damage, out]):
        measured = mercek.run("restoration.measure", inputs)
        assert measured["metrics"]["psnr"] > made["metrics"]["psnr"] + 1
    assert measured["figures"][0]["data"][0]["y"] == ["gaussian_noise"] * 4


def test_ordinary_files_come_out_as_they_went_in(shared_data, given, run):
    for path in (shared_data / "restoration/ordinary-images").rglob("*"):
        if kind_of(path.name) and path.stat().st_size < 200_000:
            (given / path.name).write_bytes(path.read_bytes())
    result, rows, out = run(sigma=0)
    assert len(rows) > 35 and "multipage.tiff" in " ".join(result["notes"])
    for row in rows:
        old, new = read(given / row["file"]), read(out / row["restored"])
        np.testing.assert_array_equal(new.pixels, old.pixels, strict=True)
        np.testing.assert_array_equal(new.alpha, old.alpha)
        assert new.icc == old.icc
    with Image.open(out / "restored/g25n2c08.png") as image:
        assert image.info["gamma"] == 2.5


def test_frames_are_aligned_and_averaged_without_ghosts_or_strangers(given, run):
    for index, (angle, shift) in enumerate([(0, 0), (1, 4.3), (-0.7, -6.5), (0.4, 2), (0, -1)]):
        move = cv2.getRotationMatrix2D((96, 80), angle, 1) + np.array([[0, 0, shift], [0, 0, 1]])
        frame = cv2.warpAffine(COLOUR, move, (192, 160), flags=cv2.INTER_CUBIC) if index else COLOUR
        frame = frame[16:-16, 16:-16].copy()
        frame[50:66, 50:66] += 0.5 * (index == 2)
        Image.fromarray(stored(damaged(frame, level=12, seed=index))).save(given / f"{index}.png")
    Image.fromarray(stored(COLOUR[:128, :160][::-1, ::-1])).save(given / "other.png")
    result, (row,), out = run(method="average")
    truth, mean = COLOUR[16:-16, 16:-16], read(out / "restored/0.png").pixels
    assert row["done"] == "averaged 5 frames" and "other.png" in result["notes"][0]
    assert psnr(truth, mean) > psnr(truth, read(given / "0.png").pixels) + 6
    assert abs(np.mean(mean[52:64, 58:70] / 255 - truth[52:64, 58:70])) < 0.01


def test_what_cannot_work_is_refused(tmp_path, given, run):
    Image.new("L", (8, 8)).save(given / "a.png")
    with pytest.raises(InputError, match=r"a\.png is alone"):
        run(method="average")
    Image.new("L", (9, 8)).save(given / "b.png")
    with pytest.raises(InputError, match=r"b\.png differs from a\.png"):
        run(method="average")
    with pytest.raises(InputError, match="undoes no blur"):
        run(method="median", kernel=given / "a.png")
    with pytest.raises(InputError, match="no use for sigma"):
        run(method="notch", sigma=5)


@pytest.mark.parametrize("method", get_args(Method))
def test_each_method_takes_tiny_and_flat_pictures(given, run, method):
    for side in (1, 3, 20):
        (given / str(side)).mkdir()
        for name in "ab":
            Image.new("RGB", (side, side), (9, 99, 199)).save(given / f"{side}/{name}.png")
    _, rows, out = run(method=method)
    assert rows and all((read(out / r["restored"]).pixels == (9, 99, 199)).all() for r in rows)
