"""How much of a long list a result shows."""

from collections.abc import Sequence

GALLERY_PICTURES = 48


def some(names: Sequence[str], shown: int = 3) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
