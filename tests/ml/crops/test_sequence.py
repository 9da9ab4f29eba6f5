from itertools import product

import numpy as np
import pytest

from ml.core.errors import InputError
from ml.crops.sequence import chain, decoding
from ml.crops.sequence.decoding import decode
from ml.crops.sequence.order import infer_order, read_order
from ml.crops.sequence.timeline import spells, timeline_figure

ORDER, SNOW = [0, 1, 2, 3], 4


def dates(days, start="2023-10-01"):
    return np.datetime64(start, "s") + (np.asarray(days) * 86400).astype(int)


def opinions(labels, sure=0.9):
    return np.log(np.where(np.eye(5, dtype=bool)[labels], sure, (1 - sure) / 4))


def test_mistakes_are_mended_through_two_crops_and_over_new_year():
    rng = np.random.default_rng(0)
    days = np.sort(rng.choice(400, 250, replace=False))
    truth = days // 45 % 4
    seen = np.where(rng.random(250) < 0.25, rng.integers(4, size=250), truth)
    found = decode(opinions(seen, 0.7), dates(days), None, ORDER)
    assert np.mean(seen == truth) < 0.85 and np.mean(found.labels == truth) > 0.96
    assert (np.diff(found.labels)[np.diff(found.labels) != 0] % 4).tolist() == [1] * 8
    assert np.mean(found.seasons == days // 180 + 1) > 0.98
    assert found.posteriors.sum(axis=1) == pytest.approx(1)


def test_one_wholly_sure_photo_does_not_turn_the_stage_back():
    truth = np.repeat(ORDER, 20)
    logs = np.where(np.eye(5, dtype=bool)[np.where(np.arange(80) == 50, 1, truth)], 0, -np.inf)
    assert decode(logs, dates(range(80)), None, ORDER).labels.tolist() == truth.tolist()


def test_a_stage_may_be_skipped_without_being_made_up():
    truth = np.repeat([0, 1, 2, 0, 2, 3], 12)
    assert decode(opinions(truth), dates(range(0, 144, 2)), None, ORDER).labels.tolist() == [*truth]


def test_a_step_back_is_believed_after_a_long_gap_only():
    seen = opinions([2, 2, 2, 1, 2, 2, 2])
    assert decode(seen, dates(range(7)), None, ORDER).labels[3] == 2
    assert decode(seen, dates([0, 1, 2, 350, 370, 371, 372]), None, ORDER).labels[3] == 1


def test_a_day_of_many_wrong_photos_counts_once():
    days = [*range(10), *(10 + np.arange(48) / 48), *range(11, 20)]
    seen = [2] * 10 + [0] * 48 + [2] * 9
    assert set(decode(opinions(seen), dates(days), None, ORDER).labels) == {2}


def test_snow_may_lie_on_any_stage_and_hides_it():
    seen = [0] * 5 + [SNOW] * 2 + [0] * 5 + [1] * 9 + [SNOW] * 40 + [1] * 5 + [2] * 9
    found = decode(opinions(seen), dates(range(len(seen))), None, ORDER)
    assert found.labels.tolist() == seen and set(found.seasons) == {1}
    assert found.confidence[5] == pytest.approx(0.9)


def test_series_are_decoded_apart_in_any_row_order_and_undated_rows_are_kept():
    seen = np.array([0, 0, 0, 2, 0, 0, 0, 2, 2, 2, 0, 2, 2, 2, 3])
    times = np.append(dates([*range(7), *range(7)]), np.datetime64("NaT"))
    sites, mixed = np.repeat(["a", "b"], [7, 8]), np.random.default_rng(0).permutation(15)
    found = decode(opinions(seen)[mixed], times[mixed], sites[mixed], ORDER)
    assert found.labels.tolist() == np.repeat([0, 2, 3], [7, 7, 1])[mixed].tolist()


def test_posteriors_are_the_sum_over_every_path():
    chances, lengths = np.random.default_rng(1).dirichlet([1, 1], 4), np.array([4.0, 9.0])
    days, step = [0, 1, 4, 11], chain.one_day(lengths)
    moves = [np.linalg.matrix_power(step, gap) for gap in np.diff(days)]
    seen = (1 - decoding.MISLEADING) * 2 * chances + decoding.MISLEADING
    expected = np.zeros((4, 2))
    for path in product(range(2 * chain.PHASES), repeat=4):
        stages = np.array(path) // chain.PHASES
        steps = [move[a, b] for move, a, b in zip(moves, path, path[1:], strict=False)]
        expected[range(4), stages] += lengths[stages[0]] * np.prod(
            [*steps, *seen[range(4), stages]]
        )
    found = decode(np.log(chances), dates(days), None, [0, 1], lengths)
    assert found.posteriors == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


def test_the_lengths_and_order_of_stages_are_learned_from_sparse_labels():
    year = np.repeat([2, 0, 3, 1], [200, 20, 100, 45])
    days = np.arange(0, 365 * 20, 4)
    truth = np.where(
        np.isin(days % 365, [*range(40, 48), *range(250, 258)]), SNOW, year[days % 365]
    )
    order = infer_order(truth, dates(days), None)
    assert order == [0, 3, 1, 2]
    lengths = chain.fit_stage_days(truth, dates(days), None, order)
    assert lengths == pytest.approx([20, 100, 45, 200], rel=0.1)
    assert (
        infer_order(np.random.default_rng(0).integers(4, size=500), dates(range(500)), None) == []
    )


@pytest.mark.parametrize(
    "text", ["c, a, b b", "C → A → B b", "c -> a -> b b -> c", "c;a;b b;", "c\na\nb b"]
)
def test_an_order_is_read_as_people_write_it(text):
    assert read_order(text, ["a", "b b", "c", "snow"]) == [2, 0, 1]


@pytest.mark.parametrize(
    ("text", "cause"), [("bare, gren", "Did you mean 'green'"), ("bare, bare", "each named once")]
)
def test_a_wrong_order_is_refused(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_order(text, ["bare", "green"])
    assert caught.value.field == "order"


def test_the_timeline_leaves_long_gaps_empty():
    found = spells(["a", "a", "b", "b", "b"], dates([0, 2, 4, 6, 100], "2024-01-01"), None)
    assert [spell[1:] for spell in found] == [
        ("a", "2024-01-01", "2024-01-03", 4),
        ("b", "2024-01-05", "2024-01-07", 4),
        ("b", "2024-04-10", "2024-04-10", 2),
    ]
    assert timeline_figure(found, ["b", "a"]).data[0]["base"] == ["2024-01-05", "2024-04-10"]
