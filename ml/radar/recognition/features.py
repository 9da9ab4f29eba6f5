"""A frozen backbone's features, and logistic regression on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, Field

from ml.core import limits
from ml.core.context import Context
from ml.core.result import Figure
from ml.learning import Watch, logistic, novelty
from ml.learning.backbones import BACKBONES, backbone, check_pin, feature_map, first_filters
from ml.learning.classifiers import check_shapes
from ml.radar.files.line import Line
from ml.radar.recognition import explain
from ml.radar.recognition.method import UNFAMILIAR, Answers, Examples, placeless
from ml.radar.recognition.pictures import common, echoes, standardised
from ml.radar.recognition.remembered import Measure, measure_all, remembered
from ml.radar.recognition.validation import validation_folds

SIDE_PX = 224
_MEAN_TRACE = 64  # samples
_PEAKS = 4


class Settings(BaseModel, extra="forbid"):
    kind: Literal["features"] = "features"
    backbone: str
    backbone_sha256: str
    timed: bool
    classes: int = Field(ge=2, le=limits.CLASSES)
    scans: int = Field(ge=1)  # that it learned from
    reach: float = Field(ge=0, le=4)  # the distance from those kept that is still familiar


@torch.no_grad()
def _map(name: str, scan: Line) -> np.ndarray:
    """(channels, rows, columns), from a picture that keeps nothing of the scan's size or scale."""
    picture = standardised(echoes(scan) if scan.timed else common(scan))
    grey = (0.5 + explain.resized(picture, (SIDE_PX, SIDE_PX)) / 6).clip(0, 1)
    return feature_map(name, torch.from_numpy(grey)[None, None])[0].numpy()


def measure(name: str, scan: Line) -> np.ndarray:
    """The mean of each channel. A timed scan adds what the picture has lost: its mean trace,
    which holds the soil, and the strength and sign of its echoes."""
    features = [_map(name, scan).mean(axis=(1, 2))]
    if scan.timed:
        trace = scan.data.mean(axis=1, keepdims=True, dtype=float)
        echo = echoes(scan).astype(float)
        high, low = echo.max(), -echo.min()
        scale = np.abs(trace).max() or 1
        strengths = np.log(np.array([high, low, echo.std()]) / scale + 1e-9)
        polarity = (high - low) / (high + low or 1)
        features += [explain.resized(trace / scale, (_MEAN_TRACE, 1))[:, 0], strengths, [polarity]]
    return np.concatenate(features, dtype=np.float32)


@dataclass(frozen=True)
class Features:
    about: Settings
    weights: np.ndarray  # (features + 1, classes)
    known: np.ndarray  # (kept, channels)
    measure: Measure

    @property
    def settings(self) -> dict[str, Any]:
        return self.about.model_dump()

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights, "known": self.known}

    @property
    def description(self) -> str:
        return (
            f"Logistic regression on the frozen features of {BACKBONES[self.about.backbone].title}"
            f", trained on {self.about.scans:,} {'scans' if self.about.timed else 'pictures'}."
        )

    def answer(self, scans: Sequence[Line]) -> Answers:
        x = np.array([self.measure(scan) for scan in scans]).reshape(-1, len(self.weights) - 1)
        apart = novelty.distances(x[:, : self.known.shape[1]], self.known)
        strange = apart.min(axis=1) > self.about.reach
        answers = placeless(logistic.logits(self.weights, x))
        return answers._replace(remark=np.where(strange, UNFAMILIAR, ""))

    def explain(self, scan: Line) -> list[Figure]:
        """The logits are linear in the map's mean, so each cell's part in them is exact."""
        maps = _map(self.about.backbone, scan)
        slopes = self.weights[: len(maps)]
        winner = slopes[:, self.answer([scan]).logits.argmax()] - slopes.mean(axis=1)
        evidence = np.tensordot(winner, maps, 1)
        filters = first_filters(self.about.backbone).numpy()
        return [
            explain.filters_figure("Filters of the backbone's first layer", filters),
            explain.activations_figure("Activations of the backbone's last layer", maps),
            explain.saliency_figure("Saliency", scan, (evidence - evidence.mean()).clip(0)),
        ]


@dataclass(frozen=True)
class FeatureLearner:
    name: str
    examples: Examples
    measure: Measure
    x: np.ndarray  # (n, features)
    notes: Sequence[str] = ()

    def fit(self, rows: np.ndarray, seed: int, watch: Watch) -> Features:
        truth, classes = self.examples.truth, len(self.examples.classes)
        folds, losses = validation_folds(self.examples, rows, 3, seed), {}
        for done, penalty in enumerate(logistic.PENALTIES if folds else (), 1):
            losses[penalty] = logistic.held_out_loss(self.x, truth, classes, penalty, folds)
            watch(done / len(logistic.PENALTIES), {"validation": losses[penalty]})
        penalty = min(losses, key=losses.__getitem__, default=10.0)
        looks = self.x[rows, : BACKBONES[self.name].channels]
        known = looks[novelty.kept_rows(len(rows))]
        about = Settings(
            backbone=self.name,
            backbone_sha256=BACKBONES[self.name].sha256,
            timed=self.examples.scans[0].timed,
            classes=classes,
            scans=len(rows),
            reach=novelty.reach(looks, self.examples.units[rows]),
        )
        weights = logistic.fit(self.x[rows], truth[rows], classes, penalty)
        return Features(about, weights, known.astype(float), self.measure)


def prepare(name: str, examples: Examples, context: Context) -> FeatureLearner:
    """Raises `NoWeights` at once where the backbone cannot be had."""
    backbone(name)
    recall = remembered(partial(measure, name), f"scan-features-1-{name}", context)
    x = np.array(measure_all(recall, examples.scans, context))
    return FeatureLearner(name, examples, recall, x)


def load(settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Features:
    about = Settings.model_validate(settings)
    check_pin(about.backbone, about.backbone_sha256)
    channels = BACKBONES[about.backbone].channels
    count = channels + about.timed * (_MEAN_TRACE + _PEAKS)
    kept = len(novelty.kept_rows(about.scans))
    check_shapes(arrays, {"weights": (count + 1, about.classes), "known": (kept, channels)})
    return Features(about, arrays["weights"], arrays["known"], partial(measure, about.backbone))
