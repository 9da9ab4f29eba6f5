"""From photo files to feature rows, the same way for training and for prediction."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from ml.core.context import Context
from ml.core.items import Item
from ml.crops import texture
from ml.formats.images import read_srgb
from ml.learning.threads import in_threads


class Recipe(BaseModel, frozen=True, extra="forbid"):
    """How a photo becomes features. A model keeps its own."""

    preprocessing: Literal["grey-bicubic-64-equalised"] = "grey-bicubic-64-equalised"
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


def read_thumbnails(items: Sequence[Item], context: Context, share: float) -> np.ndarray:
    """(n, 64, 64) uint8. Reading is the first `share` of the run's progress."""

    def read(item: Item) -> np.ndarray:
        return context.cached("grey-bicubic-64", item, lambda: texture.thumbnail(read_srgb(item)))

    thumbnails = np.empty((len(items), texture.SIDE, texture.SIDE), np.uint8)
    for i, thumbnail in enumerate(in_threads(read, items, context.threads)):
        thumbnails[i] = thumbnail
        context.progress(share * (i + 1) / len(items), f"Reading photo {i + 1} of {len(items)}")
    return thumbnails
