"""One site's record, from photos or from tables, with its curve and seasons."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.crops.colour import chromatic
from ml.crops.colourtable.reading import CHANNELS, Sheet
from ml.crops.colourtable.record import Record, join_sheets
from ml.crops.season.frames import Frame, from_noon
from ml.crops.season.params import SeasonParams
from ml.crops.season.smoothing import FEWEST_VALUES, Curve, smooth, stretches
from ml.crops.season.transitions import Season, find_seasons

PERCENTILE = 90
SHORTEST_DAYS = 7

_EPOCH = date(1970, 1, 1).toordinal()


class Day(NamedTuple):
    """`frames` are its usable photos, nearest to noon first. A table's day has none."""

    gcc_90: float
    frames: Sequence[Frame] = ()

    @property
    def cover(self) -> float | None:
        covers = [frame.colour.cover for frame in self.frames if frame.colour]
        return float(np.median(covers)) if covers else None


@dataclass(frozen=True)
class Series:
    """Days are `date.toordinal()`, ascending. `band` has the curve with its 95% interval."""

    site: str
    days: dict[int, Day]
    stages: dict[int, str] = field(default_factory=dict)
    band: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    spikes: frozenset[int] = frozenset()
    gaps: Sequence[tuple[int, int]] = ()
    seasons: Sequence[Season] = ()

    @cached_property
    def photos(self) -> dict[int, Frame]:
        return {number: day.frames[0] for number, day in self.days.items() if day.frames}

    def windows(self, length: int) -> dict[int, list[int]]:
        """The days by the middle of their window. As at PhenoCam, 1 January begins one."""
        found = defaultdict(list)
        for number in self.days:
            day = date.fromordinal(number)
            found[number - (day.timetuple().tm_yday - 1) % length + length // 2].append(number)
        return found

    def gcc_90(self, numbers: Sequence[int]) -> float:
        """Over all the photos of those days, or a table's daily values."""
        frames = [frame for number in numbers for frame in self.days[number].frames]
        values = (
            chromatic(levels(frames))[:, 1] if frames else [self.days[n].gcc_90 for n in numbers]
        )
        return float(values[0] if len(values) == 1 else np.percentile(values, PERCENTILE))


def iso(day: int) -> str:
    return date.fromordinal(day).isoformat()


def levels(frames: Sequence[Frame]) -> np.ndarray:
    """(n, 3) mean red, green and blue."""
    return np.array([frame.colour[:3] for frame in frames if frame.colour])


def from_frames(frames: Sequence[Frame]) -> list[Series]:
    sites: dict[str, dict[int, list[Frame]]] = defaultdict(lambda: defaultdict(list))
    for frame in frames:
        if frame.time and not frame.reason:
            sites[frame.site][frame.time.toordinal()].append(frame)

    def day(own: list[Frame]) -> Day:
        gcc = np.percentile(chromatic(levels(own))[:, 1], PERCENTILE)
        return Day(float(gcc), sorted(own, key=from_noon))

    return [
        Series(site, {number: day(days[number]) for number in sorted(days)})
        for site, days in sorted(sites.items())
    ]


def join(sheets: Sequence[Sheet], params: SeasonParams) -> Record:
    """Two regions of one PhenoCam site are two records."""
    regions = [re.search(r"_([A-Z]{2}_\d{4})_[^/]*$", sheet.name) for sheet in sheets]
    pairs = {(s.sites[0], r[1]) for s, r in zip(sheets, regions, strict=True) if r and s.sites}
    counts = Counter(site for site, _ in pairs)
    kept, notes = [], []
    for sheet, region in zip(sheets, regions, strict=True):
        if region and sheet.sites and counts[sheet.sites[0]] > 1:
            sheet = replace(sheet, sites=[f"{site}_{region[1]}" for site in sheet.sites])
        if (unlit := _unlit(sheet, params)).any():
            notes.append(f"{sheet.name}: {unlit.sum():,} rows are too dark or too bright to use.")
            sheet = replace(sheet, colours=np.where(unlit[:, None], np.nan, sheet.colours))
        kept.append(sheet)
    record = join_sheets(kept)
    return replace(record, notes=notes + record.notes)


def _unlit(sheet: Sheet, params: SeasonParams) -> np.ndarray:
    """A row for each photo, in 8-bit levels, is filtered as the photos would be."""
    brightness = sheet.colours[:, CHANNELS.index("brightness")]
    outside = (brightness < params.darkest) | (brightness > params.brightest)
    days = len(set(zip(sheet.sites or [""] * len(outside), sheet.days.tolist(), strict=True)))
    return outside & (len(outside) > 1.5 * days and outside.mean() < 0.9)


def from_record(record: Record, stages: Mapping[int, str]) -> list[Series]:
    """`stages` are by the record's rows."""
    found = {site: Series(site, {}) for site in np.unique(record.sites).tolist()}
    numbers, gcc = (record.days.astype(int) + _EPOCH).tolist(), record.colours[:, 0].tolist()
    for row, site in enumerate(record.sites.tolist()):
        if gcc[row] > 0:  # neither missing nor a logger's zero
            found[site].days[numbers[row]] = Day(gcc[row])
        if row in stages:
            found[site].stages[numbers[row]] = stages[row]
    return [series for series in found.values() if series.days]


def check_spans(all_series: Sequence[Series]) -> None:
    spans = [max(series.days) - min(series.days) for series in all_series]
    for series, span in zip(all_series, spans, strict=True):
        if span > limits.SEASON_DAYS:
            raise InputError(
                f"The dates {f'of {series.site} ' * bool(series.site)}run from "
                f"{iso(min(series.days))} to {iso(max(series.days))}, over 100 years. "
                "Correct the stray one."
            )
    if sum(spans) > limits.SEASON_SITE_DAYS:
        most = limits.SEASON_SITE_DAYS
        raise InputError(f"The sites span over {most:,} days in all. Run fewer at a time.")


def with_seasons(series: Series, params: SeasonParams) -> Series:
    days = np.array(list(series.days))
    gcc = np.array([day.gcc_90 for day in series.days.values()])
    parts = stretches(days, params.longest_gap_days)
    curves = [
        smooth(days[part], gcc[part])
        for part in parts
        if len(part) >= FEWEST_VALUES and np.ptp(days[part]) >= SHORTEST_DAYS
    ]
    return replace(
        series,
        band={day: values for curve in curves for day, values in _band(curve).items()},
        spikes=frozenset(curve.start + int(day) for curve in curves for day in curve.spikes),
        gaps=[(int(days[part[0] - 1]), int(days[part[0]])) for part in parts[1:]],
        seasons=find_seasons(curves, params.least_amplitude),
    )


def _band(curve: Curve) -> dict[int, tuple[float, float, float]]:
    error = 1.96 * curve.replicates.std(axis=0)
    lines = (curve.values, curve.values - error, curve.values + error)
    return dict(
        enumerate(zip(*(line.round(5).tolist() for line in lines), strict=True), curve.start)
    )
