"""The parameters of degrading, measuring and identifying. Nothing heavy is imported."""

from typing import Literal, Self

from pydantic import model_validator

from ml.core import limits
from ml.core.operation import Column, InputFile, ModelFile, Params, param
from ml.restoration.damage import KINDS

_UNITS = "; ".join(f"{kind.title}: {kind.unit}" for kind in KINDS.values())


class DegradeParams(Params):
    kind: Literal[
        "all",
        "gaussian_noise",
        "speckle",
        "salt_and_pepper",
        "periodic",
        "motion",
        "defocus",
        "gaussian_blur",
    ] = param("all", help="The kind of damage.")
    level: float | None = param(
        None, gt=0, help=f"How strong. Empty: drawn from mild to heavy. {_UNITS}."
    )
    level_to: float | None = param(
        None, gt=0, help="With this, each copy's level is drawn between level and this."
    )
    copies: int = param(
        1, ge=1, le=limits.DEGRADED_PICTURES, help="Copies of each picture, for each kind."
    )
    angle_deg: float | None = param(
        None,
        ge=-180,
        le=180,
        unit="°",
        advanced=True,
        title="Angle",
        help="The direction of motion blur, anticlockwise from the right. Empty: drawn.",
    )
    unclipped: bool = param(
        False, advanced=True, help="Write float TIFFs, whose noise may pass black and white."
    )
    seed: int = param(0, ge=0, lt=2**32, advanced=True, help="Decides the levels and the noise.")

    @model_validator(mode="after")
    def _levels_fit_the_kind(self) -> Self:
        if self.level is None:
            if self.level_to is not None:
                raise ValueError("level_to ends a range. Give level too, as its start")
        elif self.kind == "all":
            raise ValueError("Each kind has its own unit, so choose one kind to go with level")
        elif max(self.level, self.level_to or 0) > (kind := KINDS[self.kind]).most:
            raise ValueError(f"The level of {kind.title} is its {kind.unit}, at most {kind.most}")
        return self


class MeasureParams(Params):
    reference: InputFile | None = param(
        None,
        reads="image",
        help="The true picture. Empty: each picture's own is found among the inputs.",
    )
    original: Column = param(
        "",
        help="The column that names each picture's reference. Empty: 'original' or 'reference', "
        "and then names such as x_noisy and x_clean.",
    )


class TrainParams(Params):
    method: Literal["match", "paper"] = param(
        "match",
        help="Match needs only the degraded picture. Paper is İpek's network on quality measures, "
        "which needs the original too.",
    )
    repeats: int = param(
        5, ge=1, le=limits.REPEATS, advanced=True, help="Rounds of the thesis's 20 tests."
    )
    hidden_units: int = param(
        20, ge=1, le=100, advanced=True, help="The hidden units of the paper's network."
    )
    seed: int = param(
        0, ge=0, lt=2**32, advanced=True, help="Decides the tests and the network's first weights."
    )


class IdentifyParams(Params):
    model: ModelFile = param(help="A library that restoration.train made.")
