"""How a sweep's variants stand, and which of them won."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ml.core.result import Metric

SELECTED_NOTE = (
    "It won a sweep, so its score flatters it: the best of several is partly the luckiest. "
    "Score it on new data before you quote it."
)


class Outcome(NamedTuple):
    """One run. It has no metrics unless it succeeded."""

    variant: str
    metrics: Mapping[str, Metric]


@dataclass(frozen=True)
class Standing:
    """One variant's scores: one for each repeat that has any."""

    variant: str
    values: Sequence[float]

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values) if self.values else None

    @property
    def deviation(self) -> float | None:
        return statistics.stdev(self.values) if len(self.values) > 1 else None


@dataclass(frozen=True)
class Standings:
    """`example` gives the title, unit and direction of the metric called `metric`."""

    metric: str
    example: Metric | None
    rows: Sequence[Standing]

    @property
    def ranked(self) -> list[Standing]:
        """Those with a score, the best first. Of equals, the one that was asked for first."""
        sign = -1 if self.example and self.example.better == "higher" else 1
        scored = (row for row in self.rows if row.values)
        return sorted(scored, key=lambda row: sign * statistics.fmean(row.values))

    @property
    def winner(self) -> Standing | None:
        """Nothing where there was nothing to choose between."""
        differ = len({row.mean for row in self.ranked}) > 1
        return self.ranked[0] if differ and self.example and self.example.better else None


def standings(outcomes: Iterable[Outcome], metric: str = "") -> Standings:
    """By `metric`, or else by the runs' first one that can be better or worse."""
    outcomes = list(outcomes)
    met = [pair for outcome in outcomes for pair in outcome.metrics.items()]
    metric = metric or next((name for name, one in met if one.better), met[0][0] if met else "")
    values: dict[str, list[float]] = {outcome.variant: [] for outcome in outcomes}
    for variant, metrics in outcomes:
        if metric in metrics:
            values[variant].append(metrics[metric].value)
    example = next((one for name, one in met if name == metric), None)
    return Standings(metric, example, [Standing(*pair) for pair in values.items()])
