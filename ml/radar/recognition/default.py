"""The default method: whichever of focusing and backbone features suits the scans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ml.core.context import Context
from ml.learning import Watch, watch_part
from ml.learning.backbones import BACKBONES, NoWeights
from ml.learning.logistic import losses
from ml.learning.temperature import fit_temperature
from ml.radar.recognition import features, thesis_training
from ml.radar.recognition.method import Examples, Learner, Recogniser
from ml.radar.recognition.train_params import TrainParams
from ml.radar.recognition.validation import validation_part


@dataclass(frozen=True)
class Contest:
    """Each fit tries every learner on a validation part of its rows. Of equals, the first wins."""

    examples: Examples
    learners: dict[str, Learner]
    notes: Sequence[str] = ()

    def fit(self, rows: np.ndarray, seed: int, watch: Watch) -> Recogniser:
        train, test = validation_part(self.examples, rows, seed, one_in=4)
        names, scores = list(self.learners), {}
        rivals = names if len(names) > 1 and len(test) else []
        span = 1 / (len(rivals) + 1)
        for done, name in enumerate(rivals):
            trial = watch_part(watch, done * span, (done + 1) * span, partial(_trial, name))
            scores[name] = self._score(self.learners[name].fit(train, seed, trial), test)
        winner = min(scores, key=scores.__getitem__, default=names[0])
        return self.learners[winner].fit(rows, seed, watch_part(watch, 1 - span, 1))

    def _score(self, recogniser: Recogniser, rows: np.ndarray) -> tuple[int, float]:
        """Its mistakes, and then its loss once calibrated."""
        logits = recogniser.answer([self.examples.scans[row] for row in rows]).logits
        truth = self.examples.truth[rows]
        loss = losses(logits / fit_temperature(logits, truth), truth).mean()
        return int(np.sum(logits.argmax(axis=1) != truth)), float(loss)


def _trial(learner: str, series: str) -> str:
    return f"trial of {learner}, {series}"


def prepare(method: str, examples: Examples, params: TrainParams, context: Context) -> Learner:
    if not examples.scans[0].timed:
        learner, notes = _features(examples, context, "The method paper")
        if learner:
            return replace(learner, notes=notes)
        return replace(thesis_training.prepare("paper", examples, params, context), notes=notes)
    # Slow to import, and pictures need neither.
    from ml.radar.focusing import method as focusing
    from ml.radar.focusing.scenes import known_scene

    if known_scene(examples.scans):
        # The labels may be of something that simulation does not teach.
        direct = focusing.prepare(examples, 0, context.part(0, 0.02))
        if params.simulated == 0:
            return direct
        taught = focusing.prepare(examples, params.simulated, context.part(0.02, 1))
        return Contest(examples, {"simulation": taught, "no simulation": direct})
    learners = {"focusing": focusing.prepare(examples, 0, context.part(0, 0.2))}
    learner, notes = _features(examples, context.part(0.2, 1), "Focusing alone")
    return Contest(examples, learners | ({"features": learner} if learner else {}), notes)


def _features(
    examples: Examples, context: Context, last_resort: str
) -> tuple[features.FeatureLearner | None, list[str]]:
    """On the best backbone that can be had, with a note if that is not the best of all."""
    missing = None
    for name in ("dinov2", "resnet18"):
        try:
            learner = features.prepare(name, examples, context)
        except NoWeights as error:
            context.log(str(error))
            missing = missing or error
        else:
            note = f"{BACKBONES[name].title} ran in place of {BACKBONES['dinov2'].title}."
            return learner, [f"{note} {missing}"] if missing else []
    note = f"{last_resort} ran in place of backbone features."
    return None, [f"{note} {missing}"]
