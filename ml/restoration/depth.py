"""Scientific cameras save 10 to 14 bits in a 16-bit file, where any noise would seem too faint."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from ml.restoration.diagnosis import Diagnosis
from ml.restoration.steps import Step

_FEWEST_BITS, _MOST_BITS = 8, 14


def by_used_bits(judge: Callable[[np.ndarray], Diagnosis], pixels: np.ndarray) -> Diagnosis:
    """What `judge` finds with white at the top of the used bits. `sigma` is on the file's scale."""
    bits = max(int(pixels.max()).bit_length(), _FEWEST_BITS) if pixels.dtype == np.uint16 else 16
    if bits > _MOST_BITS:
        return judge(pixels)
    gain = (2**16 - 1) / (2**bits - 1)
    found = judge(cv2.addWeighted(pixels, gain, pixels, 0, 0).reshape(pixels.shape))
    return replace(
        found,
        sentence=f"{found.sentence} It uses {bits} bits, so {2**bits - 1} was taken as white.",
        sigma=found.sigma / gain,
        steps=[_brightened(step, gain) for step in found.steps],
    )


def _brightened(step: Step, gain: float) -> Step:
    def apply(image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        return np.asarray(step.apply(image * gain, origin).clip(0, 1) / gain)

    return Step(step.says, apply, step.margin_px)
