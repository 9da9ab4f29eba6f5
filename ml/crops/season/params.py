"""The settings of crops.season. The web process loads this."""

from typing import Literal, Self

from pydantic import model_validator

from ml.core.operation import Column, InputFile, ModelFile, Params, param
from ml.crops.regions.params import date_order_param, regions_param
from ml.formats.dates import DateOrder


class SeasonParams(Params):
    regions: InputFile | None = regions_param()
    label: Column = param(
        "",
        title="Stage column",
        help="The column of stages for the timeline. Empty: the usual one, if there is one.",
    )
    model: ModelFile | None = param(
        None,
        reads="crops.predict",
        help="A model that crops.train made, to give the timeline its stages instead.",
    )
    site: Column = param(
        "",
        help="The column that tells cameras apart. Empty: one called site, or else the file names.",
    )
    date_order: DateOrder = date_order_param()
    least_amplitude: float = param(
        0.02, gt=0, le=0.5, unit="GCC", advanced=True, help="A smaller rise is not a season."
    )
    longest_gap_days: int = param(
        45,
        ge=5,
        le=365,
        unit="days",
        advanced=True,
        title="Longest gap",
        help="No curve is drawn, and no date is given, across a longer gap in the record.",
    )
    darkest: float = param(
        100, ge=0, le=765, advanced=True, help="The least R + G + B of a usable region."
    )
    brightest: float = param(
        665, ge=0, le=765, advanced=True, help="The most R + G + B of a usable region."
    )
    from_hour: float = param(
        0, ge=0, le=24, unit="h", advanced=True, help="Leave out photos from earlier in the day."
    )
    until_hour: float = param(
        24, ge=0, le=24, unit="h", advanced=True, help="Leave out photos from later in the day."
    )
    decoding: Literal["full", "reduced"] = param(
        "full",
        advanced=True,
        help="Reduced is faster on large JPEGs, but its means are no longer exactly PhenoCam's.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.darkest >= self.brightest:
            raise ValueError("darkest must be under brightest")
        if self.from_hour >= self.until_hour:
            raise ValueError("from_hour must be before until_hour")
        return self
