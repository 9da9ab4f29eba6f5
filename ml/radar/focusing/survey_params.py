"""The parameters of wires.survey."""

from typing import Literal

from ml.core import limits
from ml.core.operation import Params, param
from ml.radar.files.params import channel_param, step_param


class SurveyParams(Params):
    material: Literal["metal", "plastic"] = param(
        "metal", help="Of the wires that are sought. Plastic is far harder to tell from stones."
    )
    step_m: float | None = step_param(advanced=False)
    height_m: float | None = param(
        None,
        title="Antenna height",
        unit="m",
        ge=0,
        le=100,
        advanced=True,
        help="Above the ground. Unset, it is anything up to a sixth of a wavelength.",
    )
    simulated: int = param(
        1000,
        ge=20,
        le=limits.GENERATED_SCANS,
        advanced=True,
        title="Simulated scans",
        help="How many stretches of ground to simulate. A tenth of them score the model.",
    )
    channel: int = channel_param()
    seed: int = param(0, ge=0, lt=2**32, advanced=True, help="Decides the first weights.")
