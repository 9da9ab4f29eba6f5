"""The verdict claims real differences, and only those."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from ml.learning.comparing.document import document
from ml.learning.comparing.paired import paired_test
from ml.learning.comparing.student import critical_t, two_sided_p
from ml.learning.comparing.verdict import judge
from tests.ml.learning.rivals import Contest, entry

FIVE = [n % 5 for n in range(100)]


def wrong(count, of=100):
    return [n < count for n in range(of)]


@pytest.mark.parametrize("dof", [1, 2, 3.7, 4, 29, 1000, 200_000])
def test_students_distribution_is_scipys(dof):
    for t in (0, 1e-9, 0.3, 1.7, 2.5, 9, 30):
        assert two_sided_p(t, dof) == pytest.approx(2 * stats.t.sf(t, dof), rel=1e-6)
    for p in (0.05, 1e-5):
        assert critical_t(p, dof) == pytest.approx(stats.t.isf(p / 2, dof), rel=1e-6)


def test_it_is_a_t_test_on_group_means():
    groups = [np.random.default_rng(size).normal(1, 1, size) for size in (2, 3, 9, 20, 50)]
    peer = stats.ttest_1samp([group.mean() for group in groups], 0)
    mean, margin, p = paired_test(groups, comparisons=3)
    assert p == pytest.approx(3 * peer.pvalue)
    assert (mean - margin, mean + margin) == pytest.approx(peer.confidence_interval(1 - 0.05 / 3))


@pytest.mark.parametrize(
    "contest",
    [
        Contest("accuracy", (10,) * 5, group_luck=1),
        Contest("accuracy", (3, 5, 8, 14, 30), group_luck=1),
        Contest("psnr", (1, 1, 2, 3, 12), group_luck=1),
        Contest("cv_rmse", (1,) * 15),
    ],
    ids=lambda contest: f"{contest.metric}-{len(contest.sizes)}-groups-to-{max(contest.sizes)}",
)
def test_equal_models_are_seldom_told_apart_and_a_planted_difference_is_found(contest):
    assert contest.false_claims(2000) <= 0.06
    larger = replace(contest, group_luck=0.2, sizes=tuple(4 * size for size in contest.sizes))
    assert larger.found(edge=2, trials=30) >= 0.7


def test_the_best_of_many_equal_models_is_seldom_called_better():
    assert Contest("psnr", (1,) * 8, models=6).false_claims(300) <= 0.06


def test_a_lucky_seed_is_no_better_method():
    assert Contest("psnr", (1,) * 20, seeds=3, seed_luck=1).false_claims(200) <= 0.08


@pytest.mark.parametrize(
    ("metric", "good", "poor", "words"),
    [
        ("accuracy", wrong(10), wrong(33), "accuracy 90.0% against 67.0%"),
        ("cv_rmse", [4] * 100, [24, 26] * 50, "RMSE 2 m against 5 m"),
        ("psnr", [-31] * 100, [-28, -29] * 50, "PSNR 31 dB against 28.5 dB"),
    ],
)
def test_the_gain_is_in_the_metrics_own_unit(metric, good, poor, words):
    runs = [entry("Poor", poor, FIVE, metric), entry("Good", good, FIVE, metric)]
    verdict = judge(runs)
    assert verdict.sentence.startswith("Good is better than Poor") and words in verdict.sentence
    gap = abs(runs[0].metrics[metric].value - runs[1].metrics[metric].value)
    assert verdict.pairs[0].gain == pytest.approx(gap) and verdict.winner.name == "Good"


def test_finding_nothing_is_not_called_equal():
    sentence = judge([entry("A", wrong(10)), entry("B", wrong(12))]).sentence
    assert "No difference is shown" in sentence and "points worse to" in sentence
    assert "too few" not in sentence
    few = judge([entry("A", wrong(10), FIVE), entry("B", wrong(12), FIVE)])
    assert "5 groups are too few to tell" in few.sentence and few.winner is None


@pytest.mark.parametrize("groups", [1, 2])
def test_one_or_two_groups_show_nothing_however_large_the_gap(groups):
    of = [n % groups for n in range(100)]
    verdict = judge([entry("A", wrong(0), of), entry("B", wrong(100), of)])
    assert "too few groups" in verdict.sentence and verdict.pairs[0].interval is None


def test_five_disagreements_that_fall_evenly_over_five_groups_are_no_proof():
    assert not judge([entry("A", wrong(0), FIVE), entry("B", wrong(5), FIVE)]).winner


def test_rounding_is_no_difference():
    errors = np.linspace(1, 2, 50)
    runs = [entry("A", errors, None, "cv_rmse"), entry("B", errors * (1 + 1e-12), None, "cv_rmse")]
    assert judge(runs).pairs[0].outcome == "same_answers"


def test_one_large_group_against_many_small_ones_makes_no_winner():
    groups = [0] * 200 + list(range(1, 21))
    first, second = [-31] * 200 + [-29] * 20, [-30] * 220
    verdict = judge([entry("A", first, groups, "psnr"), entry("B", second, groups, "psnr")])
    assert verdict.pairs[0].outcome == "uneven" and not verdict.winner


def test_repeats_become_a_mean_and_spread_whatever_their_folds():
    runs = [
        entry(f"{name}{seed}", wrong(errors + seed), FIVE, split=name * seed, params=params)
        for name, errors in (("A", 10), ("B", 50))
        for seed in (1, 2, 3)
        for params in [{"method": name, "seed": seed}]
    ]
    verdict = judge(runs)
    assert verdict.winner.spread("accuracy") == pytest.approx((0.88, 0.01))
    assert [len(side.entries) for side in verdict.sides] == [3, 3]
    assert "mean of 88.0% and a standard deviation of 1.0%" in judge(runs[:3]).sentence
    assert len(judge([runs[0], replace(runs[0], name="Again")]).sides) == 2
    assert len(judge([runs[0], replace(runs[1], inputs="others")]).sides) == 2


def test_other_tests_are_not_comparable_and_the_reason_is_given():
    first = entry("A", wrong(10), FIVE)
    other = entry("B", wrong(60), FIVE, split="two")
    relabelled = [row._replace(truth="c") for row in other.rows]
    reasons = {
        "different data (100 and 50 items": replace(other, rows=other.rows[:50], inputs="others"),
        "different splits or labels": replace(other, rows=other.rows[:25]),
        "different labels": replace(other, rows=relabelled),
        "keep other files together": entry("B", wrong(60), split="two"),
        "of 5 and 3 folds": entry("B", wrong(60), FIVE, split="two", folds=3),
    }
    for reason, second in reasons.items():
        verdict = judge([first, second])
        assert "not comparable" in verdict.sentence and reason in verdict.sentence
        assert not verdict.comparable and not verdict.pairs
    mixed = judge([first, other, entry("C", wrong(5, 20), split="three")])
    assert not mixed.comparable and not mixed.winner and "A is better than B" in mixed.notes[0]


def test_one_held_out_set_under_other_noise_is_not_comparable():
    runs = [entry(name, [-30] * 9, None, "psnr", split=name, folds=1) for name in "AB"]
    assert "different conditions" in judge(runs).sentence
    repeats = judge([replace(run, params={"seed": run.name}) for run in runs])
    assert not repeats.comparable and "different conditions" in repeats.notes[0]


def test_disagreements_and_confusions_are_listed():
    found = document(judge([entry("A", [0, 0, 1, 1, 0]), entry("B", [0, 1, 1, 0, 1])]), start=1)
    assert found["disagreement_count"] == 3
    listed = [(one["file"], one["ahead"], one["gain"]) for one in found["disagreements"]]
    assert listed == [("3.png", "b", -1), ("4.png", "a", 1)]
    assert found["confusions"][0]["counts"] == [[3, 2], [0, 0]]
