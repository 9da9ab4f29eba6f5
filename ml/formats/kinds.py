"""What a file is, going by its name alone."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import PurePosixPath
from posixpath import splitext

from ml.core import limits
from ml.core.catalogue import file_kinds
from ml.core.errors import InputError
from ml.formats.text import fold

SIDE = "side"
SUFFIXES = {
    "image": ".jpg .jpeg .jpe .jfif .png .tif .tiff .bmp .gif .webp .pbm .pgm .ppm .pnm",
    "table": ".csv .tsv .txt .xlsx .xlsm",
    "archive": ".zip",
}
IMAGE_FORMATS = "JPEG, PNG, TIFF, BMP, GIF, WebP or PNM"

_UNREAD = {
    ".heic .heif .avif .jxl .jp2": "This photo format is not read. Export it as JPEG or PNG.",
    ".arw .cr2 .cr3 .dng .nef .orf .pef .raf .raw .rw2 .srw": (
        "Camera RAW files are not read. Develop it into a TIFF or a JPEG."
    ),
    ".ai .eps .psd .svg .xcf": "Documents are not read. Export the picture as PNG or TIFF.",
    ".numbers .ods .xls .xlsb": "This spreadsheet format is not read. Save it as .xlsx or CSV.",
    ".7z .bz2 .gz .rar .tar .tgz .xz": "Only zip archives are read. Unpack it, or make a zip.",
    ".flv .h264 .mpeg .mpg .ogv .wmv": "This video format is not read. Save it as MP4.",
}
_LITTER = {
    "thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "__macosx",
    "$recycle.bin",
    "@eadir",
    "icon\r",
}


def _by_suffix(suffixes: str, name: str) -> bool:
    return suffix_of(name) in suffixes.split()


def kind_of(name: str) -> str | None:
    """ "image", "table", "archive", "side", a kind that a study declares, or None."""
    return _kinds().get(suffix_of(name))


@cache
def _kinds() -> dict[str, str]:
    declared = file_kinds().values()
    return (
        {suffix: SIDE for kind in declared for suffix in kind.side_suffixes}
        | {suffix: kind.name for kind in declared for suffix in kind.suffixes}
        | {suffix: kind for kind, known in SUFFIXES.items() for suffix in known.split()}
    )


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def stem_key(name: str) -> str:
    return fold(splitext(name)[0])


def pair_sides(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each file that has side files among `names`, their names by suffix.

    They share its folder and its stem in any letter case; an exact stem is preferred.
    """
    names = list(names)
    by_stem = defaultdict(list)
    for name in names:
        if kind_of(name) == SIDE:
            by_stem[stem_key(name)].append(name)
    pairs = {}
    for name in names if by_stem else []:
        stem, kind = splitext(name)[0], file_kinds().get(kind_of(name) or "")
        found = sorted(by_stem.get(stem_key(name), []), key=lambda side: side.startswith(stem))
        if kind and (
            sides := {suffix_of(s): s for s in found if suffix_of(s) in kind.side_suffixes}
        ):
            pairs[name] = sides
    return pairs


def unread_reason(name: str) -> str:
    """Why a file of no known kind is not read, and what to do about it."""
    known = [f"an image ({IMAGE_FORMATS})", "a table (CSV or xlsx)"]
    for kind in file_kinds().values():
        article = "an" if kind.name[0] in "aeiou" else "a"
        known.append(f"{article} {kind.name} file ({' '.join(kind.suffixes)})")
    return next(
        (reason for suffixes, reason in _UNREAD.items() if _by_suffix(suffixes, name)),
        f"Its name does not end like {', '.join(known)} or a zip.",
    )


def is_litter(name: str) -> bool:
    """Whether it is hidden, or something that an operating system or Office left behind."""
    return any(
        part in _LITTER or (part.startswith((".", "~$")) and part not in (".", ".."))
        for part in re.split(r"[/\\]", name.lower())
    )


def clean_name(name: str) -> str:
    """A relative path with forward slashes, in composed Unicode, that stays inside its folder."""
    path = re.sub(r"^[A-Za-z]:/", "", unicodedata.normalize("NFC", name).replace("\\", "/"))
    parts = [part for part in path.split("/") if part not in ("", ".")]
    cleaned = "/".join(parts)
    if not cleaned.strip():
        fault = "is empty"
    elif ".." in parts:
        fault = "leads out of its folder with '..'"
    elif re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", cleaned):
        fault = "holds a control character, or bytes that are not text"
    elif len(cleaned) > limits.NAME_CHARS:
        fault = f"is longer than {limits.NAME_CHARS} characters"
    else:
        return cleaned
    raise InputError(f"The file name {name[:100]!r} {fault}. Rename the file.")
