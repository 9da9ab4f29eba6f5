"""Generated curves, whose dates are known."""

import numpy as np
import pytest
from scipy.special import expit

from ml.crops.season.smoothing import smooth, stretches, whittaker
from ml.crops.season.transitions import find_seasons

YEAR = np.arange(0, 365, 3)


def crop(days, up, down, height=0.1, pace=6):
    return height * expit((days - up) / pace) * expit((down - days) / pace)


def seasons_of(days, values, noise=0.002):
    values = 0.34 + values + np.random.default_rng(0).normal(0, noise, len(days))
    curves = [smooth(days[part], values[part]) for part in stretches(days, 45)]
    return find_seasons(curves, 0.02)


def halves(seasons):
    return [day for season in seasons for day in (season.day("rising"), season.day("falling"))]


def test_the_banded_smoother_solves_the_stated_problem():
    days, values = np.array([0, 2, 3, 7, 11]), np.array([1.0, 3, 2, 5, 4])
    picks, bends = np.eye(12)[days], np.diff(np.eye(12), 2, axis=0)
    plain = np.linalg.solve(picks.T @ picks + 2.5 * bends.T @ bends, picks.T @ values)
    assert whittaker(days, values, 12, 2.5) == pytest.approx(plain)


@pytest.mark.parametrize("step", [1, 3, 7])
def test_each_level_is_dated_within_its_interval(step):
    days = np.arange(0, 365, step)
    [season] = seasons_of(days, crop(days, 120, 270))
    assert len(season.transitions) == 6
    for found in season.transitions:
        lead = 6 * np.log(found.level / (100 - found.level))
        true = 120 + lead if found.direction == "rising" else 270 - lead
        assert abs(found.day - true) <= (1.5 if found.level == 50 else 3)
        assert found.earliest <= true <= found.latest <= found.earliest + 15


def test_a_curve_with_no_flat_part_keeps_its_true_amplitude():
    days = np.arange(-60, 425, 3)
    found = seasons_of(days, 0.05 - 0.05 * np.cos(2 * np.pi * days / 365), noise=0)
    [season] = [season for season in found if season.transitions]
    assert [t.day for t in season.transitions] == pytest.approx([37, 61, 91, 274, 304, 328], abs=1)


def test_a_double_crop_is_two_seasons_each_with_its_own_amplitude():
    found = seasons_of(YEAR, crop(YEAR, 70, 150, 0.12) + crop(YEAR, 210, 300, 0.05))
    assert halves(found) == pytest.approx([70, 150, 210, 300], abs=2)


def test_a_dry_spell_does_not_split_a_season():
    found = seasons_of(YEAR, crop(YEAR, 100, 290) - crop(YEAR, 180, 215, 0.04))
    assert halves(found) == pytest.approx([100, 290], abs=2)


def test_fog_snow_and_spikes_move_no_date():
    values = crop(YEAR, 120, 270)
    values[[44, 60, 61, 80]], values[10], values[3:8] = 0, 0.1, -0.02
    [season] = seasons_of(YEAR, values)
    rise = [t.day for t in season.transitions[:3]]
    assert [*rise, season.day("falling")] == pytest.approx([107, 113, 120, 270], abs=3)


def test_a_harvest_is_dated_to_its_day():
    days = np.arange(300)
    [season] = seasons_of(days, crop(days, 100, 999) * (days < 200))
    assert season.day("falling") == pytest.approx(199.5, abs=1)


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (180, 365, [None, 270]),
        (0, 200, [120, None]),
        (120, 365, [None, 270]),
        (0, 270, [120, None]),
    ],
)
def test_a_partial_season_has_only_the_dates_that_it_shows(first, last, expected):
    days = np.arange(first, last, 3)
    [season] = seasons_of(days, crop(days, 120, 270))
    assert halves([season]) == pytest.approx(expected, abs=2)
    assert ("rise" if expected[1] else "fall") in season.note


@pytest.mark.parametrize(("height", "noise"), [(0, 0), (0, 0.004), (0, 0.015), (0.012, 0.002)])
def test_a_flat_or_evergreen_record_has_no_season(height, noise):
    assert seasons_of(YEAR, crop(YEAR, 120, 270, height), noise) == []


def test_a_long_gap_holds_no_season_and_no_date():
    days = YEAR[(YEAR < 90) | (YEAR > 300)]
    assert seasons_of(days, crop(days, 120, 270)) == []
    days = YEAR[(YEAR < 90) | (YEAR > 170)]
    assert halves(seasons_of(days, crop(days, 120, 270))) == pytest.approx([None, 270], abs=2)


def test_a_date_in_a_short_gap_has_the_gap_for_its_interval():
    days = YEAR[(YEAR <= 102) | (YEAR >= 138)]
    half = seasons_of(days, crop(days, 120, 270))[0].transitions[2]
    assert (half.earliest, half.latest, half.gap_days) == (102, 138, 36)


def test_monthly_values_give_no_band_far_beyond_what_was_seen():
    days = np.arange(15, 365, 30)
    values = 0.34 + crop(days, 150, 260)
    others = smooth(days, values).replicates
    assert values.min() - 0.02 < others.min() and others.max() < values.max() + 0.02
