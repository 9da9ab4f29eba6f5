"""2-15-2 sigmoid networks with linear outputs, trained by Levenberg-Marquardt."""

import numpy as np

from ml.maps.transforms import polynomials
from ml.maps.transforms.polynomials import Model

HIDDEN = 15
WEIGHTS = 5 * HIDDEN + 2
PAPER_EPOCHS = 300  # the paper gives no stopping rule
REGULARISED_EPOCHS = 60
MOST_DAMPING = 1e10


def fit_paper(z: np.ndarray, w: np.ndarray, seed: int) -> Model:
    """Şişman and Demirtaş's: each coordinate is scaled to 0..1, and nothing restrains the fit."""
    x, y = np.column_stack([z.real, z.imag]), np.column_stack([w.real, w.imag])
    (x_low, x_span), (y_low, y_span) = ((a.min(axis=0), np.ptp(a, axis=0)) for a in (x, y))
    weights = _train((x - x_low) / x_span, (y - y_low) / y_span, seed, regularised=False)

    def model(at: np.ndarray) -> np.ndarray:
        inputs = (np.column_stack([at.real, at.imag]) - x_low) / x_span
        return (_run(weights, inputs)[0] * y_span + y_low) @ [1, 1j]

    return model


def fit_regularised(z: np.ndarray, w: np.ndarray, seed: int) -> Model:
    """Learns what an affine fit leaves, with MacKay's Bayesian choice of the weight decay."""
    affine = polynomials.fit(z, w, 1)
    rest = w - affine(z)
    size = max(float(np.abs(rest).max()), 1e-300)
    x, y = np.column_stack([z.real, z.imag]), np.column_stack([rest.real, rest.imag]) / size
    weights = _train(x, y, seed, regularised=True)
    return lambda at: (
        affine(at) + size * _run(weights, np.column_stack([at.real, at.imag]))[0] @ [1, 1j]
    )


def _run(weights: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outputs, (n, 2), and the hidden layer, (n, HIDDEN)."""
    first, second = weights[: 3 * HIDDEN].reshape(3, -1), weights[3 * HIDDEN :].reshape(2, -1)
    hidden = 0.5 + 0.5 * np.tanh((first[0] + x @ first[1:]) / 2)  # the sigmoid, without overflow
    return second[:, 0] + hidden @ second[:, 1:].T, hidden


def _jacobian(weights: np.ndarray, x: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """d outputs / d weights, (2n, WEIGHTS)."""
    second, ones = weights[3 * HIDDEN :].reshape(2, -1), np.ones((len(x), 1))
    back = (hidden * (1 - hidden))[:, None, :] * second[:, 1:]
    early = np.hstack([ones, x])[:, None, :, None] * back[:, :, None, :]
    late = np.eye(2)[:, :, None] * np.hstack([ones, hidden])[:, None, None, :]
    return np.hstack([early.reshape(2 * len(x), -1), late.reshape(2 * len(x), -1)])


def _train(x: np.ndarray, y: np.ndarray, seed: int, regularised: bool) -> np.ndarray:
    weights = np.random.default_rng(seed).uniform(-1, 1, WEIGHTS)
    damping, decay, identity = 1e-3, 1e-3 * regularised, np.eye(WEIGHTS)
    outputs, hidden = _run(weights, x)
    for epoch in range(REGULARISED_EPOCHS if regularised else PAPER_EPOCHS):
        jacobian, errors = _jacobian(weights, x, hidden), (outputs - y).ravel()
        normal, misfit, size = jacobian.T @ jacobian, errors @ errors, weights @ weights
        # The evidence means little until the fit has taken shape.
        if regularised and epoch >= REGULARISED_EPOCHS // 4:
            effective = WEIGHTS - decay * np.trace(np.linalg.inv(normal + decay * identity))
            wanted = effective * misfit / max((len(errors) - effective) * size, 1e-300)
            decay = float(np.clip(wanted, 1e-8, 1e6))
        gradient = jacobian.T @ errors + decay * weights
        while damping < MOST_DAMPING:
            trial = weights - np.linalg.solve(normal + (damping + decay) * identity, gradient)
            outputs, hidden = _run(trial, x)
            if ((outputs - y) ** 2).sum() + decay * trial @ trial < misfit + decay * size:
                break
            damping *= 10
        else:
            break
        weights, damping = trial, max(damping / 10, 1e-10)
    return weights
