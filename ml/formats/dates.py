"""Dates and times as people, spreadsheets and cameras spell them.

Times are those of the local clock. An offset from UTC is dropped, so that a day stays the
day on which the picture was taken.
"""

import re
from datetime import datetime, timedelta
from itertools import chain
from typing import Literal

from ml.formats.text import fold

ORDERS = ("dmy", "mdy", "ymd")
DateOrder = Literal["auto", "dmy", "mdy", "ymd"]

# In order of preference, as `time_column_rank` spells them.
_COLUMNS = (
    *("datetime", "timestamp", "datetimeoriginal", "tarihsaat", "date", "tarih", "datetaken"),
    *("capturedate", "çekimtarihi", "taken", "takenat", "capturetime", "time", "zaman", "saat"),
)
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "ocak şubat mart nisan mayis haziran temmuz ağustos eylül ekim kasim aralik",
    "ocak subat mart nisan mayis haziran temmuz agustos eylul ekim kasim aralik",
)
_MONTHS = {
    name[:length]: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for length in (3, 4, None)
}
_CLOCK = re.compile(
    r"(?:^|(?<=[\st_,]))(?P<hour>\d\d?)"
    r"(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?|(?= ?[ap]\.?m))"
    r"(?: ?(?P<half>[ap]\.?m\.?|öö|ös))? ?(?:z|utc|gmt)? ?(?:[+-]\d\d?:?(?:\d\d)?)?$"
)
_NAMED_CLOCK = (
    r"(?:(?:[-_.t ]{0,2}| at )(?P<hour>[01]\d|2[0-3]|\d(?=[.:\d]{3,6} ?[ap]m))"
    r"[-_.:h]?(?P<minute>[0-5]\d)(?:[-_.:m]?(?P<second>[0-5]\d)(?:\d{3})?)?"
    r"(?: ?(?P<half>[ap]m)(?![a-z]))?)?(?!\d)"
)
_YEAR = r"(?:19[789]|20\d)\d"
_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_SPELT = [
    re.compile(rf"(?<!\d){spelling}{_NAMED_CLOCK}")
    for spelling in (
        rf"(?P<a>{_YEAR})(?P<gap>[-_. ])(?P<b>\d\d?)(?P=gap)(?P<c>\d\d?)(?!\d)",
        rf"(?P<a>\d\d?)(?P<gap>[-_. ])(?P<b>\d\d?)(?P=gap)(?P<c>{_YEAR})",
        rf"(?P<a>{_YEAR})[-_. ]?(?P<b>{_MONTH})[-_. ]?(?P<c>\d\d?)(?!\d)",
        rf"(?P<a>\d\d?)[-_. ]?(?P<b>{_MONTH})[-_. ]?(?P<c>{_YEAR})",
        rf"(?<![^\W_])(?P<a>{_MONTH})[-_. ]?(?P<b>\d\d?),?[-_. ](?P<c>{_YEAR})",
        rf"(?P<a>[0-3]\d)(?P<b>[0-3]\d)(?P<c>{_YEAR})",
    )
]
# A time of day or a plot's number looks the same, so this is a date only on the user's word.
_SHORT = re.compile(rf"(?<!\d)(?P<a>\d\d)([-_.]?)(?P<b>\d\d)\2(?P<c>\d\d){_NAMED_CLOCK}")
_STAMP = re.compile(
    rf"(?<!\d)(?P<year>{_YEAR})(?P<gap>[-_.]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d){_NAMED_CLOCK}"
)
# 21_03_2024_10_05 is 21 March at 10:05, or else tray 21 and pot 03 on 5 October.
_TWO_WAYS = re.compile(
    rf"(?<!\d)\d\d(?P<gap>[-_.])\d\d(?P=gap){_YEAR}(?:(?P=gap)\d\d){{2,3}}(?![-_.t ]{{0,2}}\d)"
)
_NESTED = re.compile(rf"(?<![^/])({_YEAR})/(\d\d?)/(\d\d?)(?![^/])")
_PARTS = ("year", "month", "day", "hour", "minute", "second")


def time_column_rank(heading: str) -> int | None:
    """Lower for a column name that more surely holds the date; None for any other name."""
    letters = re.sub(r"\(.*|[\W_]", "", fold(heading))
    return _COLUMNS.index(letters) if letters in _COLUMNS else None


def is_time_column(heading: str) -> bool:
    return time_column_rank(heading) is not None


def find_stamp(text: str) -> tuple[datetime, bool] | None:
    """A year-first date within a name, and whether it is just eight digits, like a serial."""
    for found in _STAMP.finditer(text.lower()):
        try:
            day = datetime(int(found["year"]), int(found["month"]), int(found["day"]))
        except ValueError:
            continue
        return day + (_since_midnight(found) or timedelta()), len(found[0]) == 8
    return None


def name_readings(stem: str, short_years: bool = False) -> tuple[dict[str, datetime], bool]:
    """A name's date under each order that it fits, and whether it is just digits, like a serial."""
    stamp = find_stamp(stem)
    if stamp and (two_ways := _TWO_WAYS.search(stem)):
        year_last = _SPELT[1].fullmatch(two_ways[0])
        return {**(_meanings(year_last) if year_last else {}), "ymd": stamp[0]}, False
    if stamp:
        return dict.fromkeys(ORDERS, stamp[0]), stamp[1]
    for spelling in (*_SPELT, *[_SHORT] * short_years):
        for found in spelling.finditer(fold(stem)):
            if meanings := _meanings(found):
                return meanings, found[0].isdecimal() and len(found[0]) <= 8
    return {}, False


def _meanings(found: re.Match[str]) -> dict[str, datetime]:
    parts = found.group(*(_PARTS[:3] if found.re is _STAMP else "abc"))
    clock = _since_midnight(found) or timedelta()
    return {order: day + clock for order, day in date_readings("-".join(parts)).items()}


def around_date(stem: str, taken: datetime | None = None) -> tuple[str, str]:
    """What stands before and after the date in a name; both "" if it has none.

    Of several parts that look like dates, it is the one that spells the day of `taken`.
    """
    letters = "".join(fold(letter)[:1] or " " for letter in stem)  # in the same places
    usual = (found for spelling in (_STAMP, *_SPELT) for found in spelling.finditer(letters))
    first = None
    for found in chain(usual, _SHORT.finditer(letters)):
        if taken and taken.date() in (day.date() for day in _meanings(found).values()):
            first = found
            break
        first = first or (None if found.re is _SHORT else found)
    return (stem[: first.start()], stem[first.end() :]) if first else ("", "")


def split_folder(folder: str, short_years: bool = False) -> tuple[str, dict[str, datetime]]:
    """A folder's path without its date, and that date under each order that it fits.

    The innermost date counts. It may be three folders, as in 2024/03/21.
    """
    parts = _NESTED.sub(r"\1-\2-\3", folder).split("/")
    for place in reversed(range(len(parts))):
        if found := name_readings(parts[place], short_years)[0]:
            sides = around_date(parts[place], next(iter(found.values())))
            parts[place] = " ".join(side.strip("-_. ()") for side in sides).strip()
            return "/".join(filter(None, parts)), found
    return folder, {}


def time_of_day(text: str) -> timedelta | None:
    """The time since midnight that "14:05", "14.05.30" or "2:05 PM" gives."""
    found = _CLOCK.fullmatch(fold(text))
    return _since_midnight(found) if found else None


def _since_midnight(clock: re.Match[str]) -> timedelta | None:
    hour, minute, second = (int(clock[part] or 0) for part in _PARTS[3:])
    if hour > 23 or minute > 59 or second > 59:
        return None
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].startswith(("p", "ös")) else 0)
    return timedelta(hours=hour, minutes=minute, seconds=second)


def date_readings(text: str) -> dict[str, datetime]:
    """What it means under each of the `ORDERS` of day, month and year that it fits."""
    text = fold(text)
    if moment := _counted(text):
        return dict.fromkeys(ORDERS, moment)
    offset: timedelta | None = timedelta()
    if (clock := _CLOCK.search(text)) and clock.start() > 0:
        text, offset = text[: clock.start()].rstrip("t_, "), _since_midnight(clock)
    elif _STAMP.fullmatch(text) and (stamp := find_stamp(text)):
        return dict.fromkeys(ORDERS, stamp[0])
    found = {}
    for order, (year, month, day) in _orders(text).items():
        century = 0 if year >= 100 else 2000 if year < 70 else 1900
        try:
            if offset is not None and 1900 <= year + century < 2200:
                found[order] = datetime(year + century, month, day) + offset
        except ValueError:
            continue
    return found


def _counted(text: str) -> datetime | None:
    """A spreadsheet's count of days (1982 to 2064), or Unix time in seconds or milliseconds."""
    if re.fullmatch(r"[345]\d{4}([.,]\d+)?", text):
        seconds = round(float(text.replace(",", ".")) * 86400)
        return datetime(1899, 12, 30) + timedelta(seconds=seconds)
    if re.fullmatch(r"1\d{9}(\d{3}|\.\d+)?", text):
        return datetime(1970, 1, 1) + timedelta(seconds=int(text[:10]))
    return None


def _orders(text: str) -> dict[str, tuple[int, int, int]]:
    """(year, month, day) under each order. A spelling with one meaning fits them all."""
    digits = re.findall(r"\d+", text)
    if any(len(part) > 4 for part in digits):
        return {}
    numbers = [int(part) for part in digits]
    months = [_MONTHS[word] for word in re.findall(r"[^\W\d_]+", text) if word in _MONTHS]
    if len(months) == 1 and len(numbers) == 2:
        year, day = numbers if len(digits[0]) == 4 else numbers[::-1]
        return dict.fromkeys(ORDERS, (year, months[0], day))
    if not re.fullmatch(r"\d+([-/.:_ ]) ?\d+\1 ?\d+\.?", text):
        return {}
    a, b, c = numbers
    if len(digits[0]) == 4:
        return dict.fromkeys(ORDERS, (a, b, c))
    if "." in text:  # wherever dates are written with full stops, the day comes first
        return {"dmy": (c, b, a)} if len(digits[2]) > 1 else {}
    year_first = {"ymd": (a, b, c)} if "-" in text and len(digits[2]) < 4 else {}
    return {"dmy": (c, b, a), "mdy": (c, a, b), **year_first}
