"""What lies behind a difference: the items on which two sides disagree, and their confusions."""

from collections import Counter
from typing import NamedTuple

from ml.core import limits
from ml.learning.comparing.entries import Entry, Side
from ml.learning.comparing.measures import Measure, shown
from ml.learning.comparing.pairs import Pair, loss_gap


class Disagreement(NamedTuple):
    """`gain` is by how much the side that is ahead did better here, in the metric's unit."""

    file: str
    key: str
    group: str
    truth: str
    ahead: str
    behind: str
    gain: float


class Confusion(NamedTuple):
    classes: list[str]
    counts: list[list[int]]  # with the truth down the rows


def disagreements(pair: Pair, measure: Measure) -> list[Disagreement]:
    """The largest first. Two different wrong answers are a disagreement too."""
    firsts = {row.key: row for entry in pair.ahead.entries for row in entry.rows}
    found = []
    for key, row in firsts.items():
        ahead, behind = pair.ahead.losses[key], pair.behind.losses[key]
        gain = loss_gap(behind, ahead) * measure.gain_per_loss(ahead, behind)
        if measure.loss == "mistake":
            usual = [_answers(side, key) for side in (pair.ahead, pair.behind)]
            differ = bool(gain) or max(usual[0], key=usual[0].__getitem__) not in usual[1]
            answers = [_in_words(counts) for counts in usual]
        else:
            differ = bool(gain)
            answers = [shown(measure.value(x), measure.unit) for x in (ahead, behind)]
        if differ:
            found.append(
                Disagreement(row.file, key, row.group, row.truth, answers[0], answers[1], gain)
            )
    return sorted(found, key=lambda one: (-abs(one.gain), one.file))


def _answers(side: Side, key: str) -> Counter[str]:
    return Counter(e.by_key[key][0].prediction for e in side.entries if key in e.by_key)


def _in_words(answers: Counter[str]) -> str:
    if len(answers) == 1:
        return next(iter(answers))
    return ", ".join(f"{name} ×{count}" for name, count in answers.most_common())


def confusion_of(entry: Entry) -> Confusion | None:
    """Nothing, unless the run is a classifier's."""
    if not entry.rows or any(row.loss != (row.truth != row.prediction) for row in entry.rows):
        return None
    cells = Counter((row.truth, row.prediction) for row in entry.rows)
    classes = sorted({name for cell in cells for name in cell})
    if len(classes) > limits.CLASSES:
        return None
    return Confusion(classes, [[cells[truth, answer] for answer in classes] for truth in classes])
