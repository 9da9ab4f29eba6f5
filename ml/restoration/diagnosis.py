"""What is wrong with a picture, judged from the picture alone, and the steps that would mend it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ml.restoration.denoiser.use import MARGIN_PX, Denoiser
from ml.restoration.steps import Step, as_image


@dataclass(frozen=True)
class Diagnosis:
    """`kind` is the main damage: a kind of `degrading.py`, or "none".

    `detail` is "camera noise", "shot noise", "hand shake" or empty. `sigma` is the deviation of
    the random noise, with white at 1. With no `steps`, `sentence` says why.
    """

    kind: str
    sentence: str
    strength: float = 0.0
    unit: str = ""
    detail: str = ""
    sigma: float = 0.0
    kernel: np.ndarray | None = None
    steps: list[Step] = field(default_factory=list)


def diagnose(pixels: np.ndarray, denoiser: Denoiser) -> Diagnosis:
    image = as_image(pixels[:1024, :1024])
    mask = np.outer([1, -2, 1], [1, -2, 1]) / 6
    sigma = float(np.median(np.abs(cv2.filter2D(image, -1, mask)))) / 0.6745
    if sigma < 4 / 255 or min(pixels.shape[:2]) < 48:
        return Diagnosis("none", "It shows no noise or blur.", sigma=sigma)
    says = f"white noise of σ {255 * sigma:.1f}"
    step = Step(f"removed {says}", lambda tile, _: denoiser.white(tile, sigma), MARGIN_PX)
    return Diagnosis("gaussian", f"It has {says}.", 255 * sigma, "of 255", sigma=sigma, steps=[step])
