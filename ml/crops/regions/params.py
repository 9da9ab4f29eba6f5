"""What operations on dated photos declare. The web process loads this."""

from typing import Any

from ml.core.items import Item
from ml.core.operation import FileKind, param
from ml.crops.regions.form import SUFFIX
from ml.formats.text import counted


def _inspect(item: Item) -> tuple[dict[str, Any], bytes | None]:
    from ml.crops.regions.files import read_regions_file, read_roi_list

    if item.name.lower().endswith(SUFFIX):
        return {"summary": counted(len(read_regions_file(item).regions), "region")}, None
    rows = read_roi_list(item)
    masks = sorted({row.file for row in rows})
    return {"summary": counted(len(rows), "region"), "masks": masks}, None


def _claims(item: Item) -> bool:
    from ml.crops.regions.files import is_roi_list

    return is_roi_list(item)


# A `.regions` file, or a PhenoCam ROI list.
REGIONS_KIND = FileKind("regions", (SUFFIX,), _inspect, claims=_claims, with_others=True)


def regions_param() -> Any:
    """For `regions: InputFile | None`."""
    return param(
        None,
        reads="regions",
        help="The part of the photos to measure: drawn regions, or a PhenoCam mask or ROI list. "
        "Empty: those among the inputs, or else the whole photo.",
    )


def date_order_param() -> Any:
    """For `date_order: DateOrder`."""
    return param(
        "auto",
        advanced=True,
        help="How to read a date such as 03-04-2024: day first (dmy), month first (mdy) or year "
        "first (ymd). Auto asks where the files leave it open.",
    )
