"""JSON from outside, in a shape that the rest of the code can walk and store."""

import json
import math
import re
from typing import Any

from ml.core import limits

_HALF_A_LETTER = re.compile(r"\\ud[89a-f]", re.IGNORECASE)


def parse_json(text: str | bytes) -> Any:
    """The value, or a ValueError that says why not. Bytes are UTF-8."""
    text = text.decode("utf-8-sig") if isinstance(text, bytes) else text
    too_deep = ValueError(f"it is nested over {limits.JSON_DEPTH} levels deep")
    try:
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [[value]]
    for _ in range(limits.JSON_DEPTH + 1):
        level = [
            part
            for holder in level
            for part in (holder.values() if isinstance(holder, dict) else holder)
            if isinstance(part, dict | list)
        ]
    if level:
        raise too_deep
    if _HALF_A_LETTER.search(text):
        json.dumps(value, ensure_ascii=False).encode()  # which fails on a lone surrogate
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number
