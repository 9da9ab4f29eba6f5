"""İpek's method: a network names a picture from how far a copy lies from that very picture."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, special
from scipy.spatial.distance import cdist

from ml.learning import marquardt
from ml.learning.classifiers import scaled
from ml.restoration import measures
from ml.restoration.identity.protocol import KINDS, NOT_KNOWN, Test, copy_for, level_of, spread_of

KIND_BITS = {"gaussian_noise": (0, 0), "motion": (0, 1), "speckle": (1, 1)}
MEASURES = ("psnr", "mse", "rmse", "uiqi", "eme", "pcc", "snr", "mae")
INPUTS, BITS = 11, 4
MOST_PICTURES = 2**BITS
OFF, ON = 0.1, 0.9
COPIES_PER_KIND = (13, 13, 12)
COPIES_OF_EIGHT = 302

# Our copy of the thesis ends before these are given. Its one example takes 0.569 for a 1.
UNDECIDED = (0.45, 0.55)
EPOCHS, FIRST_ORDER_EPOCHS = 100, 1000
GRNN_SPREADS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)

Arrays = dict[str, np.ndarray]
Slope = Callable[[np.ndarray], tuple[float, np.ndarray]]


def features(original: np.ndarray, copy: np.ndarray, kind: str, level: float) -> np.ndarray:
    values = measures.pointwise(original, copy)
    values |= {"uiqi": measures.uiqi(original, copy), "eme": measures.eme(copy)}
    return np.array([*KIND_BITS[kind], spread_of(kind, level), *(values[m] for m in MEASURES)])


def features_for(test: Test, original: np.ndarray) -> np.ndarray:
    return features(original, copy_for(test, original), test.kind, test.level)


def lessons(original: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One picture's training rows, (38, INPUTS), at even steps of the spread."""
    tests = [
        Test(0, kind, level_of(kind, spread), int(rng.integers(2**32)))
        for kind, count in zip(KINDS, COPIES_PER_KIND, strict=True)
        for spread in np.linspace(0, 1, count).tolist()
    ]
    return np.array([features_for(test, original) for test in tests])


def training_set(rows: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and target codes from each picture's `lessons`. Eight pictures give 302 rows."""
    count = len(rows) * COPIES_OF_EIGHT // 8
    numbers = np.arange(count) % len(rows)
    bits = numbers[:, None] >> np.arange(BITS)[::-1] & 1
    return np.stack(rows, axis=1).reshape(-1, INPUTS)[:count], np.where(bits, ON, OFF)


def decode(outputs: np.ndarray, pictures: int) -> np.ndarray:
    """Picture numbers. An undecided bit or an unused code gives NOT_KNOWN."""
    numbers = (outputs > UNDECIDED[1]) @ 2 ** np.arange(BITS)[::-1]
    decided = ((outputs < UNDECIDED[0]) | (outputs > UNDECIDED[1])).all(axis=1)
    return np.where(decided & (numbers < pictures), numbers, NOT_KNOWN)


def _scaling(x: np.ndarray) -> Arrays:
    return {"feature_low": x.min(axis=0), "feature_span": np.maximum(np.ptp(x, axis=0), 1e-6)}


def _scaled(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """From -1 to 1, as MATLAB scales a network's inputs."""
    return 2 * scaled(arrays, x) - 1


def fit(x: np.ndarray, y: np.ndarray, units: int, seed: int) -> Arrays:
    arrays = _scaling(x)
    return arrays | {"weights": marquardt.train(_scaled(arrays, x), y, units, seed, EPOCHS)}


def outputs(arrays: Arrays, x: np.ndarray, units: int) -> np.ndarray:
    return marquardt.run(arrays["weights"], _scaled(arrays, x), units)[0]


def rivals(x: np.ndarray, y: np.ndarray, asked: np.ndarray, units: int, seed: int) -> Arrays:
    """The outputs for `asked` of a GRNN, and of the same network trained in other ways."""
    scaling = _scaling(x)
    x, asked = _scaled(scaling, x), _scaled(scaling, asked)
    slope = partial(marquardt.loss_and_gradient, x=x, y=y, units=units)
    start = marquardt.first_weights(x, y, units, seed)
    trained = {name: train(slope, start) for name, train in ALGORITHMS.items()}
    answers = {name: marquardt.run(weights, asked, units)[0] for name, weights in trained.items()}
    return answers | {"GRNN": _grnn(x, y, asked)}


def _grnn(x: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Specht's general regression network, with the spread that is best in leave-one-out."""

    def answer(squares: np.ndarray, spread: float) -> np.ndarray:
        return special.softmax(-squares / (2 * spread**2), axis=1) @ y

    others = cdist(x, x, "sqeuclidean") + np.diag(np.full(len(x), np.inf))
    best = min(GRNN_SPREADS, key=lambda spread: np.square(answer(others, spread) - y).sum())
    return answer(cdist(asked, x, "sqeuclidean"), best)


def _descent(slope: Slope, weights: np.ndarray, momentum: float, rate: float = 0.1) -> np.ndarray:
    step = np.zeros_like(weights)
    for _ in range(FIRST_ORDER_EPOCHS):
        step = momentum * step - rate * slope(weights)[1]
        weights = weights + step
    return weights


def _resilient(slope: Slope, weights: np.ndarray) -> np.ndarray:
    """Riedmiller and Braun's Rprop, with no step back."""
    steps, last = np.full_like(weights, 0.07), np.zeros_like(weights)
    for _ in range(FIRST_ORDER_EPOCHS):
        signs = np.sign(slope(weights)[1])
        turn = signs * last
        steps = np.minimum(steps * np.select([turn > 0, turn < 0], [1.2, 0.5], 1), 50)
        last = np.where(turn < 0, 0, signs)
        weights = weights - last * steps
    return weights


def _minimised(slope: Slope, weights: np.ndarray, method: str) -> np.ndarray:
    options = {"maxiter": FIRST_ORDER_EPOCHS}
    return optimize.minimize(slope, weights, jac=True, method=method, options=options).x


ALGORITHMS: dict[str, Callable[[Slope, np.ndarray], np.ndarray]] = {
    "Quasi-Newton (L-BFGS)": partial(_minimised, method="L-BFGS-B"),
    "Conjugate gradient": partial(_minimised, method="CG"),
    "Resilient backpropagation": _resilient,
    "Gradient descent with momentum": partial(_descent, momentum=0.9),
    "Gradient descent": partial(_descent, momentum=0),
}
