"""A perceptron with one hidden layer, logistic throughout, trained by backpropagation."""

import numpy as np

from ml.learning.confidence import logistic

RATE = 0.9
MOMENTUM = 0.4
MOST_EPOCHS = 200
FEWEST_EPOCHS = 10
UPDATES = 100_000  # what decides the epochs between those two


def fit(x: np.ndarray, y: np.ndarray, units: int, seed: int) -> dict[str, np.ndarray]:
    """`x` is (n, d) in 0–1; `y` is (n,) and holds every class from 0 up."""
    from ml.learning.backprop import descend

    rng = np.random.default_rng(seed)
    n, d = x.shape
    hidden, output = rng.random((d + 1, units)), rng.random((y.max() + 1, units + 1))
    epochs = np.clip(UPDATES // n, FEWEST_EPOCHS, MOST_EPOCHS)
    orders = rng.permuted(np.tile(np.arange(n), (epochs, 1)), axis=1)
    with_ones = np.ascontiguousarray(np.column_stack([x, np.ones(n)]))
    loss = descend(with_ones, y, orders, hidden, output, RATE, MOMENTUM)
    return {"hidden_weights": hidden, "output_weights": output, "loss": loss}


def decide(
    arrays: dict[str, np.ndarray], x: np.ndarray, units: int
) -> tuple[np.ndarray, np.ndarray]:
    """The class of the strongest output, and its lead over the next, each (n,)."""
    first, second = arrays["hidden_weights"], arrays["output_weights"].T
    logits = logistic(x @ first[:-1] + first[-1]) @ second[:-1] + second[-1]
    ranked = logistic(np.sort(logits, axis=1))
    return logits.argmax(axis=1), ranked[:, -1] - ranked[:, -2]


def shapes(d: int, classes: int, points: int, units: int) -> dict[str, tuple[int, ...]]:
    return {"hidden_weights": (d + 1, units), "output_weights": (classes, units + 1)}
