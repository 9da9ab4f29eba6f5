"""Nested cross-validation: settings are chosen without seeing the items that they are scored on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ml.core.context import Context
from ml.learning.splits import Fold, Relations, Split, inner_folds
from ml.learning.threads import in_threads

INNER_FOLDS = 3

# Trains on the first rows and tests on the second, for one or more settings that share work.
# Returns the predicted classes and the margins by which they won, each (settings, tested).
Trial = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class HeldOut:
    """The classes given to m items by models that had not seen them."""

    rows: np.ndarray  # (m,) which items
    fold: np.ndarray  # (m,)
    prediction: np.ndarray  # (m,)


@dataclass(frozen=True)
class Search(HeldOut):
    """With s settings, in the trials' order. Each fold's training part chose its `prediction`."""

    grid_prediction: np.ndarray  # (s, m) by every setting
    grid_margin: np.ndarray  # (s, m)
    chosen: list[int]  # the setting of each fold


def nested_search(
    trials: Sequence[Trial],
    settings: int,
    items: Relations,
    split: Split,
    seed: int,
    context: Context,
    progress: tuple[float, float] = (0, 1),
) -> Search:
    """Try every setting on every fold, and choose each fold's setting within its training part.

    The trials hold `settings` between them, and of equally good ones the first wins. `progress`
    is this search's span of the whole run.
    """
    inner = [
        inner_folds(items, split.kind, fold.train, INNER_FOLDS, seed) if settings > 1 else []
        for fold in split.folds
    ]
    plan = [part for fold, parts in zip(split.folds, inner, strict=True) for part in (fold, *parts)]
    jobs = [(trial, part) for part in plan for trial in trials]
    answers = enumerate(in_threads(lambda job: job[0](*job[1]), jobs, context.threads), 1)

    def collect(number: int) -> np.ndarray:
        """The next part's answers, (2, s, tested)."""
        collected = []
        for done, answer in islice(answers, len(trials)):
            share = progress[0] + (progress[1] - progress[0]) * done / len(jobs)
            context.progress(share, f"Trying settings in fold {number} of {len(split.folds)}")
            collected.append(answer)
        return np.concatenate(collected, axis=1)

    def hits(predictions: np.ndarray, part: Fold) -> np.ndarray:
        return (predictions == items.truth[part.test]).sum(axis=-1)

    grids, chosen = [], []
    for number, (fold, parts) in enumerate(zip(split.folds, inner, strict=True), 1):
        grids.append(collect(number))
        chosen.append(int(np.argmax(sum(hits(collect(number)[0], part) for part in parts))))
        accuracy = hits(grids[-1][0, chosen[-1]], fold) / len(fold.test)
        context.curve("Accuracy by fold", "held out", number, 100 * accuracy, ("Fold", "% right"))

    fold_of = np.repeat(np.arange(len(grids)), [len(fold.test) for fold in split.folds])
    predictions, margins = np.concatenate(grids, axis=2)
    predictions = predictions.astype(int)
    picked = predictions[np.array(chosen)[fold_of], np.arange(len(fold_of))]
    rows = np.concatenate([fold.test for fold in split.folds])
    return Search(rows, fold_of, picked, predictions, margins, chosen)
