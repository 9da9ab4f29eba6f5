"""Naming a picture's blur, and deciding whether and how hard to undo it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ml.restoration.blur import shake, shapes
from ml.restoration.blur.checks import has_sharp_part, sharpness
from ml.restoration.blur.choosing import Estimate, View, chosen
from ml.restoration.blur.spectrum import TILE_PX
from ml.restoration.blur.survey import survey
from ml.restoration.deconvolution import deconvolution_step
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.steps import Step

_SHARP = 0.1
_LEAST_RANGE = 0.02  # of the grey levels; a blank picture has no blur to find
_REDUCTION = 3  # for blurs too wide to find at full size
_LEAST_REDUCED_PX = 320
# The scene's own softness is in a Gaussian's estimate, and undoing too much rings. In linear
# light the blur came from a lens, and so is only roughly Gaussian.
_GAUSSIAN_SHARE, _LINEAR_GAUSSIAN_SHARE = 0.85, 0.75


@dataclass(frozen=True)
class Blur:
    kind: str  # motion, defocus, gaussian or shake
    size_px: float  # the length, the radius, the deviation, or the width of the trail
    kernel: np.ndarray
    step: Step | None  # None where deconvolving is unsafe
    angle_deg: float | None = None  # of straight motion
    linear_light: bool = False


def find_blur(pixels: np.ndarray, sigma: float, denoiser: Denoiser) -> Blur | None:
    """The blur that covers the whole picture, or None. `sigma` is that of its noise."""
    pixels = np.atleast_3d(pixels)
    if min(pixels.shape[:2]) < TILE_PX or (views := _views_if_soft(pixels, sigma)) is None:
        return None
    stored = views[0]
    found, zoom = chosen(*views), 1
    if not (found and found.safe) and (wide := _on_reduced_copy(pixels, sigma)):
        kernel = _at_full_size(wide, _REDUCTION)
        if not has_sharp_part(stored.crisp, wide.kind, kernel, stored.plain.floor):
            found, zoom = wide, _REDUCTION
    if found is None:
        return None
    kernel, linear_light = _at_full_size(found, zoom), found.view.linear_light
    step = None
    if found.safe:
        sigma = math.hypot(sigma, _doubt(found, zoom))
        share = _LINEAR_GAUSSIAN_SHARE if linear_light else _GAUSSIAN_SHARE
        undone = _at_full_size(found, zoom, share if found.kind == "gaussian" else 1)
        step = deconvolution_step(undone, sigma, denoiser, linear_light=linear_light)
    return Blur(found.kind, found.size_px * zoom, kernel, step, found.angle_deg, linear_light)


def _views_if_soft(pixels: np.ndarray, sigma: float) -> tuple[View, View] | None:
    seen = survey(pixels)
    stored = View(seen, linear_light=False)
    if not sharpness(stored.power, sigma) < _SHARP or np.ptp(stored.grey) < _LEAST_RANGE:
        return None
    return stored, View(seen, linear_light=True)


def _on_reduced_copy(pixels: np.ndarray, sigma: float) -> Estimate | None:
    """A Gaussian is not sought here: any large, soft photo would pass for one."""
    if min(pixels.shape[:2]) < _REDUCTION * _LEAST_REDUCED_PX:
        return None
    scale = 1 / _REDUCTION
    reduced = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    views = _views_if_soft(np.atleast_3d(reduced), sigma * scale)
    found = chosen(*views) if views else None
    return found if found and found.safe and found.kind != "gaussian" else None


def _at_full_size(found: Estimate, zoom: int, share: float = 1) -> np.ndarray:
    if len(found.fit.shape):
        return shapes.DRAW[found.kind](found.fit.shape * zoom * share)
    kernel = found.fit.kernel
    if zoom > 1:
        kernel = shake.enlarged(kernel, zoom, len(kernel) * zoom | 1)
    reach = np.abs(np.argwhere(kernel) - len(kernel) // 2).max()
    spare = len(kernel) // 2 - reach
    return kernel[spare : len(kernel) - spare, spare : len(kernel) - spare]


def _doubt(found: Estimate, zoom: int) -> float:
    """The noise that would do as much harm as the kernel's errors."""
    least = 0.004 if len(found.fit.shape) else 0.01 * math.sqrt(zoom)
    return least + 0.02 * float(np.clip(0.7 - found.support, 0, 0.3))
