"""Whether one thumbnail is a damaged copy of another.

The candidate is blurred and toned to fit the query as well as it can. A copy then leaves only
noise. Correlation would not do: any two skies correlate, and so do two frames of one scene.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg, optimize

SIDE = 64
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
REACH_PX = 8  # of a blur, in the thumbnail
MOST_MISFIT = 0.15
SMOOTH_WEIGHT = 0.1
ROUNDING = 0.4  # grey levels of error that 8-bit files and thumbnails always have
MOST_WAVES, WAVE_PROMINENCE, FEWEST_WAVE_CYCLES = 3, 60, 3
MOST_ZOOM, MOST_SHIFT_PX, MOST_SHEAR = 0.2, 2.5, 0.02

_TAPER = np.sin(np.pi * (np.arange(SIDE) + 0.5) / SIDE)
_WINDOW = (2 * np.outer(_TAPER, _TAPER)).astype(np.float32)  # its mean square is 1
_Y, _X = np.indices((SIDE, SIDE)).reshape(2, -1) - SIDE / 2
# Slopes and vignettes, which unrelated pictures share: an orthonormal basis under the window.
_TRENDS = np.linalg.qr(
    np.column_stack([_X**0, _X, _Y, _X * _X, _X * _Y, _Y * _Y]) * _WINDOW.reshape(-1, 1)
)[0]
_DOWN, _ACROSS = np.meshgrid(fft.fftfreq(SIDE), fft.rfftfreq(SIDE), indexing="ij")
_CYCLES = SIDE * np.hypot(_DOWN, _ACROSS)
# What the triangular filter of a thumbnail leaves of white noise.
_NOISE_SHAPE = (2 + np.cos(2 * np.pi * _DOWN)) * (2 + np.cos(2 * np.pi * _ACROSS)) / 9
_EDGES = (1.2, 3.5, 6, 10, 16, 24, 32)
_BANDS = [np.nonzero((low < _CYCLES) & (high >= _CYCLES)) for low, high in pairwise(_EDGES)]
_JUDGED_BANDS = 4
# How far a band's median may lie above the noise by chance. The low bands have few terms.
_CHANCE = np.array([1.3 + 6 / np.sqrt(len(rows)) for rows, _ in _BANDS[:_JUDGED_BANDS]])


class Fit(NamedTuple):
    """`evidence` is the log-likelihood that the candidate adds to the query's brightness, and
    `colour_evidence` to its colours. `misfit` is the share of the query's detail that neither the
    candidate nor noise explains."""

    evidence: float
    colour_evidence: float
    misfit: float

    def is_enough(self, pictures: int) -> bool:
        """The larger the library, the better its best chance likeness."""
        evidence = self.evidence + max(self.colour_evidence, 0) / 2
        return evidence >= 24 + 4 * math.log(pictures) and self.misfit <= MOST_MISFIT

    @property
    def rank(self) -> float:
        return self.evidence + self.colour_evidence


def explain(query: np.ndarray, candidate: np.ndarray) -> Fit:
    """Both are (SIDE, SIDE, 3), from 0 to 255."""
    asked, colours = query.astype(np.float32), candidate.astype(np.float32)
    fit = _explain(asked, colours, SMOOTH_WEIGHT)
    # Under heavy noise the smooth part is most of what is left, and must be fitted well.
    if MOST_MISFIT < fit.misfit < 3 * MOST_MISFIT:
        return min(fit, _explain(asked, colours, 1), key=lambda each: each.misfit)
    return fit


def _explain(asked: np.ndarray, colours: np.ndarray, smooth_weight: float) -> Fit:
    grey = asked @ LUMA
    kernel = _kernel(_detail(grey, smooth_weight), _detail(colours @ LUMA, smooth_weight))
    if kernel is None:
        return Fit(0, 0, 1)
    # Clipped noise bends each channel's tones, and programs weigh the channels differently.
    centred = (colours - colours.mean(axis=(0, 1))) / 64
    terms = np.dstack([centred, centred**2, (centred @ LUMA) ** 3])
    terms = cv2.filter2D(terms, -1, kernel, borderType=cv2.BORDER_REFLECT)
    before, after = _spectra(grey, terms, smooth_weight)
    chroma = [(asked[..., c] - grey, terms[..., c] - terms[..., :3] @ LUMA) for c in (0, 2)]
    colour = sum(
        _evidence(*_spectra(own, theirs[..., None], smooth_weight))
        for own, theirs in chroma
        if np.vdot(_detail(own), _detail(theirs)) > 0
    )
    return Fit(_evidence(before, after), colour, _misfit(before, after))


def _detail(planes: np.ndarray, smooth_weight: float = SMOOTH_WEIGHT) -> np.ndarray:
    """Weaken the smooth part, which would rule a fit and tells the least."""
    smooth = cv2.GaussianBlur(planes, (0, 0), 3, borderType=cv2.BORDER_REFLECT)
    smooth = smooth.reshape(planes.shape)
    return planes - smooth + smooth_weight * (smooth - planes.mean(axis=(0, 1)))


def _kernel(grey: np.ndarray, candidate: np.ndarray) -> np.ndarray | None:
    """The symmetric blur with no negative weight that fits best, or None if that is zero."""
    side = 2 * REACH_PX + 1
    padded = np.pad(candidate, REACH_PX, "symmetric")
    shifts = sliding_window_view(padded, (SIDE, SIDE)).reshape(side**2, SIDE, SIDE)
    half = side**2 // 2 + 1
    pairs = ((shifts[:half] + shifts[::-1][:half]) * _WINDOW).reshape(half, -1)
    normal = (pairs @ pairs.T).astype(np.float64)
    root = linalg.cholesky(normal + (1e-5 * normal.trace() / half + 1e-3) * np.eye(half))
    target = linalg.solve_triangular(root, pairs @ (grey * _WINDOW).ravel(), trans="T")
    weights = np.pad(optimize.nnls(root, target, maxiter=30 * half)[0], (0, half - 1))
    if not weights.any():
        return None
    return ((weights + weights[::-1]) / (2 * weights.sum())).reshape(side, side)


def _spectra(
    plane: np.ndarray, terms: np.ndarray, smooth_weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """A plane's power, and that of what a least-squares mix of `terms` leaves of it."""
    columns = (_detail(terms, smooth_weight) * _WINDOW[..., None]).reshape(SIDE**2, -1)
    target = (_detail(plane, smooth_weight) * _WINDOW).ravel()
    mix = np.linalg.lstsq(columns, target, rcond=1e-4)[0]
    return _power(plane), _power(plane - terms @ mix)


def _power(plane: np.ndarray) -> np.ndarray:
    windowed = (plane * _WINDOW).ravel()
    rest = windowed - _TRENDS @ (windowed @ _TRENDS)
    return np.abs(fft.rfft2(rest.reshape(SIDE, SIDE), norm="ortho")) ** 2 / _NOISE_SHAPE


def _evidence(before: np.ndarray, after: np.ndarray) -> float:
    """With heavy-tailed errors, so that the peaks of periodic noise count for nothing."""
    total = 0.0
    for band in _BANDS:
        scale = np.median(after[band]) + ROUNDING**2
        total += np.log((before[band] + scale) / (after[band] + scale)).sum()
    return float(total)


def _misfit(before: np.ndarray, after: np.ndarray) -> float:
    had, left = (np.array([np.median(power[b]) for b in _BANDS]) for power in (before, after))
    noise = left[_JUDGED_BANDS - 1 :].min() + ROUNDING**2
    # Pictures have about as much detail in each octave, if power is weighted by frequency squared.
    weights = np.square(_EDGES[1 : _JUDGED_BANDS + 1])
    excess = np.maximum(left[:_JUDGED_BANDS] - _CHANCE * noise, 0)
    detail = np.maximum(had[:_JUDGED_BANDS] - noise, 0)
    return float(min(weights @ excess / (weights @ detail + 1e-9), 1))


def without_waves(query: np.ndarray) -> np.ndarray | None:
    """The query less its periodic noise, or None if it shows none."""
    fine = 4 * SIDE
    down, across = np.meshgrid(fft.fftfreq(fine), fft.rfftfreq(fine), indexing="ij")
    cycles = SIDE * np.hypot(down, across)
    rest = None
    for _ in range(MOST_WAVES):
        colours = query.astype(np.float32) if rest is None else rest
        detail = _detail(colours)
        power = np.abs(fft.rfft2(detail @ LUMA * _WINDOW, (fine, fine))) ** 2
        peak = np.argmax(power * (cycles >= FEWEST_WAVE_CYCLES))
        ring = np.abs(cycles - cycles.flat[peak]) < 1
        if power.flat[peak] <= WAVE_PROMINENCE * np.median(power[ring]):
            break
        phase = 2 * np.pi * (down.flat[peak] * _Y + across.flat[peak] * _X)
        # The sloping terms make up for the error of the frequency.
        waves = np.column_stack([f(phase) * by for f in (np.cos, np.sin) for by in (1, _X, _Y)])
        weight = _WINDOW.reshape(-1, 1)
        columns = _detail(waves.reshape(SIDE, SIDE, -1)).reshape(SIDE**2, -1)
        mix = np.linalg.lstsq(columns * weight, detail.reshape(-1, 3) * weight, rcond=1e-4)[0]
        rest = (colours - (waves @ mix).reshape(colours.shape)).astype(np.float32)
    return rest


def aligned(query: np.ndarray, candidate: np.ndarray) -> np.ndarray | None:
    """The candidate, cut as the query's borders were, or None if no slight crop would do."""
    asked, known = (_detail(picture @ LUMA) for picture in (query, candidate))
    warp: np.ndarray = np.eye(2, 3, dtype=np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-4)
    try:
        warp = cv2.findTransformECC(asked, known, warp, cv2.MOTION_AFFINE, stop)[1]
    except cv2.error:  # which is how it says that they have nothing in common
        return None
    middle = np.full(2, (SIDE - 1) / 2)
    shift_px = np.abs(warp @ [*middle, 1] - middle).max()
    zoom, shear = np.abs(warp.diagonal() - 1).max(), max(abs(warp[0, 1]), abs(warp[1, 0]))
    if not (shift_px <= MOST_SHIFT_PX and zoom <= MOST_ZOOM and shear <= MOST_SHEAR):
        return None
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    colours = candidate.astype(np.float32)
    return cv2.warpAffine(colours, warp, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT)
