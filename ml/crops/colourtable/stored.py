"""A model of stages from colours, and its form in a model file."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from ml.core import limits
from ml.core.modelfile import Model
from ml.crops.colourtable import process
from ml.crops.colourtable.features import VERSION, WIDTHS, Lead
from ml.crops.sequence.decoding import decode
from ml.learning.classifiers import check_shapes

# Scores run from about 0 to 1. They have seen the whole season already, so they are made sharp
# enough that the order of stages only removes flicker.
SHARPNESS = 6.0
EVIDENCE_WEIGHT = 3.0


class Settings(BaseModel, extra="forbid", allow_inf_nan=False):
    """The JSON part. docs/crops-stages.md describes it."""

    method: Literal["colours"] = "colours"
    features_version: int = VERSION
    lead: Lead
    views: int = Field(ge=1, le=len(WIDTHS))
    classes: list[str] = Field(min_length=2, max_length=limits.CLASSES)
    order: list[int]
    stage_days: list[Annotated[float, Field(ge=0.1, le=1e5)]]
    temperature: float = Field(1, ge=1e-3, le=1e4)
    gap_days: float = Field(ge=0)
    split: str

    @property
    def legend(self) -> list[str]:
        """The stages in their order, and then the other classes."""
        return list(dict.fromkeys([*(self.classes[stage] for stage in self.order), *self.classes]))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.features_version != VERSION:
            raise ValueError("its features are those of another version of Mercek")
        stages = set(self.order) & set(range(len(self.classes)))
        if not len(stages) == len(self.order) == len(self.stage_days):
            raise ValueError("its order of stages does not match its classes")
        return self


@dataclass(frozen=True)
class Trained:
    about: Settings
    arrays: process.Arrays

    def stages(
        self, x: np.ndarray, days: np.ndarray, sites: np.ndarray, in_order: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Class numbers, (n,), and each day's own scores, (n, classes), from n days' features."""
        scores = process.scores(self.arrays, x, WIDTHS[: self.about.views])
        order, lengths = self.about.order if in_order else [], np.array(self.about.stage_days)
        decoded = decode(SHARPNESS * scores, days, sites, order, lengths, EVIDENCE_WEIGHT)
        return decoded.labels, scores


def load(model: Model) -> Trained:
    """ValueError says where the file's contents do not fit."""
    about = Settings.model_validate(model.settings)
    widths = WIDTHS[: about.views]
    points = model.arrays.get("points", np.zeros(0)).size // widths[-1]
    points = min(max(points, 1), limits.COLOUR_TABLE_EXAMPLES + limits.CLASSES)
    check_shapes(model.arrays, process.shapes(points, len(about.classes), widths))
    if min(model.arrays["deviation"].min(), model.arrays["relevance"].min()) < 1e-9:
        raise ValueError("a feature's scale is not positive")
    return Trained(about, model.arrays)
