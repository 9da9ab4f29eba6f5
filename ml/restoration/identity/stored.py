"""A library in a model file, and the thumbnails that go into one."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import Model, read_model, write_model
from ml.formats.text import counted
from ml.learning.classifiers import check_shapes
from ml.learning.marquardt import weight_count
from ml.learning.threads import in_threads
from ml.restoration.identity import paper
from ml.restoration.identity.explaining import SIDE
from ml.restoration.identity.matching import thumbnail
from ml.restoration.identity.protocol import read_reduced

APPLIED_BY = "restoration.identify"
STRANGER = "not in the library"


class Settings(BaseModel, extra="forbid"):
    method: Literal["match", "paper"]
    hidden_units: int = Field(ge=1)


def read_thumbnail(item: Item, context: Context) -> np.ndarray:
    return context.cached("rgb-triangle-64", item, lambda: thumbnail(read_reduced(item)))


def read_thumbnails(items: Sequence[Item], context: Context) -> np.ndarray:
    thumbnails = np.empty((len(items), SIDE, SIDE, 3), np.uint8)
    read = in_threads(lambda item: read_thumbnail(item, context), items, context.threads)
    for n, small in enumerate(read):
        thumbnails[n] = small
        context.progress((n + 1) / len(items), f"Reading picture {n + 1} of {len(items)}")
    return thumbnails


def write_library(
    settings: Settings, items: Sequence[Item], arrays: paper.Arrays, context: Context
) -> None:
    # The names are an array, since a large library's would not fit in the manifest.
    names = np.frombuffer("\0".join(item.name for item in items).encode(), np.uint8)
    description = f"A library of {counted(len(items), 'picture')}, by the {settings.method} method."
    model = Model(APPLIED_BY, description, settings.model_dump(), arrays | {"names": names})
    write_model(model, context)


def open_library(file: Item) -> tuple[Settings, list[str], paper.Arrays]:
    model = read_model(file, APPLIED_BY)
    try:
        settings = Settings.model_validate(model.settings)
        names = model.arrays["names"].tobytes().decode().split("\0")
        if settings.method == "paper":
            weights = weight_count(paper.INPUTS, settings.hidden_units, paper.BITS)
            shapes = dict.fromkeys(("feature_low", "feature_span"), (paper.INPUTS,))
            check_shapes(model.arrays, {**shapes, "weights": (weights,)})
        else:
            thumbnails = model.arrays["thumbnails"]
            if (thumbnails.shape, thumbnails.dtype) != ((len(names), SIDE, SIDE, 3), np.uint8):
                raise ValueError("the thumbnails do not go with the names")
    except (KeyError, ValueError) as error:
        message = f"{file.name} is not a whole library. Make it again with restoration.train."
        raise InputError(message, "model") from error
    return settings, names, model.arrays
