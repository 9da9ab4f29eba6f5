"""Calibration by one temperature (Guo et al., 2017): softmax(logits / temperature)."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

_RANGE = (1e-2, 1e3)


def fit_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """From held-out logits, (m, classes), and the true classes, (m,).

    The targets are softened by Laplace's rule, as in Platt's method. Without that, m right
    answers out of m would drive the temperature to zero, and every confidence to 1.
    """
    m, classes = logits.shape
    doubt = 1 / (m + 2)
    wanted = np.where(np.eye(classes, dtype=bool)[truth], 1 - doubt, doubt / (classes - 1))

    def loss(log_temperature: float) -> float:
        return -np.sum(wanted * log_softmax(logits / np.exp(log_temperature), axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_RANGE), method="bounded").x))
