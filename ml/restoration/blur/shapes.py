"""The best straight movement, disc and Gaussian for a spectrum."""

import math

import numpy as np

from ml.restoration.blur.spectrum import Fit, echoes_px, fit
from ml.restoration.kernels import disc_kernel, gaussian_kernel, motion_kernel

_RADII_PX = np.geomspace(1.6, 13, 12)  # near enough that each dip is within reach of one


def unblurred(power: np.ndarray) -> Fit:
    """The rival of every kernel: a scene that is as soft as it looks."""
    return fit(power, lambda _: np.ones((1, 1), np.float32), soft=True, rounds=12)


def length_and_angle(step_px: np.ndarray) -> tuple[float, float]:
    x, y = step_px
    return math.hypot(x, y), math.degrees(math.atan2(-y, x)) % 180


def best_motion(power: np.ndarray, plain: Fit) -> Fit:
    """Its shape is the (x, y) step of the movement."""
    starts = echoes_px(power, plain, 4).tolist()
    fits = [fit(power, lambda s: motion_kernel(*length_and_angle(s)), at) for at in starts]
    return min(fits, key=lambda each: each.cost)


def best_disc(power: np.ndarray) -> Fit:
    """Its shape is the radius."""

    def draw(shape: np.ndarray) -> np.ndarray:
        return disc_kernel(shape[0])

    rough = [fit(power, draw, [radius], rounds=3) for radius in _RADII_PX]
    rough.sort(key=lambda each: each.cost)
    fits = [fit(power, draw, each.shape.tolist()) for each in rough[:2]]
    return min(fits, key=lambda each: each.cost)


def best_gaussian(power: np.ndarray) -> Fit:
    """Its shape is the deviation."""

    def draw(shape: np.ndarray) -> np.ndarray:
        return gaussian_kernel(float(np.clip(shape[0], 0.3, 9)))

    fits = [fit(power, draw, [sigma_px], rounds=10) for sigma_px in (1, 3)]
    return min(fits, key=lambda each: each.cost)
