"""Two sides, item by item."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from ml.learning.comparing.entries import Side
from ml.learning.comparing.measures import Measure
from ml.learning.comparing.paired import LEVEL, paired_test

FEW_GROUPS = 10  # below this, finding nothing says more about the test than about the runs

# "uneven": the average group favours the side that is behind over all items.
Outcome = Literal["better", "not_shown", "too_few_groups", "same_answers", "uneven"]


@dataclass(frozen=True)
class Pair:
    """`gain` is by how much `ahead` is better in the average group, in the metric's unit."""

    ahead: Side
    behind: Side
    outcome: Outcome
    gain: float
    interval: tuple[float, float] | None
    p: float | None
    items: int
    groups: int
    wins: int  # items on which `ahead` did better
    losses: int


def mean_loss(side: Side) -> float:
    return fmean(entry.mean_loss for entry in side.entries)


def loss_gap(first: float, second: float) -> float:
    """Zero for two ways of rounding one number, which can be ever so consistent."""
    return 0.0 if math.isclose(first, second, rel_tol=1e-7, abs_tol=1e-12) else first - second


def pair_of(ahead: Side, behind: Side, measure: Measure, comparisons: int) -> Pair:
    group_of = {row.key: row.group for entry in ahead.entries for row in entry.rows}
    groups = defaultdict(list)
    for key, loss in ahead.losses.items():
        groups[group_of[key]].append(loss_gap(behind.losses[key], loss))
    gaps = [gap for group in groups.values() for gap in group]
    repeats = [[entry.mean_loss for entry in side.entries] for side in (ahead, behind)]
    mean, margin, p = paired_test(
        list(groups.values()), comparisons, measure.loss == "mistake", repeats
    )
    outcome: Outcome = "too_few_groups" if len(groups) < FEW_GROUPS else "not_shown"
    if not any(gaps):
        outcome = "same_answers"
    elif p is not None and p < LEVEL:
        outcome = "better" if mean > 0 and mean_loss(ahead) < mean_loss(behind) else "uneven"
    scale = measure.gain_per_loss(mean_loss(ahead), mean_loss(behind))
    interval = None if margin is None else ((mean - margin) * scale, (mean + margin) * scale)
    wins, losses = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    return Pair(
        ahead, behind, outcome, mean * scale, interval, p, len(gaps), len(groups), wins, losses
    )
