"""What a site's colours say about each of its days. Labels play no part."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter, minimum_filter1d

from ml.crops.sequence.chain import day_numbers, each_series

OFFSETS_DAYS = (6, 12, 24, 48)
WINDOWS_DAYS = (15, 45, 120)
LEVELS = (0.25, 0.6)  # of the site's range
FARTHEST_DAYS = 150
YEAR_DAYS = 365.25
# A bare field's flat curve must not be stretched into seasons: this share of its level at least.
LEAST_RANGE = 0.1


def curve_features(values: np.ndarray, days: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """(n, d), from a curve of (n,) values that may have gaps. NaN for a site that has none."""
    parts = [
        (rows, _of_site(values[rows], day_numbers(days[rows])))
        for rows in each_series(days, sites)
        if np.isfinite(values[rows]).any()
    ]
    features = np.full((len(values), parts[0][1].shape[1]), np.nan, np.float32)
    for rows, part in parts:
        features[rows] = part
    return features


def _of_site(values: np.ndarray, days: np.ndarray) -> np.ndarray:
    known, at = np.isfinite(values), days - days[0]
    daily = np.interp(np.arange(at[-1] + 1), at[known], values[known])
    steady = median_filter(daily, 7, mode="nearest")
    low, high = np.quantile(steady[at[known]], [0.1, 0.97])
    span = max(high - low, LEAST_RANGE * high, 1e-6)
    raw, level = (daily - low) / span, (steady - low) / span

    def shifted(curve: np.ndarray, offset: int) -> np.ndarray:
        return curve[np.clip(at + offset, 0, at[-1])]

    now = level[at]
    turn = 2 * np.pi * days / YEAR_DAYS
    columns = [daily[at], daily[at] - low, raw[at], now, np.sin(turn), np.cos(turn)]
    for sigma in (3, 8, 20):
        columns.append(gaussian_filter1d(level, sigma, order=1, mode="nearest")[at] * sigma)
    for sign in (-1, 1):
        columns.append(shifted(raw, 3 * sign) - raw[at])
        for offset in OFFSETS_DAYS:
            other = shifted(level, sign * offset)
            columns += [other, other - now]
        for window in WINDOWS_DAYS:
            # The origin puts the whole window on one side of the day.
            side = {
                "size": 2 * (window // 2) + 1,
                "origin": -sign * (window // 2),
                "mode": "nearest",
            }
            top, bottom = maximum_filter1d(level, **side)[at], minimum_filter1d(level, **side)[at]
            columns += [top, top - now, now - bottom, (now - bottom) / (top - bottom + 0.1)]
        above = [level > threshold for threshold in LEVELS]
        peaks = (level == maximum_filter1d(level, 61, mode="nearest")) & above[0]
        for marked in (peaks, *above, ~above[0]):
            columns.append(np.sqrt(_days_to(np.flatnonzero(marked), at, sign)))
    return np.column_stack(columns)


def _days_to(marked: np.ndarray, at: np.ndarray, sign: int) -> np.ndarray:
    """From each day of `at` to the nearest of `marked`, after it (1) or before it (-1)."""
    ahead = np.append(np.sort(sign * marked), np.inf)
    return np.minimum(ahead[np.searchsorted(ahead, sign * at)] - sign * at, FARTHEST_DAYS)
