"""Bytes to text, and text to a form in which two spellings can be compared."""

import unicodedata
from collections.abc import Sequence


def decode(data: bytes, encodings: list[str]) -> str | None:
    """The text in whichever of `encodings` fits best, or None if none does."""
    import charset_normalizer

    # File names and numbers look like noise to the detector, so no threshold rejects them.
    best = charset_normalizer.from_bytes(
        data, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False
    ).best()
    return None if best is None else str(best)


def tidy(text: str) -> str:
    """Composed Unicode, with single spaces between words and nothing invisible around them."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def fold(text: str) -> str:
    """Tidy and in lower case. İ, I, ı and i all become i: the case of I depends on the language."""
    return tidy(text).replace("İ", "i").lower().replace("ı", "i")


def listed(things: Sequence[str], most: int = 5) -> str:
    """The first few, for a message: "a, b, c and 12 more"."""
    rest = len(things) - most
    return ", ".join(things[:most]) + (f" and {rest:,} more" if rest > 0 else "")
