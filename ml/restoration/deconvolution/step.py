"""Deconvolution as a remedy that can be applied tile by tile."""

from typing import Literal

import numpy as np

from ml.restoration.deconvolution import methods
from ml.restoration.deconvolution.domain import Domain
from ml.restoration.deconvolution.highlights import dim_highlights
from ml.restoration.denoiser.use import MARGIN_PX, Denoiser
from ml.restoration.steps import Step

Method = Literal["prior", "wiener", "richardson_lucy"]

LEAST_SIGMA = 0.5 / 255  # rounding, and no kernel is exact
_BRIGHT_SLOPE = 1.8  # of light against sRGB in bright parts, whose noise spreads to the dark
_NAMES = {
    "prior": "with the neural denoiser as prior",
    "wiener": "with a Wiener filter",
    "richardson_lucy": "by Richardson-Lucy",
}


def deconvolution_step(
    kernel: np.ndarray,
    sigma: float,
    denoiser: Denoiser,
    method: Method = "prior",
    linear_light: bool = False,
) -> Step:
    """Undo true convolution with `kernel`, whose centre is at (height // 2, width // 2).

    `sigma` is the white noise added after the blur; a larger one gives a gentler answer.
    `linear_light` says that the blur acted before the sRGB curve did, as in a camera.
    """
    sigma = max(float(sigma), LEAST_SIGMA)
    noise = sigma * _BRIGHT_SLOPE if linear_light else sigma
    kernel = (kernel / kernel.sum()).astype(np.float32)
    decode, encode = (to_linear, to_srgb) if linear_light else (np.asarray, np.asarray)

    def denoise(planes: np.ndarray, level: float) -> np.ndarray:
        clean = denoiser.white(np.moveaxis(encode(planes), 0, 2), level)
        return decode(np.ascontiguousarray(np.moveaxis(clean, 2, 0)))

    def solve(image: np.ndarray, unknown: np.ndarray | None = None) -> np.ndarray:
        domain = Domain(decode(image), kernel, _saturated(image, sigma))
        if unknown is not None:
            domain.forget(unknown)
        if method == "richardson_lucy":  # it sharpens noise too, so noise makes it stop early
            sharp = methods.richardson_lucy(domain, round(np.clip(0.25 / sigma, 3, 60)))
        else:
            dim_highlights(domain)
            wiener = method == "wiener"
            sharp = (
                methods.wiener(domain, noise)
                if wiener
                else methods.with_prior(domain, noise, denoise)
            )
        return encode(domain.cropped(sharp))

    height, width = kernel.shape
    says = (
        f"undid a blur of {width} × {height} px{' in linear light' * linear_light} "
        f"{_NAMES[method]}, at σ {255 * sigma:.1f}"
    )
    return Step(says, lambda image, _: solve(image), MARGIN_PX + max(kernel.shape), solve)


def _saturated(image: np.ndarray, sigma: float) -> np.ndarray:
    """At white, give or take the noise. A float picture may hold true values beyond it."""
    return np.abs(image - 1) < min(2 * sigma + 0.004, 0.04)


def to_linear(image: np.ndarray) -> np.ndarray:
    curved = ((np.maximum(image, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(image > 0.04045, curved, image / 12.92)


def to_srgb(light: np.ndarray) -> np.ndarray:
    """The toe is so steep that slightly negative light would be far below black, so it is cut."""
    curved = 1.055 * np.maximum(light, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(light > 0.0031308, curved, np.maximum(light, -0.003) * 12.92)
