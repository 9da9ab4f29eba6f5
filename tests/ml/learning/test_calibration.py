import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from ml.learning import logistic
from ml.learning.scores import roc
from ml.learning.temperature import fit_temperature


def test_a_planted_temperature_is_recovered():
    rng = np.random.default_rng(0)
    logits = 2 * rng.standard_normal((5000, 3))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(4 * logits, truth) == pytest.approx(4, rel=0.05)


def test_a_few_right_answers_do_not_make_a_model_certain():
    truth = np.arange(18) % 2
    logits = 30 * np.eye(2)[truth]
    confidence = softmax(logits / fit_temperature(logits, truth), axis=1).max()
    assert confidence == pytest.approx(0.95, abs=1e-3)


def test_logistic_regression_agrees_with_scikit_learn_whatever_the_units():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    x = (rng.standard_normal((90, 5)) + np.eye(3, 5)[y]) * [1, 1e3, 1e-3, 1, 0] + 7
    peer = LogisticRegression(C=0.1, tol=1e-8).fit(scale(x), y).predict_proba(scale(x))
    ours = softmax(logistic.logits(logistic.fit(x, y, 3, 10), x), axis=1)
    np.testing.assert_allclose(ours, peer, atol=1e-3)


def test_the_roc_agrees_with_scikit_learn_where_scores_tie():
    rng = np.random.default_rng(0)
    sought = rng.random(200) < 0.3
    scores = (rng.standard_normal(200) + sought).round()
    alarms, hits = roc(scores, sought)
    assert (alarms[0], hits[0], alarms[-1], hits[-1]) == (0, 0, 1, 1)
    assert np.trapezoid(hits, alarms) == pytest.approx(roc_auc_score(sought, scores))
