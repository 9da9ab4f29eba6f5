"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re

MARKS = ".,"

_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
# The usual case, for speed: its point cannot be one that groups thousands.
_POINT_ONLY = re.compile(r"-?(?![1-9]\d{0,2}\.\d{3}$)\d{1,30}\.\d+")


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that it fits. "1.234" fits both, with two values."""
    if _POINT_ONLY.fullmatch(text):
        return {".": float(text)}
    text = text.replace("\u2212", "-")
    values = {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def plain(text: str) -> str:
    """One spelling for a number that is used as a name: 7 for 7.0, and 1250.5 for 1 250,5.

    Other digits stay as typed, since plot 1.10 is not plot 1.1 and well 2E3 is not 2000.
    """
    if whole := re.fullmatch(r"(-?[0-9]+)[.,]0+", text):
        return whole[1]
    if re.fullmatch(r"-?[0-9]+([.,eE][0-9]+)?", text):
        return text.replace(",", ".")
    values = set(readings(text).values())
    return f"{values.pop():.15g}" if len(values) == 1 else text


_PART = r"(\d+(?:[.,]\d+)?)"
_ANGLE = re.compile(
    rf"([NSEWKGDB]?) ?([+-]?){_PART}(?:(?: ?[°º˚d:] ?| ){_PART}(?:(?: ?['′’´m:] ?| ){_PART})?)?"
    r""" ?([°º˚'′’´"″”]{0,2}) ?([NSEWKGDB]?)"""
)
# Turkish has kuzey, güney, doğu and batı.
_HEMISPHERES = dict(zip("NSEWKGDB", "NSEWNSEW", strict=True))


def angle(text: str) -> tuple[float, str] | None:
    """Signed degrees, and the hemisphere or "", of 39°55'12.5"N, 39 55 12,5 K, -32:51.2 or 39.9N.

    A plain number is not an angle.
    """
    found = not readings(text) and _ANGLE.fullmatch(text.replace("\u2212", "-"))
    if not found:
        return None
    before, sign, *numbers, mark, after = found.groups()
    parts = [float(number.replace(",", ".")) for number in numbers if number]
    hemisphere = _HEMISPHERES.get(before or after, "")
    if (
        (before and (after or not (mark or parts[1:] or parts[0] % 1)))  # K12 is a point's name
        or (sign and hemisphere)
        or any(part % 1 for part in parts[:-1])
        or any(part > 60 for part in parts[1:])
        or parts[0] > 360
        or (len(parts) == 1 and mark not in "°º˚")
    ):
        return None
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    return -degrees if sign == "-" or hemisphere in ("S", "W") else degrees, hemisphere
