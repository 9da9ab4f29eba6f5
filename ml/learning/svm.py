"""Support vector machines, one for each pair of classes, with the SVM-KM toolbox's kernels."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from ml.learning.knn import squared_distances

C = 10_000.0
SIGMA = 1.0
DEGREE = 2

# The most work for one fit, as the sum over pairs of classes of their points cubed.
WORK = 10**9
SMALLEST_COEFFICIENT = 1e-6


def _heavy_tailed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """exp(-Σ|aᵖ - bᵖ|ᵠ) with p = q = 1."""
    total, gap = np.zeros((2, len(a), len(b)))
    for column_a, column_b in zip(a.T.copy(), b.T.copy(), strict=True):
        total -= np.abs(np.subtract.outer(column_a, column_b, out=gap), out=gap)
    return np.exp(total, out=total)


# Each takes (n, d) and (m, d), and gives (n, m).
KERNELS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "gaussian": lambda a, b: np.exp(squared_distances(a, b) / (-2 * SIGMA**2)),
    "poly": lambda a, b: (a @ b.T + 1) ** DEGREE,
    "polyhomog": lambda a, b: (a @ b.T) ** DEGREE,
    "htrbf": _heavy_tailed,
}


def fit(x: np.ndarray, y: np.ndarray, kernel: str, seed: int) -> dict[str, np.ndarray]:
    """`x` is (n, d); `y` is (n,) and holds every class from 0 up. The layout is libsvm's."""
    from ml.learning.interior_point import maximise_margin

    rng = np.random.default_rng(seed)
    members = [
        np.sort(rng.permutation(np.flatnonzero(y == label))[:size])
        for label, size in enumerate(sample_sizes(y))
    ]
    coefficients, intercepts = np.zeros((len(members) - 1, len(x))), []
    for i, j in combinations(range(len(members)), 2):
        rows = np.concatenate([members[i], members[j]])
        sign = np.where(y[rows] == i, 1.0, -1.0)
        q = KERNELS[kernel](x[rows], x[rows]) * sign * sign[:, None]
        alpha, intercept = maximise_margin(q, sign, C)
        coefficients[np.where(sign > 0, j - 1, i), rows] = sign * alpha
        intercepts.append(intercept)
    support = np.abs(coefficients).max(axis=0) > SMALLEST_COEFFICIENT
    return {
        "points": x[support],
        "point_class": y[support],
        "coefficients": coefficients[:, support],
        "intercepts": np.array(intercepts),
    }


def sample_sizes(y: np.ndarray) -> np.ndarray:
    """How many of each class a fit uses: all, or the same share of each to stay within `WORK`."""
    sizes = np.bincount(y)
    work = np.sum(np.triu(sizes[:, None] + sizes, 1).astype(float) ** 3)
    return np.ceil(sizes * min(1, np.cbrt(WORK / work))).astype(int)


def decide(
    arrays: dict[str, np.ndarray], x: np.ndarray, kernel: str
) -> tuple[np.ndarray, np.ndarray]:
    """The class that wins most pairs, and its narrowest decision squashed into ±1, each (n,)."""
    coefficients, point_class = arrays["coefficients"], arrays["point_class"]
    classes = len(coefficients) + 1
    similarity = KERNELS[kernel](x, arrays["points"])
    # pull[n, c, other] is what the points of class c add to their pair with `other`.
    pull = np.zeros((len(x), classes, classes))
    for c in range(classes):
        own = point_class == c
        pull[:, c, np.arange(classes) != c] = similarity[:, own] @ coefficients[:, own].T
    i, j = np.triu_indices(classes, 1)
    decisions = pull[:, i, j] + pull[:, j, i] + arrays["intercepts"]
    lead = np.full_like(pull, np.inf)
    lead[:, i, j], lead[:, j, i] = decisions, -decisions
    winner = (lead > 0).sum(axis=2).argmax(axis=1)
    return winner, np.tanh(lead[np.arange(len(x)), winner].min(axis=1))


def shapes(d: int, classes: int, points: int, kernel: str) -> dict[str, tuple[int, ...]]:
    return {
        "points": (points, d),
        "point_class": (points,),
        "coefficients": (classes - 1, points),
        "intercepts": (classes * (classes - 1) // 2,),
    }
