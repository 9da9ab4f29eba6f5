import numpy as np
import pytest

from ml.formats.images import Picture
from ml.restoration import filters, tiles
from ml.restoration.degrading import degraded
from ml.restoration.example import pebbles
from ml.restoration.kernels import blurred, motion_kernel
from ml.restoration.planning import Request, plan
from ml.restoration.steps import Step

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("threads", [1, 3])
def test_chained_steps_in_place_give_what_the_whole_picture_would(monkeypatch, threads):
    pixels = np.random.default_rng(0).integers(0, 65536, (75, 53, 3), np.uint16)
    steps = [filters.median_step(5), filters.median_step(3), filters.median_step(5)]
    whole = tiles.restore_pixels(pixels, steps)
    monkeypatch.setattr(tiles, "TILE_PX", 16)
    tiles.restore_in_place(pixels, steps, threads=threads)
    np.testing.assert_array_equal(pixels, whole)


def test_a_step_is_told_where_each_tile_lies(monkeypatch):
    def places(image, origin):
        rows, columns = np.indices(image.shape[:2]) + np.reshape(origin, (2, 1, 1))
        return ((rows + 2 * columns) / 255)[..., None]

    monkeypatch.setattr(tiles, "TILE_PX", 16)
    steps = [filters.median_step(3), Step("", places, 3)]
    found = tiles.restore_pixels(np.zeros((40, 50), np.uint8), steps, origin=(5, 7))
    np.testing.assert_array_equal(found, np.add.outer(np.arange(5, 45), 2 * np.arange(7, 57)))


@pytest.mark.parametrize("kernel", [None, motion_kernel(9, 30)], ids=["denoised", "deconvolved"])
def test_the_network_leaves_no_seam(monkeypatch, kernel):
    scene = pebbles(RNG, 256, 64).mean(2)
    sigma = 25 if kernel is None else 2.55
    scene = scene if kernel is None else blurred(scene, kernel)
    noisy = degraded(scene, "gaussian_noise", sigma, RNG).image
    steps = plan(Picture(noisy), Request(sigma=sigma / 255, kernel=kernel)).steps
    whole = tiles.restore_pixels(noisy, steps)
    monkeypatch.setattr(tiles, "TILE_PX", 128)
    assert np.abs(tiles.restore_pixels(noisy, steps) - whole)[:, 124:132].mean() < 0.5 / 255


def test_strength_keeps_that_share_of_the_change():
    black = Step("", lambda image, _: 0 * image)
    assert tiles.restore_pixels(np.full((1, 1), 200, np.uint8), [black], 0.25) == 150
