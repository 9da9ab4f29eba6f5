"""Finding each picture's reference among the inputs, by a label column or by name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.labels import column_key
from ml.formats.matching import FileFinder
from ml.formats.text import fold, listed

COLUMNS = ("original", "reference")
REFERENCE_WORDS = {
    *("mean", "gt", "groundtruth", "truth", "clean", "sharp", "ref", "reference", "references"),
    *("original", "originals", "orig", "orijinal"),
}
COPY_WORDS = {
    *("real", "noisy", "noise", "blur", "blurred", "blurry", "degraded", "restored", "denoised"),
    *("deblurred", "gaussian", "speckle", "impulses", "periodic", "motion", "defocus"),
}


def named_reference(item: Item, column: str = "") -> str:
    """What the item's label calls its reference, or "" if that is nothing or the item itself."""
    keys = [column_key(column)] if column else COLUMNS
    written = next((item.columns[key] for key in keys if item.columns.get(key)), "")
    itself = written == item.name or ("/" in written and item.name.endswith(f"/{written}"))
    return "" if itself else written


def pairs_by_column(items: Sequence[Item], column: str = "") -> dict[Item, Item]:
    """{picture: reference}"""
    references = {item.name: item for item in items if not named_reference(item, column)}
    finder, pairs = FileFinder(list(references)), {}
    for item in items:
        if written := named_reference(item, column):
            names = finder.find(written, posixpath.dirname(item.name)).names
            if not names:
                raise InputError(
                    f"The reference of {item.name}, {written!r}, is not among the inputs. Add it."
                )
            pairs[item] = _closest(item, [references[name] for name in names])
    return pairs


def pairs_by_name(items: Sequence[Item]) -> dict[Item, Item]:
    """{picture: reference}, as x_real and x_mean, or noisy/x-2 and clean/x, or x_noisy and x."""
    roles = {item: _role(item.name) for item in items}
    marked = "reference" if "reference" in roles.values() else ""
    by_stem, by_key = defaultdict(list), defaultdict(list)
    for item in items:
        if roles[item] == marked:
            by_stem[_stem(item.name)].append(item)
            by_key[_key(item.name)].append(item)
    pairs = {}
    for item in items:
        stem, key = _stem(item.name), _key(item.name)
        # x-motion-1 is the first copy of x, even if there is an x_1.
        exact = [stem[:n] for n in range(len(stem) - 1, 0, -1) if stem[n] in COPY_WORDS]
        starts = [key[:length] for length in range(len(key), 0, -1)] or [key]
        likely = [*map(by_stem.get, [stem, *exact]), *map(by_key.get, starts)]
        if roles[item] != marked and (candidates := next(filter(None, likely), None)):
            pairs[item] = _closest(item, candidates)
    return pairs


def _words(name: str) -> list[str]:
    """Salt and pepper tell of damage only together."""
    text = fold(posixpath.splitext(name)[0])
    return re.findall(r"[^\W_]+", re.sub(r"salt[\W_]*(and|n)?[\W_]*pepper", "impulses", text))


def _stem(name: str) -> tuple[str, ...]:
    return tuple(_words(posixpath.basename(name)))


def _role(name: str) -> str:
    """The last telling word counts, so that a copy of x_mean is not taken for a reference."""
    for word in reversed(_words(name)):
        if word in REFERENCE_WORDS | COPY_WORDS:
            return "reference" if word in REFERENCE_WORDS else "copy"
    return ""


def _key(name: str) -> tuple[str, ...]:
    return tuple(word for word in _stem(name) if word not in REFERENCE_WORDS | COPY_WORDS)


def _closest(item: Item, candidates: Sequence[Item]) -> Item:
    """The one whose path has the most words in common with the item's."""
    own = set(_words(item.name))
    shared = [len(own.intersection(_words(other.name))) for other in candidates]
    most = max(shared)
    best = [other for other, count in zip(candidates, shared, strict=True) if count == most]
    if len({other.sha256 for other in best}) > 1:
        raise InputError(
            f"The reference of {item.name} could be any of {listed([b.name for b in best])}. "
            "Give its whole path in a labels.csv, in a column called 'original'."
        )
    return best[0]


def comparable(
    true: np.ndarray, pixels: np.ndarray, reference: Item, item: Item
) -> tuple[np.ndarray, np.ndarray]:
    """The two in one shape. A grey picture that was saved as RGB counts as grey."""
    if true.shape[:2] != pixels.shape[:2]:
        raise InputError(
            f"{item.name} is {pixels.shape[1]}×{pixels.shape[0]} px, and its reference "
            f"{reference.name} is {true.shape[1]}×{true.shape[0]}. Give both at one size."
        )
    if true.ndim == pixels.ndim:
        return true, pixels
    colour, which = (true, reference) if true.ndim == 3 else (pixels, item)
    if not all(np.array_equal(colour[..., 0], colour[..., c]) for c in (1, 2)):
        raise InputError(
            f"Of {item.name} and its reference {reference.name}, only {which.name} is in colour. "
            "Give both in colour, or both in grey."
        )
    return np.atleast_3d(true)[..., 0], np.atleast_3d(pixels)[..., 0]
