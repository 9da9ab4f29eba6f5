"""2-15-2 sigmoid networks with linear outputs, trained by Levenberg-Marquardt."""

import numpy as np

from ml.learning.marquardt import run, train
from ml.maps.transforms import polynomials
from ml.maps.transforms.polynomials import Model

HIDDEN = 15
WEIGHTS = 3 * HIDDEN + 2 * (HIDDEN + 1)
PAPER_EPOCHS = 300  # the paper gives no stopping rule
REGULARISED_EPOCHS = 60


def fit_paper(z: np.ndarray, w: np.ndarray, seed: int) -> Model:
    """Şişman and Demirtaş's: each coordinate is scaled to 0..1, and nothing restrains the fit."""
    x, y = np.column_stack([z.real, z.imag]), np.column_stack([w.real, w.imag])
    (x_low, x_span), (y_low, y_span) = ((a.min(axis=0), np.ptp(a, axis=0)) for a in (x, y))
    weights = train((x - x_low) / x_span, (y - y_low) / y_span, HIDDEN, seed, PAPER_EPOCHS)

    def model(at: np.ndarray) -> np.ndarray:
        inputs = (np.column_stack([at.real, at.imag]) - x_low) / x_span
        return (run(weights, inputs, HIDDEN)[0] * y_span + y_low) @ [1, 1j]

    return model


def fit_regularised(z: np.ndarray, w: np.ndarray, seed: int) -> Model:
    """Learns what an affine fit leaves, with MacKay's Bayesian choice of the weight decay."""
    affine = polynomials.fit(z, w, 1)
    rest = w - affine(z)
    size = max(float(np.abs(rest).max()), 1e-300)
    x, y = np.column_stack([z.real, z.imag]), np.column_stack([rest.real, rest.imag]) / size
    weights = train(x, y, HIDDEN, seed, REGULARISED_EPOCHS, regularised=True)
    return lambda at: (
        affine(at) + size * run(weights, np.column_stack([at.real, at.imag]), HIDDEN)[0] @ [1, 1j]
    )
