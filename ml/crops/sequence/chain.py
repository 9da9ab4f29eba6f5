"""How a field moves through its stages: a Markov chain in continuous time, closed into a ring.

After the last stage comes the first of the next crop. The calendar plays no part, so a season may
cross New Year, and a year may hold several.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import expm

# A stage is passed in this many steps. With one, its likeliest length would be no time at all.
PHASES = 3
# The odds of leaping one stage further, as when a green crop is cut for silage.
SKIP_ODDS = 0.1
USUAL_STAGE_DAYS = 30.0
# Across a longer gap between two labels, a whole season may have passed unseen.
LONGEST_GAP_DAYS = 60


def one_day(stage_days: np.ndarray) -> np.ndarray:
    """The chances of going from each phase to each in a day, (k × PHASES, k × PHASES).

    `stage_days` is (k,): how long each stage lasts on average.
    """
    k = len(stage_days)
    moves = np.eye(k * PHASES, k=1)
    leaps = SKIP_ODDS ** np.arange(k - 1)
    for stage in range(k):
        last = (stage + 1) * PHASES - 1
        moves[last, (stage + np.arange(1, k)) % k * PHASES] = leaps / leaps.sum()
    rates = np.repeat(PHASES / stage_days, PHASES)
    return np.maximum(expm(rates[:, None] * (moves - np.eye(k * PHASES))), 0)


def each_series(times: np.ndarray, series: np.ndarray | None) -> Iterator[np.ndarray]:
    """The dated rows of each series, in order of time."""
    dated = np.flatnonzero(~np.isnat(times))
    ids = np.zeros(len(times)) if series is None else np.unique(series, return_inverse=True)[1]
    rows = dated[np.lexsort((times[dated], ids[dated]))]
    if len(rows):
        yield from np.split(rows, np.flatnonzero(np.diff(ids[rows])) + 1)


def day_numbers(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[D]").astype(np.int64)


def fit_stage_days(
    truth: np.ndarray, times: np.ndarray, series: np.ndarray | None, order: Sequence[int]
) -> np.ndarray:
    """How long each stage of `order` lasts, (k,), from labels, (n,), that may be sparse.

    It is the time spent in a stage over the times that it was entered or left, with one stage of
    the usual length added so that a few labels cannot make it absurd.
    """
    place = {label: number for number, label in enumerate(order)}
    days, passes = np.full(len(order), USUAL_STAGE_DAYS), np.ones(len(order))
    for rows in each_series(np.where(np.isin(truth, order), times, np.datetime64("NaT")), series):
        day, first = np.unique(day_numbers(times[rows]), return_index=True)
        stage = np.array([place[label] for label in truth[rows[first]]])
        gap = np.diff(day)
        near = gap <= LONGEST_GAP_DAYS
        for end in (stage[:-1], stage[1:]):
            np.add.at(days, end[near], gap[near] / 2)
            np.add.at(passes, end[near & (np.diff(stage) != 0)], 1 / 2)
    return days / passes
