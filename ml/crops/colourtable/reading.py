"""One table of dated colours or labels, as people and the PhenoCam network save them."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops.colourtable import headings
from ml.formats.dates import DateOrder
from ml.formats.labels import column_key, column_spellings
from ml.formats.tables import TextTable, read_table
from ml.formats.text import counted, listed
from ml.formats.times import AmbiguousDate, table_times

# "curve" is the steadiest GCC that a table has, and "gcc" that of the day's one picture.
CHANNELS = ("curve", "gcc", "rcc", "brightness")
NO_DATA = -999  # loggers and PhenoCam write this, or -9999, for a missing value

_PHENOCAM_NAME = re.compile(r"(.+)_[A-Z]{2}_\d{4}_(?:[13]day|roistats)", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """A table's n dated rows."""

    name: str
    sites: list[str] | None  # None where nothing names the site
    days: np.ndarray  # (n,) datetime64[D]
    colours: np.ndarray  # (n, CHANNELS), NaN where unknown
    cells: list[dict[str, str]]  # the columns that could be labels or groups
    notes: list[str]


def read_sheet(item: Item, date_order: DateOrder = "auto") -> Sheet:
    table = read_table(item, headings.is_expected)
    if not table.rows:
        raise InputError(f"{item.name} has no rows below its header.")
    table, undated = _dated_rows(table)
    notes = list(table.notes)
    days, colours, sites = _days(table, date_order), _colours(table), _sites(table)
    cells: list[dict[str, str]] = [{} for _ in table.rows]
    for heading in headings.label_columns(table.header):
        key, place = column_key(heading), table.header.index(heading)
        spellings = column_spellings(table, place, [])
        for row, values in zip(table.rows, cells, strict=True):
            if row[place] in spellings:
                values[key] = spellings[row[place]]
    placed = ~np.isnat(days) & (True if sites is None else np.array(sites, str) != "")
    if not placed.any():
        raise InputError(f"{item.name} has no row with both a site and a date. Fill them in.")
    unplaced = [table.lines[row] for row in np.flatnonzero(~placed)]
    if lines := list(map(str, sorted([*undated, *unplaced]))):
        notes.append(f"Lines of {item.name} left out for having no site or date: {listed(lines)}.")
    kept = np.flatnonzero(placed)
    sites = None if sites is None else [sites[row] for row in kept]
    return Sheet(item.name, sites, days[kept], colours[kept], [cells[row] for row in kept], notes)


def describe(item: Item) -> dict[str, Any]:
    """The facts that a dataset keeps. Forms offer its "label_columns"."""
    try:
        sheet, in_doubt = read_sheet(item), False
    except AmbiguousDate:  # a run asks, and its date_order answers
        sheet, in_doubt = read_sheet(item, "dmy"), True
    sites, first, last = len(set(sheet.sites or [""])), sheet.days.min(), sheet.days.max()
    return {
        "summary": f"{counted(len(sheet.days), 'row')} of {counted(sites, 'site')}, "
        + ("with day and month in doubt" if in_doubt else f"{first} to {last}"),
        "label_columns": sorted({key for values in sheet.cells for key in values}),
    }


def _dated_rows(table: TextTable) -> tuple[TextTable, set[int]]:
    """Without the lines that have no digit for a date, such as a total or a Markdown fence."""
    heading = headings.date_column(table) or (headings.year_and_day(table.header) or [None])[0]
    if heading is None:
        return table, set()
    texts = zip(table.lines, table.column(heading), strict=True)
    undated = {line for line, text in texts if not re.search(r"\d", text)}
    rows = [row for line, row in zip(table.lines, table.rows, strict=True) if line not in undated]
    lines = [line for line in table.lines if line not in undated]
    return replace(table, rows=rows, lines=lines), undated


def _sites(table: TextTable) -> list[str] | None:
    if heading := headings.find(table.header, headings.SITE_NAMES):
        spellings = column_spellings(table, table.header.index(heading), [])
        return [spellings.get(text, "") for text in table.column(heading)]
    remarks = (
        re.fullmatch(r"#? ?site ?: ?(.+)", " ".join(row).strip(), re.I) for row in table.above
    )
    named = next(filter(None, remarks), _PHENOCAM_NAME.match(PurePosixPath(table.name).name))
    return [named[1]] * len(table.rows) if named else None


def _days(table: TextTable, date_order: DateOrder) -> np.ndarray:
    heading, pair = headings.date_column(table), headings.year_and_day(table.header)
    if heading:
        times = table_times(table, heading, date_order)
        return np.array([time and time.date() for time in times], "datetime64[D]")
    if pair is None:
        raise InputError(
            f"{table.name} has no column of dates: its header reads {listed(table.header)}. "
            "Call that column 'date', and write the dates as in 2024-03-01."
        )
    year, day = _numbers(table, pair[0], 1900, 2199), _numbers(table, pair[1], 1, 366.999)
    starts = (np.nan_to_num(year).astype(int) - 1970).astype("datetime64[Y]")
    days = starts.astype("datetime64[D]") + np.nan_to_num(day).astype(int) - 1
    return np.where(np.isfinite(year + day), days, np.datetime64("NaT"))


def _colours(table: TextTable) -> np.ndarray:
    found = headings.colour_columns(table.header)
    missing = np.full(len(table.rows), np.nan)
    shares = {h: _shares(table, h) for c, h in found.items() if c in CHANNELS}
    curve, gcc, rcc = (shares.get(found.get(channel, ""), missing) for channel in CHANNELS[:3])
    levels = [_numbers(table, found[band], 0, 65535) for band in "rgb" if band in found]
    total = np.sum(levels, axis=0) if levels else missing
    total = np.where(total > 0, total, np.nan)
    if len(levels) == 3:
        gcc = np.where(np.isnan(gcc), levels[1] / total, gcc)
        rcc = np.where(np.isnan(rcc), levels[0] / total, rcc)
    colours = np.column_stack([curve if "curve" in found else gcc, gcc, rcc, total])
    return np.where(colours > 0, colours, np.nan)  # a black frame has no colour


def _shares(table: TextTable, heading: str) -> np.ndarray:
    """A chromatic coordinate from 0 to 1, though it may be written as a percentage."""
    values = _numbers(table, heading, 0, 100)
    if np.count_nonzero(values > 1) > np.count_nonzero(values <= 1):
        return values / 100
    return _within(values, table, heading, 0, 1)


def _numbers(table: TextTable, heading: str, lowest: float, highest: float) -> np.ndarray:
    texts = [text.removesuffix("%").strip() for text in table.column(heading)]
    values = np.array(table.read_numbers(texts, heading), float)
    values[values <= NO_DATA] = np.nan
    return _within(values, table, heading, lowest, highest)


def _within(
    values: np.ndarray, table: TextTable, heading: str, lowest: float, highest: float
) -> np.ndarray:
    for row in np.flatnonzero((values < lowest) | (values > highest)):
        raise InputError(
            f"{table.name}, line {table.lines[row]}: {values[row]:g} in column {heading!r} is not "
            f"between {lowest:g} and {int(highest)}. Correct it, or leave the cell empty."
        )
    return values
