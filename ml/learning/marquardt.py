"""Small networks of one sigmoid layer and linear outputs, trained by Levenberg-Marquardt.

The weights are one vector: the hidden layer's (inputs + 1, units), then the outputs'
(outputs, units + 1), each with its biases first. `x` is (n, inputs) and `y` is (n, outputs).
"""

import numpy as np

MOST_DAMPING = 1e10


def weight_count(inputs: int, units: int, outputs: int) -> int:
    return (inputs + 1) * units + outputs * (units + 1)


def first_weights(x: np.ndarray, y: np.ndarray, units: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-1, 1, weight_count(x.shape[1], units, y.shape[1]))


def _layers(weights: np.ndarray, x: np.ndarray, units: int) -> tuple[np.ndarray, np.ndarray]:
    cut = (x.shape[1] + 1) * units
    return weights[:cut].reshape(-1, units), weights[cut:].reshape(-1, units + 1)


def run(weights: np.ndarray, x: np.ndarray, units: int) -> tuple[np.ndarray, np.ndarray]:
    """The outputs, and the hidden layer, (n, units)."""
    first, second = _layers(weights, x, units)
    hidden = 0.5 + 0.5 * np.tanh((first[0] + x @ first[1:]) / 2)  # the sigmoid, without overflow
    return second[:, 0] + hidden @ second[:, 1:].T, hidden


def _jacobian(weights: np.ndarray, x: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """d outputs / d weights, (n × outputs, weights)."""
    second, ones = _layers(weights, x, hidden.shape[1])[1], np.ones((len(x), 1))
    back = (hidden * (1 - hidden))[:, None, :] * second[:, 1:]
    early = np.hstack([ones, x])[:, None, :, None] * back[:, :, None, :]
    late = np.eye(len(second))[:, :, None] * np.hstack([ones, hidden])[:, None, None, :]
    rows = len(second) * len(x)
    return np.hstack([early.reshape(rows, -1), late.reshape(rows, -1)])


def loss_and_gradient(
    weights: np.ndarray, x: np.ndarray, y: np.ndarray, units: int
) -> tuple[float, np.ndarray]:
    """The mean squared error and its gradient, for the first-order methods."""
    outputs, hidden = run(weights, x, units)
    errors, ones = outputs - y, np.ones((len(x), 1))
    back = errors @ _layers(weights, x, units)[1][:, 1:] * hidden * (1 - hidden)
    parts = np.hstack([ones, x]).T @ back, errors.T @ np.hstack([ones, hidden])
    return float(np.mean(errors**2)), np.concatenate(parts, axis=None) * 2 / y.size


def train(
    x: np.ndarray, y: np.ndarray, units: int, seed: int, epochs: int, regularised: bool = False
) -> np.ndarray:
    """The weights. `regularised` adds weight decay, by MacKay's Bayesian choice."""
    weights = first_weights(x, y, units, seed)
    damping, decay, identity = 1e-3, 1e-3 * regularised, np.eye(len(weights))
    outputs, hidden = run(weights, x, units)
    for epoch in range(epochs):
        jacobian, errors = _jacobian(weights, x, hidden), (outputs - y).ravel()
        normal, misfit, size = jacobian.T @ jacobian, errors @ errors, weights @ weights
        # The evidence means little until the fit has taken shape.
        if regularised and epoch >= epochs // 4:
            effective = len(weights) - decay * np.trace(np.linalg.inv(normal + decay * identity))
            wanted = effective * misfit / max((len(errors) - effective) * size, 1e-300)
            decay = float(np.clip(wanted, 1e-8, 1e6))
        gradient = jacobian.T @ errors + decay * weights
        while damping < MOST_DAMPING:
            trial = weights - np.linalg.solve(normal + (damping + decay) * identity, gradient)
            outputs, hidden = run(trial, x, units)
            if ((outputs - y) ** 2).sum() + decay * trial @ trial < misfit + decay * size:
                break
            damping *= 10
        else:
            break
        weights, damping = trial, max(damping / 10, 1e-10)
    return weights
