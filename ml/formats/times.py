"""When each picture was taken, and the dates of a table's rows.

A `date_order` answers whether 03-04-2024 is in March or April. With "auto" the other dates settle
it, or else `AmbiguousDate` asks. None is for callers that have no such parameter to offer.
"""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time, timedelta

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.dates import (
    ORDERS,
    DateOrder,
    date_readings,
    name_readings,
    split_folder,
    time_column_rank,
    time_of_day,
)
from ml.formats.exif import exif_time
from ml.formats.kinds import kind_of
from ml.formats.labels import column_names
from ml.formats.tables import MISSING, TextTable

_MEND = "Write the dates year first, as in 2024-03-01 or 2024-03-01 14:30."

Times = list[datetime | None]
Clock = Callable[[Item], datetime | None]


class AmbiguousDate(InputError):
    """`meanings` has what one of the dates would be under each order that fits them all."""

    def __init__(self, message: str, field: str | None, meanings: dict[str, datetime]) -> None:
        super().__init__(message, field)
        self.meanings = meanings

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (str(self), self.field, self.meanings)


def _exif(item: Item) -> datetime | None:
    return exif_time(item) if kind_of(item.name) == "image" else None


def capture_times(
    items: Sequence[Item], date_order: DateOrder | None = None, read_clock: Clock = _exif
) -> Times:
    """For each item, the local time from a label column, else its name, EXIF or folder."""
    in_names = _name_readings(items, date_order in ORDERS)
    certain = [_certain(found) for found in in_names]
    labelled = _from_columns(items, certain, date_order)
    needed = [{} if known else found for known, found in zip(labelled, in_names, strict=True)]
    named = _from_names(items, needed, date_order, read_clock)
    own = [
        in_column or in_name or read_clock(item)
        for item, in_column, in_name in zip(items, labelled, named, strict=True)
    ]
    return own if all(own) else _with_folders(items, own, date_order)


def table_times(
    table: TextTable,
    heading: str,
    date_order: DateOrder | None = None,
    texts: Sequence[str] | None = None,
) -> Times:
    """A column's dates, or those of `texts` in its place, with None for an empty cell."""
    texts = ["" if text in MISSING else text for text in texts or table.column(heading)]
    places = [f"{table.name}, line {line}" for line in table.lines]
    return _read_column(places, texts, heading, [None] * len(texts), date_order)


def _certain(found: Mapping[str, datetime]) -> datetime | None:
    return next(iter(found.values())) if len(set(found.values())) == 1 else None


def _name_readings(items: Sequence[Item], short_years: bool) -> list[dict[str, datetime]]:
    stems = (posixpath.splitext(posixpath.basename(item.name))[0] for item in items)
    stamps = [name_readings(stem, short_years) for stem in stems]
    # Among hashes or serial numbers, a few look like dates by accident.
    bare_is_date = 2 * sum(bool(found) for found, _ in stamps) > len(stamps)
    return [
        found if (bare_is_date or not bare) and not _is_hash(item) else {}
        for item, (found, bare) in zip(items, stamps, strict=True)
    ]


def _from_names(
    items: Sequence[Item],
    readings: Sequence[Mapping[str, datetime]],
    date_order: DateOrder | None,
    read_clock: Clock,
) -> Times:
    orders = [order for order in ORDERS if all(order in found for found in readings if found)]
    if date_order in orders or all(_certain(found) for found in readings if found):
        return [found.get(date_order or "") or _certain(found) for found in readings]
    # Where no order fits all, two cameras differ, and only a date with one meaning is known.
    options = {
        order: [found.get(order) or _certain(found) for found in readings]
        for order in orders or ORDERS[:2]
    }
    pairs = zip(items, readings, strict=True)
    clocks = [read_clock(item) if found and not _certain(found) else None for item, found in pairs]
    try:
        return _settle(
            [f"{i.name}: the date in its name" for i in items], options, clocks, date_order
        )
    except AmbiguousDate:
        if date_order and not all(
            c or _certain(f) for c, f in zip(clocks, readings, strict=True) if f
        ):
            raise
        return [_certain(found) for found in readings]


def _with_folders(items: Sequence[Item], own: Times, date_order: DateOrder | None) -> Times:
    """A date that all the folders share is likelier the day of an export than of a visit."""
    folders = [posixpath.dirname(item.name) for item in items]
    dates = {folder: split_folder(folder, date_order in ORDERS)[1] for folder in set(folders)}
    if len({tuple(found.values()) for found in dates.values() if found}) < 2:
        return own
    needed = [{} if known else dates[folder] for known, folder in zip(own, folders, strict=True)]
    filed = _from_names(items, needed, date_order, lambda item: None)
    return [known or in_folder for known, in_folder in zip(own, filed, strict=True)]


def _is_hash(item: Item) -> bool:
    return bool(re.search(r"(^|/)(?=\d*[a-f])[\da-f]+\.\w+$", item.name.lower()))


def _from_columns(items: Sequence[Item], named: Times, date_order: DateOrder | None) -> Times:
    ranks = {key: time_column_rank(key) for key in column_names(items)}
    keys = [key for _, key in sorted((r, key) for key, r in ranks.items() if r is not None)]
    for key in keys:
        texts = [item.columns.get(key, "") for item in items]
        if _holds_dates(key, {text: date_readings(text) for text in set(texts) if text}):
            dates = _read_column([item.name for item in items], texts, key, named, date_order)
            return [
                date + _clock(item, keys) if date and date.time() == time() else date
                for item, date in zip(items, dates, strict=True)
            ]
    return [None] * len(items)


def _clock(item: Item, keys: Sequence[str]) -> timedelta:
    clocks = (time_of_day(item.columns.get(key, "")) for key in reversed(keys))
    return next(filter(None, clocks), timedelta())


def _read_column(
    places: Sequence[str],
    texts: Sequence[str],
    key: str,
    known: Times,
    date_order: DateOrder | None,
) -> Times:
    """The column's dates under the one order that fits them all."""
    readings = {text: date_readings(text) for text in set(texts) if text}
    cells = [
        f"{place}: {text!r} in column {key!r}" for place, text in zip(places, texts, strict=True)
    ]
    orders = list(ORDERS)
    for cell, text in zip(cells, texts, strict=True):
        if text and not (orders := [order for order in orders if order in readings[text]]):
            fault = "orders day and month unlike the others" if readings[text] else "is not a date"
            raise InputError(f"{cell} {fault}. {_MEND}")
    options = {o: [readings[text][o] if text else None for text in texts] for o in orders}
    return _settle(cells, options, known, date_order)


def _settle(
    places: Sequence[str], options: dict[str, Times], known: Times, date_order: DateOrder | None
) -> Times:
    """The option that the user chose, or else the only one that agrees with what is `known`."""
    if date_order and date_order in options:
        return options[date_order]
    options = {order: dates for order, dates in options.items() if _agree(dates, known)} or options
    for place, *dates in zip(places, *options.values(), strict=True):
        if len(set(dates)) > 1:
            meanings = dict(zip(options, dates, strict=True))
            either = " or ".join(f"{date.day} {date:%B %Y}" for date in sorted(set(dates)))
            answers = " or ".join(f"{order} for {date:%B %Y}" for order, date in meanings.items())
            mend = f"Set `date_order` to {answers}." if date_order else _MEND
            field = "date_order" if date_order else None
            raise AmbiguousDate(f"{place} could be {either}. {mend}", field, meanings)
    return next(iter(options.values()))


def _holds_dates(key: str, readings: Mapping[str, Mapping[str, datetime]]) -> bool:
    """A column called "time" may also count hours, name a treatment or give the time of day."""
    if all(re.fullmatch(r"-?\d+([.,]\d+)?", text) for text in readings):
        return all(readings.values())
    if key in ("time", "saat") and all(time_of_day(text) is not None for text in readings):
        return False  # though 12.05.30 would pass for a date
    return any(found or re.search(r"\b(19|20)\d\d\b", text) for text, found in readings.items())


def _agree(dates: Sequence[datetime | None], named: Sequence[datetime | None]) -> bool:
    return all(a.date() == b.date() for a, b in zip(dates, named, strict=True) if a and b)
