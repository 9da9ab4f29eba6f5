"""The photos among an operation's inputs, each with its time, site and region."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from ml.core.items import Item
from ml.crops.regions.files import split_regions
from ml.crops.regions.form import Region, Regions, region_at
from ml.crops.regions.masks import rasterise
from ml.formats.dates import DateOrder
from ml.formats.kinds import kind_of
from ml.formats.sites import sites_of
from ml.formats.text import fold, listed
from ml.formats.times import capture_times

NO_NAME = "—"  # for a site that has none, in any language's list of sites
_KEPT_MASKS = 4


@dataclass(frozen=True)
class Photos:
    """`times` and `sites` go with `items`. `others` are neither photo nor region."""

    items: list[Item]
    times: list[datetime | None]
    sites: list[str]
    others: list[Item]
    notes: list[str]
    by_site: dict[str, list[Region]]
    by_name: dict[str, Region | None]
    _masks: dict[tuple[str, tuple[int, int]], np.ndarray] = field(default_factory=dict)

    def key_for(self, item: Item) -> str:
        """What a cache's recipe must include: it changes with the item's region."""
        region = self.by_name.get(item.name)
        return region.key if region else "whole"

    def mask_for(self, item: Item, size: tuple[int, int]) -> np.ndarray | None:
        """Boolean (height, width), True inside, for the upright photo at `size` (width, height).

        None means the whole photo. The array is shared, so it is read-only.
        """
        region = self.by_name.get(item.name)
        if region is None:
            return None
        mask = self._masks.get((region.key, size))
        if mask is None:
            if len(self._masks) >= _KEPT_MASKS:
                self._masks.clear()
            mask = self._masks[region.key, size] = rasterise(region, size)
            mask.flags.writeable = False
        return mask


def find_photos(
    inputs: Sequence[Item],
    regions_file: Item | None = None,
    date_order: DateOrder = "auto",
    site_column: str = "",
) -> Photos:
    """Masks, ROI lists and `.regions` files are used, and never taken for photos."""
    rest, regions = split_regions(inputs, regions_file, date_order)
    items = [item for item in rest if kind_of(item.name) == "image"]
    times = capture_times(items, date_order)
    sites = sites_of(items, times, site_column)
    by_site, notes = _by_site(regions, sorted(set(sites)))
    notes += _mask_notes([region for own in by_site.values() for region in own])
    by_name = {
        item.name: region_at(by_site[site], time)
        for item, site, time in zip(items, sites, times, strict=True)
    }
    others = [item for item in rest if kind_of(item.name) != "image"]
    return Photos(items, times, sites, others, notes, by_site, by_name)


def _mask_notes(regions: Sequence[Region]) -> list[str]:
    """Many programs paint the inside white, and the share shows when a mask is inside out."""
    masks = [region.mask for region in regions if region.mask]
    shares = [f"{sum(mask.runs[1::2]) / sum(mask.runs):.0%}" for mask in masks]
    return [f"A mask's black part is the region: {listed(shares)} of the picture."] * bool(masks)


def _by_site(regions: Regions, sites: list[str]) -> tuple[dict[str, list[Region]], list[str]]:
    found = {site: regions.of_site(site) for site in sites}
    strays = sorted(
        {r.site for r in regions.regions if fold(r.site) not in ("", *map(fold, sites))}
    )
    if len(sites) == len(strays) == 1 and not found[sites[0]]:
        note = f"The region is named for the site {strays[0]!r}, and was used for these photos."
        return {sites[0]: regions.of_site(strays[0])}, [note]
    notes = [f"No photo is of the site of these regions: {listed(strays)}."] if strays else []
    if regions.regions and (bare := [site or NO_NAME for site in sites if not found[site]]):
        notes.append(f"Sites with no region, whose photos are measured whole: {listed(bare)}.")
    return found, notes
