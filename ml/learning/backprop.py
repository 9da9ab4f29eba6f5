"""The compiled inner loop of `mlp.fit`. Apart, because numba is slow to import."""

import numba
import numpy as np

# Added to the output's derivative (Fahlman's remedy). First weights in 0–1 saturate the outputs
# of all but the smallest networks, and plain backpropagation then never leaves its start.
FLAT_SPOT = 0.1


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def descend(
    x: np.ndarray,
    y: np.ndarray,
    orders: np.ndarray,
    hidden_weights: np.ndarray,
    output_weights: np.ndarray,
    rate: float,
    momentum: float,
) -> np.ndarray:
    """Update both weights in place after each row, and return each epoch's mean squared error.

    `x` is (n, d + 1), ending in ones; `y` is (n,); `orders` is (epochs, n) row numbers.
    The weights are (d + 1, h) and (classes, h + 1), so that inner loops run along memory.
    """
    inputs, units = hidden_weights.shape
    classes = len(output_weights)
    hidden_step, output_step = np.zeros_like(hidden_weights), np.zeros_like(output_weights)
    hidden, blame = np.ones(units + 1), np.zeros(units + 1)
    losses = np.zeros(len(orders))
    for epoch in range(len(orders)):
        for row in orders[epoch]:
            for j in range(units):
                hidden[j] = blame[j] = 0.0
            for i in range(inputs):
                value = x[row, i]
                for j in range(units):
                    hidden[j] += value * hidden_weights[i, j]
            for j in range(units):
                hidden[j] = 1 / (1 + np.exp(-hidden[j]))

            for k in range(classes):
                total = 0.0
                for j in range(units + 1):
                    total += hidden[j] * output_weights[k, j]
                output = 1 / (1 + np.exp(-total))
                error = (y[row] == k) - output
                losses[epoch] += error * error
                delta = error * (output * (1 - output) + FLAT_SPOT)
                for j in range(units + 1):
                    blame[j] += delta * output_weights[k, j]
                for j in range(units + 1):
                    output_step[k, j] = momentum * output_step[k, j] + rate * delta * hidden[j]
                    output_weights[k, j] += output_step[k, j]

            for j in range(units):
                blame[j] *= rate * hidden[j] * (1 - hidden[j])
            for i in range(inputs):
                value = x[row, i]
                for j in range(units):
                    hidden_step[i, j] = momentum * hidden_step[i, j] + value * blame[j]
                    hidden_weights[i, j] += hidden_step[i, j]
    return losses / (len(x) * classes)
