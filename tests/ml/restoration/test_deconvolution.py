import cv2
import numpy as np
import pytest
from scipy.signal import fftconvolve

from ml.restoration.deconvolution import deconvolution_step
from ml.restoration.deconvolution.step import to_linear, to_srgb
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.example import pebbles
from ml.restoration.kernels import shake_kernel
from ml.restoration.measures import psnr

KERNEL = shake_kernel(np.random.default_rng(1), 13)
REACH = len(KERNEL) // 2
SCENE = pebbles(np.random.default_rng(0), 128, 112).mean(2, keepdims=True)
INSIDE = np.s_[REACH:-REACH, REACH:-REACH]


def photographed(light, curve=np.asarray):
    """Blurred with light from beyond the borders, with 1% of noise, and clipped."""
    blurred = curve(fftconvolve(light, KERNEL[..., None], "valid", axes=(0, 1)))
    return (blurred + np.random.default_rng(2).normal(0, 0.01, blurred.shape)).clip(0, 1)


def restored(image, method="prior", kernel=KERNEL, **options):
    step = deconvolution_step(kernel, 0.01, Denoiser(), method, **options)
    return step.apply(image.astype(np.float32), (0, 0)).clip(0, 1)


@pytest.mark.parametrize("method", ["wiener", "richardson_lucy", "prior"])
def test_each_method_sharpens_the_borders_as_well_as_the_middle(method):
    truth, blurred = SCENE[INSIDE], photographed(SCENE)
    sharp, rim = restored(blurred, method), np.ones(truth.shape[:2], bool)
    rim[INSIDE] = False
    assert psnr(truth, sharp) > psnr(truth, blurred) + 4
    assert psnr(truth[rim], sharp[rim]) > psnr(truth[rim], blurred[rim]) + 3


def test_the_denoiser_is_a_better_prior_than_wieners():
    truth, blurred = SCENE[INSIDE], photographed(SCENE)
    assert psnr(truth, restored(blurred)) > psnr(truth, restored(blurred, "wiener")) + 1


@pytest.mark.parametrize("shape", [(3, 5), (4, 6)])
def test_a_kernel_is_convolved_about_its_middle(shape):
    kernel = np.zeros(shape)
    kernel[shape[0] // 2 + 1, shape[1] // 2 - 2] = 7  # moves a point 1 down and 2 to the left
    moved = np.roll(SCENE, (1, -2), (0, 1))
    assert psnr(SCENE[INSIDE], restored(moved, "wiener", kernel)[INSIDE]) > 35


@pytest.mark.parametrize("method", ["wiener", "prior"])
def test_a_lamp_far_brighter_than_white_does_not_ring_across_the_picture(method):
    lit = cv2.circle(SCENE.copy(), (30, 30), 3, (20.0,), -1)
    far = np.ones(lit.shape[:2], bool)
    far[:56, :56] = False
    truth, far = SCENE[INSIDE], far[INSIDE]
    with_lamp, without = (restored(photographed(scene), method) for scene in (lit, SCENE))
    assert psnr(truth[far], with_lamp[far]) > psnr(truth[far], without[far]) - 0.5
    assert with_lamp[30 - REACH, 30 - REACH] > 0.9


def test_blur_in_linear_light_is_best_undone_there():
    contrasty = np.where(np.median(SCENE) < SCENE, 0.9, 0.15).astype(np.float32)
    truth, blurred = contrasty[INSIDE], photographed(to_linear(contrasty), to_srgb)
    assert psnr(truth, restored(blurred, linear_light=True)) > psnr(truth, restored(blurred)) + 1


@pytest.mark.parametrize("level", [0, 0.5, 1])
@pytest.mark.parametrize("method", ["wiener", "richardson_lucy", "prior"])
def test_a_flat_picture_smaller_than_the_kernel_stays_flat(method, level):
    assert np.abs(restored(np.full((1, 5, 3), level), method) - level).max() < 0.03
