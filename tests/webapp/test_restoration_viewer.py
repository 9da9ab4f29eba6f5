"""The before/after viewer's REST, and one run's pictures as the next one's input."""

import base64
import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from ml.formats.kinds import kind_of
from ml.restoration.degrading import degraded
from ml.restoration.example import pebbles
from tests.servers import picture


def png(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", **options)
    return file.getvalue()


def tiff(pixels):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, photometric="rgb" if pixels.ndim == 3 else None)
    return file.getvalue()


def decoded(content):
    if isinstance(content, str):
        content = base64.b64decode(content.rpartition(",")[2])
    return np.asarray(Image.open(io.BytesIO(content)), int)


def scene(seed=0, kind=None, level=0, size=(128, 96)):
    rng = np.random.default_rng(seed)
    image = pebbles(rng, *size)
    image = degraded(image, kind, level, rng).image if kind else image
    return np.uint8(np.rint(255 * image.clip(0, 1)))


@pytest.fixture
def add(ada, work):
    def dataset_of(files):
        dataset = ada.new_dataset()
        ada.upload(dataset, files)
        work()
        items = ada.call("get", "items/", dataset=dataset["id"])["results"]
        return dataset, {item["name"]: item["id"] for item in items}

    return dataset_of


@pytest.fixture
def finish(transactional_db, ada, work):
    def run_of(dataset, operation, **params):
        run = ada.submit(dataset, f"restoration.{operation}", **params)
        work()
        run = ada.call("get", f"runs/{run['id']}/")
        assert run["error"] == ""
        return run

    return run_of


def first_tile(caller, path):
    """Without asking for tiles/ first, as when another web process has answered that."""
    return decoded(caller.download(f"{path}tiles/0/0/0/")[1])


def test_tiles_lose_nothing_at_any_depth_and_are_upright(ada, add):
    pixels, exif = scene(0, "gaussian_noise", 20), Image.Exif()
    exif[0x0112] = 6
    files = {"8.png": png(pixels), "turned.png": png(np.rot90(pixels), exif=exif)}
    files |= {"16.tif": tiff(pixels * np.uint16(257)), "float.tif": tiff(np.float32(pixels / 255))}
    for name, item in add(files)[1].items():
        assert (first_tile(ada, f"pictures/{item}/") == pixels).all(), name
    assert ada.download(f"pictures/{item}/tiles/0/1/0/")[0].status_code == 404


@pytest.mark.parametrize(
    "params",
    [{"strength": 0.6}, {"method": "wiener", "blur": "motion", "blur_px": 5, "angle_deg": 90}],
)
def test_a_live_crop_shows_what_the_run_then_writes(ada, add, finish, params):
    dataset, items = add({"=noisy.png": png(scene(0, "gaussian_noise", 20, (200, 96)))})
    url = f"pictures/{items['=noisy.png']}/"
    crop = ada.call("post", f"{url}crop/", left=83, top=9, width=50, height=40, params=params)
    run = finish(dataset, "restore", **params)
    made = f"restorations/{run['id']}/pictures/1/"
    before, after = (first_tile(ada, f"{made}{side}/") for side in ("before", "after"))
    assert np.abs(after - before).mean() > 3
    assert np.abs(decoded(crop["after"]) - after[9:49, 83:133]).mean() < 1

    told = ada.call("get", made)
    assert (told["file"], told["done"], told["count"]) == ("=noisy.png", crop["done"], 1)
    if "blur" in params:
        assert told["kernel"] == crop["kernel"]
        assert decoded(crop["kernel"]["picture"])[:, 2].tolist() == [255] * 5
    [note] = ada.call("get", f"{made}difference/tiles/")["notes"]
    expected = 128 + int(note.split("× ")[1].split(".")[0]) * (after - before)
    assert (first_tile(ada, f"{made}difference/") == expected.clip(0, 255)).all()
    ada.call("get", f"restorations/{run['id']}/pictures/2/", 404)


def test_a_crop_that_cannot_be_made_is_refused_with_the_reason(ada, add):
    url = f"pictures/{add({'a.png': png(scene())})[1]['a.png']}/crop/"
    box = {"left": 0, "top": 0, "width": 50, "height": 50}
    for change, reason in [
        ({"left": 100}, "128 × 96"),
        ({"width": 5000}, "width"),
        ({"params": {"method": "average"}}, "several frames"),
        ({"params": {"blur": "defocus"}}, "blur_px"),
        ({"params": {"blur": "gaussian_blur", "blur_px": 99}}, "at most 28"),
        ({"params": {"kernel": __file__}}, "give the id"),
    ]:
        assert reason in ada.call("post", url, 400, **box | change)["detail"]


def test_pictures_are_degraded_restored_and_measured_in_turn(ada, add, finish, work):
    def kept(run):
        dataset = ada.call("post", f"runs/{run['id']}/dataset/")
        work()
        items = ada.call("get", "items/", dataset=dataset["id"], kind="image")["results"]
        return dataset, {item["name"]: item for item in items}

    clean, _ = add({"beach/a.png": png(scene(1)), "beach/b.png": png(scene(2))})
    noisy, sources = kept(finish(clean, "degrade", kind="salt_and_pepper", level=0.1))
    page = ada.get(f"/datasets/{noisy['id']}/").content.decode()
    assert f'primary" href="/datasets/{noisy["id"]}/run/restoration.restore/' in page
    restored, results = kept(finish(noisy, "restore", method="median"))
    assert restored["synthetic"] and results.keys() == sources.keys()
    for name, item in results.items():
        assert item["columns"] == sources[name]["columns"]
        is_copy = item["columns"].get("kind") == "salt_and_pepper"
        assert (item["sha256"] != sources[name]["sha256"]) == is_copy
    old, new = (finish(dataset, "measure")["metrics"]["psnr"] for dataset in (noisy, restored))
    assert new > old + 5


def test_kept_pictures_stay_in_their_classes(ada, add, finish, work):
    dataset, _ = add({"dry/a.jpg": picture(1, "JPEG"), "wet/a.png": picture(2)})
    made = ada.call("post", f"runs/{finish(dataset, 'restore')['id']}/dataset/")
    work()
    items = ada.call("get", "items/", dataset=made["id"])["results"]
    classes = {item["name"]: item["columns"]["folder"] for item in items}
    assert classes == {"dry/a.png": "dry", "wet/a.png": "wet"}


def test_a_library_and_a_tuned_denoiser_answer_for_one_file(ada, add, finish):
    def predict(run):
        file = io.BytesIO(png(scene(1, "gaussian_noise", 25, (160, 160))))
        file.name = "copy.png"
        return ada.post(f"/api/v1/models/{run['model']}/predict/", {"file": file}).json()

    dataset, _ = add({f"{seed}.png": png(scene(seed, size=(160, 160))) for seed in (1, 2, 3)})
    named = predict(finish(dataset, "train", repeats=1))
    assert (named["summary"], named["pictures"]) == ("copy.png is a copy of 1.png.", [])
    [restored] = predict(finish(dataset, "tune", steps=1))["pictures"]
    assert (decoded(restored["shown"]) == decoded(restored["content"])).all()
    assert (decoded(restored["content"]) - scene(1, size=(160, 160))).std() < 16


def test_a_crop_has_the_colours_of_the_tiles_under_it(ada, add, shared_data):
    """Profiles, alpha, CMYK and orientation reach the two by different ways."""
    folder = shared_data / "restoration/ordinary-images"
    paths = [path for path in folder.rglob("*") if kind_of(path.name) == "image"]
    _, items = add({path.name: path.read_bytes() for path in paths if path.stat().st_size < 5e5})
    assert len(items) > 5
    for name, item in items.items():
        tile = first_tile(ada, f"pictures/{item}/")[:40, :40]
        box = {"left": 0, "top": 0, "width": tile.shape[1], "height": len(tile)}
        params = {"method": "adaptive_wiener", "sigma": 5, "strength": 0}
        crop = ada.call("post", f"pictures/{item}/crop/", **box, params=params)
        assert np.abs(decoded(crop["after"]) - tile).max() <= 1, name
