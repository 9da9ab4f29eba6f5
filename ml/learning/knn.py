"""k nearest neighbours by Euclidean distance. A tied vote goes to the nearest class."""

from collections.abc import Sequence

import numpy as np


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between the rows of (n, d) and of (m, d), as (n, m)."""
    distances = a @ (-2 * b.T)
    distances += np.sum(a**2, axis=1)[:, None]
    distances += np.sum(b**2, axis=1)
    return np.maximum(distances, 0, out=distances)


def fit(x: np.ndarray, y: np.ndarray, k: int, seed: int) -> dict[str, np.ndarray]:
    return {"points": x, "point_class": y}


def decide(arrays: dict[str, np.ndarray], x: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The winning class and its lead, each (n,)."""
    return decide_for_each(arrays, x, [k])[0]


def decide_for_each(
    arrays: dict[str, np.ndarray], x: np.ndarray, ks: Sequence[int]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """`decide` for several k, from one search for neighbours."""
    point_class = arrays["point_class"]
    classes = np.arange(point_class.max() + 1)
    distances = squared_distances(x, arrays["points"])
    most = min(max(ks), len(point_class))
    near = np.argpartition(distances, most - 1, axis=1)[:, :most]
    order = np.lexsort((near, np.take_along_axis(distances, near, axis=1)))
    votes = np.cumsum(point_class[np.take_along_axis(near, order, 1), None] == classes, axis=1)

    # Half a vote at most, for nearness: it breaks ties, and grades the margin when k is 1.
    nearest = np.column_stack([distances[:, point_class == c].min(axis=1) for c in classes]) + 1e-12
    nearness = 0.5 * np.sqrt(nearest.min(axis=1, keepdims=True) / nearest)
    answers = []
    for k in np.minimum(ks, most):
        scores = (votes[:, k - 1] + nearness) / k
        ranked = np.sort(scores, axis=1)
        answers.append((scores.argmax(axis=1), ranked[:, -1] - ranked[:, -2]))
    return answers


def shapes(d: int, classes: int, points: int, k: int) -> dict[str, tuple[int, ...]]:
    return {"points": (points, d), "point_class": (points,)}
