import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.core.errors import InputError
from ml.learning.splits import Relations, honest_split, inner_folds, random_split

START = np.datetime64("2024-03-01T00:00:00")


def relations(truth, groups=None, hours=None, copies=None):
    n = len(truth)
    times = np.full(n, "NaT", "datetime64[s]")
    if hours is not None:
        times = START + np.asarray(hours) * np.timedelta64(3600, "s")
    return Relations(
        np.asarray(truth),
        np.arange(n) if copies is None else np.asarray(copies),
        None if groups is None else np.asarray(groups),
        times,
    )


def assert_apart(values, folds):
    for fold in folds:
        assert not set(values[fold.train].tolist()) & set(values[fold.test].tolist())


@given(st.integers(0, 10_000), st.sampled_from(["groups", "days", "items"]), st.integers(2, 8))
def test_each_item_is_tested_once_and_never_trained_on_with_its_relatives(seed, kind, folds):
    rng = np.random.default_rng(seed)
    units = rng.integers(12, size=60)
    copies = np.arange(60)
    copies[rng.integers(60, size=3)] = rng.integers(60, size=3)
    items = relations(
        rng.integers(4, size=60),
        groups=units if kind == "groups" else None,
        hours=24 * units + rng.integers(24, size=60) if kind == "days" else None,
        copies=copies,
    )
    split = honest_split(items, folds, seed)
    assert split.kind == kind
    assert sorted(np.concatenate([fold.test for fold in split.folds])) == list(range(60))
    assert_apart(copies, split.folds)
    if kind != "items":
        assert_apart(units, split.folds)
    for fold in split.folds:
        for part in inner_folds(items, kind, fold.train, 3, seed):
            assert {*part.train, *part.test} <= set(fold.train)
            assert_apart(copies, [part])


def test_inner_folds_hold_out_whole_groups_too():
    groups = np.repeat(np.arange(10), 6)
    items = relations(np.tile([0, 1, 2], 20), groups)
    for fold in honest_split(items, 5, 0).folds:
        assert_apart(groups, inner_folds(items, "groups", fold.train, 3, 0))


def test_one_season_is_blocked_within_each_stage():
    truth = np.repeat([0, 1, 2, 3], [30, 15, 60, 15])
    for fold in honest_split(relations(truth, hours=24 * np.arange(120)), 5, 0).folds:
        assert set(truth[fold.train]) == {0, 1, 2, 3}
        for stage in range(4):
            days = fold.test[truth[fold.test] == stage]
            assert len(days) == np.sum(truth == stage) // 5
            assert np.all(np.diff(days) == 1)


def test_with_two_seasons_a_stage_is_learned_from_the_other_season():
    truth = np.tile(np.repeat([0, 1, 2], 10), 2)
    season = np.repeat([0, 1], 30)
    for fold in honest_split(relations(truth, hours=24 * np.arange(60)), 5, 0).folds:
        assert set(truth[fold.train]) == {0, 1, 2}
        assert_apart(truth + 3 * season, [fold])


def test_a_stray_label_does_not_cost_a_stage_its_training_days():
    truth = np.array([0] * 20 + [1, 0] + [1] * 20)
    for fold in honest_split(relations(truth, hours=24 * np.arange(42)), 5, 0).folds:
        assert np.bincount(truth[fold.train]).min() >= 15


def test_a_class_seen_in_two_groups_is_always_trained_on():
    groups = np.repeat(np.arange(10), 5)
    truth = np.tile([0, 1, 0, 1, 0], 10)
    truth[[0, 5]] = 2
    for seed in range(20):
        assert all(
            2 in truth[f.train] for f in honest_split(relations(truth, groups), 5, seed).folds
        )


@pytest.mark.parametrize("per_day", [1, 2, 4, 9, 15, 24, 200])
def test_meaningless_labels_on_a_drifting_series_score_at_chance(per_day):
    """The worst case: a classifier that copies the label of the frame nearest in time."""
    frame = np.arange(120)
    scores = []
    for seed in range(60):
        truth = np.repeat(np.random.default_rng(seed).integers(4, size=20), 6)
        split = honest_split(relations(truth, hours=(frame + 1) * 24 / per_day), 5, seed)
        for train, test in split.folds:
            nearest = train[np.abs(test[:, None] - train).argmin(axis=1)]
            scores += list(truth[nearest] == truth[test])
    assert np.mean(scores) <= 0.3


def test_photos_of_one_day_are_held_out_in_stretches_of_time():
    split = honest_split(relations(np.repeat([0, 1], 10), hours=np.arange(20)), 5, 0)
    assert split.kind == "times"
    assert all(np.diff(fold.test)[[0, 2]].tolist() == [1, 1] for fold in split.folds)


def test_undated_items_do_not_undo_the_days_of_the_rest():
    days = np.repeat(np.arange(6), 4)
    items = relations(np.tile([0, 1], 12), hours=24 * days)
    items.times[:4] = np.datetime64("NaT")
    for fold in honest_split(items, 5, 0).folds:
        assert set(days[fold.train]) & set(days[fold.test]) <= {0}


@pytest.mark.parametrize(
    ("groups", "copies", "cause"),
    [([0, 0, 0, 0], [0, 1, 2, 3], "in one group"), ([0, 0, 1, 1], [0, 1, 2, 1], "copies")],
)
def test_one_group_cannot_be_scored(groups, copies, cause):
    with pytest.raises(InputError, match=cause) as error:
        honest_split(relations([0, 1, 0, 1], groups, copies=copies), 5, 0)
    assert error.value.field == "group"


def test_the_random_split_tests_a_quarter_of_each_class_whatever_the_groups():
    truth = np.repeat([0, 1, 2], [40, 20, 60])
    (fold,) = random_split(relations(truth, groups=truth), 0).folds
    assert np.bincount(truth[fold.test]).tolist() == [10, 5, 15]
    assert len(fold.train) == 90
