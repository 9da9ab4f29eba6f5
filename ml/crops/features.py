"""From photo files to feature rows, the same way for training and for prediction."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from ml.core.context import Context
from ml.core.items import Item
from ml.crops import texture
from ml.formats.images import read_reduced
from ml.learning.threads import in_threads

Decoding = Literal["reduced", "full"]

_DECODED_PX = 4 * texture.SIDE


class Recipe(BaseModel, frozen=True, extra="forbid"):
    """How a photo becomes features. A model keeps its own."""

    preprocessing: Literal["grey-bicubic-64-equalised"] = "grey-bicubic-64-equalised"
    decoding: Decoding = "full"
    features: Literal["glcm", "laws"]
    glcm_levels: int = Field(ge=2, le=256)
    glcm_angle_deg: int = Field(ge=0, le=135, multiple_of=45)

    @property
    def title(self) -> str:
        return "GLCM" if self.features == "glcm" else "Laws"

    @property
    def names(self) -> tuple[str, ...]:
        return texture.GLCM_FEATURES if self.features == "glcm" else texture.LAWS_FEATURES

    def measure(self, thumbnails: np.ndarray) -> np.ndarray:
        """(n, 64, 64) to (n, len(names))."""
        greys = map(texture.equalise, thumbnails)
        if self.features == "laws":
            return np.array([texture.laws(grey) for grey in greys])
        return np.array([texture.glcm(g, self.glcm_levels, self.glcm_angle_deg) for g in greys])


def read_thumbnails(items: Sequence[Item], decoding: Decoding, context: Context) -> np.ndarray:
    """(n, 64, 64) uint8, with progress from 0 to 1."""
    at_least = _DECODED_PX if decoding == "reduced" else None
    recipe = f"grey-bicubic-64-{decoding}"

    def read(item: Item) -> np.ndarray:
        return context.cached(recipe, item, lambda: texture.thumbnail(read_reduced(item, at_least)))

    thumbnails = np.empty((len(items), texture.SIDE, texture.SIDE), np.uint8)
    for i, thumbnail in enumerate(in_threads(read, items, context.threads)):
        thumbnails[i] = thumbnail
        context.progress((i + 1) / len(items), f"Reading photo {i + 1} of {len(items)}")
    return thumbnails
