"""The classical classifiers behind one face: scaled inputs, and plain arrays as their state."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ml.learning import knn, mlp, svm

Arrays = dict[str, np.ndarray]
Setting = int | str

BATCH = 256  # rows decided at once, which bounds the distance and kernel matrices


class Classifier(NamedTuple):
    """`wording` describes it with its one setting, which `allows` checks."""

    wording: str
    allows: Callable[[Any], bool]
    fit: Callable[[np.ndarray, np.ndarray, Any, int], Arrays]
    decide: Callable[[Arrays, np.ndarray, Any], tuple[np.ndarray, np.ndarray]]
    shapes: Callable[[int, int, int, Any], dict[str, tuple[int, ...]]]


def _is_count(setting: Setting) -> bool:
    return isinstance(setting, int) and 0 < setting < 2**31


CLASSIFIERS = {
    "mlp": Classifier("an MLP with {0} hidden units", _is_count, mlp.fit, mlp.decide, mlp.shapes),
    "knn": Classifier("k-NN with k = {0}", _is_count, knn.fit, knn.decide, knn.shapes),
    "svm": Classifier(
        "an SVM with the {0} kernel", svm.KERNELS.__contains__, svm.fit, svm.decide, svm.shapes
    ),
}


def fit(name: str, setting: Setting, x: np.ndarray, y: np.ndarray, seed: int) -> Arrays:
    """Scale `x`, (n, d), to 0–1 and train. `y` is (n,) and holds every class from 0 up."""
    span = np.ptp(x, axis=0)
    scaling = {"feature_low": x.min(axis=0), "feature_span": np.where(span > 1e-12, span, 1)}
    return scaling | CLASSIFIERS[name].fit(scaled(scaling, x), y, setting, seed)


def scaled(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    return (x - arrays["feature_low"]) / arrays["feature_span"]


def decide(
    name: str, setting: Setting, arrays: Arrays, x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The class of each row of `x`, (n, d), and the margin by which it won, each (n,)."""
    answers = [CLASSIFIERS[name].decide(arrays, batch, setting) for batch in _batches(arrays, x)]
    winners, margins = np.concatenate(answers, axis=1)
    return winners.astype(int), margins


def _batches(arrays: Arrays, x: np.ndarray) -> list[np.ndarray]:
    return np.split(scaled(arrays, x), range(BATCH, len(x), BATCH))


def trial(
    name: str,
    settings: Sequence[Any],
    x: np.ndarray,
    y: np.ndarray,
    seed: int,
    train: np.ndarray,
    test: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A `search.Trial` once all but `train` and `test` is bound. `train` may lack classes."""
    present, known = np.unique(y[train], return_inverse=True)
    if len(present) == 1:
        answers = np.zeros((len(settings), 2, len(test)))
    elif name == "knn":
        arrays = fit(name, settings[0], x[train], known, seed)
        parts = [knn.decide_for_each(arrays, part, settings) for part in _batches(arrays, x[test])]
        answers = np.concatenate(parts, axis=2)
    else:
        fitted = ((setting, fit(name, setting, x[train], known, seed)) for setting in settings)
        answers = np.array([decide(name, setting, arrays, x[test]) for setting, arrays in fitted])
    return present[answers[:, 0].astype(int)], answers[:, 1]


def check(name: str, setting: Setting, arrays: Arrays, d: int, classes: int) -> None:
    """Raise ValueError unless `decide` can use these, from a file, on d features."""
    if name not in CLASSIFIERS or not CLASSIFIERS[name].allows(setting):
        raise ValueError(f"there is no classifier {name!r} with the setting {setting!r}")
    point_class = arrays.get("point_class", np.zeros(0))
    shapes = CLASSIFIERS[name].shapes(d, classes, point_class.size, setting)
    check_shapes(arrays, shapes | {"feature_low": (d,), "feature_span": (d,)})
    if "point_class" in shapes and np.unique(point_class).tolist() != list(range(classes)):
        raise ValueError("its points do not match its classes")
    if arrays["feature_span"].min() < 1e-12:
        raise ValueError("a feature's span is not positive")


def check_shapes(arrays: Arrays, shapes: dict[str, tuple[int, ...]]) -> None:
    for name, shape in shapes.items():
        array = arrays.get(name)
        dtype = "int64" if name == "point_class" else "float64"
        if array is None or array.shape != shape or array.dtype.name != dtype:
            raise ValueError(f"{name} should be an array of {dtype} with the shape {shape}")
        if not np.all(np.abs(array) < 1e30):
            raise ValueError(f"{name} holds numbers out of range")
