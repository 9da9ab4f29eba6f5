"""The parameters of radar.process and radar.hyperbola."""

from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from ml.core.operation import InputFile, Params, param
from ml.radar.files.params import channel_param, step_param
from ml.radar.processing.recipe import parse_steps, read_recipe, steps_text
from ml.radar.processing.step_params import Step


class LineParams(Params):
    """How each line is read and processed."""

    steps: str = param(
        "",
        help="Steps in order, such as: time_zero, dewow, bandpass(low_mhz=200), background, "
        "gain(kind=agc). There are also whiten, migrate and crop.",
    )
    recipe: InputFile | None = param(None, reads="recipe", help="Saved steps, in place of typed.")
    empty: InputFile | None = param(
        None,
        reads="radar",
        title="Empty scan",
        advanced=True,
        help="A scan of the same ground with nothing in it, for background(kind=empty).",
    )
    channel: int = channel_param()
    step_m: float | None = step_param()
    length_m: float | None = param(
        None,
        title="Line length",
        unit="m",
        ge=1e-3,
        le=1e7,
        advanced=True,
        help="From the first trace to the last, in place of the spacing: a picture's width.",
    )
    window_ns: float | None = param(
        None,
        title="Time window",
        unit="ns",
        ge=1e-3,
        le=1e7,
        advanced=True,
        help="The length of a trace, where the file does not give it or is wrong.",
    )
    separation_m: float | None = param(
        None,
        title="Antenna separation",
        unit="m",
        ge=0,
        le=1e3,
        advanced=True,
        help="From transmitter to receiver, where the file does not give it or is wrong.",
    )

    @field_validator("steps", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> str:
        return steps_text(parse_steps(given))

    def recipe_steps(self) -> list[Step]:
        return read_recipe(self.recipe) if self.recipe else parse_steps(self.steps)

    def active_steps(self, fitting: bool = False) -> tuple[Step, ...]:
        """A fit does without the steps that bend an echo's shape. None of them moves the axes."""

        def bends(step: Step) -> bool:
            return step.step in ("migrate", "whiten") or getattr(step, "kind", "") == "agc"

        return tuple(s for s in self.recipe_steps() if s.enabled and not (fitting and bends(s)))

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if self.steps and self.recipe:
            raise ValueError("Give steps or a recipe, not both")
        if self.step_m and self.length_m:
            raise ValueError("Give step_m or length_m, not both")
        return self


class ProcessParams(LineParams):
    export: Literal["none", "segy", "png", "all"] = param(
        "none", help="What to write besides the HDF5 file: SEG-Y, a PNG picture, or both."
    )


class HyperbolaParams(LineParams):
    position_m: float | None = param(
        None,
        title="Position",
        unit="m",
        help="Roughly where the apex is. With no position and no time, the strongest is fitted.",
    )
    time_ns: float | None = param(
        None, title="Time", unit="ns", help="Roughly when the apex arrives, after the steps."
    )
    radius_m: float = param(
        0.0,
        title="Radius",
        unit="m",
        ge=0,
        le=10,
        help="The radius of a metal pipe, if known. Leave 0 for anything thin.",
    )
    velocity_m_per_ns: float | None = param(
        None,
        title="Velocity",
        unit="m/ns",
        ge=0.01,
        le=0.3,
        advanced=True,
        help="If known, its curve is drawn through the position and time, and nothing is fitted.",
    )
