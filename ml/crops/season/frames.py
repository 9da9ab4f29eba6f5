"""Measuring each photo's region, and saying which photos cannot be used and why."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, time
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageStat

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops.colour import Colour, canopy_cover, inside
from ml.crops.regions.photos import Photos
from ml.crops.season.params import SeasonParams
from ml.formats.images import read_srgb
from ml.formats.sites import is_infrared
from ml.learning.threads import in_threads

REDUCED_PX = 480
_SAMPLE_PX = 320  # all but the means come from a lattice of about this many pixels across
_GREY_LEVELS = 3  # JPEG leaves a grey picture's bands this close
_NEIGHBOUR_DAYS = 20
# Why a photo is left out: as frames.csv spells it, and as a page does.
REASONS = {
    "infrared": "Infrared",
    "night": "At night",
    "dark": "Too dark",
    "washed out": "Washed out",
    "monochrome": "Monochrome",
    "no date": "Without a date",
    "unreadable": "Not readable",
    "outside the hours": "Outside the hours",
    "outside the regions' dates": "Outside the regions' dates",
    "not the mask's shape": "Not the mask's shape",
}


class Look(NamedTuple):
    """`clipped` and `contrast` are of the region, and the rest of the whole picture."""

    clipped: float  # the share that is white
    contrast: float  # the grey level's deviation over its mean
    coloured: float  # the share that is not grey
    magenta: float  # the share whose green is well under both its red and its blue
    aspect: float


@dataclass(frozen=True)
class Frame:
    """`reason` is why it is left out, or ""."""

    item: Item
    site: str
    time: datetime | None
    colour: Colour | None
    look: Look | None
    reason: str


def read_frames(photos: Photos, params: SeasonParams, context: Context) -> list[Frame]:
    # With no plain photo beside them, the letters IR are a name, such as an irrigated plot's.
    pairs = zip(photos.items, photos.sites, strict=True)
    twinned = {site for item, site in pairs if not is_infrared(item.name)}

    def read(place: int) -> Frame:
        item, site, taken = photos.items[place], photos.sites[place], photos.times[place]
        recipe = f"season-2-{params.decoding}-{photos.key_for(item)}"
        try:
            row = context.cached(recipe, item, lambda: _measure(item, photos, params)).tolist()
        except InputError as error:  # a power cut leaves half a file, and the season goes on
            context.log(str(error))
            return Frame(item, site, taken, None, None, "unreadable")
        frame = Frame(item, site, taken, Colour(*row[:4]), Look(*row[4:]), "")
        if site in twinned and is_infrared(item.name):
            return replace(frame, reason="infrared")
        return replace(frame, reason=_fault(frame, params) or _misplaced(frame, photos, params))

    frames: list[Frame] = []
    for frame in in_threads(read, range(len(photos.items)), context.threads):
        frames.append(frame)
        done, count = len(frames), len(photos.items)
        context.progress(done / count, f"Measuring photo {done:,} of {count:,}")
    return _against_neighbours(frames)


def _measure(item: Item, photos: Photos, params: SeasonParams) -> np.ndarray:
    image = read_srgb(item, REDUCED_PX if params.decoding == "reduced" else None)
    image = image if image.mode == "RGB" else image.convert("RGB")
    mask = photos.mask_for(item, image.size)
    means = ImageStat.Stat(image, None if mask is None else Image.fromarray(mask.view(np.uint8)))
    step = max(1, max(image.size) // _SAMPLE_PX)
    size = max(1, image.width // step), max(1, image.height // step)
    sample = np.asarray(image.resize(size, Image.Resampling.NEAREST))
    region = inside(sample, photos.mask_for(item, size))
    red, green, blue = np.moveaxis(sample, 2, 0).astype(np.int16)
    grey = region @ np.full(3, 1 / 3, np.float32)
    look = Look(
        clipped=float((grey >= 250).mean()),
        contrast=float(grey.std() / max(grey.mean(), 1)),
        coloured=float((np.maximum(abs(red - green), abs(blue - green)) > _GREY_LEVELS).mean()),
        magenta=float((green < 0.9 * np.minimum(red, blue)).mean()),
        aspect=image.width / image.height,
    )
    return np.array([*means.mean, canopy_cover(region), *look])


def _hour(frame: Frame) -> float:
    """Noon for a photo that has only a date."""
    if frame.time is None or frame.time.time() == time():
        return 12
    return frame.time.hour + frame.time.minute / 60


def from_noon(frame: Frame) -> float:
    return abs(_hour(frame) - 12)


def _fault(frame: Frame, params: SeasonParams) -> str:
    """What is wrong with the picture itself."""
    assert frame.colour and frame.look
    brightness = sum(frame.colour[:3])
    dark = brightness < params.darkest
    grey = frame.look.coloured < 0.05  # a logo or a caption may keep its colour
    faults = {
        "infrared": frame.look.magenta > 0.5 and not dark,
        "night": (dark and grey) or ((dark or grey) and from_noon(frame) > 6),
        "dark": dark,
        "washed out": brightness > params.brightest or frame.look.clipped > 0.3,
        "monochrome": grey,
    }
    return next((reason for reason, holds in faults.items() if holds), "")


def _misplaced(frame: Frame, photos: Photos, params: SeasonParams) -> str:
    assert frame.look
    region = photos.by_name[frame.item.name]
    if frame.time is None:
        return "no date"
    if not params.from_hour <= _hour(frame) <= params.until_hour:
        return "outside the hours"
    if region is None and photos.by_site[frame.site]:
        return "outside the regions' dates"
    mask = region.mask if region else None
    if mask and abs(frame.look.aspect * mask.height / mask.width - 1) > 0.03:
        return "not the mask's shape"
    return ""


def _against_neighbours(frames: list[Frame]) -> list[Frame]:
    """Fog and a lamp-lit night show only beside the site's daylight photos of those weeks."""
    by_day: dict[tuple[str, int], list[tuple[int, float, float]]] = defaultdict(list)
    for place, frame in enumerate(frames):
        if not frame.reason and frame.time and frame.colour and frame.look:
            facts = place, sum(frame.colour[:3]), frame.look.contrast
            by_day[frame.site, frame.time.toordinal()].append(facts)
    usual = {
        key: np.median(daylight, axis=0)
        for key, rows in by_day.items()
        if (daylight := [row[1:] for row in rows if from_noon(frames[row[0]]) <= 5])
    }
    judged = list(frames)
    for (site, day), rows in by_day.items():
        # Against each side alone, so that a harvest's lasting loss of contrast is not fog.
        sides = [
            [usual[site, near] for near in days if (site, near) in usual]
            for days in (
                range(day - _NEIGHBOUR_DAYS, day),
                range(day + 1, day + _NEIGHBOUR_DAYS + 1),
            )
        ]
        medians = [np.median(side, axis=0) for side in sides if side]
        if not medians and (site, day) not in usual:
            continue
        brightness, contrast = np.min(medians or [usual[site, day]], axis=0)
        for place, own_brightness, own_contrast in rows:
            if from_noon(frames[place]) > 8 and own_brightness < 0.6 * brightness:
                judged[place] = replace(frames[place], reason="night")
            elif own_contrast < 0.4 * contrast and own_brightness > brightness:
                judged[place] = replace(frames[place], reason="washed out")
    return judged
