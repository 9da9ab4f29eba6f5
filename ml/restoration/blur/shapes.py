"""The best straight movement, disc and Gaussian for a spectrum."""

import math
from collections.abc import Callable
from operator import attrgetter

import numpy as np

from ml.restoration.blur.spectrum import Fit, echoes_px, fit
from ml.restoration.kernels import disc_kernel, gaussian_kernel, motion_kernel

_RADII_PX = np.geomspace(1.6, 13, 12)  # near enough that each dip is within reach of one


def unblurred(power: np.ndarray, floor_of: Fit | None = None) -> Fit:
    """The rival of every kernel: a scene that is as soft as it looks."""
    return fit(
        power, lambda _: np.ones((1, 1), np.float32), soft=True, floor_of=floor_of, rounds=20
    )


def length_and_angle(step_px: np.ndarray) -> tuple[float, float]:
    x, y = step_px
    return math.hypot(x, y), math.degrees(math.atan2(-y, x)) % 180


DRAW: dict[str, Callable[[np.ndarray], np.ndarray]] = {  # a kernel from a `Fit.shape`
    "motion": lambda step_px: motion_kernel(*length_and_angle(step_px)),
    "defocus": lambda radius_px: disc_kernel(radius_px[0]),
    "gaussian": lambda sigma_px: gaussian_kernel(float(np.clip(sigma_px[0], 0.3, 9))),
}
_cost = attrgetter("cost")


def best_motion(power: np.ndarray, plain: Fit) -> Fit:
    starts = echoes_px(power, plain, 4).tolist()
    return min((fit(power, DRAW["motion"], step_px) for step_px in starts), key=_cost)


def best_disc(power: np.ndarray) -> Fit:
    draw = DRAW["defocus"]
    rough = sorted((fit(power, draw, [radius], rounds=3) for radius in _RADII_PX), key=_cost)
    return min((fit(power, draw, each.shape.tolist()) for each in rough[:2]), key=_cost)


def best_gaussian(power: np.ndarray) -> Fit:
    return min((fit(power, DRAW["gaussian"], [sigma_px]) for sigma_px in (1, 3)), key=_cost)
