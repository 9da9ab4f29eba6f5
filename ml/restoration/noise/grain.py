"""Whether a picture has enough of a camera's correlated noise to be worth removing.

The network removes something from any picture. Noise differs from texture in being everywhere:
the flattest blocks lose about as much as the others, and little is left in them.
"""

from typing import NamedTuple

import numpy as np

from ml.restoration.denoiser.use import MARGIN_PX, Denoiser
from ml.restoration.noise.filling import smoothed
from ml.restoration.noise.sample import blocks
from ml.restoration.steps import Step

_SIDE_PX = 16
_FAINTEST = 1.1 / 255
_GENTLE = 1.2 / 255  # a change this small leaves a picture within 46 dB of itself


class Grain(NamedTuple):
    """Root mean squares, with white at 1."""

    removed: float  # by the network, from the flattest quarter of the blocks
    kept: float  # the detail that it leaves in those
    overall: float  # removed from the whole sample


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
    return Grain(*map(float, (np.median(removed[flat]), np.median(kept[flat]), overall)))


def share_to_remove(grain: Grain, fine_sigma: float) -> float:
    """1 for what is surely noise, 0 for texture or film grain, and a little where it is unclear.

    `fine_sigma` is the noise at the highest frequencies. Film grain has much of its strength
    there, and a camera's processing leaves almost none.
    """
    removed, kept, overall = grain
    if removed > 6 / 255 and removed > 0.4 * kept:
        return 1.0
    fineness = fine_sigma / max(removed, 1e-9)
    faintest = np.interp(fineness, (0.5, 0.9), (1.1, 1.9)) / 255
    if removed < max(faintest, 0.65 * kept) or overall > 1.6 * removed:
        return 0.0
    sure = np.interp(fineness, (0.35, 0.65), (1.5, 3.0)) / 255
    most_kept = np.interp(fineness, (0.35, 0.65), (1.1, 0.7)) * removed
    if removed > sure and kept < most_kept and overall < 1.4 * removed:
        return 1.0
    return min(1.0, _GENTLE / overall)


def camera_step(share: float, denoiser: Denoiser) -> Step:
    def apply(image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        return image + share * (denoiser.camera(image) - image)

    says = "removed camera noise" if share == 1 else "softened faint grain, which may be texture"
    return Step(says, apply, MARGIN_PX)


def _detail(images: np.ndarray, sigma_px: float) -> np.ndarray:
    return _strength(images - np.stack([smoothed(window, sigma_px) for window in images]))


def _strength(images: np.ndarray) -> np.ndarray:
    return np.asarray(blocks(images, _SIDE_PX).std((2, 3)).mean(1))
