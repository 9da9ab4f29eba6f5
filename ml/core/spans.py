"""The values that a sweep gives one parameter, read from a list or a range as people type it."""

import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ml.core import limits
from ml.core.errors import InputError
from ml.core.operation import Parameter, suggestion

RANGE_POINTS = 5

_RANGE = re.compile(r"([^:]*[^.:])\.\.([^.:][^:]*)(?::\s*([0-9]{1,9})\s*)?(:\s*log)?", re.I)


@dataclass(frozen=True)
class Listed:
    values: Sequence[Any]
    logarithmic: bool = False

    def points(self) -> Sequence[Any]:
        return self.values

    def draw(self, chance: random.Random) -> Any:
        return chance.choice(self.values)


@dataclass(frozen=True)
class Range:
    """Both ends are in it."""

    low: float
    high: float
    whole: bool
    logarithmic: bool

    def points(self) -> Sequence[Any]:
        if self.whole and not self.logarithmic:
            return range(int(self.low), int(self.high) + 1)
        return self.spaced(RANGE_POINTS)

    def spaced(self, count: int) -> list[float]:
        inner = (self._at(step / (count - 1)) for step in range(1, count - 1))
        return list(dict.fromkeys([self.low, *inner, self.high]))

    def draw(self, chance: random.Random) -> float:
        if self.whole and not self.logarithmic:
            return chance.randint(int(self.low), int(self.high))
        return self._at(chance.random())

    def _at(self, share: float) -> float:
        if self.logarithmic:
            value = self.low ** (1 - share) * self.high**share
        else:
            value = self.low * (1 - share) + self.high * share
        if self.whole:
            return round(value)
        # Enough figures to tell neighbours apart, and not 0.30000000000000004.
        scale = min(value, self.high - self.low) if self.logarithmic else self.high - self.low
        places = 3 - math.floor(math.log10(scale))
        return min(max(round(value, places) + 0.0, self.low), self.high)


def read_span(parameter: Parameter, given: Any) -> Listed | Range:
    """`a,b,c`, `all`, `LOW..HIGH[:COUNT][:log]`, or a list that needs no reading."""
    if isinstance(given, str):
        if _is_numeric(parameter) and ".." in given:
            return _range(parameter, given.strip())
        given = _words(parameter, given)
    if not isinstance(given, list | tuple) or not given:
        raise InputError("give a list such as 1,2,5 or a range such as 1..10.")
    values = [_value(parameter, word) for word in given]
    return Listed(list({repr(value): value for value in values}.values()))


def _is_numeric(parameter: Parameter) -> bool:
    return parameter.kind in ("integer", "number")


def _words(parameter: Parameter, text: str) -> Sequence[Any]:
    choices = [True, False] if parameter.kind == "boolean" else parameter.choices
    if choices and text.strip().lower() == "all":
        return choices
    if separator := next((mark for mark in "\n;" if mark in text), ""):
        words = text.split(separator)
    elif parameter.kind == "number":
        words = _decimals(text.strip().strip(","))
    elif choices or _is_numeric(parameter):
        words = text.replace(",", " ").split()
    else:
        words = text.split(",")
    return [word.strip() for word in words if word.strip()]


def _decimals(text: str) -> list[str]:
    """A comma is a decimal mark only where something else parts the numbers."""
    if "." in text:
        return text.replace(",", " ").split()
    if len(spaced := re.split(r"\s*,\s+|\s+,?", text)) > 1:
        return spaced
    words = text.split(",")
    if all(re.fullmatch(r"-?[0-9]{1,18}", word) for word in words):
        numbers = [int(word) for word in words]
        in_order = sorted(set(numbers)) in (numbers, numbers[::-1])
        if not in_order or any(re.match(r"0\d", word) for word in words):
            raise InputError(
                f"the commas of {text!r} could be decimal marks. "
                "Put semicolons between the numbers, as in 0,1; 0,25."
            )
    return words


def _value(parameter: Parameter, word: Any) -> Any:
    if not isinstance(word, str | int | float | None):
        raise InputError("each value must be a number or a text.")
    value = parameter.parse(word)
    if parameter.choices and value is not None and value not in parameter.choices:
        mend = suggestion(str(value), [str(choice) for choice in parameter.choices])
        raise InputError(f"there is no {parameter.name} {value!r}. {mend}")
    return _number(parameter, value) if _is_numeric(parameter) and value is not None else value


def _number(parameter: Parameter, word: Any) -> float:
    try:
        value = float(str(parameter.parse(word)).replace("\u2212", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) < 2**53:
        raise InputError(f"{word!r} is not a number. Write one as 1500, 1.5 or 1e-3.")
    if parameter.kind == "integer" and not value.is_integer():
        raise InputError(f"it takes whole numbers, and {word!r} is not one.")
    return int(value) if parameter.kind == "integer" else value


def _range(parameter: Parameter, text: str) -> Listed | Range:
    found = _RANGE.fullmatch(text) if len(text) < limits.LABEL_CHARS else None
    if not found:
        raise InputError(f"{text[:40]!r} is not a range. Write 1..10, 1..10:4 or 0.001..1:4:log.")
    low, high = sorted(_number(parameter, end.strip()) for end in found.group(1, 2))
    if low == high:
        raise InputError(f"the range {text} has no length.")
    if found[4] and low <= 0:
        raise InputError("a logarithmic range must start above 0.")
    span = Range(low, high, parameter.kind == "integer", bool(found[4]))
    if not found[3]:
        return span
    if not 2 <= int(found[3]) <= limits.SWEEP_RUNS:
        raise InputError(f"a range has from 2 to {limits.SWEEP_RUNS} points, not {found[3]}.")
    return Listed(span.spaced(int(found[3])), span.logarithmic)
