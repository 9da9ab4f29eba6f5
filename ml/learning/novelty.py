"""Telling that something is unlike all that a model learned from, by its nearest neighbour."""

from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

MOST_KNOWN = 500  # training items whose features a model keeps
STRANGER = 1.2  # times the furthest that a training item is from its nearest other

Metric = Literal["direction", "place"]


def kept_rows(n: int) -> list[int]:
    """Which of n training items a model keeps."""
    return list(range(0, n, -(-n // MOST_KNOWN)))


def distances(x: np.ndarray, known: np.ndarray, metric: Metric = "direction") -> np.ndarray:
    """(len(x), len(known)). Between directions, which suit a network's features, it is 0 to 2."""
    if metric == "place":
        return cdist(x, known)
    return np.sqrt(2 * np.nan_to_num(cdist(x, known, "cosine"), nan=1).clip(0))


def reach(
    x: np.ndarray, units: np.ndarray, metric: Metric = "direction", usual_share: float = 1
) -> float:
    """The distance from the kept rows of `x`, (n, d), that is still familiar.

    Items that are equal in `units`, (n,), are no measure of each other. A `usual_share` under 1
    keeps a few odd training items from making everything familiar.
    """
    kept = kept_rows(len(x))
    apart = distances(x, x[kept], metric)
    furthest = 2 if metric == "direction" else apart.max()
    apart[units[:, None] == units[kept]] = furthest
    return STRANGER * float(np.quantile(apart.min(axis=1), usual_share))
