"""Blurs are planted in generated scenes, and recovered from the blurred pixels alone."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.signal import correlate

from ml.restoration.blur.checks import is_halo
from ml.restoration.blur.finding import find_blur
from ml.restoration.blur.survey import WINDOW_PX, survey
from ml.restoration.deconvolution.step import to_linear, to_srgb
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.kernels import (
    blurred,
    disc_kernel,
    gaussian_kernel,
    motion_kernel,
    shake_kernel,
)
from ml.restoration.measures import psnr
from ml.restoration.steps import as_image

NOISE = 0.01
ROWS, COLUMNS = np.mgrid[:160, :160]


def scene(side_px=224, seed=0):
    """Overlapping discs of every size, whose spectrum falls as a photo's does."""
    rng = np.random.default_rng(seed)
    canvas = np.full((2 * side_px, 2 * side_px), 0.5, np.float32)
    for radius in (3 / np.sqrt(rng.uniform(0.001, 1, side_px**2 // 5))).tolist():
        centre = rng.integers(2 * side_px, size=2).tolist()
        cv2.circle(canvas, centre, round(radius), rng.uniform(0.1, 0.9), -1)
    return cv2.resize(canvas, (side_px, side_px), interpolation=cv2.INTER_AREA)[..., None]


def stored(image, sigma=NOISE):
    noisy = image + sigma * np.random.default_rng(1).standard_normal(image.shape)
    return (noisy.clip(0, 1) * 255).round().astype(np.uint8)


def as_jpeg(pixels, quality):
    file = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.atleast_3d(cv2.imdecode(file, cv2.IMREAD_UNCHANGED))


def found(pixels, sigma=NOISE):
    return find_blur(pixels, sigma, Denoiser())


def gain_db(true, pixels, blur):
    image = as_image(pixels)
    return psnr(true, blur.step.apply(image, (0, 0))) - psnr(true, image)


def likeness(one, other):
    return correlate(one, other).max() / (np.linalg.norm(one) * np.linalg.norm(other))


@pytest.mark.parametrize(
    ("kind", "size_px", "kernel"),
    [
        ("motion", 13, motion_kernel(13, 30)),
        ("defocus", 3.5, disc_kernel(3.5)),
        ("gaussian", 2, gaussian_kernel(2)),
    ],
)
def test_a_plain_blur_is_named_measured_and_undone(kind, size_px, kernel):
    true = scene()
    pixels = stored(blurred(true, kernel))
    blur = found(pixels)
    assert (blur.kind, blur.linear_light) == (kind, False)
    assert blur.size_px == pytest.approx(size_px, rel=0.08)
    assert blur.angle_deg == (pytest.approx(30, abs=2) if kind == "motion" else None)
    assert gain_db(true, pixels, blur) > 1.2


@pytest.mark.parametrize(("white", "dtype"), [(255, np.uint8), (65535, np.uint16), (1, np.float32)])
def test_another_code_s_blur_is_found_at_any_depth_without_noise(white, dtype):
    colour = np.dstack([scene(160, seed) for seed in range(3)])
    blur = found((ndimage.uniform_filter1d(colour, 9, axis=0) * white).astype(dtype), 0)
    assert (blur.kind, round(blur.size_px), round(blur.angle_deg)) == ("motion", 9, 90)


def test_blur_that_happened_before_the_srgb_curve_is_undone_there():
    blur = found(stored(to_srgb(blurred(to_linear(scene()), disc_kernel(4))), 0), 0)
    assert (blur.kind, blur.linear_light) == ("defocus", True)


def test_hand_shake_is_traced_through_gamma_and_jpeg():
    true, kernel = scene(256), shake_kernel(np.random.default_rng(2), 17)
    pixels = as_jpeg(stored(to_srgb(blurred(to_linear(true), kernel))), 90)
    blur = found(pixels)
    assert (blur.kind, blur.linear_light) == ("shake", True)
    assert likeness(blur.kernel, kernel) > max(0.85, likeness(blur.kernel[::-1, ::-1], kernel))
    assert ndimage.center_of_mass(blur.kernel) == pytest.approx(
        [len(blur.kernel) // 2] * 2, abs=0.6
    )
    assert gain_db(true, pixels, blur) > 1.5


def test_a_lens_s_halo_is_told_from_trails_of_its_width():
    assert is_halo(0.25 * np.pad(gaussian_kernel(0.5), 7) + 0.75 * gaussian_kernel(2.5))
    rng = np.random.default_rng(0)
    assert not any(is_halo(shake_kernel(rng, size_px)) for size_px in range(7, 30))


def test_a_blur_too_wide_for_the_window_is_found_on_a_reduced_copy(monkeypatch):
    monkeypatch.setattr("ml.restoration.blur.finding._LEAST_REDUCED_PX", 128)
    monkeypatch.setattr("ml.restoration.blur.survey.WINDOW_PX", 192)
    blur = found(stored(blurred(scene(576), motion_kernel(66, 120))))
    assert (blur.kind, blur.size_px) == ("motion", pytest.approx(66, rel=0.06))
    assert likeness(blur.kernel, motion_kernel(66, 120)) > 0.8


def test_stripes_that_outlive_a_blur_are_not_taken_for_a_sharp_subject():
    true = scene()
    true[20:100, 20:100, 0] = 0.5 + 0.3 * np.sin(1.2 * COLUMNS + 0.4 * ROWS)[:80, :80]
    assert found(stored(blurred(true, disc_kernel(4)))).kind == "defocus"


def test_a_small_sharp_subject_far_from_the_window_protects_a_blurred_background():
    true = np.hstack([scene(160, seed) for seed in range(5)])
    true[:, -200:] = 0.5 + 0.5 * (true[:, -200:] - 0.5)
    image = blurred(true, disc_kernel(4))
    assert found(stored(image)).kind == "defocus"
    image[60:100, -60:-20] = true[60:100, -60:-20]
    assert found(stored(image)) is None


UNBLURRED = {
    "sharp": lambda: stored(scene(), 0),
    "noisy": lambda: stored(scene(), 0.04),
    "compressed hard": lambda: as_jpeg(stored(scene(), 0), 15),
    "a soft lens": lambda: as_jpeg(stored(blurred(scene(160), gaussian_kernel(0.7))), 90),
    "tiny": lambda: stored(blurred(scene(100), disc_kernel(3))),
    "blank": lambda: np.full((160, 160, 3), 255, np.uint8),
    "only noise": lambda: stored(np.full((160, 160, 1), 0.5)),
    "a ramp": lambda: (ROWS + COLUMNS // 2).astype(np.uint8),
    "stripes": lambda: (COLUMNS // 7 % 2 * 255).astype(np.uint8),
    "pixel art": lambda: stored(scene(20), 0).repeat(8, 0).repeat(8, 1),
}


@pytest.mark.parametrize("name", UNBLURRED)
def test_a_picture_with_no_blur_to_undo_is_left_alone(name):
    assert found(UNBLURRED[name]()) is None


def test_the_window_is_bounded_and_goes_where_the_detail_is():
    pixels = np.zeros((700, 1500, 1), np.uint8)
    pixels[500:660, 1300:1460] = stored(scene(160))
    window = survey(pixels).window
    assert window.shape == (WINDOW_PX, WINDOW_PX, 1)
    assert window.sum() == pytest.approx(pixels.sum() / 255, rel=1e-4)
