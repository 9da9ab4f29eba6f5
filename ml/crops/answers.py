"""What every method's model says of some photos, and how that is shown."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from ml.core.errors import InputError
from ml.core.faults import first_fault
from ml.core.items import Item
from ml.core.result import Figure, Gallery, Metric, Result, Table
from ml.formats.text import listed
from ml.learning import GALLERY_PICTURES

APPLIED_BY = "crops.predict"
RANDOM_SPLIT = "This model was scored on a random split, so its confidence flatters it."
_SUREST = 0.99  # no held-out score can vouch for more


class Labels(NamedTuple):
    """`winners`, `confidence` and `strange` are (n,). `split` is the kind behind the confidence."""

    items: Sequence[Item]
    classes: list[str]
    winners: np.ndarray
    confidence: np.ndarray
    strange: np.ndarray  # unlike the training photos
    split: str
    notes: Sequence[str] = ()
    figures: Sequence[Figure] = ()


@contextlib.contextmanager
def usable(file: Item) -> Iterator[None]:
    """Blame the model file for a ValueError."""
    try:
        yield
    except ValueError as error:
        cause = first_fault(error).in_settings if isinstance(error, ValidationError) else error
        message = f"{file.name} cannot be used: {cause}. Train the model again."
        raise InputError(message, "model") from error


def labelled_result(labels: Labels) -> Result:
    items, classes, strange = labels.items, labels.classes, labels.strange
    # No held-out photo was like these, so the calibration says nothing about them.
    sure = np.where(strange, np.minimum(labels.confidence, 1 / len(classes)), labels.confidence)
    rows = [
        (item.name, classes[winner], round(float(chance), 4))
        for item, winner, chance in zip(items, labels.winners, sure, strict=True)
    ]
    tables = [Table("predictions", "Predictions", ("file", "label", "confidence"), rows)]
    notes = [
        "Confidence is how often the model was right, on photos held out from its training, when "
        "it was this decided. It holds for photos like those, not for another camera or crop.",
        *labels.notes,
    ]
    if labels.split == "random":
        notes.append(RANDOM_SPLIT)
    if unlike := [item.name for item in compress(items, strange)]:
        notes.append(f"Unlike the training photos, so no better than a guess: {listed(unlike)}.")
        files = [(name,) for name in unlike]
        tables.append(Table("unfamiliar", "Unlike the training photos", ("file",), files))
    counts = Counter(label for _, label, _ in rows)
    pictures = [
        (name, _caption(label, chance, strange[i]))
        for i, (name, label, chance) in sorted(enumerate(rows), key=lambda pair: pair[1][2])
    ]
    return Result(
        _summary(rows) + _warning(len(unlike), len(rows)),
        mean_confidence(sure),
        notes,
        [*labels.figures, *[_counts_figure(counts, classes)] * (len(rows) > 1)],
        [Gallery("Least sure first", pictures[:GALLERY_PICTURES])],
        tables,
    )


def mean_confidence(sure: np.ndarray) -> dict[str, Metric]:
    return {"mean_confidence": Metric(round(float(sure.mean()), 4), "Mean confidence", "share")}


def tally(labels: Sequence[str]) -> list[str]:
    """Each class with its count, the commonest first."""
    return [f"{label} ({count})" for label, count in Counter(labels).most_common()]


def _warning(unlike: int, photos: int) -> str:
    if not unlike:
        return ""
    if photos == 1:
        return " It is unlike the training photos."
    return f" {unlike:,} {'is' if unlike == 1 else 'are'} unlike the training photos."


def _caption(label: str, chance: float, strange: bool) -> str:
    if strange:
        return f"{label}, {chance:.0%} sure, unlike the training photos"
    return f"{label}, {'over ' * (chance > _SUREST)}{min(chance, _SUREST):.0%} sure"


def _summary(rows: Sequence[tuple[str, str, float]]) -> str:
    if len(rows) == 1:
        name, label, chance = rows[0]
        return (
            f"{name} is labelled {label}, with "
            f"{'over ' * (chance > _SUREST)}{min(chance, _SUREST):.0%} confidence."
        )
    summary = f"Labelled {len(rows):,} photos: {listed(tally([row[1] for row in rows]), 6)}."
    if unsure := sum(chance <= 0.5 for _, _, chance in rows):
        summary += f" Check the {unsure:,} with a confidence of 50% or less."
    return summary


def _counts_figure(counts: Counter[str], classes: list[str]) -> Figure:
    bars = {"type": "bar", "orientation": "h", "y": classes, "x": [counts[c] for c in classes]}
    class_axis = {"type": "category", "autorange": "reversed", "automargin": True}
    layout = {
        "xaxis": {"title": {"text": "Photos"}},
        "yaxis": class_axis | {"title": {"text": "Predicted class"}},
    }
    return Figure("Photos by class", [bars], layout)
