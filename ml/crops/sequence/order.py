"""The order of stages, as the user writes it."""

import re
from collections.abc import Sequence

from ml.core.errors import InputError
from ml.core.operation import suggestion
from ml.formats.text import fold

# Tried in turn, so that a class whose name holds a comma can be set off by semicolons or arrows.
_SEPARATORS = (r"\n", "-?>|→", ";", ",", r"-?>|[→;,\n]", r"\s")


def read_order(text: str, classes: Sequence[str], field: str = "order") -> list[int]:
    """The class numbers in "bare, early, green"; none for no text. `field` is its parameter."""
    if not text.strip():
        return []
    known = {fold(name): number for number, name in enumerate(classes)}
    known |= {name: number for number, name in enumerate(classes)}
    splits = [[p.strip() for p in re.split(mark, text) if p.strip()] for mark in _SEPARATORS]
    names = next((s for s in splits if all(fold(name) in known for name in s)), splits[-2])
    for name in names:
        if fold(name) not in known:
            hint = suggestion(name, classes)
            raise InputError(
                f"The order of stages names {name!r}, which is no class. {hint}", field
            )
    order = [known.get(name, known[fold(name)]) for name in names]
    if len(order) > 2 and order[0] == order[-1]:
        order.pop()  # the ring was written out closed
    if len(order) < 2 or len(set(order)) < len(order):
        raise InputError(
            "The order needs at least two stages, each named once, with commas between them. "
            f"The classes are: {', '.join(classes)}.",
            field,
        )
    return order
