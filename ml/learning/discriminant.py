"""Linear discriminant analysis with a ridge on the covariance within classes.

It has a closed form, so many penalties and folds cost little, and its time is linear in the rows.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve

from ml.learning.logistic import standardising, unstandardised

_ABSENT = -1e6  # the logit of a class that had no rows


def fit(x: np.ndarray, y: np.ndarray, classes: int, penalties: Sequence[float]) -> np.ndarray:
    """Weights, (penalties, d + 1, classes), each as `logistic.logits` takes them.

    `x` is (n, d) and `y` is (n,). A penalty is added to the diagonal of the standardised
    features' covariance, so at 1 the data's correlations count for about half.
    """
    mean, deviation = standardising(x)
    spread = x - mean
    spread /= deviation
    (n, d), sizes = x.shape, np.bincount(y, minlength=classes)
    centres = np.eye(classes)[y].T @ spread / np.maximum(sizes, 1)[:, None]
    spread -= centres[y]
    gram = (spread.T @ spread if n >= d else spread @ spread.T) / n
    fitted = []
    for penalty in penalties:
        ridged = gram + penalty * np.eye(len(gram))
        if n >= d:
            slopes = solve(ridged, centres.T, assume_a="pos")
        else:  # Woodbury's identity keeps the system n × n
            explained = spread.T @ solve(ridged, spread @ centres.T, assume_a="pos") / n
            slopes = (centres.T - explained) / penalty
        intercepts = np.log(np.maximum(sizes, 1) / n) - np.sum(centres.T * slopes, axis=0) / 2
        weights = np.vstack([slopes, np.where(sizes, intercepts, _ABSENT)])
        fitted.append(unstandardised(weights, mean, deviation))
    return np.array(fitted)
