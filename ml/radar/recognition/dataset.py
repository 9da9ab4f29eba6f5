"""From labelled files to the examples that a method learns from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.operation import suggestion
from ml.formats.labels import column_key, column_names, column_values
from ml.formats.numerals import readings
from ml.formats.text import fold, listed
from ml.learning.duplicates import copies
from ml.learning.labelled import Labelled, labelled
from ml.learning.splits import Relations, Split, honest_split
from ml.radar.files.line import Line
from ml.radar.files.reading import read_scan
from ml.radar.recognition.coverage import on_one_sampling
from ml.radar.recognition.explain import resized
from ml.radar.recognition.method import Examples
from ml.radar.recognition.pictures import standardised
from ml.radar.recognition.stored import StudyName
from ml.radar.recognition.train_params import COLUMNS, TrainParams

_OTHER = {"wires": "soil", "soil": "wires"}
# In order of preference, as `fold` spells them.
_SOUGHT = (
    *("target", "hedef", "wire", "tel", "cable", "kablo", "utility", "pipe", "boru"),
    *("positive", "pozitif", "yes", "evet", "true", "var", "1"),
)
_NEGATIONS = {"no", "non", "not", "without", "yok", "değil", "degil", "dişi", "disi", "olmayan"}
_EMPTY = ("empty", "none", "nothing", "background", "intact", "boş", "bos")


@dataclass(frozen=True)
class Dataset:
    """`examples` are in the order of `labels.items`, and hold no column but the classes."""

    labels: Labelled
    examples: Examples
    split: Split


def read_dataset(
    items: Sequence[Item], params: TrainParams, study: StudyName, context: Context
) -> Dataset:
    label = params.label or usual_column(items, study, params.group)
    data = labelled(items, label, params.group)
    if label != params.label:
        data.notes.insert(0, f"The classes come from the column {label!r}.")
    other = _other_task(data, label, params, study)
    scans = _scans(data.items, context)
    if scans[0].timed:
        # Scans of one soil share their direct wave, so looking alike does not make them copies.
        twins = np.unique([hash(scan.data.tobytes()) for scan in scans], return_inverse=True)[1]
        twins = np.unique(twins, return_index=True)[1][twins]
    else:
        thumbnails = np.array([standardised(resized(scan.data, (32, 32))) for scan in scans])
        twins = copies([item.sha256 for item in data.items], thumbnails)
    relations = Relations(data.truth, twins, data.groups, data.times)
    split = honest_split(relations, params.folds, params.seed)
    if not split.folds:
        raise InputError("The labelled files all hold the same scan. Add different ones.")
    return Dataset(data, Examples(scans, data.classes, data.truth, split.clusters, other), split)


def _scans(items: Sequence[Item], context: Context) -> list[Line]:
    scans, values = [], 0
    for done, item in enumerate(items):
        context.progress(done / len(items), f"Reading {item.name}")
        scans.append(read_scan(item))
        values += scans[-1].data.size
        if scans[-1].data.shape[1] < 2:
            raise InputError(
                f"{item.name} holds one trace, not a scan. Merge each line's traces into one "
                "file with radar.process."
            )
        if values > limits.TRAINING_VALUES:
            raise InputError(
                f"With {item.name}, the scans hold over {limits.TRAINING_VALUES:,} samples in "
                "all. Train on fewer, or cut each to the stretch about its object."
            )
    return on_one_sampling(scans, [item.name for item in items])


def usual_column(items: Sequence[Item], study: str, but: str = "") -> str:
    """The study's own column, or "" if the items have none."""
    known = column_names(items)
    return next((key for key in COLUMNS[study] if key in known and key != column_key(but)), "")


def _other_task(data: Labelled, label: str, params: TrainParams, study: StudyName) -> np.ndarray:
    other, needed = _OTHER[study], params.method == "multitask"
    column = params.other_label or usual_column(data.items, other, label)
    column = column or (COLUMNS[other][0] if needed else "")
    if needed and column_key(column) not in column_names(data.items):
        raise InputError(
            f"multitask also learns a second task, and no file has a column called {column!r}. "
            "Add it to the labels, name another as `other_label`, or choose another method.",
            "other_label",
        )
    if column and column_key(column) == column_key(label):
        raise InputError(
            f"{column!r} is the label, so it cannot be the second task too. Name another column "
            "as `other_label`.",
            "other_label",
        )
    values = column_values(data.items, column, "other_label") if column else [""] * len(data.items)
    numbers = {name: number for number, name in enumerate(sorted(set(values) - {""}))}
    if not 2 <= len(numbers) <= limits.CLASSES:
        if needed or params.other_label:
            raise InputError(
                f"The second task needs 2 to {limits.CLASSES} classes, and {column!r} has "
                f"{len(numbers):,}. Name another column as `other_label`.",
                "other_label",
            )
        numbers = {}
    return np.array([numbers.get(value, -1) for value in values])


def sought_class(data: Labelled, typed: str) -> tuple[str, list[str]]:
    """The class that `typed` names, or else a guess and a note of it."""
    if typed.strip():
        named = [name for name in data.classes if fold(name) == fold(typed)]
        if not named:
            mend = suggestion(typed, data.classes)
            raise InputError(f"There is no class {typed!r} to seek. {mend}", "target")
        return typed if typed in named else named[0], []
    words = {name: set(re.findall(r"[^\W_]+", fold(name))) for name in data.classes}
    sizes = dict(zip(data.classes, np.bincount(data.truth).tolist(), strict=True))
    plausible = [n for n in data.classes if not words[n] & _NEGATIONS and fold(n) not in _EMPTY]
    for word in _SOUGHT:
        if matching := [name for name in plausible if words[name] & {word, word + "s"}]:
            guess, why = min(matching, key=lambda name: len(words[name])), "by its name"
            break
    else:
        guess, why = min(plausible or data.classes, key=sizes.__getitem__), "as the rarest"
    return guess, [f"The class {guess!r} was taken for the target, {why}. Set `target` otherwise."]


def empty_class(classes: Sequence[str], target: str | None) -> str | None:
    """The class of ground with nothing in it, if one is named so."""
    return next((name for name in classes if fold(name) in _EMPTY and name != target), None)


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name))


def metres(items: Sequence[Item], column: str) -> tuple[np.ndarray, list[str]]:
    """A column that serves scoring alone, with NaN where it has no number, and a note of those.

    Scans are not kilometres long, so "1,250" is one and a quarter.
    """
    spelt = {name for item in items for name in item.columns if _letters(name) == _letters(column)}
    column = column if column in spelt else min(spelt, default=column)
    texts = [item.columns.get(column, "") for item in items]
    values = np.array([min(readings(text).values(), key=abs, default=np.nan) for text in texts])
    odd = [item.name for item, t, v in zip(items, texts, values, strict=True) if t and np.isnan(v)]
    note = f"Left out of the scores by {column!r} for having no number there: {listed(odd)}."
    return values, [note] if odd else []
