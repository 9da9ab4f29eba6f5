"""Values that one database would refuse, or give back changed, are stored alike in both.

NUL and lone surrogates become U+FFFD. NaN becomes null, and so do infinities in JSON.
"""

import json
import math
import re
from typing import Any

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: Any) -> Any:
    """A query's parameter, or a list of them."""
    if isinstance(value, str):
        return value if value.isascii() and "\0" not in value else _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, (list, tuple)):
        return [storable(one) for one in value]
    if isinstance(value, dict):
        return {storable(key): storable(one) for key, one in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value


def json_text(value: Any, encoder: type[json.JSONEncoder] | None) -> str:
    text = json.dumps(value, cls=encoder)
    if any(sign in text for sign in ("\\u0000", "\\ud", "NaN", "Infinity")):
        return json.dumps(storable(json.loads(text, parse_constant=lambda _: None)))
    return text
