"""Support vector machines, one for each pair of classes, with the SVM-KM toolbox's kernels."""

import warnings
from collections.abc import Callable

import numpy as np

from ml.learning.knn import squared_distances

C = 10_000
SIGMA = 1.0
DEGREE = 2

# With so large a C, overlapping classes take millions of steps, each as long as the training set.
MOST_POINTS = 2_000
MOST_STEPS = 20_000
warnings.filterwarnings("ignore", "Solver terminated early", module="sklearn")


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
    """`x` is (n, d); `y` is (n,) and holds every class from 0 up."""
    from sklearn.svm import SVC

    if len(x) > MOST_POINTS:
        rows = _sample(y, seed)
        x, y = x[rows], y[rows]
    machine = SVC(C=C, kernel="precomputed", max_iter=MOST_STEPS).fit(KERNELS[kernel](x, x), y)
    sign = -1 if y.max() == 1 else 1  # scikit-learn reverses libsvm's signs for two classes
    return {
        "points": x[machine.support_],
        "point_class": y[machine.support_],
        "coefficients": sign * machine.dual_coef_,
        "intercepts": sign * machine.intercept_,
    }


def _sample(y: np.ndarray, seed: int) -> np.ndarray:
    """`MOST_POINTS` random rows that keep the classes' shares, and at least one of each class."""
    rng = np.random.default_rng(seed)
    place = np.empty(len(y))
    for label, size in enumerate(np.bincount(y)):
        place[y == label] = rng.permutation(size) / size
    return np.argsort(place, kind="stable")[:MOST_POINTS]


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
