"""Whether a picture has enough of a camera's correlated noise to be worth removing.

The network removes something from any picture. Noise differs from texture in being everywhere:
the flattest blocks lose about as much as the others, and little is left in them.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ml.restoration.denoiser.use import MARGIN_PX, Denoiser
from ml.restoration.noise.filling import smoothed
from ml.restoration.noise.sample import blocks
from ml.restoration.steps import Step

_SIDE_PX = 16
_FAINTEST = 0.6 / 255
PLAIN = 1.2 / 255  # less is removed, but is not called damage
_GENTLE = 1.2 / 255  # a change this small leaves a picture within 46 dB of itself
_ROUNDING = 12**-0.5 / 255
_COARSE_TO_FINE = (
    (0.6, 1.9),  # the least that is treated at all, of 255
    (255 * PLAIN, 3.0),  # the least that is surely noise, of 255
    (1.1, 0.7),  # the most detail that sure noise leaves, over what is removed
    (2.5, 1.5),  # the most that the whole may lose, over what the flattest blocks do
)


class Grain(NamedTuple):
    """Root mean squares, with white at 1."""

    removed: float  # by the network, from the flattest quarter of the blocks
    kept: float  # the detail that it leaves in those
    overall: float  # removed from the whole sample
    fine: float  # what the flattest blocks held at the highest frequencies


def grain_of(images: np.ndarray, denoiser: Denoiser) -> Grain | None:
    """None if a tenth of the blocks are too smooth to hold noise, which takes no network to see.

    `images` is (windows, height, width, channels).
    """
    level = blocks(images, _SIDE_PX).mean((1, 2, 3))
    lit = (level > 0.03) & (level < 0.95)
    if lit.sum() < 8 or np.quantile(_detail(images, 3)[lit], 0.1) < _FAINTEST:
        return None
    clean = np.stack([denoiser.camera(window) for window in images])
    removed, kept = _strength(images - clean)[lit], _detail(clean, 1.8)[lit]
    flat = kept <= np.quantile(kept, 0.25)
    overall = np.sqrt(np.mean((images - clean) ** 2))
    fine = _strength(_finest(images))[lit]
    lost, left, finest = (float(np.median(each[flat])) for each in (removed, kept, fine))
    return Grain(lost, left, float(overall), finest)


def share_to_remove(grain: Grain) -> float:
    """1 for what is surely noise, 0 for texture or film grain, and a little where it is unclear.

    Film grain, and the last noise of a reduced photo, are strong at the highest frequencies. A
    camera's processing leaves blotches with nothing there. So the finer it is, the more it takes.
    """
    removed, kept, overall, fine = grain
    if removed > 6 / 255 and removed > 0.4 * kept:
        return 1.0
    # Rounding to 8 bits is fine too, and says nothing of the noise.
    fineness = np.sqrt(max(fine**2 - _ROUNDING**2, 0)) / max(removed, 1e-9)
    faintest, sure, most_kept, most_overall = (
        np.interp(fineness, (0.2, 0.6), ends) for ends in _COARSE_TO_FINE
    )
    if 255 * removed < faintest or kept > 1.5 * removed or overall > most_overall * removed:
        return 0.0
    if 255 * removed > sure and kept < most_kept * removed and overall < 1.6 * removed:
        return 1.0
    return min(1.0, _GENTLE / overall)


def camera_step(share: float, denoiser: Denoiser) -> Step:
    def apply(image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        return image + share * (denoiser.camera(image) - image)

    says = "removed camera noise" if share == 1 else "softened faint grain, which may be texture"
    return Step(says, apply, MARGIN_PX)


def _detail(images: np.ndarray, sigma_px: float) -> np.ndarray:
    return _strength(images - np.stack([smoothed(window, sigma_px) for window in images]))


def _finest(images: np.ndarray) -> np.ndarray:
    """Brightness through Immerkær's (1996) filter, which keeps the deviation of white noise."""
    mask = np.array([1, -2, 1]) / np.sqrt(6)
    if images.shape[3] == 3:
        images = np.stack([cv2.cvtColor(window, cv2.COLOR_RGB2GRAY) for window in images])
    return np.stack([cv2.sepFilter2D(window, -1, mask, mask) for window in images])[..., None]


def _strength(images: np.ndarray) -> np.ndarray:
    return np.asarray(blocks(images, _SIDE_PX).std((2, 3)).mean(1))
