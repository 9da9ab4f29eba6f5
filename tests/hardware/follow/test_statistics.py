import json
import math

import numpy as np
import plotly.graph_objects
import pytest

from hardware.follow.statistics import Sample, summarise
from hardware.follow.status import Event, Spell


def walking(time_s, locked):
    """A subject 1.8 m tall who goes 5.4 km/h along a line 4 m off, seen from 1.5 m up."""
    right_m = 1.5 * time_s - 3
    head, feet = (math.degrees(math.atan2(up, math.hypot(right_m, 4))) for up in (0.3, -1.5))
    pan, tilt = math.degrees(math.atan2(right_m, 4)), (head + feet) / 2
    state = ("following", pan, tilt, 0, 0, 1, locked, locked)
    return Sample(time_s, *state, 0, 0, pan, tilt, head - feet)


def test_a_planted_walk_is_recovered():
    samples = [walking(n / 25, locked=n % 50 >= 15) for n in range(101)]
    locks = [Event(time_s, "lock", "", 1) for time_s in (0.6, 2.6)]
    result = summarise(samples, locks, 1.8)
    values = {name: metric.value for name, metric in result.metrics.items()}
    assert values["speed_kmh"] == pytest.approx(5.4, rel=0.02)
    assert values["path_m"] == pytest.approx(5.6, abs=0.1)  # from the first half second's middle
    assert values["on_target_share"] == pytest.approx(0.7)
    assert values["time_per_lock_s"] == pytest.approx(0.6)
    assert [row[2] for row in result.tables[0].rows] == pytest.approx([4.5, 4.1], abs=0.1)
    assert result.tables[1].rows == [(5, 2, 0.6)]
    for figure in result.figures:
        plotly.graph_objects.Figure(figure.data, figure.layout)


def test_a_gap_is_neither_time_nor_path():
    samples = [walking(n / 25, False) for n in (*range(50), *range(250, 300))]
    result = summarise(samples, [], 1.8)
    assert result.metrics["followed_s"].value == pytest.approx(3.92)
    assert result.metrics["path_m"].value == pytest.approx(4.5, abs=0.1)


@pytest.mark.parametrize("count", [0, 1, 30])
def test_a_session_without_a_subject_gives_plain_json(count):
    samples = [
        Sample(n, "jogging", n, 0, 1, 0, None, False, False, *[None] * 5) for n in range(count)
    ]
    result = summarise(samples, [Event(0, "lock", "", 1)], 1.72)
    assert result.summary == "No subject was followed."
    parts = [f.to_json() for f in result.figures], [t.rows for t in result.tables]
    json.dumps([parts, [metric.value for metric in result.metrics.values()]], allow_nan=False)


def test_a_lock_takes_an_unbroken_fifth_of_a_second():
    spell, frames = Spell(), [1] * 5 + [0] + [1] * 10
    assert [n for n, on in enumerate(frames) if spell.update(n / 25, on)] == [11]


def test_a_distant_subjects_ragged_height_is_not_taken_for_speed():
    samples, random = [], np.random.default_rng(1)
    for half, share in enumerate(random.normal(1, 0.08, 20)):
        right_m = half - 10  # 7.2 km/h, on a line 25 m off
        pan = math.degrees(math.atan2(right_m, 25))
        height = math.degrees(1.8 / math.hypot(right_m, 25)) * share
        state = ("following", pan, 0, 0, 0, 1, True, True)
        samples.append(Sample(half / 2, *state, 0, 0, pan, 0, height))
    assert summarise(samples, [], 1.8).metrics["speed_kmh"].value == pytest.approx(7.2, rel=0.1)
    assert "speed_kmh" not in summarise(samples[:4], [], 1.8).metrics
