import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from ml.learning import classifiers, knn, mlp, svm
from ml.learning.backprop import FLAT_SPOT, descend
from ml.learning.interior_point import RIDGE, maximise_margin

EACH = [("mlp", 5), ("mlp", 50), ("knn", 3), *(("svm", kernel) for kernel in svm.KERNELS)]


def blobs(n, classes, spread, seed=0):
    centres = np.random.default_rng(classes).random((classes, 7))
    y = np.arange(n) % classes
    return centres[y] + np.random.default_rng(seed).normal(0, spread, (n, 7)), y


def test_the_compiled_mlp_equals_textbook_backpropagation():
    rng = np.random.default_rng(0)
    x, y = blobs(30, 3, 0.1)
    x = np.column_stack([x, np.ones(30)])
    orders = np.array([rng.permutation(30) for _ in range(5)])
    w, v = rng.random((8, 6)), rng.random((3, 7))
    fast_w, fast_v = w.copy(), v.copy()
    losses = descend(x, y, orders, fast_w, fast_v, 0.9, 0.4)

    step_w, step_v, errors = 0, 0, []
    for row in orders.ravel():
        hidden = np.append(expit(x[row] @ w), 1)
        output = expit(v @ hidden)
        errors.append(np.eye(3)[y[row]] - output)
        delta = errors[-1] * (output * (1 - output) + FLAT_SPOT)
        hidden_delta = (v.T @ delta * hidden * (1 - hidden))[:-1]
        step_v = 0.4 * step_v + 0.9 * np.outer(delta, hidden)
        step_w = 0.4 * step_w + 0.9 * np.outer(x[row], hidden_delta)
        v, w = v + step_v, w + step_w
    np.testing.assert_allclose(fast_w, w, atol=1e-9)
    np.testing.assert_allclose(fast_v, v, atol=1e-9)
    np.testing.assert_allclose(losses, np.square(errors).reshape(5, -1).mean(axis=1))


def test_the_mlp_learns_what_no_straight_line_can_part():
    x = np.random.default_rng(0).random((200, 2))
    y = ((x[:, 0] > 0.5) ^ (x[:, 1] > 0.5)).astype(int)
    assert np.mean(mlp.decide(mlp.fit(x, y, 10, 0), x, 10)[0] == y) > 0.9


PEER_KERNELS = {
    "gaussian": {"kernel": "rbf", "gamma": 0.5},
    "poly": {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1},
    "polyhomog": {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 0},
    "htrbf": {"kernel": lambda a, b: laplacian_kernel(a, b, gamma=1)},
}


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("kernel", svm.KERNELS)
def test_the_svm_equals_scikit_learns(kernel, classes):
    (x, y), (new, _) = blobs(100, classes, 0.3), blobs(300, classes, 0.3, seed=1)
    peer = SVC(C=10_000, tol=1e-7, decision_function_shape="ovo", **PEER_KERNELS[kernel]).fit(x, y)
    arrays = svm.fit(x, y, kernel, 0)
    winners, margins = svm.decide(arrays, new, kernel)
    np.testing.assert_array_equal(winners, peer.predict(new))
    if classes == 2:  # loosely, since libsvm keeps its kernel matrix in single precision
        np.testing.assert_allclose(margins, np.tanh(np.abs(peer.decision_function(new))), atol=1e-2)


@pytest.mark.parametrize("kernel", svm.KERNELS)
@pytest.mark.parametrize("decimals", [0, 9])
def test_the_svm_reaches_its_optimum_on_inseparable_and_repeated_points(kernel, decimals):
    rng = np.random.default_rng(0)
    x, y = rng.random((150, 3)).round(decimals), rng.choice([-1.0, 1.0], 150)
    q = svm.KERNELS[kernel](x, x) * np.outer(y, y)
    alpha, intercept = maximise_margin(q, y, svm.C)
    gradient = q @ alpha + RIDGE * alpha - 1 + intercept * y
    np.testing.assert_allclose(alpha, np.clip(alpha - gradient, 0, svm.C), atol=1e-3)
    assert abs(alpha @ y) < 1e-5


def test_a_large_svm_learns_from_a_sample_that_keeps_every_class(monkeypatch):
    monkeypatch.setattr(svm, "WORK", 100**3)
    x, y = blobs(2000, 2, 0.05)
    x[0], y[0] = 3, 2
    sizes = svm.sample_sizes(y)
    assert sizes.sum() < 110
    assert sizes[2] == 1
    np.testing.assert_array_equal(svm.decide(svm.fit(x, y, "gaussian", 0), x, "gaussian")[0], y)


@pytest.mark.parametrize("k", [1, 5, 19])
def test_knn_equals_scikit_learns_where_votes_cannot_tie(k):
    (x, y), (new, _) = blobs(80, 2, 0.6), blobs(600, 2, 0.6, seed=1)
    winners, _ = knn.decide(knn.fit(x, y, k, 0), new, k)
    np.testing.assert_array_equal(winners, KNeighborsClassifier(k).fit(x, y).predict(new))


def test_a_tied_vote_goes_to_the_nearest_class_even_when_k_exceeds_the_points():
    arrays = knn.fit(np.array([[0.0], [1.0]]), np.array([0, 1]), 20, 0)
    assert knn.decide(arrays, np.array([[0.4], [0.6]]), 20)[0].tolist() == [0, 1]


@pytest.mark.parametrize(("name", "setting"), EACH)
def test_each_classifier_learns_whatever_the_features_units(name, setting):
    (x, y), (new, truth) = blobs(80, 4, 0.05), blobs(600, 4, 0.05, seed=1)
    units = np.array([1e4, 1, 1e-3, 5, 1, 1, 0])
    arrays = classifiers.fit(name, setting, x * units + 7, y, 0)
    classifiers.check(name, setting, arrays, 7, 4)
    assert np.mean(classifiers.decide(name, setting, arrays, new * units + 7)[0] == truth) > 0.95


@pytest.mark.parametrize(("name", "setting"), EACH)
def test_a_trial_sees_only_its_training_rows_and_copes_with_missing_classes(name, setting):
    x, y = blobs(80, 4, 0.05)
    train, test = np.flatnonzero(y[:60] % 2), np.arange(60, 80)
    predictions, margins = classifiers.trial(name, [setting], x, y, 0, train, test)
    assert set(predictions[0]) == {1, 3}
    x[-1] = 1000  # would change the scaling, if the test rows had a part in it
    _, after = classifiers.trial(name, [setting], x, y, 0, train, test)
    np.testing.assert_allclose(after[0, :-1], margins[0, :-1])
    alone, _ = classifiers.trial(name, [setting], x, y, 0, np.flatnonzero(y == 2), test)
    assert set(alone[0]) == {2}
