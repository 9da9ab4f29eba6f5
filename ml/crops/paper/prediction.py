"""Labelling photos from a model's arrays. Nothing here imports scikit-learn or numba."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from ml.core import limits
from ml.core.context import Context
from ml.core.items import Item
from ml.core.modelfile import Model
from ml.crops.answers import Labels, usable
from ml.crops.features import Recipe, read_thumbnails
from ml.learning import classifiers
from ml.learning.confidence import confidence

# How far outside the training range, in widths of that range, a feature makes a photo a stranger.
STRANGE = 0.5


class Settings(BaseModel, extra="forbid"):
    """The JSON part of a model. `split` is the kind of split behind its confidence."""

    recipe: Recipe
    classifier: str
    setting: int | str
    classes: list[str] = Field(min_length=2, max_length=limits.CLASSES)
    split: str


def label(items: Sequence[Item], model: Model, file: Item, context: Context) -> Labels:
    arrays = model.arrays
    with usable(file):
        settings = Settings.model_validate(model.settings)
        sizes = len(settings.recipe.names), len(settings.classes)
        classifiers.check(settings.classifier, settings.setting, arrays, *sizes)
        classifiers.check_shapes(arrays, {"confidence_curve": (2,)})
    recipe = settings.recipe
    x = recipe.measure(read_thumbnails(items, recipe.decoding, context.part(0, 0.95)))
    winners, margins = classifiers.decide(settings.classifier, settings.setting, arrays, x)
    sure = confidence(margins, arrays["confidence_curve"])
    strange = np.abs(classifiers.scaled(arrays, x) - 0.5).max(axis=1) > 0.5 + STRANGE
    return Labels(items, settings.classes, winners, sure, strange, settings.split)
