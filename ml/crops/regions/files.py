"""Reading regions from `.regions` files, PhenoCam masks and PhenoCam ROI lists."""

import posixpath
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops.regions.form import MASK_ENDING, SUFFIX, Region, Regions, parse_regions
from ml.crops.regions.masks import read_mask
from ml.formats.dates import DateOrder, time_of_day
from ml.formats.kinds import kind_of
from ml.formats.tables import TextTable, read_table
from ml.formats.text import fold, listed
from ml.formats.times import table_times

_MASK_NAME = re.compile(f"(.+){MASK_ENDING}")


class ListedMask(NamedTuple):
    file: str  # without its folders
    start: datetime | None
    end: datetime | None


def read_regions_file(item: Item) -> Regions:
    if item.path.stat().st_size > limits.REGIONS_BYTES:
        raise InputError(f"{item.name} is over {limits.REGIONS_BYTES // limits.MB} MB.", "regions")
    return parse_regions(item.path.read_bytes().removeprefix(b"\xef\xbb\xbf"), item.name)


def _read_list(item: Item) -> TextTable:
    return read_table(item, lambda text: fold(text) == "maskfile")


def is_roi_list(item: Item) -> bool:
    try:
        return kind_of(item.name) == "table" and "maskfile" in map(fold, _read_list(item).header)
    except InputError:
        return False


def read_roi_list(item: Item, date_order: DateOrder | None = None) -> list[ListedMask]:
    table = _read_list(item)

    def moments(edge: str, clock: timedelta) -> list[datetime | None]:
        texts = table.column(f"{edge}_date")
        dated = ["" if "9999" in text else text for text in texts]  # PhenoCam's "until now"
        has_clock = f"{edge}_time" in map(fold, table.header)
        clocks = table.column(f"{edge}_time") if has_clock else [""] * len(texts)
        days = table_times(table, f"{edge}_date", date_order, dated)
        return [
            day and day + (clock if (own := time_of_day(text)) is None else own)
            for day, text in zip(days, clocks, strict=True)
        ]

    starts, ends = moments("start", timedelta()), moments("end", timedelta(seconds=86399))
    rows = list(map(ListedMask, map(_base, table.column("maskfile")), starts, ends))
    for line, row in zip(table.lines, rows, strict=True):
        if row.start and row.end and row.end < row.start:
            raise InputError(f"{item.name}, line {line}: the mask ends before it starts.")
    if len(rows) > limits.REGIONS:
        raise InputError(f"{item.name} lists over {limits.REGIONS:,} masks. Split it.")
    return rows


def _base(name: str) -> str:
    return posixpath.basename(name.replace("\\", "/"))


def mask_site(name: str) -> str | None:
    """The site in a PhenoCam mask's name. None for any other name."""
    found = _MASK_NAME.fullmatch(_base(name))
    return found[1] if found else None


def split_regions(
    items: Sequence[Item], chosen: Item | None = None, date_order: DateOrder | None = None
) -> tuple[list[Item], Regions]:
    """The items that are not regions, and the regions of `chosen` or else those among them."""
    lists = {item.name: read_roi_list(item, date_order) for item in items if is_roi_list(item)}
    if chosen and is_roi_list(chosen):
        lists[chosen.name] = read_roi_list(chosen, date_order)
    named = {fold(row.file) for rows in lists.values() for row in rows}
    masks = {
        fold(_base(item.name)): item
        for item in items
        if mask_site(item.name) or fold(_base(item.name)) in named
    }
    drawn = [item for item in items if item.name.lower().endswith(SUFFIX)]
    taken = {item.sha256 for item in (*masks.values(), *drawn, *filter(None, [chosen]))}
    others = [item for item in items if item.sha256 not in taken and item.name not in lists]

    def read(item: Item) -> list[Region]:
        if item.name in lists:
            return [_listed_region(item, row, masks) for row in lists[item.name]]
        if kind_of(item.name) == "image":
            return [Region(site=mask_site(item.name) or "", mask=read_mask(item))]
        return read_regions_file(item).regions

    if chosen or drawn:
        sources = [chosen] if chosen else drawn
    else:
        sources = [item for item in items if item.name in lists]
        covered = {mask_site(row.file) for rows in lists.values() for row in rows}
        sources += [
            item
            for name, item in masks.items()
            if name not in named and mask_site(item.name) not in covered
        ]
    return others, _joined({item.name: read(item) for item in sources})


def _listed_region(roi_list: Item, row: ListedMask, masks: dict[str, Item]) -> Region:
    mask = masks.get(fold(row.file))
    if mask is None:
        message = f"{roi_list.name} names the mask {row.file}. Add that file to the inputs."
        raise InputError(message, "regions")
    site, end = mask_site(row.file) or "", row.end or datetime.max.replace(microsecond=0)
    return Region(site=site, start=row.start, end=end, mask=read_mask(mask))


def _joined(by_file: dict[str, list[Region]]) -> Regions:
    owners: dict[str, str] = {}
    for name, regions in by_file.items():
        for region in regions:
            if (other := owners.setdefault(fold(region.site), name)) != name:
                raise InputError(
                    f"{listed([other, name])} are regions of the same site. Choose one as "
                    "`regions`, or add the ROI list that says when each mask holds.",
                    "regions",
                )
    return Regions.model_construct(regions=[r for regions in by_file.values() for r in regions])
