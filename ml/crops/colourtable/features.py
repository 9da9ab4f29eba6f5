"""The features of each day of a record. They come from colours, dates and sites alone."""

from typing import Literal, get_args

import numpy as np

from ml.crops.colourtable import curves
from ml.crops.sequence.chain import day_numbers, each_series

VERSION = 1

# The channel whose course through the season is read: the first that a record has.
Lead = Literal["gcc", "rcc", "brightness"]

# A day has the first so many features: of the curve; and of its own hue; and of its brightness.
WIDTHS = (curves.FEATURES, curves.FEATURES + 10, curves.FEATURES + 11)
# A day that is farther than this from any value of the curve has no features.
REACH_DAYS = 10


def lead_curves(colours: np.ndarray) -> dict[Lead, np.ndarray]:
    """Those that have any value, best first, from (n, CHANNELS). Each swings about as GCC does."""
    curve, _, rcc, brightness = colours.T
    options = zip(get_args(Lead), (curve, -rcc, -np.log(brightness) / 10), strict=True)
    return {lead: values for lead, values in options if np.isfinite(values).any()}


def measure(
    curve: np.ndarray, colours: np.ndarray, days: np.ndarray, sites: np.ndarray
) -> np.ndarray:
    """(n, WIDTHS[-1]), with NaN for what a day lacks."""
    features = np.full((len(days), WIDTHS[-1]), np.nan, np.float32)
    for rows in each_series(days, sites):
        numbers, known = day_numbers(days[rows]), np.isfinite(curve[rows])
        if not known.any():
            continue
        own = _own_colour(colours[rows], numbers - numbers[0])
        features[rows] = np.column_stack([curves.curve_features(curve[rows], numbers), *own])
        first = np.searchsorted(numbers[known], numbers - REACH_DAYS)
        last = np.searchsorted(numbers[known], numbers + REACH_DAYS, side="right")
        features[rows[first == last]] = np.nan
    return features


def _own_colour(colours: np.ndarray, at: np.ndarray) -> list[np.ndarray]:
    """Each day's own values, some also against the site's usual ones, which cancels its camera."""

    def unusual(values: np.ndarray) -> np.ndarray:
        if np.isnan(values).all():
            return values
        return values - curves.running_quantile(values, at, 0.5)[at]

    curve, gcc, rcc, brightness = colours.T
    bcc = 1 - gcc - rcc
    hues = [rcc, bcc, gcc - rcc, rcc - bcc]
    dullness = np.where(np.isnan(curve), 0, gcc - curve)
    return [dullness, gcc - bcc, *hues, *map(unusual, hues), unusual(np.log(brightness))]
