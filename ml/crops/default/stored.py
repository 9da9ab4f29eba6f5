"""The default method's model, and its form in a model file."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from ml.core import limits
from ml.core.modelfile import Model
from ml.crops.default.cues import CUES, VERSION
from ml.crops.features import Decoding
from ml.crops.regions.form import Regions
from ml.learning import novelty
from ml.learning.classifiers import check_shapes
from ml.learning.pooling import Features, Pool

Share = Annotated[float, Field(gt=0, le=1)]
Days = Annotated[float, Field(ge=0.1, le=1e5)]


class Settings(BaseModel, extra="forbid", allow_inf_nan=False):
    """The JSON part. docs/crops.md describes it."""

    method: Literal["default"] = "default"
    features_version: int = VERSION
    decoding: Decoding
    classes: list[str] = Field(min_length=2, max_length=limits.CLASSES)
    shares: dict[str, Share] = Field(min_length=1)
    temperature: float = Field(ge=1e-30, le=1e30)
    backbones: dict[str, str]  # the hash of each one's weights
    unavailable: list[str]  # backbones that were asked for, and had no weights
    known_by: str
    reach: float = Field(ge=0)
    order: list[int]
    stage_days: list[Days]
    series_column: str
    split: str

    @property
    def cues(self) -> list[str]:
        """All that prediction must measure."""
        return [name for name in CUES if name in self.shares or name == self.known_by]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.features_version != VERSION:
            raise ValueError("its features are those of another version of Mercek")
        if not {*self.shares, self.known_by} <= CUES.keys():
            raise ValueError("it names features that there are not")
        stages = set(self.order) & set(range(len(self.classes)))
        if not len(stages) == len(self.order) == len(self.stage_days):
            raise ValueError("its order of stages does not match its classes")
        return self


@dataclass(frozen=True)
class Known:
    """A sample of the training photos in one set of features, `points` (kept, d), after
    division by `scale`, (d,)."""

    points: np.ndarray
    scale: np.ndarray


def metric_of(cue: str) -> novelty.Metric:
    return "place" if CUES[cue].measure else "direction"


@dataclass(frozen=True)
class Trained:
    about: Settings
    pool: Pool
    known: Known
    regions: Regions  # each named for its site

    def logits(self, features: Features) -> np.ndarray:
        """Calibrated, (n, classes)."""
        return self.pool.log_probabilities(features) / self.about.temperature

    def is_unfamiliar(self, features: Features) -> np.ndarray:
        x = features[self.about.known_by][:, 0] / self.known.scale
        apart = novelty.distances(x, self.known.points, metric_of(self.about.known_by))
        return apart.min(axis=1) > self.about.reach

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {f"weights_{name}": weights for name, weights in self.pool.weights.items()} | {
            "known": self.known.points,
            "known_scale": self.known.scale,
            "regions": np.frombuffer(self.regions.to_text().encode(), np.uint8),
        }


def load(model: Model) -> Trained:
    """ValueError says where the file's contents do not fit."""
    about, arrays = Settings.model_validate(model.settings), model.arrays
    for name in about.cues:
        if not CUES[name].measure:
            from ml.learning.backbones import check_pin  # torch is slow to import

            check_pin(name, about.backbones.get(name))
    size, kept = CUES[about.known_by].size, arrays.get("known", np.zeros(0)).size
    shapes: dict[str, tuple[int, ...]] = {
        "known": (min(max(kept // size, 1), novelty.MOST_KNOWN), size),
        "known_scale": (size,),
    }
    shapes |= {f"weights_{n}": (CUES[n].size + 1, len(about.classes)) for n in about.shares}
    check_shapes(arrays, shapes)
    if arrays["known_scale"].min() < 1e-9:
        raise ValueError("a feature's scale is not positive")
    return Trained(
        about,
        Pool({name: arrays[f"weights_{name}"] for name in about.shares}, about.shares),
        Known(arrays["known"], arrays["known_scale"]),
        Regions.model_validate_json(arrays.get("regions", np.zeros(0)).tobytes()),
    )
