"""Scores of held-out predictions."""

import numpy as np
from scipy.special import betaincinv, chdtri, stdtrit

from ml.core.result import Metric


def accuracy_interval(right: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the mean of `right`, (m,) booleans, correlated within `clusters`, (m,).

    Clopper and Pearson's interval on an effective sample size (Korn and Graubard's method): the
    size that explains the spread between clusters, shrunk when there are few to judge it by.
    """
    cluster = np.unique(clusters, return_inverse=True)[1]
    sizes, m, accuracy = np.bincount(cluster), len(right), right.mean()
    if len(sizes) < 2:
        return 0.0, 1.0
    if accuracy in (0, 1):  # no spread to judge by, so take each cluster as one observation
        effective = m**2 / np.sum(sizes**2)
    else:
        residuals = np.bincount(cluster, right) - accuracy * sizes
        # Each cluster pulls the mean towards itself by its share of the items.
        variance = np.sum(residuals**2 / (1 - sizes / m)) / m**2
        binomial = accuracy * (1 - accuracy)
        effective = binomial / max(variance, binomial / m)
        effective *= (stdtrit(m - 1, 0.975) / stdtrit(len(sizes) - 1, 0.975)) ** 2
    hits, misses = effective * accuracy, effective * (1 - accuracy)
    low = betaincinv(hits, misses + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, misses, 0.975) if misses else 1.0
    return float(low), float(high)


def rmse_interval(squares: np.ndarray) -> tuple[float, float] | None:
    """A 95% interval for the root of the mean of these (m,) squared distances in a plane.

    It is the chi-squared one, with fewer degrees of freedom the more the squares vary, and at most
    m: held-out errors share most of their training points, so 2m would claim too much.
    """
    count, mean = len(squares), float(np.mean(squares))
    if count < 3 or not mean:
        return None
    dof = count / max(1.0, float(np.var(squares / mean, ddof=1)) / 2)
    low, high = np.sqrt(mean * dof / chdtri(dof, [0.025, 0.975]))
    return float(low), float(high)


def confusion(truth: np.ndarray, prediction: np.ndarray, classes: int) -> np.ndarray:
    """Counts, (classes, classes), with the truth down the rows."""
    return np.bincount(truth * classes + prediction, minlength=classes**2).reshape(classes, -1)


def classification_metrics(
    truth: np.ndarray, prediction: np.ndarray, clusters: np.ndarray
) -> dict[str, Metric]:
    """The headline accuracy and what it must be read against, from three (m,) arrays."""
    right = truth == prediction
    sizes = np.bincount(truth)
    recalls = np.bincount(truth, right)[sizes > 0] / sizes[sizes > 0]
    interval = accuracy_interval(right, clusters)
    return {
        "accuracy": Metric(float(right.mean()), "Accuracy", "share", "higher", interval),
        "balanced_accuracy": Metric(float(recalls.mean()), "Balanced accuracy", "share", "higher"),
        "majority_rate": Metric(float(sizes.max() / len(truth)), "Majority-class rate", "share"),
    }


def roc(scores: np.ndarray, sought: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The false-alarm and detection rates as a threshold falls past each distinct score.

    `scores` and the booleans `sought` are (m,), with at least one of each kind.
    """
    level = np.unique(-scores, return_inverse=True)[1] + 1
    alarms, hits = np.cumsum(np.bincount(level, ~sought)), np.cumsum(np.bincount(level, sought))
    return alarms / alarms[-1], hits / hits[-1]
