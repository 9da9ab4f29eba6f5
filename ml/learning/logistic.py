"""Multinomial logistic regression on features, with a ridge penalty chosen by cross-validation."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ml.learning.splits import Fold

PENALTIES = (1000.0, 100.0, 10.0, 1.0, 0.1)


def losses(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The cross-entropy, (n,), of logits (n, classes)."""
    return -log_softmax(logits, axis=1)[np.arange(len(truth)), truth]


def fit(x: np.ndarray, y: np.ndarray, classes: int, penalty: float) -> np.ndarray:
    """Weights, (d + 1, classes), whose last row is the intercept. `x` is (n, d) and `y` is (n,).

    It minimises the summed cross-entropy plus penalty × ½‖w‖², on standardised features.
    """
    mean, deviation = standardising(x)
    design = np.column_stack([(x - mean) / deviation, np.ones(len(x))])
    wanted = np.eye(classes)[y]
    # A trace of penalty keeps the intercept of a class that has no rows finite.
    ridge = np.append(np.full(x.shape[1], penalty), 1e-3)[:, None]

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, classes)
        logs = log_softmax(design @ weights, axis=1)
        gradient = design.T @ (np.exp(logs) - wanted) + ridge * weights
        return 0.5 * np.sum(ridge * weights**2) - np.sum(wanted * logs), gradient.ravel()

    start, options = np.zeros(len(ridge) * classes), {"maxiter": 300}
    weights = minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x
    return unstandardised(weights.reshape(-1, classes), mean, deviation)


def standardising(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation, each (d,), of `x`, (n, d). A constant feature is scaled to zero."""
    mean, deviation = x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float)
    return mean, np.where(deviation < 1e-6, np.inf, deviation)


def unstandardised(weights: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Weights, (d + 1, classes), for standardised features, as weights for the features."""
    slopes = weights[:-1] / deviation[:, None]
    return np.vstack([slopes, weights[-1] - mean @ slopes])


def logits(weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    return x @ weights[:-1] + weights[-1]


def held_out_loss(
    x: np.ndarray, y: np.ndarray, classes: int, penalty: float, folds: Sequence[Fold]
) -> float:
    """The mean cross-entropy of the folds' test rows."""
    parts = [
        losses(logits(fit(x[train], y[train], classes, penalty), x[test]), y[test])
        for train, test in folds
    ]
    return float(np.concatenate(parts).mean())
