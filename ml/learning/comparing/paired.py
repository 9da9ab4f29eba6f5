"""The paired test: a t-test on the groups' mean differences in loss."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

from ml.learning.comparing.student import critical_t, two_sided_p

LEVEL = 0.05
FEWEST_GROUPS = 3  # two groups agree by chance too easily when losses take few values


class Difference(NamedTuple):
    """`margin` and `p` are corrected for the number of comparisons, and None for too few groups."""

    mean: float
    margin: float | None
    p: float | None


def paired_test(
    groups: Sequence[Sequence[float]],
    comparisons: int = 1,
    mistakes: bool = False,
    repeats: Sequence[Sequence[float]] = (),
) -> Difference:
    """Test whether the average group's mean is zero, given each group's per-item differences.

    Each group counts once, so neither its size nor the correlation within it can mislead.
    `mistakes` says that the losses were 0 or 1. `repeats` has each side's mean loss under each
    of its seeds: a lucky seed helps in every group at once, which the groups cannot reveal.
    """
    means = [fmean(group) for group in groups]
    mean = fmean(means)
    if len(groups) < FEWEST_GROUPS:
        return Difference(mean, None, None)
    level = LEVEL / comparisons  # Bonferroni's, so that interval and verdict always agree
    error, dof = _standard_error([means, *(losses for losses in repeats if len(losses) > 1)])
    margin = critical_t(level, dof) * error
    p = two_sided_p(mean / error, dof) if error else float(mean == 0)
    if mistakes:
        error = _error_of_mistakes(groups)
        margin = max(margin, NormalDist().inv_cdf(1 - level / 2) * error)
        p = max(p, 2 * NormalDist().cdf(-abs(mean) / error))
    return Difference(mean, margin, min(1.0, p * comparisons))


def _standard_error(samples: Sequence[Sequence[float]]) -> tuple[float, float]:
    """That of a sum of the samples' means, with Satterthwaite's degrees of freedom."""
    parts = []
    for sample in samples:
        centre, dof = fmean(sample), len(sample) - 1
        parts.append((math.fsum((x - centre) ** 2 for x in sample) / dof / len(sample), dof))
    total = sum(variance for variance, _ in parts)
    if not total:
        return 0.0, 1.0
    dof_of_sum = 1 / sum((variance / total) ** 2 / dof for variance, dof in parts)
    # Seeds add doubt. They must not buy more certainty than the groups allow.
    return math.sqrt(total), min(dof_of_sum, parts[0][1])


def _error_of_mistakes(groups: Sequence[Sequence[float]]) -> float:
    """McNemar's standard error, with one more disagreement each way.

    A handful of disagreements can fall evenly over the groups, which then show no spread at all.
    """
    seen = sum(sum(d * d for d in group) / len(group) ** 2 for group in groups)
    typical = sum(1 / len(group) for group in groups) / sum(map(len, groups))
    return math.sqrt(seen + 2 * typical) / len(groups)
