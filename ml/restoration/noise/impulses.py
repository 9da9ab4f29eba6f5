"""Salt-and-pepper noise: values thrown to black or white, everywhere alike and one at a time."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import bdtrc

from ml.restoration.noise.filling import MARGIN_PX, filled
from ml.restoration.noise.sample import blocks
from ml.restoration.steps import Step

_TOLERANCES = (0.001, 0.1, 0.25)  # JPEG leaves an impulse only near black or white
_BAND = 0.15  # just short of the extreme, where the tail of other noise would show
_FEWEST, _LEAST_SHARE = 20, 2e-4
_SHAPES = ((3, 3), (5, 5), (1, 9), (9, 1))  # of areas and lines that are truly black or white
_CHANCE = 2e-4


class Impulses(NamedTuple):
    pepper: float  # the share of values that are thrown to black
    salt: float
    tolerance: float

    @property
    def share(self) -> float:
        return self.pepper + self.salt


def find_impulses(images: np.ndarray) -> Impulses | None:
    """`images` is (windows, height, width, channels)."""
    stored = (images.clip(0, 1) * 255).astype(np.uint8)
    near, wide = (
        np.stack([np.atleast_3d(cv2.medianBlur(window, side)) for window in stored])
        for side in (3, 5)
    )
    darker, lighter = np.minimum(near, wide), np.maximum(near, wide)
    sides = [(np.abs(images), darker), (np.abs(1 - images), 255 - lighter)]
    best = None
    for tolerance in _TOLERANCES:
        (pepper, dark), (salt, light) = (_share(*side, tolerance) for side in sides)
        # One sign may be hidden by the picture, as salt is on paper. The other then speaks for it.
        proven = max(pepper * dark, salt * light)
        pepper, salt = (
            share if sure else proven * (share > proven / 4)
            for share, sure in ((pepper, dark), (salt, light))
        )
        if pepper + salt > (1.15 * best.share if best else 0):
            best = Impulses(pepper, salt, tolerance)
    return best


def _share(distance: np.ndarray, level: np.ndarray, tolerance: float) -> tuple[float, bool]:
    """The share of values at one extreme, and whether they are surely impulses.

    They are counted where the picture's `level`, of 255, is furthest from that extreme.
    """
    far = level >= max(np.median(level.ravel()[::7]), 255 * (tolerance + _BAND) + 12)
    hit = (distance <= tolerance) & far
    hits, places = np.count_nonzero(hit), np.count_nonzero(far)
    if places < 1000:
        return 1.0, False
    share = hits / places
    if hits < _FEWEST or share < _LEAST_SHARE:
        return share, False
    apart = np.count_nonzero((distance <= tolerance + _BAND) & far) < (1.6 - tolerance) * hits
    return share, bool(apart) and _is_scattered(hit, far, share)


def _is_scattered(hit: np.ndarray, far: np.ndarray, share: float) -> bool:
    """Print and highlights come in clumps, and dithering avoids them. Chance does neither."""
    for one, other in ((np.s_[:, 1:], np.s_[:, :-1]), (np.s_[:, :, 1:], np.s_[:, :, :-1])):
        pairs = np.count_nonzero(hit[one] & hit[other])
        expected = share * np.count_nonzero(hit[one] & far[other])
        if abs(pairs - expected) > 0.4 * expected + 4 * np.sqrt(expected) + 2:
            return False
    hits, places = (blocks(mask, 24).sum((2, 3)).ravel() for mask in (hit, far))
    counted = places > 100
    due = share * places[counted]
    scatter = (hits[counted] - due) ** 2 / (due + 0.02 * due**2)
    return bool(len(scatter) and scatter.mean() < 2)


def lost_values(image: np.ndarray, impulses: Impulses) -> np.ndarray:
    """The extreme values, less those with more of their like around them than chance explains."""
    lost = np.zeros(image.shape, bool)
    for extreme, share in enumerate(impulses[:2]):
        if not share:
            continue
        hit = np.abs(image - extreme) <= impulses.tolerance
        counts = hit.view(np.uint8)
        for shape in _SHAPES:
            others = shape[0] * shape[1] - 1
            most = int(np.count_nonzero(bdtrc(np.arange(others), others, share) > _CHANCE))
            around = cv2.boxFilter(counts, -1, shape, normalize=False).reshape(image.shape)
            hit = hit & (around <= most + 1)
        lost |= hit
    return lost


def impulse_step(impulses: Impulses) -> Step:
    def apply(image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        lost = lost_values(image, impulses)
        return np.where(lost, filled(image, lost).clip(0, 1), image)

    return Step(f"filled in the {impulses.share:.1%} of values that were lost", apply, MARGIN_PX)
