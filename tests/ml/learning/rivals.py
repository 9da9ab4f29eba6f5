"""Simulated runs of rival models on shared items, with a known true difference."""

from dataclasses import dataclass

import numpy as np

from ml.core.result import Metric, ScoredRow
from ml.learning.comparing.entries import Entry
from ml.learning.comparing.verdict import judge

METRICS = {
    "accuracy": lambda loss: Metric(1 - loss, "Accuracy", "share", "higher"),
    "cv_rmse": lambda loss: Metric(loss**0.5, "Cross-validated RMSE", "m", "lower"),
    "psnr": lambda loss: Metric(-loss, "PSNR", "dB", "higher"),
}


def entry(name, losses, groups=None, metric="accuracy", split="one", params=None, folds=5):
    losses = [float(loss) for loss in losses]
    rows = [
        ScoredRow(f"{i}.png", str(i), str(group), group % folds, "a", "ab"[loss == 1], loss)
        for i, (loss, group) in enumerate(zip(losses, groups or range(len(losses)), strict=True))
    ]
    metrics = {metric: METRICS[metric](sum(losses) / len(losses))}
    return Entry(name, "lab.train", params or {"method": name}, "files", metrics, split, rows)


@dataclass(frozen=True)
class Contest:
    """Each model has luck of its own in each group, and under each seed.

    The luck and the planted `edge` of the first model are in units of the items' own spread:
    on a probit scale for accuracy, in the squared error's logarithm, and in dB for PSNR.
    """

    metric: str
    sizes: tuple[int, ...]
    group_luck: float = 0.0
    models: int = 2
    seeds: int = 1
    seed_luck: float = 0.0

    @property
    def groups(self):
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def losses(self, rng, edge=0.0):
        """(models, seeds, items)"""
        groups, runs = self.groups, (self.models, self.seeds)
        shared = rng.normal(size=len(groups)) + 0.5 * rng.normal(size=len(self.sizes))[groups]
        trouble = 0.6 * shared + 0.8 * rng.normal(size=(*runs, len(groups)))
        trouble += self.group_luck * rng.normal(size=(self.models, 1, len(self.sizes)))[..., groups]
        trouble += self.seed_luck * rng.normal(size=(*runs, 1))
        trouble[0] -= edge
        return {"accuracy": trouble > 0.7, "cv_rmse": np.exp(trouble), "psnr": trouble - 30}[
            self.metric
        ].astype(float)

    def claims(self, losses):
        """The sides that the verdict calls better than another."""
        groups = self.groups.tolist()
        entries = [
            entry(f"M{m}", row.tolist(), groups, self.metric, params={"model": m, "seed": seed})
            for m, repeats in enumerate(losses)
            for seed, row in enumerate(repeats)
        ]
        return {p.ahead.entries[0].name for p in judge(entries).pairs if p.outcome == "better"}

    def false_claims(self, trials, seed=0):
        rng = np.random.default_rng(seed)
        return np.mean([bool(self.claims(self.losses(rng))) for _ in range(trials)])

    def found(self, edge, trials, seed=0):
        rng = np.random.default_rng(seed)
        return np.mean(["M0" in self.claims(self.losses(rng, edge)) for _ in range(trials)])
