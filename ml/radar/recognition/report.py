"""The result of a training: its scores, what they depend on, and what the model looks at."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ml.core.result import Figure, Metric, Result, Table
from ml.learning.report import sampled, scored_result
from ml.learning.scores import roc
from ml.learning.search import HeldOut
from ml.radar.recognition.breakdown import breakdowns, placing_errors
from ml.radar.recognition.dataset import Dataset
from ml.radar.recognition.method import Answers, Stitched
from ml.radar.recognition.stored import Trained
from ml.radar.recognition.train_params import TrainParams, WiresParams

ALPHAS = np.concatenate([np.linspace(0, 0.85, 18), np.linspace(0.9, 1.1, 21)]).round(2)
_ROC_POINTS = 500


@dataclass(frozen=True)
class Trials:
    """What the folds' models said of the m held-out scans."""

    rows: np.ndarray  # (m,) which scans
    fold: np.ndarray  # (m,)
    answers: list[Answers]  # one for each repeat
    by_alpha: np.ndarray | None  # (ALPHAS, m) classes, in the first repeat
    kinds: list[str]  # of each fit's recogniser


def report(
    dataset: Dataset,
    trials: Trials,
    trained: Trained,
    params: TrainParams,
    substitutions: Sequence[str],
) -> Result:
    """Everything but the mean and spread of the repeats describes the first repeat."""
    data, answers = dataset.labels, trials.answers[0]
    truth, prediction = data.truth[trials.rows], answers.logits.argmax(axis=1)
    chances = trained.probabilities(answers.logits)
    items = [data.items[row] for row in trials.rows]
    held = HeldOut(trials.rows, trials.fold, prediction)
    right = sorted(
        (items[i].name, f"{data.classes[truth[i]]}, {chances[i].max():.0%} sure")
        for i in np.flatnonzero(prediction == truth)
    )
    parts = [
        Result(
            " ".join(note.partition(". ")[0] + "." for note in substitutions), {}, substitutions
        ),
        scored_result(data, dataset.split, held, "scans"),
        _repeats(trials, truth),
    ]
    if isinstance(params, WiresParams) and trained.target is not None:
        sought = data.classes.index(trained.target)
        odds = _log_odds(answers.logits / trained.temperature, sought)
        parts.append(_detection(odds, truth == sought, trained.target, params.false_alarm_rate))
    parts.append(breakdowns(items, prediction == truth))
    if isinstance(params, WiresParams):
        parts.append(placing_errors(items, answers))
    if isinstance(trained.recogniser, Stitched) and trials.by_alpha is not None:
        parts.append(_alpha(trained.recogniser.alpha, (trials.by_alpha == truth).mean(axis=1)))
    parts.append(_model(dataset, trials, trained, chances))
    parts.append(Result("", galleries=sampled("right answers", right)))
    return Result(
        " ".join(part.summary for part in parts if part.summary),
        {name: metric for part in parts for name, metric in part.metrics.items()},
        [note for part in parts for note in part.notes],
        [figure for part in parts for figure in part.figures],
        [gallery for part in parts for gallery in part.galleries],
        [table for part in parts for table in part.tables],
        parts[1].scored,
    )


def _log_odds(logits: np.ndarray, sought: int) -> np.ndarray:
    """Unlike probabilities, these do not round to ties where a model is very sure."""
    return logits[:, sought] - np.logaddexp.reduce(np.delete(logits, sought, axis=1), axis=1)


def _axes(x: str, y: str) -> dict[str, Any]:
    return {"xaxis": {"title": {"text": x}}, "yaxis": {"title": {"text": y}}}


def _line(name: str, x: Any, y: Any, mode: str = "lines") -> dict[str, Any]:
    x, y = (np.round(values, 3).tolist() for values in (x, y))
    return {"type": "scatter", "mode": mode, "name": name, "x": x, "y": y}


def _repeats(trials: Trials, truth: np.ndarray) -> Result:
    if len(trials.answers) == 1:
        return Result("")
    scores = np.array([np.mean(each.logits.argmax(axis=1) == truth) for each in trials.answers])
    mean, spread, numbers = scores.mean(), scores.std(ddof=1), np.arange(1, len(scores) + 1)
    lines = [
        _line("Each repeat", numbers, 100 * scores, "markers"),
        _line("Mean", numbers[[0, -1]], [100 * mean] * 2),
    ]
    rows = list(zip(numbers.tolist(), scores.tolist(), strict=True))
    return Result(
        f"Over {len(scores)} repeats the accuracy is {mean:.1%} ± {spread:.1%}.",
        {
            "accuracy_mean": Metric(float(mean), "Mean accuracy of repeats", "share", "higher"),
            "accuracy_sd": Metric(float(spread), "Standard deviation of repeats", "share", "lower"),
        },
        [
            "The repeats train on the same folds with other seeds, so their spread is that of "
            "training alone. The other scores and figures are those of the first."
        ],
        [Figure("Accuracy of each repeat", lines, _axes("Repeat", "% right"))],
        tables=[Table("repeats", "Accuracy of each repeat", ("repeat", "accuracy"), rows)],
    )


def _detection(scores: np.ndarray, sought: np.ndarray, target: str, allowed: float) -> Result:
    alarms, hits = roc(scores, sought)
    at = np.flatnonzero(alarms <= allowed)[-1]
    drawn = np.unique(np.linspace(0, len(hits) - 1, _ROC_POINTS).astype(int))
    lines = [
        _line(target, 100 * alarms[drawn], 100 * hits[drawn]),
        _line("Chance", [0, 100], [0, 100]) | {"line": {"dash": "dot", "color": "grey"}},
        _line("Chosen rate", [100 * alarms[at]], [100 * hits[at]], "markers"),
    ]
    rate, others = 100 * allowed, np.count_nonzero(~sought)
    few = f"With only {others:,} other scans, {rate:.3g}% false alarms means none at all."
    return Result(
        f"With at most {rate:.3g}% false alarms it finds {hits[at]:.0%} of the {target!r} scans.",
        {
            "auc": Metric(float(np.trapezoid(hits, alarms)), "Area under the ROC", "", "higher"),
            "detection_rate": Metric(
                float(hits[at]), f"Detection rate at {rate:.3g}% false alarms", "share", "higher"
            ),
        },
        [few] if others * allowed < 1 else [],
        [Figure("ROC", lines, _axes("False alarms (%)", "Targets found (%)"))],
    )


def _alpha(alpha: float, accuracies: np.ndarray) -> Result:
    learned = _line("learned α", [alpha] * 2, [100 * accuracies.min(), 100 * accuracies.max()])
    lines = [_line("held out", ALPHAS, 100 * accuracies, "lines+markers"), learned]
    return Result(
        "",
        {"alpha": Metric(alpha, "Cross-stitch α")},
        ["α was learned from training scans alone. Picking it off the plot would flatter it."],
        [Figure("Accuracy against α", lines, _axes("α (1 is this task alone)", "% right"))],
    )


def _model(dataset: Dataset, trials: Trials, trained: Trained, chances: np.ndarray) -> Result:
    """It explains the scan of the target, or of any class, that was most surely right."""
    truth, recogniser = dataset.labels.truth[trials.rows], trained.recogniser
    of_target = np.array(trained.classes)[truth] == trained.target
    row = trials.rows[np.argmax(chances[np.arange(len(truth)), truth] + of_target)]
    name = dataset.labels.items[row].name
    notes = [f"The saved model: {recogniser.description}"]
    if set(trials.kinds) != {recogniser.settings["kind"]}:
        counts = ", ".join(f"{kind} ({n})" for kind, n in Counter(trials.kinds).most_common())
        notes.append(f"Each fold chose its method on its own training scans: {counts}.")
    notes.append(f"The activations and saliency are the saved model's, on {name}.")
    figures = recogniser.explain(dataset.examples.scans[row])
    return Result("", notes=notes, figures=figures)
