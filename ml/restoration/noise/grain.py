"""Whether a picture has enough of a camera's correlated noise to be worth removing, and how.

The network removes something from any picture. Noise differs from texture in being everywhere:
the flattest blocks lose about as much as the others, and little is left in them.
"""

from hashlib import sha256
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from ml.restoration.denoiser.use import MARGIN_PX, Denoiser
from ml.restoration.noise.filling import smoothed
from ml.restoration.noise.sample import Sample, blocks
from ml.restoration.steps import Step

_SIDE_PX = 16
_FAINTEST = 0.6 / 255
_ROUNDING = 12**-0.5 / 255
_COMPRESSED = 0.3  # photos that never were JPEG files give 0, and noisy ones at quality 75, 0.45
_UNDERSTATED = 1.6  # the median of simulated noise over what the network removes of it
_MOST_UNDERSTATED = 5 / 255  # strong noise is removed almost whole


class Grain(NamedTuple):
    """Root mean squares, with white at 1."""

    removed: float  # by the network, from the flattest quarter of the blocks
    kept: float  # the detail that it leaves in those
    overall: float  # removed from the whole sample
    fine: float  # what the flattest blocks held at the highest frequencies
    as_white: float  # the white noise that is as strong as this at every scale
    compressed: bool  # by JPEG, coarsely enough to hide part of the noise
    answered: tuple[bytes, np.ndarray] | None = None  # a whole picture's digest, and it cleaned

    @property
    def sigma(self) -> float:
        return _whole(self.overall)


def grain_of(sample: Sample, denoiser: Denoiser) -> Grain | None:
    """None if a tenth of the blocks are too smooth to hold noise, which takes no network to see."""
    images = sample.images
    level = blocks(images, _SIDE_PX).mean((1, 2, 3))
    lit = (level > 0.03) & (level < 0.95)
    if lit.sum() < 8 or np.quantile(_detail(images, 3)[lit], 0.1) < _FAINTEST:
        return None
    clean = np.stack([denoiser.camera(window) for window in images])
    noise = images - clean
    removed, kept = _strength(noise)[lit], _detail(clean, 1.8)[lit]
    flat = kept <= np.quantile(kept, 0.25)
    fine = _strength(_finest(images))[lit]
    lost, left, finest = (float(np.median(each[flat])) for each in (removed, kept, fine))
    overall = float(np.sqrt(np.mean(noise**2)))
    answered = (_digest(images[0]), clean[0]) if len(images) == 1 else None
    return Grain(lost, left, overall, finest, _as_white(noise), _is_compressed(sample), answered)


def is_noise(grain: Grain) -> bool:
    """False for texture and for film grain.

    Film grain, and the last noise of a reduced photo, are strong at the highest frequencies. A
    camera's processing leaves blotches with nothing there. So the finer it is, the more it takes.
    JPEG flattens the noise of plain parts and adds its own at edges, so it lowers the bar.
    """
    if grain.removed > 6 / 255 and grain.removed > 0.4 * grain.kept:
        return True
    # Rounding to 8 bits is fine too, and says nothing of the noise.
    fineness = np.sqrt(max(grain.fine**2 - _ROUNDING**2, 0)) / max(grain.removed, 1e-9)
    least = np.interp(fineness, (0.2, 0.6), (0.8 if grain.compressed else 2, 3)) / 255
    most_kept = np.interp(fineness, (0.2, 0.6), (1.4 if grain.compressed else 1.1, 0.7))
    everywhere = grain.compressed or grain.overall < 1.6 * grain.removed
    return bool(grain.removed > least and grain.kept < most_kept * grain.removed and everywhere)


def camera_step(grain: Grain, denoiser: Denoiser) -> Step:
    """The mean of two answers. The first rests on simulated cameras, and the second does not."""

    def apply(image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        if grain.answered and grain.answered[0] == _digest(image):
            cleaned = grain.answered[1]  # a small picture was its own sample
        else:
            cleaned = denoiser.camera(image)
        return (cleaned + denoiser.white(image, grain.as_white)) / 2

    return Step("removed camera noise", apply, MARGIN_PX)


def _digest(image: np.ndarray) -> bytes:
    return sha256(image.tobytes()).digest()


def _as_white(noise: np.ndarray) -> float:
    """Means of k × k pixels leave white noise a k-th of its deviation."""
    shared = noise.sum(3, keepdims=True) / noise.shape[3] ** 0.5
    removed = max(side * float(blocks(shared, side).mean((2, 3)).std()) for side in (1, 2, 4))
    return _whole(removed)


def _whole(removed: float) -> float:
    return min(_UNDERSTATED * removed, removed + _MOST_UNDERSTATED)


def _is_compressed(sample: Sample) -> bool:
    """Whether far more middle frequencies are zero in JPEG's own blocks than astride them."""
    order = np.add.outer(range(8), range(8))
    zeros = np.zeros(2)
    for window, origin in zip(_grey(sample.images), sample.origins, strict=True):
        for astride, (top, left) in enumerate([-origin % 8, (4 - origin) % 8]):
            spectra = fft.dctn(blocks(window[None, top:, left:], 8), axes=(2, 3), norm="ortho")
            zeros[astride] += np.mean(np.abs(spectra[..., (order >= 3) & (order <= 6)]) < 0.6 / 255)
    return bool(zeros[0] - zeros[1] > _COMPRESSED * len(sample.images))


def _detail(images: np.ndarray, sigma_px: float) -> np.ndarray:
    return _strength(images - np.stack([smoothed(window, sigma_px) for window in images]))


def _grey(images: np.ndarray) -> np.ndarray:
    if images.shape[3] == 1:
        return images
    return np.stack([cv2.cvtColor(window, cv2.COLOR_RGB2GRAY) for window in images])[..., None]


def _finest(images: np.ndarray) -> np.ndarray:
    """Brightness through Immerkær's (1996) filter, which keeps the deviation of white noise."""
    mask = np.array([1, -2, 1]) / np.sqrt(6)
    filtered = [cv2.sepFilter2D(window, -1, mask, mask) for window in _grey(images)]
    return np.stack(filtered)[..., None]


def _strength(images: np.ndarray) -> np.ndarray:
    return np.asarray(blocks(images, _SIDE_PX).std((2, 3)).mean(1))
