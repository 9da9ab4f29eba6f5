"""The order of stages, as the user writes it or as the labels show it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, permutations

import numpy as np

from ml.core.errors import InputError
from ml.core.operation import suggestion
from ml.crops.sequence.chain import each_series
from ml.formats.text import fold

MOST_INFERRED = 8  # classes, since every ring of them is tried
ORDERLY_SHARE = 0.6  # of the changes of label, that must lead to the very next stage

# Tried in turn, so that a class whose name holds a comma can be set off by semicolons or arrows.
_SEPARATORS = (r"\n", "-?>|→", ";", ",", r"-?>|[→;,\n]", r"\s")


def read_order(text: str, classes: Sequence[str], field: str = "order") -> list[int]:
    """The class numbers in "bare, early, green"; none for no text. `field` is its parameter."""
    if not text.strip():
        return []
    known = {fold(name): number for number, name in enumerate(classes)}
    known |= {name: number for number, name in enumerate(classes)}
    splits = [[p.strip() for p in re.split(mark, text) if p.strip()] for mark in _SEPARATORS]
    names = next((s for s in splits if all(fold(name) in known for name in s)), splits[-2])
    for name in names:
        if fold(name) not in known:
            hint = suggestion(name, classes)
            raise InputError(
                f"The order of stages names {name!r}, which is no class. {hint}", field
            )
    order = [known.get(name, known[fold(name)]) for name in names]
    if len(order) > 2 and order[0] == order[-1]:
        order.pop()  # the ring was written out closed
    if len(order) < 2 or len(set(order)) < len(order):
        raise InputError(
            "The order needs at least two stages, each named once, with commas between them. "
            f"The classes are: {', '.join(classes)}.",
            field,
        )
    return order


def infer_order(truth: np.ndarray, times: np.ndarray, series: np.ndarray | None) -> list[int]:
    """The ring of stages that dated labels, (n,), mostly follow; none if they follow no ring.

    A class that usually gives way to the one that it interrupted, as snow does, is left out.
    """
    stages = np.unique(truth).tolist()
    if len(stages) > MOST_INFERRED:
        return []
    while True:
        kept = np.where(np.isin(truth, stages), times, np.datetime64("NaT"))
        runs = [_runs(truth[rows]) for rows in each_series(kept, series)]
        trios = [trio for run in runs for trio in zip(run, run[1:], run[2:], strict=False)]
        returns = {s: [a == c for a, b, c in trios if b == s] for s in stages}
        passing = max(stages, key=lambda s: sum(returns[s]) / (len(returns[s]) + 1))
        if len(stages) <= 3 or sum(returns[passing]) <= (len(returns[passing]) + 1) / 2:
            break
        stages.remove(passing)
    changes = Counter(pair for run in runs for pair in pairwise(run))

    def followed(ring: Sequence[int]) -> int:
        return sum(changes[pair] for pair in pairwise([*ring, ring[0]]))

    best = max(([stages[0], *rest] for rest in permutations(stages[1:])), key=followed)
    clear = len(best) > 1 and followed(best) > ORDERLY_SHARE * changes.total()
    return best if clear else []


def _runs(labels: np.ndarray) -> list[int]:
    return labels[np.diff(labels, prepend=-1) != 0].tolist()
