"""Several tables joined into one record, with a row for each site and day."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops.colourtable import headings
from ml.crops.colourtable.reading import CHANNELS, Sheet, read_sheet
from ml.formats.dates import DateOrder
from ml.formats.labels import is_label_table, unify_spellings
from ml.formats.sites import divided
from ml.formats.text import fold, listed

# Of several values in a day. Haze, rain and dusk all pull greenness down, hence its 90th centile.
_DAILY_QUANTILES = (0.9, 0.5, 0.5, 0.5)


@dataclass(frozen=True)
class Record:
    """n days, in order of site and date."""

    name: str  # of its tables, for messages
    sites: np.ndarray  # (n,) text
    days: np.ndarray  # (n,) datetime64[D]
    colours: np.ndarray  # (n, CHANNELS), NaN where unknown
    cells: list[tuple[int, dict[str, str]]]  # which day, and the label columns of a table's row
    notes: list[str]
    wholes: dict[str, str]  # what each site was called before any was divided into plots

    def values(self, key: str) -> dict[int, set[str]]:
        """What each day has in a column. Its rows may disagree."""
        found = defaultdict(set)
        for day, cells in self.cells:
            if key in cells:
                found[day].add(cells[key])
        return found

    def day_names(self, days: Iterable[int]) -> list[str]:
        return [f"{self.sites[day]} {self.days[day]}" for day in days]

    def usual_gap_days(self, curve: np.ndarray) -> float:
        """The mean time from one of a site's values to the next."""
        sites, days = self.sites[np.isfinite(curve)], self.days[np.isfinite(curve)]
        gaps = np.diff(days).astype(int)[sites[1:] == sites[:-1]]
        return float(gaps.mean()) if len(gaps) else 0.0


def read_record(items: Sequence[Item], date_order: DateOrder = "auto") -> Record:
    return join_sheets([read_sheet(item, date_order) for item in items])


def join_sheets(sheets: Sequence[Sheet]) -> Record:
    name = listed([sheet.name for sheet in sheets])
    colours = np.concatenate([sheet.colours for sheet in sheets])
    if np.isnan(colours).all():
        raise InputError(
            f"No colour values were found in {name}. Add a table with a date and columns called "
            "gcc and rcc, or r, g and b."
        )
    places = [{"site": site} for sheet in sheets for site in _sites(sheet, sheets)]
    cells = [cells for sheet in sheets for cells in sheet.cells]
    unify_spellings(places)
    unify_spellings(cells)
    wholes = [place["site"] for place in places]
    days = np.concatenate([sheet.days for sheet in sheets])
    measured = np.where(np.isnan(colours).all(axis=1), np.datetime64("NaT"), days)
    sites, notes = _plots_apart(wholes, cells, measured)
    names, site = np.unique(sites, return_inverse=True)
    site_days = np.column_stack([site, days.astype(int)])
    pairs, day_of = np.unique(site_days, axis=0, return_inverse=True)
    spanned = np.diff(pairs[:, 1])[np.diff(pairs[:, 0]) == 0].sum()
    if spanned > limits.SEASON_SITE_DAYS:
        raise InputError(
            f"The sites of {name} span over {limits.SEASON_SITE_DAYS:,} days between them. "
            "Look for a mistyped year, or take fewer sites at a time."
        )
    colours[:, 0] = _one_curve(sheets, site, colours[:, 0])
    # A day's GCC and RCC must be those of one picture, not of two tables.
    paired = np.isfinite(colours[:, 1] + colours[:, 2])
    colours[~paired & np.isin(day_of, day_of[paired]), 1:3] = np.nan
    daily = [
        _quantiles(colours[:, channel], day_of, len(pairs), _DAILY_QUANTILES[channel])
        for channel in range(len(CHANNELS))
    ]
    return Record(
        name,
        names[pairs[:, 0]],
        pairs[:, 1].astype("datetime64[D]"),
        np.column_stack(daily),
        [(day, row) for day, row in zip(day_of.tolist(), cells, strict=True) if row],
        [*(note for sheet in sheets for note in sheet.notes), *notes],
        dict(zip(sites, wholes, strict=True)),
    )


def _plots_apart(
    sites: list[str], cells: Sequence[dict[str, str]], measured: np.ndarray
) -> tuple[list[str], list[str]]:
    """Each row's site, divided by its other columns of places, and notes that say so.

    Only the days on which a row has colours divide: one camera's plots may each have a label.
    """
    keys, notes = {key for row in cells for key in row}, []
    for key in filter(None, (headings.find(sorted(keys), [n]) for n in headings.SITE_NAMES)):
        apart = divided(sites, [row.get(key, "") for row in cells], measured.tolist())
        if new := sorted(set(apart) - set(sites)):
            notes.append(
                f"Rows of one site that differ in {key!r} were kept apart: {listed(new)}. "
                "A table of their labels needs that column too."
            )
        sites = apart
    return sites, notes


def _sites(sheet: Sheet, sheets: Sequence[Sheet]) -> list[str]:
    """A table that names no site is a site of its own, unless it labels the only other one."""
    if sheet.sites is not None:
        return sheet.sites
    others = [] if _is_series(sheet) else filter(_is_series, sheets)
    named = {site for other in others for site in _sites(other, sheets)}
    sites = sorted({fold(site): site for site in sorted(named)}.values())
    if len(sites) > 1:
        raise InputError(
            f"{sheet.name} does not say which site it labels. Give it a column called 'site', "
            f"with names such as {listed(sites, 3)}."
        )
    return (sites or [str(PurePosixPath(sheet.name).with_suffix(""))]) * len(sheet.days)


def _is_series(sheet: Sheet) -> bool:
    unplaced_labels = sheet.sites is None and is_label_table(sheet.name)
    return not (unplaced_labels or np.isnan(sheet.colours).all())


def _one_curve(sheets: Sequence[Sheet], site: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Within the span of a site's densest table, that table alone draws its curve.

    Another table's GCC may be another statistic, and would put a dent at each labelled day.
    """
    table = np.repeat(np.arange(len(sheets)), [len(sheet.days) for sheet in sheets])
    days, curve = np.concatenate([sheet.days for sheet in sheets]), curve.copy()
    known = np.flatnonzero(np.isfinite(curve))
    known = known[np.argsort(site[known], kind="stable")]
    for rows in np.split(known, np.flatnonzero(np.diff(site[known])) + 1) if len(known) else []:
        densest = table[rows] == np.bincount(table[rows]).argmax()
        span = days[rows[densest]]
        curve[rows[~densest & (days[rows] >= span.min()) & (days[rows] <= span.max())]] = np.nan
    return curve


def _quantiles(values: np.ndarray, day_of: np.ndarray, days: int, share: float) -> np.ndarray:
    """The nearest-rank quantile of each day's values, (days,); NaN for a day that has none."""
    ranked = values[np.lexsort((values, day_of))]  # NaN sorts last
    rows, known = np.bincount(day_of), np.bincount(day_of, np.isfinite(values), days)
    return ranked[np.cumsum(rows) - rows + np.rint(share * np.maximum(known - 1, 0)).astype(int)]
