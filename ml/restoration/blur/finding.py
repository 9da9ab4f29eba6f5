"""Naming a picture's blur, and deciding whether to undo it."""

from dataclasses import dataclass

import numpy as np

from ml.restoration.blur import shapes
from ml.restoration.blur.spectrum import TILE_PX, power_of
from ml.restoration.blur.survey import grey_of, survey
from ml.restoration.deconvolution import deconvolution_step
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.steps import Step


@dataclass(frozen=True)
class Blur:
    kind: str  # motion, defocus, gaussian or shake
    size_px: float  # the length, the radius, the deviation, or the width of the trail
    kernel: np.ndarray
    step: Step | None  # None where deconvolving is unsafe
    angle_deg: float | None = None  # of straight motion


def find_blur(pixels: np.ndarray, sigma: float, denoiser: Denoiser) -> Blur | None:
    """The blur that covers the whole picture, or None. `sigma` is that of its noise."""
    if min(pixels.shape[:2]) < TILE_PX:
        return None
    power = power_of(grey_of(survey(pixels).window))
    plain = shapes.unblurred(power)
    fits = {
        "motion": shapes.best_motion(power, plain),
        "defocus": shapes.best_disc(power),
        "gaussian": shapes.best_gaussian(power),
    }
    kind, best = min(fits.items(), key=lambda each: each[1].cost)
    size_px = float(np.linalg.norm(best.shape))
    if best.cost > 0.8 * plain.cost or size_px < 0.8:
        return None
    step = deconvolution_step(best.kernel, max(sigma, best.sigma, 1 / 255), denoiser)
    angle_deg = shapes.length_and_angle(best.shape)[1] if kind == "motion" else None
    return Blur(kind, size_px, best.kernel, step, angle_deg)
