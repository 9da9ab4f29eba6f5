"""When each picture was taken."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.dates import ORDERS, date_readings, find_stamp, time_column_rank, time_of_day
from ml.formats.exif import exif_time
from ml.formats.kinds import kind_of
from ml.formats.labels import column_names

_MEND = "Write the dates year first, as in 2024-03-01 or 2024-03-01 14:30."


def capture_times(items: Sequence[Item]) -> list[datetime | None]:
    """For each item, the local time from a label column, else its name, else its EXIF."""
    named = _from_names(items)
    return [
        labelled or in_name or (exif_time(item) if kind_of(item.name) == "image" else None)
        for item, labelled, in_name in zip(items, _from_columns(items, named), named, strict=True)
    ]


def _from_names(items: Sequence[Item]) -> list[datetime | None]:
    stems = (posixpath.splitext(posixpath.basename(item.name))[0] for item in items)
    stamps = [find_stamp(stem) for stem in stems]
    # Among hashes or serial numbers, a few look like dates by accident.
    bare_is_date = 2 * sum(map(bool, stamps)) > len(stamps)
    return [
        stamp[0] if stamp and (bare_is_date or not stamp[1]) and not _is_hash(item) else None
        for item, stamp in zip(items, stamps, strict=True)
    ]


def _is_hash(item: Item) -> bool:
    return bool(re.search(r"(^|/)(?=\d*[a-f])[\da-f]+\.\w+$", item.name.lower()))


def _from_columns(
    items: Sequence[Item], named: Sequence[datetime | None]
) -> Sequence[datetime | None]:
    ranks = {key: time_column_rank(key) for key in column_names(items)}
    keys = [key for _, key in sorted((r, key) for key, r in ranks.items() if r is not None)]
    for key in keys:
        if dates := _read_column(items, key, named):
            return [
                date + _clock(item, keys) if date and date.time() == time() else date
                for item, date in zip(items, dates, strict=True)
            ]
    return [None] * len(items)


def _clock(item: Item, keys: Sequence[str]) -> timedelta:
    clocks = (time_of_day(item.columns.get(key, "")) for key in reversed(keys))
    return next(filter(None, clocks), timedelta())


def _read_column(
    items: Sequence[Item], key: str, named: Sequence[datetime | None]
) -> list[datetime | None] | None:
    """The column's dates under the one order that fits them all; None if it holds no dates."""
    texts = [item.columns.get(key, "") for item in items]
    readings = {text: date_readings(text) for text in set(texts) if text}
    if not _holds_dates(key, readings):
        return None
    orders = list(ORDERS)
    for item, text in zip(items, texts, strict=True):
        if text and not (orders := [order for order in orders if order in readings[text]]):
            fault = "orders day and month unlike the others" if readings[text] else "is not a date"
            raise InputError(f"{item.name}: {text!r} in column {key!r} {fault}. {_MEND}")
    options = [[readings[text][order] if text else None for text in texts] for order in orders]
    options = [dates for dates in options if _agree(dates, named)] or options
    for item, text, *meanings in zip(items, texts, *options, strict=True):
        if len(set(meanings)) > 1:
            either = " or ".join(f"{date.day} {date:%B %Y}" for date in sorted(set(meanings)))
            raise InputError(f"{item.name}: {text!r} in column {key!r} could be {either}. {_MEND}")
    return options[0]


def _holds_dates(key: str, readings: Mapping[str, Mapping[str, datetime]]) -> bool:
    """A column called "time" may also count hours, name a treatment or give the time of day."""
    if all(re.fullmatch(r"-?\d+([.,]\d+)?", text) for text in readings):
        return all(readings.values())
    if key in ("time", "saat") and all(time_of_day(text) is not None for text in readings):
        return False  # though 12.05.30 would pass for a date
    return any(found or re.search(r"\b(19|20)\d\d\b", text) for text, found in readings.items())


def _agree(dates: Sequence[datetime | None], named: Sequence[datetime | None]) -> bool:
    return all(a.date() == b.date() for a, b in zip(dates, named, strict=True) if a and b)
