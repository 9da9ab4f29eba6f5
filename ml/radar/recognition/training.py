"""wires.train and soil.train: score a method on held-out folds, then fit it to every scan."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ml.core.context import Context
from ml.core.items import Item
from ml.core.result import Result
from ml.learning.temperature import fit_temperature
from ml.radar.recognition import methods
from ml.radar.recognition.coverage import coverage_of
from ml.radar.recognition.dataset import Dataset, empty_class, read_dataset, sought_class
from ml.radar.recognition.method import Answers, Learner, Stitched
from ml.radar.recognition.report import ALPHAS, Trials, report
from ml.radar.recognition.stored import StudyName, Trained, save
from ml.radar.recognition.train_params import TrainParams, WiresParams

_CURVE_POINTS = 25  # in one series, at most
_CURVE_AXES = ("Share of the training (%)", "Loss")


def train(items: Sequence[Item], params: TrainParams, study: StudyName, context: Context) -> Result:
    context.progress(0, "Reading labels")
    dataset = read_dataset(items, params, study, context.part(0, 0.03))
    examples, target = dataset.examples, None
    if isinstance(params, WiresParams):
        target, guessed = sought_class(dataset.labels, params.target)
        dataset.labels.notes.extend(guessed)
    if params.empty and params.method == "default":
        dataset.labels.notes.append(f"Only the thesis's methods use {params.empty.name}.")
    context.log(
        f"{len(examples.scans):,} scans in {len(examples.classes)} classes; "
        f"folds: {len(dataset.split.folds)} ({dataset.split.kind})."
    )
    fits = params.repeats * len(dataset.split.folds) + 1
    ready = 0.03 + 0.95 * 6 / (6 + fits)  # preparing takes about as long as six fits
    final = 0.98 - (0.98 - ready) / fits
    learner = methods.prepare(params.method, examples, params, context.part(0.03, ready))
    trials = _cross_validate(learner, dataset, params, context.part(ready, final))

    watch = _Watcher(context.part(final, 0.98), "Training the final model", "the final model")
    recogniser = learner.fit(np.arange(len(examples.scans)), params.seed, watch)
    logits = np.concatenate([answers.logits for answers in trials.answers])
    temperature = fit_temperature(logits, np.tile(examples.truth[trials.rows], params.repeats))
    trained = Trained(
        recogniser,
        list(examples.classes),
        target,
        temperature,
        coverage_of(examples.scans),
        empty_class=empty_class(examples.classes, target),
    )
    simulated = any(scan.simulated for scan in examples.scans)
    save(trained, study, replace(context, synthetic=context.synthetic or simulated))
    context.progress(0.98, "Drawing the figures")
    result = report(dataset, trials, trained, params, getattr(learner, "notes", ()))
    context.progress(1, "Done")
    return replace(result, synthetic=simulated)


def _cross_validate(
    learner: Learner, dataset: Dataset, params: TrainParams, context: Context
) -> Trials:
    folds, scans = dataset.split.folds, dataset.examples.scans
    rows, truth = np.concatenate([fold.test for fold in folds]), dataset.examples.truth
    fits, answers, by_alpha, kinds = params.repeats * len(folds), [], [], []
    for repeat in range(params.repeats):
        # One seed for all folds and the final model, which can then share what no label shaped.
        parts, seed = [], params.seed + repeat
        for number, (train, test) in enumerate(folds, 1):
            done = repeat * len(folds) + number
            message = f"Training for fold {number} of {len(folds)}" + (
                f", repeat {repeat + 1} of {params.repeats}" if params.repeats > 1 else ""
            )
            span = context.part((done - 1) / fits, done / fits)
            watch = _Watcher(span, message, "the first fold" if done == 1 else "")
            recogniser, held = learner.fit(train, seed, watch), [scans[row] for row in test]
            parts.append(recogniser.answer(held))
            kinds.append(recogniser.settings["kind"])
            if isinstance(recogniser, Stitched) and not repeat:
                by_alpha.append(recogniser.classes_at(held, ALPHAS))
            right = parts[-1].logits.argmax(axis=1) == truth[test]
            context.curve(
                "Accuracy by fold", "held out", done, 100 * right.mean(), ("Fold", "% right")
            )
        answers.append(Answers.joined(parts))
    fold = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
    return Trials(rows, fold, answers, np.hstack(by_alpha) if by_alpha else None, kinds)


class _Watcher:
    """A `Watch` that reports progress, and draws the learning curves of a fit that has a `name`."""

    def __init__(self, context: Context, message: str, name: str) -> None:
        self.context, self.message = context, message
        self.curve = partial(context.curve, f"Learning curves of {name}") if name else None
        self.drawn: dict[str, int] = {}
        context.progress(0, message)

    def __call__(self, share: float, losses: dict[str, float]) -> None:
        self.context.progress(share, self.message)
        point = int(share * _CURVE_POINTS)
        for series, loss in losses.items():
            if self.curve and np.isfinite(loss) and self.drawn.get(series) != point:
                self.drawn[series] = point
                self.curve(series, 100 * share, loss, _CURVE_AXES)
