"""The `.regions` file. The web process loads this, so it imports nothing heavy.

{"mercek_regions": 1, "regions": [
    {"polygons": [[[0.1, 0.4], [0.9, 0.4], [0.9, 0.9]]]},
    {"site": "north", "start": "2024-06-03T00:00:00",
     "mask": {"width": 4, "height": 2, "runs": [5, 2, 1]}}]}
"""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, NaiveDatetime, ValidationError, model_validator

from ml.core import limits
from ml.core.errors import InputError
from ml.core.faults import first_fault
from ml.formats.text import fold

SUFFIX = ".regions"
# Site, vegetation type, the region's number and the mask's: harvard_DB_0001_01.tif. Only one of
# PhenoCam's own types may come before a year, since field_NE_2024_05.png is a photo.
MASK_ENDING = (
    r"_(AG|DB|DN|EB|EN|GR|MX|NV|RF|SH|TN|UN|WL|XX|[A-Z]{2}(?!_19|_20))"
    r"_[0-9]{4}_[0-9]{2}\.([Tt][Ii][Ff][Ff]?|[Pp][Nn][Gg])$"
)

Share = Annotated[float, Field(ge=0, le=1)]
# Corners are (x, y) as shares of the upright photo's width and height, from its top left.
Polygon = Annotated[
    list[tuple[Share, Share]], Field(min_length=3, max_length=limits.REGION_CORNERS)
]


class Mask(BaseModel, frozen=True, extra="forbid"):
    """Pixels row by row, as the lengths of runs that are outside, inside, outside and so on."""

    width: int = Field(gt=0)
    height: int = Field(gt=0)
    runs: list[Annotated[int, Field(ge=0)]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width * self.height > limits.REGION_MASK_PIXELS:
            raise ValueError(f"the mask has over {limits.REGION_MASK_PIXELS:,} pixels")
        if sum(self.runs) != self.width * self.height:
            raise ValueError("the runs do not add up to the mask's size")
        if not any(self.runs[1::2]):
            raise ValueError("the mask has nothing inside")
        return self


class Region(BaseModel, frozen=True, extra="forbid"):
    """The union of its polygons and its mask. Without a `site`, it is for any that has no own."""

    site: str = Field("", max_length=limits.NAME_CHARS)
    start: NaiveDatetime | None = None
    end: NaiveDatetime | None = None
    polygons: list[Polygon] = Field([], max_length=limits.REGION_POLYGONS)
    mask: Mask | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.polygons and self.mask is None:
            raise ValueError("a region needs a polygon or a mask")
        if self.start and self.end and self.end < self.start:
            raise ValueError("a region ends before it starts")
        return self

    @cached_property
    def key(self) -> str:
        """A hash of its shape, for caches."""
        shape = self.model_dump_json(include={"polygons", "mask"})
        return hashlib.sha256(shape.encode()).hexdigest()[:16]


class Regions(BaseModel, frozen=True, extra="forbid"):
    mercek_regions: Literal[1] = 1
    regions: list[Region] = Field([], max_length=limits.REGIONS)

    def of_site(self, site: str) -> list[Region]:
        """Earliest first."""
        own = [region for region in self.regions if fold(region.site) == fold(site)]
        found = own or [region for region in self.regions if not region.site]
        return sorted(found, key=lambda region: region.start or datetime.min)

    def to_text(self) -> str:
        return self.model_dump_json(exclude_none=True)


def region_at(regions: Sequence[Region], time: datetime | None) -> Region | None:
    """Of one site's regions, earliest first, the latest that has begun and not ended.

    The first one also covers undated photos, and earlier ones unless it has an `end`.
    """
    if not regions or time is None:
        return next(iter(regions), None)
    for region in reversed(regions):
        if (region.start or time) <= time <= (region.end or time):
            return region
    return None if regions[0].end else regions[0]


def parse_regions(text: str | bytes, name: str) -> Regions:
    try:
        return Regions.model_validate_json(text)
    except ValidationError as error:
        first = first_fault(error)
        for fault in error.errors():
            found = fault["input"] if fault["loc"] == ("mercek_regions",) else None
            if isinstance(found, int) and found > Regions().mercek_regions:
                message = f"{name} was made by a newer Mercek. Upgrade to use it."
                raise InputError(message, "regions") from error
        place, cause = first.place, first.cause
        message = (
            f"{name} is not a valid regions file{f' at {place}' * bool(place)}: {cause}. "
            "Draw the regions again."
        )
        raise InputError(message, "regions") from error
