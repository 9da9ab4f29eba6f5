"""Dividing training rows again, to choose without the rows that a model is scored on."""

import numpy as np

from ml.learning.splits import Fold, Relations, inner_folds
from ml.radar.recognition.method import Examples


def validation_folds(examples: Examples, rows: np.ndarray, folds: int, seed: int) -> list[Fold]:
    """At most `folds` stratified folds of `rows`, with whole units. None if they are one unit.

    A class that a fold would hold out whole is trained on instead.
    """
    undated = np.full(len(examples.truth), "NaT", "datetime64[s]")
    relations, parts = Relations(examples.truth, examples.units, None, undated), []
    for train, test in inner_folds(relations, "items", rows, folds, seed):
        unseen = ~np.isin(examples.truth[test], examples.truth[train])
        needed = np.isin(examples.units[test], examples.units[test[unseen]])
        if not needed.all():
            parts.append(Fold(np.union1d(train, test[needed]), test[~needed]))
    return parts


def validation_part(examples: Examples, rows: np.ndarray, seed: int, one_in: int = 6) -> Fold:
    """One such fold. Its test rows are none where `rows` can spare none."""
    return next(iter(validation_folds(examples, rows, one_in, seed)), Fold(rows, rows[:0]))
