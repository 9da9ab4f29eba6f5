"""Opening a zip from outside. zipfile makes an object of every member before any can be refused."""

import zipfile
from typing import BinaryIO

from ml.core import limits

_ENTRY, _LEAST_ENTRY_BYTES = b"PK\1\2", 46
_ZIP64_ENDING_BYTES = 76


def has_more_members(file: BinaryIO, most: int) -> bool:
    """By counting in the directory, since zipfile ignores the number that the last record gives."""
    ending = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    size = ending[zipfile._ECD_SIZE] if ending else 0  # type: ignore[attr-defined]
    if size <= most * _LEAST_ENTRY_BYTES:
        return False
    file.seek(max(ending[-1] - size - _ZIP64_ENDING_BYTES, 0))  # the last field is its own place
    count, carried = 0, b""
    while count <= most and (piece := file.read(limits.MB)):
        count += (carried + piece).count(_ENTRY)
        carried = piece[1 - len(_ENTRY) :]
    return count > most


def is_plainly_packed(entry: zipfile.ZipInfo) -> bool:
    """zipfile unpacks a block of bzip2 or LZMA in memory with no bound on its size."""
    return entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
