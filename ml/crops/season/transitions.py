"""The seasons of a smoothed curve, and the days on which each passes 10, 25 and 50% of its height.

As in PhenoCam's method (Richardson et al. 2018), a rise and a fall share the season's peak, and
each has its own baseline.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from ml.crops.season.smoothing import Curve

LEVELS = (10, 25, 50)
SHARE_OF_RANGE = 0.25  # a smaller bump, beside the site's other seasons, is weeds or wet soil
UNSEEN_DAYS = 7  # a date in a longer gap could lie anywhere in it

_BASELINE_DAYS = 60
_LEVELLED = 0.3  # of the steepest slope; a logistic curve has then made 92% of its way
_SLOPE_DAYS = 6


class Transition(NamedTuple):
    """Days are on the scale of the curve's `start`. The interval is of 95%."""

    direction: str
    level: int
    day: int
    earliest: int
    latest: int
    gcc: float
    gap_days: int  # of the gap in which it lies, or 0


class Season(NamedTuple):
    """A rise or fall that the record does not show from baseline to peak has no transitions.

    `note` then says so.
    """

    peak_day: int
    peak_gcc: float
    amplitude: float
    transitions: list[Transition]
    note: str

    def day(self, direction: str, level: int = 50) -> int | None:
        return next((t.day for t in self.transitions if t[:2] == (direction, level)), None)


def find_seasons(curves: Sequence[Curve], least_amplitude: float) -> list[Season]:
    """The seasons of one site, whose record is these stretches."""
    if not curves:
        return []
    low, high = np.percentile(np.concatenate([curve.values for curve in curves]), (2, 98))
    least = max(least_amplitude, SHARE_OF_RANGE * (high - low))
    return [season for curve in curves for season in _seasons(curve, least)]


def _seasons(curve: Curve, least: float) -> list[Season]:
    y, last = curve.values, len(curve.values) - 1
    # Noise alone spans some 5 standard errors, and more where a record begins or ends.
    least = max(least, 9 * curve.error)
    peaks = _peaks(y, least)
    seasons = []
    for peak, (before, after) in zip(peaks, _troughs(y, peaks), strict=True):
        amplitude = float(y[peak] - min(y[before], y[after]))
        within = curve.observed[(curve.observed >= before) & (curve.observed <= after)]
        if np.count_nonzero(y[within] > y[peak] - 0.75 * amplitude) < 2:
            continue
        transitions, notes = [], []
        for direction, step, trough in (("rising", 1, before), ("falling", -1, after)):
            days = np.arange(trough, peak + step, step)
            if y[peak] - y[trough] < max(least, amplitude / 3):
                notes.append(f"No {'rise' if step > 0 else 'fall'} is in the record.")
            elif not _is_whole(y, days, last):
                notes.append(f"The record breaks off in the {'rise' if step > 0 else 'fall'}.")
            else:
                transitions += _transitions(curve, days, direction)
        transitions.sort(key=lambda found: found.day)
        seasons.append(
            Season(curve.start + peak, float(y[peak]), amplitude, transitions, " ".join(notes))
        )
    return seasons


def _troughs(y: np.ndarray, peaks: Sequence[int]) -> list[tuple[int, int]]:
    """The lowest day before and after each peak, as far as its neighbours."""
    edges = [0, *peaks, len(y) - 1]
    lows = [a + int(y[a : b + 1].argmin()) for a, b in itertools.pairwise(edges)]
    return list(itertools.pairwise(lows))


def _peaks(y: np.ndarray, least: float) -> list[int]:
    """Two peaks are one season unless the curve falls half way down from the lower between them."""
    # The record may begin or end in a season. The tilt puts equal peaks in an order.
    padded = np.pad(y + 1e-12 * np.arange(len(y)), 1, constant_values=y.min())
    peaks = (find_peaks(padded, prominence=least)[0] - 1).tolist()
    while len(peaks) > 1:
        troughs, tops = y[np.array(_troughs(y, peaks))], y[peaks]
        lower = np.minimum(tops[:-1], tops[1:])
        ground = np.minimum(troughs[:-1, 0], troughs[1:, 1])
        depths = (lower - troughs[:-1, 1]) / np.maximum(lower - ground, 1e-9)
        pair = int(depths.argmin())
        if depths[pair] >= 0.5:
            break
        del peaks[pair + int(tops[pair + 1] < tops[pair])]
    return peaks


def _is_whole(y: np.ndarray, days: np.ndarray, last: int) -> bool:
    """Where the record stops while the curve still moves, the amplitude is not known."""
    limb = y[days]
    span = min(_SLOPE_DAYS, len(limb) - 1)
    slopes = limb[span:] - limb[:-span]
    shares = (limb - limb[0]) / (limb[-1] - limb[0])
    near = {0: slopes[shares[:-span] < 0.3], -1: slopes[shares[span:] > 0.7]}
    return all(0 < days[end] < last or near[end].min() < _LEVELLED * slopes.max() for end in near)


def _crossings(limbs: np.ndarray, error: float) -> tuple[np.ndarray, np.ndarray]:
    """For k rising limbs (k, n): where each passes the `LEVELS`, and its value there, (3, k)."""
    rows, places = np.arange(len(limbs)), np.arange(limbs.shape[1])
    # The very lowest and highest wiggles lie beyond the true levels, so take those about them.
    margin = min(4 * error, 0.1 * np.ptp(limbs[0]))
    low = limbs.mean(axis=1, where=limbs <= limbs.min(axis=1, keepdims=True) + margin)
    high = limbs.mean(axis=1, where=limbs >= limbs.max(axis=1, keepdims=True) - margin)
    thresholds = low + np.array(LEVELS)[:, None] / 100 * (high - low)
    below = _last_below(limbs, thresholds[-1])
    found = []
    for threshold in thresholds[::-1]:
        under = (limbs <= threshold[:, None]) & (places <= below[:, None])
        below = np.minimum((under * places).max(axis=1), len(places) - 2)
        a, b = limbs[rows, below], limbs[rows, below + 1]
        found.append(below + ((threshold - a) / np.maximum(b - a, 1e-12)).clip(0, 1))
    return np.array(found[::-1]), thresholds


def _last_below(limbs: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Of several crossings, the one that best parts low days from high days."""
    return np.cumsum(limbs - threshold[..., None], axis=-1).argmin(axis=-1)


def _transitions(curve: Curve, days: np.ndarray, direction: str) -> list[Transition]:
    """`days` run from the trough to the peak, so backwards for a fall."""
    limb = curve.values[days]
    # The baseline is what the field looked like before it greened, not under last winter's snow.
    shares = np.array([0.25, 0.5, 0.75])
    quarter, half, most = _last_below(limb, limb[0] + shares * np.ptp(limb))
    days = days[max(0, half - max(_BASELINE_DAYS, 6 * min(most - half, half - quarter))) :]
    limbs = np.vstack([curve.values[days], curve.replicates[:, days]])
    places, thresholds = _crossings(limbs, curve.error)
    crossings = days[0] + places * (days[1] - days[0])
    found = []
    for level, row, gcc in zip(LEVELS, crossings, thresholds[:, 0], strict=True):
        day, (earliest, latest) = round(row[0]), np.percentile(row[1:], (2.5, 97.5))
        # The replicates' bias may be the date's own, so the interval reaches as far the other way.
        room = max(abs(row[0] - crossings[-1, 0]), 3)
        back, on = np.minimum((latest - row[0], row[0] - earliest), room)
        earliest, latest = min(earliest, row[0] - back), max(latest, row[0] + on)
        earliest, latest = min(np.floor(earliest), day - 1), max(np.ceil(latest), day + 1)
        after = np.clip(np.searchsorted(curve.observed, row[0]), 1, len(curve.observed) - 1)
        seen, again = curve.observed[after - 1 : after + 1]
        gap = int(again - seen) if again - seen > UNSEEN_DAYS else 0
        if gap:
            earliest, latest = min(earliest, seen), max(latest, again)
        day, earliest, latest = (curve.start + int(value) for value in (day, earliest, latest))
        found.append(Transition(direction, level, day, earliest, latest, float(gcc), gap))
    return found
