import json

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import mercek
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import Model, write_model
from ml.restoration.denoiser import network, stored
from ml.restoration.denoiser.camera import camera_noise
from ml.restoration.denoiser.leaves import dead_leaves
from ml.restoration.denoiser.recipe import grey_from
from ml.restoration.denoiser.tuned import APPLIED_BY, denoiser_of
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.measures import psnr
from ml.restoration.steps import as_image

# Neither is among the training pictures.
GREY = as_image(data.camera()[80:203, 200:331])
COLOUR = as_image(data.stereo_motorcycle()[0][150:273, 300:431])


def noisy(clean, sigma):
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape, np.float32)


def test_the_shipped_weights_are_under_3_mb_in_all():
    assert sum(path.stat().st_size for path in stored.shipped_path(1).parent.iterdir()) < 3e6


@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_white_noise_is_removed_from_a_picture_of_any_size(clean):
    damaged = noisy(clean, 0.1)
    assert psnr(clean, Denoiser().white(damaged, 0.1)) > psnr(clean, damaged) + 7
    assert Denoiser().white(damaged[:1, :3], 0.1).shape == clean[:1, :3].shape


def test_a_noise_map_spares_the_clean_half():
    sigma = np.zeros(GREY.shape[:2], np.float32)
    sigma[:, 64:] = 0.1
    restored = Denoiser().white(noisy(GREY, sigma[..., None]), sigma)
    assert psnr(GREY[:, :48], restored[:, :48]) > 45
    assert psnr(GREY[:, 80:], restored[:, 80:]) > 27


def test_camera_noise_is_correlated_and_is_removed_untold():
    damaged = camera_noise(np.random.default_rng(1), COLOUR, 0.04)
    error = damaged - COLOUR
    assert np.corrcoef(error[1:].ravel(), error[:-1].ravel())[0, 1] > 0.2
    assert psnr(COLOUR, Denoiser().camera(damaged)) > psnr(COLOUR, damaged) + 1


def test_a_processor_without_bfloat16_gives_nearly_the_same_picture(monkeypatch):
    usual = Denoiser().white(noisy(GREY, 0.1), 0.1)
    monkeypatch.setattr(network, "fast_dtype", lambda on_gpu: torch.float32)
    assert psnr(usual, Denoiser().white(noisy(GREY, 0.1), 0.1)) > 50


def test_the_grey_network_starts_as_the_colour_one_on_three_equal_channels():
    damaged, grey = noisy(GREY, 0.1), grey_from(stored.shipped(3))
    expected = Denoiser().white(damaged.repeat(3, 2), 0.1).mean(2, keepdims=True)
    assert psnr(expected, Denoiser(lambda channels: grey).white(damaged, 0.1)) > 50


def test_dead_leaves_follow_their_seed():
    one, again, other = (dead_leaves(np.random.default_rng(s), [data.coffee()]) for s in (0, 0, 1))
    assert (one == again).all()
    assert (one != other).mean() > 0.9


def lattices(folder, count):
    """Fine texture that photographs do not prepare the network for."""
    folder.mkdir()
    cell = np.random.default_rng(0).integers(90, 170, (4, 4), np.uint8)
    for index in range(count):
        Image.fromarray(np.tile(cell, (24, 24)) + index).save(folder / f"{index}.png")
    return folder


def test_tuning_learns_the_users_pictures_and_restoring_uses_the_model(tmp_path):
    folder = lattices(tmp_path / "in", 4)
    Image.new("L", (20, 20)).save(folder / "icon.png")
    mercek.run("restoration.tune", [folder], out=tmp_path / "model", steps=40, noise="white")
    result = json.loads((tmp_path / "model/result.json").read_text())
    assert result["metrics"]["gain"] > 0.5
    assert "icon.png" in " ".join(result["notes"])

    clean = as_image(np.asarray(Image.open(folder / "0.png")))
    Image.fromarray(noisy(clean, 0.1)[..., 0]).save(tmp_path / "noisy.tif")
    scores = []
    for name, chosen in {"shipped": {}, "own": {"model": tmp_path / "model/model.mercek"}}.items():
        out = tmp_path / name
        mercek.run("restoration.restore", [tmp_path / "noisy.tif"], out=out, sigma=25.5, **chosen)
        scores.append(psnr(clean, as_image(np.asarray(Image.open(out / "restored/noisy.tif")))))
    assert scores[1] > scores[0] + 0.5


def test_tuning_on_one_small_picture_is_refused(tmp_path):
    with pytest.raises(InputError, match="two different pictures"):
        mercek.run("restoration.tune", [lattices(tmp_path / "in", 1)], out=tmp_path / "out")


def test_a_model_with_a_missing_array_is_refused(tmp_path):
    arrays = stored.packed(stored.shipped(1))
    del arrays["grey.tail.weight.scale"]
    write_model(Model(APPLIED_BY, "", {"pictures": "grey"}, arrays), Context(tmp_path))
    with pytest.raises(InputError, match="does not hold a whole denoiser"):
        denoiser_of(Item.from_path(tmp_path / "model.mercek"))
