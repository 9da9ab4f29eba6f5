"""Calibration by one temperature (Guo et al., 2017): softmax(logits / temperature)."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

_RANGE = (1e-2, 1e3)


def fit_temperature(logits: np.ndarray, truth: np.ndarray, rival_only: bool = False) -> float:
    """From held-out logits, (m, classes), and the true classes, (m,).

    The targets are softened by Laplace's rule, as in Platt's method. Without that, m right
    answers out of m would drive the temperature to zero, and every confidence to 1.
    With `rival_only` that doubt goes to the likeliest wrong class alone. Where classes lie in a
    row, as stages do, doubt on the far ones would flatten the choice between neighbours.
    """
    m, classes = logits.shape
    doubt = 1 / (m + 2)
    right = np.eye(classes, dtype=bool)[truth]
    rival = np.eye(classes)[np.where(right, -np.inf, logits).argmax(axis=1)]
    wanted = np.where(right, 1 - doubt, doubt * rival if rival_only else doubt / (classes - 1))

    def loss(log_temperature: float) -> float:
        return -np.sum(wanted * log_softmax(logits / np.exp(log_temperature), axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_RANGE), method="bounded").x))
