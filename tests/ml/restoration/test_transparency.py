import numpy as np
import pytest

from ml.formats.images import Picture
from ml.restoration.example import pebbles
from ml.restoration.kernels import blurred, motion_kernel
from ml.restoration.measures import psnr
from ml.restoration.planning import Request, plan
from ml.restoration.tiles import restore_pixels
from tests.ml.restoration.test_restoring import damaged, stored

SCENE = pebbles(np.random.default_rng(1), 140, 120).mean(2)
SEEN = np.hypot(*(np.indices(SCENE.shape) - 62)) < 55
SCRAPS = np.random.default_rng(0).integers(256, size=SCENE.shape, dtype=np.uint8)
KERNEL = motion_kernel(9, 30)


def restored(image, hidden, request, seen=SEEN):
    pixels = np.where(seen, stored(image), hidden)
    found = plan(Picture(pixels, stored(seen)), request)
    return found, restore_pixels(pixels, found.steps)


@pytest.mark.parametrize(
    ("image", "kernel", "gain_db"),
    [
        (damaged(SCENE, level=25), None, 3),
        (damaged(SCENE, "periodic", 25), None, 15),
        (damaged(blurred(SCENE, KERNEL), level=2), KERNEL, 5),
    ],
    ids=["noise", "stripes", "blur"],
)
def test_a_cut_out_is_restored_alike_whatever_lies_under_its_transparency(image, kernel, gain_db):
    black, scraps = (restored(image, under, Request(kernel=kernel))[1] for under in (0, SCRAPS))
    np.testing.assert_array_equal(black[SEEN], scraps[SEEN])
    before, after = (psnr(SCENE[SEEN][None], each[SEEN][None]) for each in (image, black))
    assert after > before + gain_db
    assert not black[~SEEN].any()


def test_a_clean_cut_out_is_left_alone():
    assert not restored(SCENE, SCRAPS, Request())[0].steps


def test_the_rest_of_a_masked_photo_is_restored_too():
    noisy = stored(damaged(SCENE, level=25))
    assert psnr(SCENE, restored(noisy / 255, noisy, Request())[1]) > psnr(SCENE, noisy) + 3


def test_a_narrow_cut_out_is_not_judged():
    band = np.abs(np.subtract(*np.indices(SCENE.shape))) < 12
    assert "too narrow" in restored(SCENE, SCRAPS, Request(), band)[0].sentence
