"""What the columns of a colour table are called. The web process loads this."""

import re
from collections.abc import Sequence

from ml.formats.dates import is_time_column, time_column_rank, time_of_day
from ml.formats.sites import SITE_COLUMNS
from ml.formats.tables import TextTable
from ml.formats.text import bare

SITE_NAMES = (*SITE_COLUMNS, "cameraid", "fieldid", "plotid", "pot", "location", "farm")
_NAMES = {
    "gcc": ("gcc", "greenness", "greenchromaticcoordinate", "yesillik"),
    "rcc": ("rcc", "redness", "redchromaticcoordinate"),
    "r": ("r", "red", "kirmizi"),
    "g": ("g", "green", "yesil"),
    "b": ("b", "blue", "mavi"),
}
# In order of preference. A high percentile is the steadiest curve through changing weather.
# A day's other values should describe one picture, so there PhenoCam's midday frame comes first.
_FOR_CURVE = ("90", "p90", "75", "50", "median", "mean", "avg", "average", "", "dn", "midday")
_FOR_DAY = ("midday", "", "dn", "mean", "avg", "average", "median", "50", "75", "90", "p90")


def _letters(heading: str) -> str:
    """Without a unit in brackets."""
    return re.sub(r"[(\[].*|[\W_]", "", bare(heading))


def find(header: Sequence[str], names: Sequence[str]) -> str | None:
    """The heading that has the earliest of `names`."""
    known = {_letters(heading): heading for heading in reversed(header)}
    return next((known[name] for name in names if name in known), None)


def _spellings(colour: str, statistics: Sequence[str]) -> list[str]:
    pairs = [(name, statistic) for statistic in statistics for name in _NAMES[colour]]
    return [text for name, statistic in pairs for text in (name + statistic, statistic + name)]


_COLOURS = {
    "curve": _spellings("gcc", _FOR_CURVE),
    **{colour: _spellings(colour, _FOR_DAY) for colour in _NAMES},
}
_ANY_COLOUR = {name for names in _COLOURS.values() for name in names}


def colour_columns(header: Sequence[str]) -> dict[str, str]:
    """The headings of whichever of curve, gcc, rcc, r, g and b the table has."""
    found = {colour: find(header, names) for colour, names in _COLOURS.items()}
    return {colour: heading for colour, heading in found.items() if heading}


def date_column(table: TextTable) -> str | None:
    """A column called "time" may hold no more than the time of day."""
    ranked = [
        (rank, heading)
        for place, heading in enumerate(table.header)
        if (rank := time_column_rank(heading)) is not None
        and any(":" not in row[place] or time_of_day(row[place]) is None for row in table.rows[:1])
    ]
    return min(ranked)[1] if ranked else None


def year_and_day(header: Sequence[str]) -> tuple[str, str] | None:
    year, day = find(header, ("year", "yil")), find(header, ("doy", "dayofyear", "yday"))
    return (year, day) if year and day else None


def is_expected(heading: str) -> bool:
    return is_time_column(heading) or _letters(heading) in (*_ANY_COLOUR, "doy")


def label_columns(header: Sequence[str]) -> list[str]:
    """Those that could hold classes or groups: all but dates and statistics of colour."""
    measured = re.compile(r"gcc|rcc|bcc|^[rgb](std|\d+qtl)$")
    return [h for h in header if h and not is_expected(h) and not measured.search(_letters(h))]
