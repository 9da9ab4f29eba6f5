"""Labelling photos from a model's arrays. Nothing here imports scikit-learn or numba."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import read_model
from ml.core.result import Figure, Gallery, Metric, Result, Table
from ml.crops.features import Recipe, read_thumbnails
from ml.formats.text import listed
from ml.learning import GALLERY_PICTURES, classifiers
from ml.learning.confidence import confidence

APPLIED_BY = "crops.predict"

# How far outside the training range, in widths of that range, a feature makes a photo a stranger.
STRANGE = 0.5


class Settings(BaseModel, extra="forbid"):
    """The JSON part of a model. `split` is the kind of split behind its confidence."""

    recipe: Recipe
    classifier: str
    setting: int | str
    classes: list[str] = Field(min_length=2, max_length=limits.CLASSES)
    split: str


def open_model(file: Item) -> tuple[Settings, classifiers.Arrays]:
    model = read_model(file, APPLIED_BY)
    try:
        settings = Settings.model_validate(model.settings)
        sizes = len(settings.recipe.names), len(settings.classes)
        classifiers.check(settings.classifier, settings.setting, model.arrays, *sizes)
        classifiers.check_shapes(model.arrays, {"confidence_curve": (2,)})
    except ValueError as error:
        cause = str(error)
        if isinstance(error, ValidationError):
            cause = f"its setting {'.'.join(map(str, error.errors()[0]['loc']))} is not valid"
        message = f"{file.name} cannot be used: {cause}. Train the model again."
        raise InputError(message, "model") from error
    return settings, model.arrays


def predict(items: Sequence[Item], model: Item, context: Context) -> Result:
    settings, arrays = open_model(model)
    x = settings.recipe.measure(read_thumbnails(items, context, 0.95))
    winners, margins = classifiers.decide(settings.classifier, settings.setting, arrays, x)
    sure = confidence(margins, arrays["confidence_curve"])
    # No held-out photo was like these, so the curve says nothing about them.
    strange = np.abs(classifiers.scaled(arrays, x) - 0.5).max(axis=1) > 0.5 + STRANGE
    sure[strange] = np.minimum(sure[strange], 1 / len(settings.classes))
    rows = [
        (item.name, settings.classes[winner], round(float(chance), 4))
        for item, winner, chance in zip(items, winners, sure, strict=True)
    ]

    notes = [
        "Confidence is how often the model was right, on photos held out from its training, when "
        "it was this decided. It holds for photos like those, not for another camera or crop."
    ]
    if settings.split == "random":
        notes.append("This model was scored on a random split, so its confidence flatters it.")
    if strange.any():
        names = listed([item.name for item in compress(items, strange)])
        notes.append(f"Unlike the training photos in texture, so no better than a guess: {names}.")
    counts = Counter(label for _, label, _ in rows)
    doubtful = sorted(rows, key=lambda row: row[2])[:GALLERY_PICTURES]
    pictures = [(name, f"{label}, {_percent(chance)}") for name, label, chance in doubtful]
    context.progress(1, "Done")
    return Result(
        _summary(rows, counts),
        {"mean_confidence": Metric(round(float(sure.mean()), 4), "Mean confidence", "share")},
        notes,
        [_counts_figure(counts, settings.classes)] if len(rows) > 1 else [],
        [Gallery("Least sure first", pictures)],
        [Table("predictions", "Predictions", ("file", "label", "confidence"), rows)],
    )


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else f"{chance:.0%}"


def _summary(rows: Sequence[tuple[str, str, float]], counts: Counter[str]) -> str:
    if len(rows) == 1:
        name, label, chance = rows[0]
        return f"{name} is labelled {label}, with {_percent(chance)} confidence."
    shares = listed([f"{count:,} as {label}" for label, count in counts.most_common()], 6)
    unsure = sum(chance <= 0.5 for _, _, chance in rows)
    advice = f" Check the {unsure:,} with a confidence of 50% or less." if unsure else ""
    return f"Labelled {len(rows):,} photos: {shares}.{advice}"


def _counts_figure(counts: Counter[str], classes: list[str]) -> Figure:
    bars = {"type": "bar", "orientation": "h", "y": classes, "x": [counts[c] for c in classes]}
    class_axis = {"type": "category", "autorange": "reversed", "automargin": True}
    layout = {
        "xaxis": {"title": {"text": "Photos"}},
        "yaxis": class_axis | {"title": {"text": "Predicted class"}},
    }
    return Figure("Photos by class", [bars], layout)
