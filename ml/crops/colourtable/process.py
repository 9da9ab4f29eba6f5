"""Classes by Gaussian-process regression on one-hot targets, with a length for each feature.

Labels from one site err together, and more so within a month: one person judged one crop. The
noise model says so, which keeps a site's quirks out of what is carried to the next site.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from ml.core import limits

Arrays = dict[str, np.ndarray]

# Variances, against 1 for what all sites share.
NOISE_OF_A_DAY = 0.1
NOISE_OF_A_MONTH = 0.15
NOISE_OF_A_SITE = 0.15
MONTH_DAYS = 30

STEPS = (0.4, 0.3, 0.25, 0.2, 0.1)  # the most that each round moves a feature's log weight
PRIOR_SD = 0.7  # of a log weight, so that a few labels leave the features nearly equal
CLIP_SD = 4
_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Examples:
    """n labelled days."""

    x: np.ndarray  # (n, d), NaN where unknown
    truth: np.ndarray  # (n,) class numbers
    sites: np.ndarray  # (n,) numbers
    days: np.ndarray  # (n,) numbers

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.x[rows], self.truth[rows], self.sites[rows], self.days[rows])


def fit(examples: Examples, classes: int, widths: Sequence[int]) -> Arrays:
    """One set of weights for each of `widths`, using the first so many features."""
    examples = examples.take(_evenly(examples.truth, limits.COLOUR_TABLE_EXAMPLES))
    x = np.ma.masked_invalid(examples.x[:, : widths[-1]].astype(float))
    deviation = x.std(axis=0).filled(0)
    arrays = {
        "mean": x.mean(axis=0).filled(0),
        "deviation": np.where(deviation > 1e-7, deviation, 1),
    }
    z = _standard(arrays, examples.x)
    targets = np.eye(classes, dtype=np.float32)[examples.truth] - np.float32(1 / classes)
    together = examples.sites[:, None] == examples.sites
    apart = np.abs(examples.days[:, None] - examples.days)
    noise = NOISE_OF_A_MONTH * together * np.exp(-apart / MONTH_DAYS)
    noise = (noise + NOISE_OF_A_DAY * np.eye(len(z))).astype(np.float32)
    kinship = (1 + NOISE_OF_A_SITE * together).astype(np.float32)
    relevance = _relevance(z, targets, kinship, noise)
    weights = []
    for width in widths:
        points = _weighted(z, relevance[:width])
        covariance = np.exp(-_distances(points, points)) * kinship + noise
        weights.append(cho_solve(cho_factor(covariance), targets))
    arrays |= {"relevance": relevance, "points": z, "weights": np.array(weights)}
    return {name: array.astype(float) for name, array in arrays.items()}


def scores(arrays: Arrays, x: np.ndarray, widths: Sequence[int]) -> np.ndarray:
    """(n, classes), each row by the widest features that it has; NaN if it has none."""
    found = np.full((len(x), arrays["weights"].shape[2]), np.nan)
    widest = sum(np.isfinite(x[:, :width]).all(axis=1) for width in widths) - 1
    for view, width in enumerate(widths):
        relevance, rows = arrays["relevance"][:width], np.flatnonzero(widest == view)
        points = _weighted(arrays["points"], relevance)
        for start in range(0, len(rows), _CHUNK_ROWS):
            part = rows[start : start + _CHUNK_ROWS]
            z = _weighted(_standard(arrays, x[part]), relevance)
            found[part] = np.exp(-_distances(z, points)) @ arrays["weights"][view]
    return found


def shapes(points: int, classes: int, widths: Sequence[int]) -> dict[str, tuple[int, ...]]:
    each: dict[str, tuple[int, ...]] = dict.fromkeys(
        ("mean", "deviation", "relevance"), (widths[-1],)
    )
    return each | {"points": (points, widths[-1]), "weights": (len(widths), points, classes)}


def _evenly(truth: np.ndarray, most: int) -> np.ndarray:
    """About `most` rows, at even steps through each class: neighbouring days say the same."""
    step = max(len(truth) / most, 1)
    members = (np.flatnonzero(truth == label) for label in np.unique(truth))
    return np.sort(np.concatenate([m[np.arange(0, len(m), step).astype(int)] for m in members]))


def _standard(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    z = (x[:, : len(arrays["mean"])] - arrays["mean"]) / arrays["deviation"]
    return np.nan_to_num(z).clip(-CLIP_SD, CLIP_SD).astype(np.float32)


def _weighted(z: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Scaled so that two days are about 1 apart."""
    return z[:, : len(relevance)] * (relevance / np.sqrt(2 * np.sum(relevance**2)))


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T
    return np.sqrt(np.maximum(squares, 0))


def _relevance(
    z: np.ndarray, targets: np.ndarray, kinship: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Each feature's weight, (d,), by a few bounded steps up the marginal likelihood."""
    logs = np.zeros(z.shape[1], np.float32)
    for step in STEPS:
        slope = likelihood_slope(z, logs, targets, kinship, noise) - logs / PRIOR_SD**2
        logs += step * np.tanh(slope / 2)
    return np.exp(logs)


def likelihood_slope(
    z: np.ndarray, logs: np.ndarray, targets: np.ndarray, kinship: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """The log marginal likelihood's gradient in the log weights, at the likeliest amplitude."""
    points = _weighted(z, np.exp(logs))
    distances = _distances(points, points)
    signal = np.exp(-distances) * kinship
    lower = np.tril(lapack.spotri(cho_factor(signal + noise, lower=True)[0], lower=True)[0])
    inverse = lower + np.tril(lower, -1).T
    weights = inverse @ targets
    free = targets.shape[1] - 1  # each row of targets sums to zero
    amplitude = np.sum(weights * targets) / (len(z) * free)
    pull = (weights @ weights.T / amplitude - free * inverse) * signal / np.maximum(distances, 1e-2)
    np.fill_diagonal(pull, 0)
    slope = np.sum(points * (pull @ points), axis=0) - pull.sum(axis=1) @ points**2
    # Weighting one feature up scales all the others down.
    return slope - slope.sum() * np.exp(2 * logs) / np.sum(np.exp(2 * logs))
