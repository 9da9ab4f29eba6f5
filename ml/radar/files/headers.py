"""The text files that instruments write beside their traces."""

import re

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.numerals import readings
from ml.formats.text import decode, fold, tidy

# Latin-1 fits any bytes, so a site name in any code page cannot make the numbers unreadable.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "latin_1"]


def lines_of(item: Item) -> list[str]:
    if item.path.stat().st_size > limits.RADAR_SIDE_FILE_BYTES:
        most = limits.RADAR_SIDE_FILE_BYTES // limits.MB
        raise InputError(f"{item.name} is over {most} MB, too large for a side file.")
    return [tidy(line) for line in (decode(item.path.read_bytes(), _ENCODINGS) or "").splitlines()]


def number_in(text: str) -> float | None:
    """Instruments do not group thousands, so a lone point or comma is the decimal mark."""
    values = readings(text)
    return values.get("," if "," in text else ".", next(iter(values.values()), None))


def megahertz_in(antenna: str) -> float | None:
    """The frequency in an antenna's name: "400MHz", "1.2 GHz" or "500_shielded"."""
    found = re.search(r"(\d+(?:[.,]\d+)?)[ _]*([mg])hz", antenna, re.I)
    if found is None:
        bare = re.match(r"(?:GX|HS)?(\d{2,3})(?![\d.,])", antenna, re.I)
        return float(bare[1]) or None if bare else None
    return float(found[1].replace(",", ".")) * (1000 if found[2] in "gG" else 1) or None


class Header:
    """The `KEY: value` or `KEY = value` lines of the side file that ends in `suffix`."""

    def __init__(self, item: Item, suffix: str) -> None:
        side = item.sides.get(suffix)
        if side is None:
            stem, _, own = item.name.rpartition(".")
            raise InputError(
                f"{item.name} needs its header, {stem}{suffix.upper() if own.isupper() else suffix}"
                ". Put the two files side by side, or upload both."
            )
        self.name = side.name
        pairs = (re.split("[:=]", line, maxsplit=1) for line in lines_of(side))
        self._values = {fold(pair[0]): pair[1].strip() for pair in pairs if len(pair) == 2}
        self._has_points = any(set(readings(value)) == {"."} for value in self._values.values())

    def text(self, key: str) -> str:
        return self._values.get(fold(key), "")

    def number(self, key: str) -> float | None:
        text = self.text(key)
        value = number_in(text)
        if text and value is None:
            raise InputError(f"{self.name} gives {key} as {text[:40]!r}, which is not a number.")
        if "," in text and len(set(readings(text).values())) > 1 and self._has_points:
            raise InputError(
                f"{self.name} gives {key} as {text}, among numbers with decimal points. It could "
                f"be {value:g} or {readings(text)['.']:g}: write it without the comma."
            )
        return value

    def positive(self, key: str) -> float:
        value = self.number(key)
        if value is None:
            raise InputError(f"{self.name} has no {key} line. It is cut short, or is not a header.")
        if value <= 0:
            raise InputError(f"{self.name} gives {key} as {value:g}, which must be above 0.")
        return value

    def count(self, key: str) -> int:
        value = self.positive(key)
        if not value.is_integer():
            raise InputError(f"{self.name} gives {key} as {self.text(key)!r}, not a whole number.")
        return int(value)
