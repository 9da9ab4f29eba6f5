"""The files inside a zip. A bad member fails alone, when it is opened or read."""

import io
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple, NoReturn

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.zips import has_more_members, is_plainly_packed
from ml.formats.kinds import clean_name, is_litter
from ml.formats.text import decode

_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_SPLIT = "Split it, or give the files as a folder."
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
    OverflowError,
)


class Member(NamedTuple):
    """`open()` gives a binary file to read and close. `name` is a key, never a path to write to."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]


def members(item: Item) -> Iterator[Member]:
    """Every file but litter. The archive stays open for as long as a member is kept."""
    path = item.path
    with _reading(item.name), path.open("rb") as file:
        crowded = has_more_members(file, limits.ARCHIVE_MEMBERS)
    if crowded:
        raise InputError(f"{item.name} holds over {limits.ARCHIVE_MEMBERS:,} files. {_SPLIT}")
    with _reading(item.name):
        archive = zipfile.ZipFile(path)
    entries = archive.infolist()
    _check_limits(item.name, entries, path.stat().st_size)
    seen = set()
    for entry, written in zip(entries, _written_names(entries), strict=True):
        if written.endswith(("/", "\\")) or is_litter(written):
            continue
        try:
            name = clean_name(written)
        except InputError as error:
            shown = ascii(written)[1:-1][: limits.NAME_CHARS]
            yield Member(shown, entry.file_size, partial(_refuse, f"{item.name}: {error}"))
            continue
        where = f"{name} in {item.name}"
        fault = "has the name of an earlier file. Rename one." if name in seen else _fault(entry)
        seen.add(name)
        if fault:
            yield Member(name, entry.file_size, partial(_refuse, f"{where} {fault}"))
        else:
            yield Member(name, entry.file_size, partial(_open, archive, entry, where))


def _check_limits(name: str, entries: list[zipfile.ZipInfo], packed: int) -> None:
    """zipfile never gives more bytes than the directory declares, so its sizes can be trusted."""
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > limits.ARCHIVE_BYTES:
        fault = f"unpacks to over {limits.ARCHIVE_BYTES // limits.GB} GB"
    elif unpacked > max(limits.ARCHIVE_RATIO * packed, limits.ARCHIVE_RATIO_FROM_BYTES):
        fault = f"unpacks to over {limits.ARCHIVE_RATIO} times its own size"
    else:
        return
    raise InputError(f"{name} {fault}. {_SPLIT}")


def _written_names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """Unless a name is marked as UTF-8, zipfile takes it for code page 437.

    macOS means UTF-8 all the same, and Turkish Windows means 857, which also agrees with
    Western Europe's code pages on their common letters.
    """
    names = [entry.orig_filename.replace("\0", "\1") for entry in entries]
    unmarked = [i for i, entry in enumerate(entries) if not entry.flag_bits & _UTF8_NAME]
    text = decode("\0".join(names[i] for i in unmarked).encode("cp437"), ["utf_8", "cp857"])
    if text:
        for index, name in zip(unmarked, text.split("\0"), strict=True):
            names[index] = name
    return names


def _fault(entry: zipfile.ZipInfo) -> str | None:
    if entry.flag_bits & _ENCRYPTED:
        return "has a password. Make the zip again without one."
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "is a link to another file. Put the file itself in the zip."
    if not is_plainly_packed(entry):
        return "is packed by an unusual method. Make the zip again with Deflate, or unpack it."
    if entry.file_size > limits.FILE_BYTES:
        return f"is over {limits.FILE_BYTES // limits.GB} GB. Split it."
    return None


def _refuse(message: str) -> NoReturn:
    raise InputError(message)


@contextmanager
def _reading(where: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        message = f"{where} is damaged or cut short. Copy the zip again, or make it anew."
        raise InputError(message) from error


def _open(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, where: str) -> IO[bytes]:
    with _reading(where):
        return io.BufferedReader(_MemberFile(archive.open(entry), where))


class _MemberFile(io.RawIOBase):
    """Tells damage to the zip from the errors of whoever is copying it, such as a full disk."""

    def __init__(self, file: IO[bytes], where: str) -> None:
        self._file = file
        self._where = where

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _reading(self._where):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
