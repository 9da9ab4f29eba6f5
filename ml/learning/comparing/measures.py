"""What the scored rows' loss means: the metric that follows from its mean."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ml.core.result import Metric
from ml.learning.comparing.entries import Entry

Loss = Literal["mistake", "negated", "squared", "plain"]

FROM_MEAN_LOSS: dict[Loss, Callable[[float], float]] = {
    "mistake": lambda loss: 1 - loss,  # accuracy
    "negated": lambda loss: -loss,  # PSNR
    "squared": lambda loss: math.sqrt(abs(loss)),  # RMSE
    "plain": lambda loss: loss,
}
CANDIDATES: dict[str | None, tuple[Loss, ...]] = {
    "higher": ("mistake", "negated"),
    "lower": ("squared", "plain"),
}


@dataclass(frozen=True)
class Measure:
    metric: str
    title: str
    unit: str
    loss: Loss

    def value(self, mean_loss: float) -> float:
        return FROM_MEAN_LOSS[self.loss](mean_loss)

    def gain_per_loss(self, first: float, second: float) -> float:
        """What turns a difference between these mean losses into the metric's unit."""
        if self.loss != "squared":
            return 1.0
        return 1 / (self.value(first) + self.value(second) or 1)

    def shown_gain(self, *values: float, sign: str = "") -> str:
        """One difference, or the two ends of an interval."""
        if self.unit == "share":
            low, high = 100 * values[0], 100 * values[-1]
            if len(values) == 1:
                return f"{low:{sign}.1f} points"
            return f"{low:{sign}.1f} to {high:{sign}.1f} points"
        ends = " to ".join(f"{float(f'{value:.3g}'):{sign}g}" for value in values)
        return f"{ends} {self.unit}".strip()


def shown(value: float, unit: str) -> str:
    return rounded(value, unit) + suffix(unit)


def rounded(value: float, unit: str) -> str:
    return f"{value:.1%}" if unit == "share" else f"{float(f'{value:.4g}'):g}"


def suffix(unit: str) -> str:
    """What follows a number in that unit."""
    return "" if unit in ("share", "") else f" {unit}"


def measure_of(entries: Sequence[Entry]) -> Measure:
    """The first metric that every run's rows reproduce, or else the loss itself."""
    for name, metric in entries[0].metrics.items():
        for loss in CANDIDATES.get(metric.better, ()):
            if all(_reproduces(entry, entry.metrics.get(name), loss) for entry in entries):
                return Measure(name, metric.title, metric.unit, loss)
    return Measure("loss", "Mean loss", "", "plain")


def _reproduces(entry: Entry, metric: Metric | None, loss: Loss) -> bool:
    value = FROM_MEAN_LOSS[loss](entry.mean_loss)
    return metric is not None and math.isclose(value, metric.value, rel_tol=1e-3, abs_tol=1e-9)
