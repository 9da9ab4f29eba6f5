"""Turning a classifier's margin into the chance that its answer is right."""

import numpy as np


def logistic(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # cannot overflow, unlike 1 / (1 + exp(-x))


def confidence(margins: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """`curve` is (2,): a slope and an intercept."""
    return logistic(curve[0] * margins + curve[1])


def fit_confidence(margins: np.ndarray, right: np.ndarray, accuracy: float) -> np.ndarray:
    """Fit the curve to the margins, (m,), of held-out answers and whether each was right, (m,).

    The winner of a search did better on those answers than it will again, so the curve is
    lowered until its mean is no more than `accuracy`, the score that the search did not see.
    """
    from scipy.optimize import brentq, minimize  # slow to import, and predicting needs neither

    m = len(right)

    def loss(curve: np.ndarray) -> float:
        logit = curve[0] * margins + curve[1]
        # The penalty keeps the slope finite when the margin parts right from wrong completely.
        return np.sum(np.logaddexp(0, logit) - right * logit) + 0.05 * np.sum(curve**2)

    slope = minimize(loss, np.zeros(2), bounds=[(0, None), (None, None)]).x[0]
    mean = (min(accuracy, right.mean()) * m + 1) / (m + 2)  # Laplace's rule: never quite certain
    reach = slope * np.abs(margins).max() + 30
    intercept = brentq(lambda b: logistic(slope * margins + b).mean() - mean, -reach, reach)
    return np.array([slope, intercept])
