"""From a classifier's opinion of each photo or row to stages that keep their order."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ml.crops.sequence.chain import PHASES, USUAL_STAGE_DAYS, day_numbers, each_series, one_day

# However sure the classifier is, this share of what it sees says nothing of the stage.
MISLEADING = 0.02
# An extra turn of the ring must be expected to put this many more days right.
TURN_COST_DAYS = 0.5


class Decoded(NamedTuple):
    """For n rows. Show `labels`: the largest of `posteriors` may waver where two are level."""

    posteriors: np.ndarray  # (n, classes)
    labels: np.ndarray  # (n,) class numbers
    seasons: np.ndarray  # (n,) from 1 in each series; 0 for a row that was not decoded

    @property
    def confidence(self) -> np.ndarray:
        return self.posteriors[np.arange(len(self.labels)), self.labels]


def decode(
    log_probabilities: np.ndarray,
    times: np.ndarray,
    series: np.ndarray | None,
    order: Sequence[int],
    stage_days: np.ndarray | None = None,
    weight: float = 1.0,
) -> Decoded:
    """Decode each series by itself. The rows may come in any order.

    `log_probabilities` is (n, classes), and may be logits. `times` is (n,) datetime64, and
    `series` is (n,) names of sites or pots, or None for one series. `order` lists the class
    numbers of the k stages. Other classes, such as snow, keep their probability and hide the
    stage beneath them, and undated rows keep theirs. `stage_days` is from `fit_stage_days`.
    A day is one piece of evidence however many photos it has, since they err together; give it a
    `weight` below 1 if neighbouring days do too.
    """
    posteriors = softmax(np.asarray(log_probabilities, float), axis=1)
    labels, seasons = posteriors.argmax(axis=1), np.zeros(len(posteriors), int)
    if len(order) < 2:
        return Decoded(posteriors, labels, seasons)
    stages = np.asarray(order)
    others = np.setdiff1d(np.arange(posteriors.shape[1]), stages)
    lengths = np.full(len(stages), USUAL_STAGE_DAYS) if stage_days is None else stage_days
    share = lengths / lengths.sum()
    across = lru_cache(maxsize=64)(partial(np.linalg.matrix_power, one_day(lengths)))
    for rows in each_series(times, series):
        days, day_of = np.unique(day_numbers(times[rows]), return_inverse=True)
        chances = posteriors[np.ix_(rows, stages)]
        evidence = _daily_evidence(chances, day_of) ** weight
        gaps = np.diff(days)
        daily = _forward_backward(evidence, gaps.tolist(), across, share)
        path = _best_path(daily, np.exp(-gaps / lengths.mean()))
        posteriors[np.ix_(rows, stages)] = daily[day_of] * chances.sum(axis=1, keepdims=True)
        seasons[rows] = np.cumsum(np.diff(path, prepend=len(stages)) < 0)[day_of]
        staged = rows[~np.isin(labels[rows], others)]
        labels[staged] = stages[path[day_of]][~np.isin(labels[rows], others)]
    return Decoded(posteriors, labels, seasons)


def _daily_evidence(chances: np.ndarray, day_of: np.ndarray) -> np.ndarray:
    """Each day's likelihood of each stage, (days, k), from its rows' probabilities, (m, k)."""
    visible, k = chances.sum(axis=1), chances.shape[1]
    # The classifier's prior stays in. Dividing it out on every day would swell the rare stages.
    likelihood = (1 - MISLEADING) * (k * chances + 1 - visible[:, None]) + MISLEADING
    total = np.zeros((day_of.max() + 1, k))
    np.add.at(total, day_of, np.log(likelihood))
    return softmax(total / np.maximum(np.bincount(day_of, visible), 1)[:, None], axis=1)


def _forward_backward(
    evidence: np.ndarray, gaps: list[int], across: Callable[[int], np.ndarray], share: np.ndarray
) -> np.ndarray:
    """Each day's chance of each stage given all the days, (days, k)."""
    seen = np.repeat(evidence, PHASES, axis=1)
    belief = np.empty_like(seen)
    ahead = np.repeat(share, PHASES)
    for day, gap in enumerate([0, *gaps]):
        ahead = ahead @ across(gap) * seen[day]
        belief[day] = ahead = ahead / ahead.sum()
    behind = np.ones(seen.shape[1])
    for day in range(len(gaps), 0, -1):
        behind = across(gaps[day - 1]) @ (seen[day] * behind)
        behind /= behind.sum()
        belief[day - 1] *= behind
    by_stage = belief.reshape(len(seen), -1, PHASES).sum(axis=2)
    return by_stage / by_stage.sum(axis=1, keepdims=True)


def _best_path(daily: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """The stages, (days,), with the most days expected right, less a cost for each step forward.

    A step back is nearly a whole turn forward. `closeness`, (days - 1,), waives the cost across
    long gaps.
    """
    k = daily.shape[1]
    cost = (np.arange(k) - np.arange(k)[:, None]) % k * TURN_COST_DAYS / k
    best, came_from = daily[0], np.zeros(daily.shape, int)
    for day in range(1, len(daily)):
        options = best[:, None] - closeness[day - 1] * cost
        came_from[day], best = options.argmax(axis=0), options.max(axis=0) + daily[day]
    path = np.full(len(daily), best.argmax())
    for day in range(len(daily) - 1, 0, -1):
        path[day - 1] = came_from[day, path[day]]
    return path
