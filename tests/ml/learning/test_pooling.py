import numpy as np
import pytest
from scipy.special import softmax

from ml.learning import discriminant, novelty, pooling
from ml.learning.logistic import logits
from ml.learning.splits import Fold


@pytest.mark.parametrize(("n", "d"), [(60, 5), (12, 40)])
def test_the_discriminant_is_the_textbook_one_with_few_features_or_many(n, d):
    rng = np.random.default_rng(0)
    y = np.arange(n) % 4 % 3
    x = 5 + 3 * rng.standard_normal((n, d)) + y[:, None]
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    centres = np.array([z[y == c].mean(axis=0) for c in range(3)])
    inverse = np.linalg.inv(np.cov((z - centres[y]).T, ddof=0) + 0.3 * np.eye(d))
    gaps = z[:, None] - centres
    expected = np.log(np.bincount(y)) - np.einsum("ncd,de,nce->nc", gaps, inverse, gaps) / 2
    chances = softmax(logits(discriminant.fit(x, y, 4, [0.3])[0], x), axis=1)
    assert chances[:, :3] == pytest.approx(softmax(expected, axis=1))
    assert not chances[:, 3].any()


def drawn(n, seed):
    """`fickle` tells the class better than `useful`, but not in its altered copy."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % 3
    marks = np.eye(3)[truth][:, None]
    return truth, {
        "useful": 2 * marks + rng.standard_normal((n, 1, 3)),
        "noise": rng.standard_normal((n, 1, 30)),
        "fickle": np.hstack([3 * marks, 3 * rng.permutation(marks), 3 * rng.permutation(marks)])
        + rng.standard_normal((n, 3, 3)),
    }


def thirds(n):
    part = np.arange(n) * 3 // n
    return [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(3)]


def test_the_pool_leans_on_what_holds_and_is_as_sure_as_it_is_right():
    truth, features = drawn(600, 0)
    pool, members, temperature = pooling.fit(features, truth, np.arange(600), 3, thirds(600))
    assert pool.shares["useful"] > 0.8 and members["noise"].share == 0
    assert members["fickle"].accuracy > members["useful"].accuracy
    truth, features = drawn(3000, 1)
    chances = softmax(pool.log_probabilities(features) / temperature, axis=1)
    right = np.mean(chances.argmax(axis=1) == truth)
    assert right > 0.84 and chances.max(axis=1).mean() == pytest.approx(right, abs=0.04)


def test_rows_outside_those_given_play_no_part():
    truth, features = drawn(90, 0)
    first = pooling.fit(features, truth, np.arange(60), 3, thirds(60))
    truth[60:], features["useful"][60:] = 0, np.nan
    second = pooling.fit(features, truth, np.arange(60), 3, thirds(60))
    assert first[1:] == second[1:]
    assert np.array_equal(first[0].weights["useful"], second[0].weights["useful"])


def test_reach_ignores_items_of_the_same_unit_and_a_rare_odd_one():
    x = np.append(np.arange(200.0) // 2, 1000)[:, None]
    units = np.arange(201) // 2
    assert novelty.reach(x, units, "place", 0.99) == pytest.approx(novelty.STRANGER)
    assert novelty.reach(x, units, "place") > 900
