"""What the shape of a site's curve says about each of its days."""

from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.signal import find_peaks

YEAR_DAYS = 365.25
# A bare field's flat curve must not be stretched into seasons: its range is at least this, in GCC.
LEAST_RANGE = 0.04
NOISE = 0.003  # of a daily GCC
PROMINENCE = 0.25  # of the site's range, for a hump to count as a crop of its own
FARTHEST_DAYS = 150
FEATURES = 89


def curve_features(values: np.ndarray, days: np.ndarray) -> np.ndarray:
    """(n, FEATURES), from one site's values, (n,), on rising day numbers. NaN is filled in."""
    known, at = np.isfinite(values), days - days[0]
    daily = np.interp(np.arange(at[-1] + 1), at[known], values[known])
    low, high = (running_quantile(values, at, share) for share in (0.15, 0.97))
    span = np.maximum(high - low, LEAST_RANGE)
    raw = (daily - low) / span
    level = (ndimage.median_filter(daily, 7, mode="nearest") - low) / span
    turn = 2 * np.pi * (days[0] + np.arange(len(daily))) / YEAR_DAYS
    columns = [daily, daily - low, raw, level, low, high - low, np.sin(turn), np.cos(turn)]
    columns += [_blurred(level, sigma, order=1) for sigma in (3, 8, 20)]
    columns += [_blurred(raw, 150), _blurred(raw, 6, order=2), _magnified(daily - low)]
    columns.append(_magnified(daily - ndimage.percentile_filter(daily, 20, 181)))
    for sign in (-1, 1):
        columns += [_shifted(raw, 3 * sign) - raw, *_outline(level, sign), *_detail(daily, sign)]
    return np.column_stack([column[at] for column in (*columns, *_in_season(level))])


def running_quantile(values: np.ndarray, at: np.ndarray, share: float) -> np.ndarray:
    """For every day up to `at[-1]`, of the values within a year: cameras drift and are replaced."""
    known, days = np.isfinite(values), np.arange(at[-1] + 1)
    values, at = values[known], at[known]
    knots = at[np.unique(at // 30, return_index=True)[1]]
    starts, ends = np.searchsorted(at, [knots - YEAR_DAYS, knots + YEAR_DAYS])
    quantiles = [np.quantile(values[a:b], share) for a, b in zip(starts, ends, strict=True)]
    return np.interp(days, knots, quantiles)


def _blurred(curve: np.ndarray, sigma_days: float, order: int = 0) -> np.ndarray:
    return ndimage.gaussian_filter1d(curve, sigma_days, order=order, mode="nearest")


def _shifted(curve: np.ndarray, days: int) -> np.ndarray:
    return curve[np.clip(np.arange(len(curve)) + days, 0, len(curve) - 1)]


def _lowest(curve: np.ndarray, days: int, sign: int) -> np.ndarray:
    """Within an even number of `days` after each day (1), or before it (-1)."""
    return ndimage.minimum_filter1d(curve, days + 1, origin=-sign * days // 2, mode="nearest")


def _magnified(change: np.ndarray) -> np.ndarray:
    """Emergence and harvest move the curve by little more than its noise."""
    return np.arcsinh(change / NOISE)


def _outline(level: np.ndarray, sign: int) -> list[np.ndarray]:
    """The course of the season ahead (1) or behind (-1), in units of the site's range."""
    columns = []
    for days in (6, 12, 24, 48):
        other = _shifted(level, sign * days)
        columns += [other, other - level]
    for days in (14, 44, 120):
        top, bottom = -_lowest(-level, days, sign), _lowest(level, days, sign)
        columns += [top, top - level, level - bottom, (level - bottom) / (top - bottom + 0.1)]
    growing = level > 0.25
    peaks = growing & (level == ndimage.maximum_filter1d(level, 61, mode="nearest"))
    today = sign * np.arange(len(level))
    for marked in (peaks, growing, level > 0.6, ~growing):
        coming = np.append(np.sort(today[marked]), np.inf)
        wait = coming[np.searchsorted(coming, today)] - today
        columns.append(np.sqrt(np.minimum(wait, FARTHEST_DAYS)))
    return columns


def _detail(daily: np.ndarray, sign: int) -> list[np.ndarray]:
    """Small changes ahead or behind, in GCC, and the curve's roughness there."""
    smooth = _blurred(daily, 2)
    steps = np.abs(_shifted(daily, 1) - _shifted(daily, -1)) / 2
    return [
        *(_magnified(smooth - _lowest(smooth, days, sign)) for days in (20, 60, 150)),
        *(_magnified(_shifted(smooth, sign * days) - smooth) for days in (6, 15, 40)),
        np.log(ndimage.uniform_filter1d(steps, 21, origin=-sign * 10) + 1e-4),
    ]


def _in_season(level: np.ndarray) -> np.ndarray:
    """Where each day lies in its own hump, which runs from trough to trough: (10, days)."""
    smooth = _blurred(level, 3)
    # Padding lets a record begin or end on a peak.
    peaks = find_peaks(np.pad(smooth, 1, constant_values=-1), prominence=PROMINENCE)[0] - 1
    parts = []
    for hump in np.split(level, [a + smooth[a:b].argmin() for a, b in pairwise(peaks)]):
        peak, day = hump.argmax(), np.arange(len(hump))
        base = np.where(day <= peak, hump[: peak + 1].min(), hump[peak:].min()).clip(0)
        share = ((hump - base) / ((hump[peak] - base).clip(0) + 0.02)).clip(0, 1)
        columns = [np.full(len(hump), hump[peak]), share, np.where(day <= peak, share, 2 - share)]
        columns.append(np.cumsum(share) / (share.sum() + 1e-6))
        for threshold in (0.15, 0.5, 0.85):
            rise = np.flatnonzero(np.append(True, share[:peak] < threshold))[-1]
            fall = peak + np.append(share[peak:] < threshold, True).argmax()
            columns += [np.tanh((day - rise) / 30), np.tanh((day - fall) / 30)]
        parts.append(columns)
    return np.hstack(parts)
