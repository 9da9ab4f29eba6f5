"""What a file is, going by its name alone."""

import re
import unicodedata
from pathlib import PurePosixPath

from ml.core import limits
from ml.core.errors import InputError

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
    ".ai .eps .pdf .psd .svg .xcf": "Documents are not read. Export the picture as PNG or TIFF.",
    ".numbers .ods .xls .xlsb": "This spreadsheet format is not read. Save it as .xlsx or CSV.",
    ".7z .bz2 .gz .rar .tar .tgz .xz": "Only zip archives are read. Unpack it, or make a zip.",
    ".avi .mkv .mov .mp4": "Videos are not read. Export its frames as JPEG or PNG.",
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
    return PurePosixPath(name).suffix.lower() in suffixes.split()


def kind_of(name: str) -> str | None:
    """One of "image", "table" and "archive", or None."""
    return next((kind for kind, known in SUFFIXES.items() if _by_suffix(known, name)), None)


def unread_reason(name: str) -> str:
    """Why a file of no known kind is not read, and what to do about it."""
    return next(
        (reason for known, reason in _UNREAD.items() if _by_suffix(known, name)),
        f"Its name does not end like an image ({IMAGE_FORMATS}), a table (CSV or xlsx) or a zip.",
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
