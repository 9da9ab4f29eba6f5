"""Bytes to text, and text to a form in which two spellings can be compared."""

import unicodedata
from collections.abc import Sequence


def decode(data: bytes, encodings: list[str]) -> str | None:
    """The text in the first of `encodings` that fits, or None if none does."""
    import charset_normalizer

    # The library scores prose. File names and numbers look like noise to it, and it then prefers
    # "âˆ’2" to a valid UTF-8 "−2", so its scores neither reject nor rank the candidates.
    fitting = charset_normalizer.from_bytes(
        data, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False
    )
    best = min(fitting, key=lambda match: encodings.index(match.encoding), default=None)
    return None if best is None else str(best)


def tidy(text: str) -> str:
    """Composed Unicode, with single spaces between words and nothing invisible around them."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def fold(text: str) -> str:
    """Tidy and in lower case. İ, I, ı and i all become i: the case of I depends on the language."""
    return tidy(text).replace("İ", "i").lower().replace("ı", "i")


def bare(text: str) -> str:
    """Folded and without accents, as typed on a foreign keyboard: "Sağa" becomes "saga"."""
    parts = unicodedata.normalize("NFD", fold(text))
    return parts if parts.isascii() else "".join(p for p in parts if not unicodedata.combining(p))


def listed(things: Sequence[str], most: int = 5) -> str:
    """The first few, for a message: "a, b, c and 12 more"."""
    rest = len(things) - most
    return ", ".join(things[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def rounded(value: float) -> str:
    """Three figures, for a message."""
    return f"{float(f'{value:.3g}'):,g}"
