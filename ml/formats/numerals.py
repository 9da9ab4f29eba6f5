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


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that it fits. "1.234" fits both, with two values."""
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
