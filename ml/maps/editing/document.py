"""All that is known of one scanned sheet. The web process loads this: nothing heavy is imported."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ml.core import limits
from ml.core.errors import InputError, naming
from ml.core.faults import first_fault
from ml.core.items import Item
from ml.core.operation import FileKind
from ml.maps.choices import TransformName

Number = Annotated[float, Field(gt=-1e12, lt=1e12)]
Name = Annotated[str, Field(min_length=1, max_length=limits.SHEET_NAME_CHARS)]
Ring = Annotated[list[tuple[Number, Number]], Field(min_length=3, max_length=limits.PARCEL_CORNERS)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SheetPoint(_Part):
    """A control point. It takes no part in the fit until it has both coordinates."""

    name: Name
    x: Number
    y: Number
    easting: Number | None = None
    northing: Number | None = None
    enabled: bool = True
    filled: bool = Field(False, description="From the grid. Filling in again replaces it.")

    @property
    def is_known(self) -> bool:
        return self.easting is not None and self.northing is not None


class SheetCross(_Part):
    x: Number
    y: Number
    column: int = Field(ge=0, le=limits.FITTED_POINTS)
    row: int = Field(ge=0, le=limits.FITTED_POINTS)


class SheetParcel(_Part):
    name: Name
    rings: list[Ring] = Field(min_length=1, description="The outline, then any holes; not closed.")
    attributes: dict[Name, Annotated[str, Field(max_length=limits.SHEET_VALUE_CHARS)]] = {}


class SheetDocument(_Part):
    """Places on the sheet are in the scan's pixels, from its top-left corner with y down."""

    mercek_sheet: Literal[1] = 1
    points: list[SheetPoint] = Field([], max_length=limits.FITTED_POINTS)
    crosses: list[SheetCross] = Field([], max_length=limits.FITTED_POINTS)
    parcels: list[SheetParcel] = Field([], max_length=limits.PARCELS)
    crs: str = Field("", max_length=limits.CRS_CHARS)
    transform: TransformName = "auto"
    tolerance: Annotated[Number, Field(gt=0)] | None = None
    export_crs: str = Field("", max_length=limits.CRS_CHARS, description="Empty: the sheet's.")
    common_points: str = Field(
        "",
        max_length=limits.SHEET_COMMON_CHARS,
        description="Lines of a name, easting and northing in `crs`, then both in `export_crs`.",
    )

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for name, count in Counter(point.name for point in self.points).items():
            if count > 1:
                raise ValueError(f"{count} points are called {name!r}. Rename them.")
        return self


def parse_document(data: Any) -> SheetDocument:
    """From JSON, as bytes or decoded."""
    try:
        if isinstance(data, bytes):
            return SheetDocument.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
        return SheetDocument.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{first_fault(error)}.", "sheet") from error


def read_document(item: Item) -> SheetDocument:
    with naming(f"{item.name} is not a sheet document as the editor downloads it"):
        if item.path.stat().st_size > limits.POINT_FILE_BYTES:
            raise InputError(f"it is over {limits.POINT_FILE_BYTES // limits.MB} MB.")
        return parse_document(item.path.read_bytes())


def _inspect(item: Item) -> tuple[dict[str, Any], None]:
    sheet = read_document(item)
    return {"summary": f"{len(sheet.points)} points, {len(sheet.parcels)} parcels"}, None


SHEET_KIND = FileKind("sheet", (".sheet",), _inspect)
