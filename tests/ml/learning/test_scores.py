import numpy as np
import pytest
from scipy.stats import binomtest

from ml.core.context import Context
from ml.learning.confidence import confidence, fit_confidence, logistic
from ml.learning.scores import accuracy_interval, classification_metrics, rmse_interval
from ml.learning.search import nested_search
from ml.learning.splits import Relations, honest_split


@pytest.mark.parametrize("hits", [0, 70, 100])
def test_independent_items_get_the_exact_binomial_interval(hits):
    interval = accuracy_interval(np.arange(100) < hits, np.arange(100))
    assert interval == pytest.approx(binomtest(hits, 100).proportion_ci(), abs=0.002)


@pytest.mark.parametrize("groups", [3, 5, 20])
def test_the_interval_covers_the_truth_when_groups_differ(groups):
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(groups), 40)
    covered = []
    for _ in range(1000):
        right = rng.random(len(clusters)) < rng.beta(3, 1, groups)[clusters]
        low, high = accuracy_interval(right, clusters)
        covered.append(low <= 0.75 <= high)
    assert np.mean(covered) >= 0.92


def test_a_perfect_score_on_three_groups_is_far_from_certain():
    assert accuracy_interval(np.ones(3000, bool), np.arange(3000) % 3)[0] < 0.5


def test_naming_the_commonest_class_scores_the_majority_rate():
    truth = np.repeat([0, 2], [80, 20])
    metrics = classification_metrics(truth, np.zeros(100, int), np.arange(100))
    values = {name: metric.value for name, metric in metrics.items()}
    assert values == {"accuracy": 0.8, "balanced_accuracy": 0.5, "majority_rate": 0.8}


def test_confidence_recovers_a_planted_curve():
    rng = np.random.default_rng(0)
    margins = rng.random(5000)
    chance = logistic(4 * margins - 1)
    right = rng.random(5000) < chance
    curve = fit_confidence(margins, right, right.mean())
    np.testing.assert_allclose(confidence(margins, curve), chance, atol=0.03)


@pytest.mark.parametrize(("accuracy", "mean"), [(1.0, 21 / 22), (0.5, 0.5), (0.0, 1 / 22)])
def test_confidence_is_never_certain_nor_above_the_honest_score(accuracy, mean):
    margins = np.linspace(0, 1, 20)
    curve = fit_confidence(margins, np.ones(20, bool), accuracy)
    assert confidence(margins, curve).mean() == pytest.approx(mean)


def search_among(answers, truth, tmp_path):
    n = len(truth)
    items = Relations(truth, np.arange(n), None, np.full(n, "NaT", "datetime64[s]"))
    trials = [lambda train, test: (answers[:, test], np.zeros((len(answers), len(test))))]
    split = honest_split(items, 5, 0)
    return nested_search(trials, len(answers), items, split, 0, Context(tmp_path))


def test_the_best_of_many_guessers_flatters_and_the_nested_score_does_not(tmp_path):
    truth = np.arange(80) % 4
    nested, best = [], []
    for seed in range(20):
        found = search_among(
            np.random.default_rng(seed).integers(4, size=(200, 80)), truth, tmp_path
        )
        nested.append(np.mean(found.prediction == truth[found.rows]))
        best.append(np.mean(found.grid_prediction == truth[found.rows], axis=1).max())
    assert np.mean(best) > 0.35
    assert np.mean(nested) == pytest.approx(0.25, abs=0.04)


def test_the_search_finds_the_one_setting_that_works(tmp_path):
    truth = np.arange(80) % 4
    answers = np.random.default_rng(0).integers(4, size=(10, 80))
    answers[6] = truth
    found = search_among(answers, truth, tmp_path)
    assert found.chosen == [6] * 5
    np.testing.assert_array_equal(found.prediction, truth[found.rows])


@pytest.mark.parametrize("points", [8, 30])
def test_the_rmse_interval_covers_an_affine_fits_left_out_error(points):
    rng = np.random.default_rng(points)
    design = np.column_stack([np.ones(points), rng.random((points, 2))])
    hat = design @ np.linalg.pinv(design)
    errors = (np.eye(points) - hat) @ rng.normal(size=(1000, points, 2))
    squares = np.square(errors).sum(axis=2) / (1 - np.diag(hat)) ** 2
    low, high = np.transpose([rmse_interval(one) for one in squares])
    true = np.sqrt(squares.mean())
    assert 0.92 <= np.mean((low < true) & (true < high)) < 0.999
