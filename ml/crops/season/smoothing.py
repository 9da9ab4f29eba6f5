"""A daily curve through noisy greenness values: Whittaker's smoother, after removing spikes."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.linalg import solveh_banded
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

FEWEST_VALUES = 5
REPLICATES = 200

_BANDWIDTHS_DAYS = (2.0, 3.0, 4.5, 7.0, 10.0)
_FOLDS = 5
_WEATHER_DAYS = 3  # errors this close together are not independent
_SPIKE_DAYS = 6
_SMALLEST_SPIKE = 0.01


class Curve(NamedTuple):
    """One stretch without a long gap, with a value for each day from `start` on."""

    start: int
    values: np.ndarray
    replicates: np.ndarray  # (REPLICATES, days): curves that other weather might have given
    observed: np.ndarray  # the days behind it, counted from `start`
    spikes: np.ndarray  # the days left out, counted likewise
    error: float  # the usual standard error of a value


def stretches(days: np.ndarray, longest_gap_days: float) -> list[np.ndarray]:
    """Indices of the ascending `days`, split at long gaps. Monthly visits leave no gaps."""
    steps = np.diff(days)
    usual = min(np.median(steps), 31) if len(steps) else 0
    breaks = np.flatnonzero(steps > max(longest_gap_days, 2.2 * usual)) + 1
    return np.split(np.arange(len(days)), breaks)


def find_spikes(days: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Hampel's test. A running median follows any ramp or step, so a harvest is no spike.

    Fog, rain and snow pull greenness down, so dips are judged more strictly than peaks.
    """
    reach = int(_SPIKE_DAYS / np.median(np.diff(days)))
    if reach < 1:  # so sparse that one high value may be a real peak
        return values < median_filter(values, 3, mode="nearest") - 0.4 * np.ptp(values)
    noise = 1.4826 * np.median(np.abs(np.diff(values, 2))) / np.sqrt(6)
    excess = values - median_filter(values, 2 * reach + 1, mode="nearest")
    return (excess < -max(3 * noise, _SMALLEST_SPIKE)) | (
        excess > max(4 * noise, 2 * _SMALLEST_SPIKE)
    )


def whittaker(days: np.ndarray, values: np.ndarray, length: int, stiffness: float) -> np.ndarray:
    """The `length` daily z that minimise |values - z[days]|² + stiffness |z''|² (Eilers 2003).

    `values` is (n,), or (n, k) for k series.
    """
    ones = np.ones(length - 2)
    bands = np.zeros((3, length))
    for band, weights in enumerate(([1, 4, 1], [-2, -2], [1])):
        bands[band, : length - band] = stiffness * np.convolve(ones, weights)
    bands[0, days] += 1
    known = np.zeros((length, *values.shape[1:]))
    known[days] = values
    return solveh_banded(bands, known, lower=True)


def smooth(days: np.ndarray, values: np.ndarray) -> Curve:
    """`days` are distinct ascending integers, `FEWEST_VALUES` or more."""
    start, length = int(days[0]), int(days[-1] - days[0] + 1)
    spikes = find_spikes(days, values)
    x, y = days[~spikes] - start, values[~spikes]
    # The smoother's kernel is (stiffness × spacing) ** 0.25 days wide (Silverman 1984).
    spacing = np.median(np.diff(x))
    # Holding out sparse values tests the guess across a gap, which favours too stiff a curve.
    widths = _BANDWIDTHS_DAYS if spacing <= _SPIKE_DAYS else _BANDWIDTHS_DAYS[:3]
    options = [width**4 / spacing for width in widths]
    errors = [_held_out_errors(x, y, length, stiffness) for stiffness in options]
    best = int(np.argmin([np.abs(error).mean() for error in errors]))

    # A stiff curve rings beside a sudden step, which would pass for a higher peak.
    lowest, highest = minimum_filter1d(y, 7), maximum_filter1d(y, 7)
    fitted = whittaker(x, y, length, options[best])[x].clip(lowest, highest)
    # A wild bootstrap: each spell of weather keeps its errors, or has their opposite.
    spell = x // (2 * _WEATHER_DAYS)
    signs = np.random.default_rng(0).choice([-1, 1], (spell[-1] + 1, REPLICATES))
    shaken = whittaker(x, errors[best][:, None] * signs[spell], length, options[best])[x]
    # A sparse value's error is mostly a step of the season itself, whose opposite cannot be.
    spare = np.median(np.abs(errors[best]))
    others = (fitted[:, None] + shaken).clip(lowest[:, None] - spare, highest[:, None] + spare)
    # Between two observed days a curve stays between their values, so no gap holds a season.
    curves = np.column_stack([fitted, others])
    daily = PchipInterpolator(x, curves)(np.arange(length)).T
    error = float(np.median(shaken.std(axis=1)))
    return Curve(start, daily[0], daily[1:], x, days[spikes] - start, error)


def _held_out_errors(x: np.ndarray, y: np.ndarray, length: int, stiffness: float) -> np.ndarray:
    spells = np.unique(x // _WEATHER_DAYS, return_inverse=True)[1]
    folds = (spells if spells[-1] >= _FOLDS else np.arange(len(x))) % _FOLDS
    errors = np.zeros(len(x))
    for fold in np.unique(folds):
        held = folds == fold
        errors[held] = y[held] - whittaker(x[~held], y[~held], length, stiffness)[x[held]]
    return errors
