"""A backup's file: a plain tar, written and read in one pass. docs/backup.md gives the format."""

import contextlib
import hashlib
import io
import re
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, Field

from ml.core import limits
from ml.core.errors import InputError

FORMAT = 1
MANIFEST, ROWS, FILES, LOST, SUMS = (
    "mercek.json",
    "rows.jsonl.gz",
    "files/",
    "lost.txt",
    "SHA256SUMS",
)
# No part is `..`, or anything else that some system would take for a way out.
KEY = re.compile(r"(blobs|thumbnails|parts)(/[0-9a-z][0-9a-z_-]{0,99}){1,2}(\.jpg)?")
_BLOCK = tarfile.BLOCKSIZE


class Version(BaseModel):
    mercek_backup: int


class Manifest(Version):
    mercek: str
    created: str
    secret_key: str = Field(min_length=1, repr=False)
    migrations: list[tuple[str, str]] = Field(min_length=1)
    counters: dict[str, int]  # the last id that each table has given out


class Writer:
    """`sums` is an empty scratch file."""

    def __init__(self, file: IO[bytes], sums: IO[bytes]) -> None:
        self._file, self._sums = file, sums

    def add_whole(self, name: str, source: IO[bytes]) -> None:
        size = source.seek(0, io.SEEK_END)
        source.seek(0)
        self.add(name, source, size)

    def add(self, name: str, source: IO[bytes], size: int) -> str:
        """Returns the content's hash."""
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = size, 0o600, int(time.time())
        self._file.write(member.tobuf(tarfile.GNU_FORMAT))
        content = Member(name, source, size)
        while chunk := content.read(limits.MB):
            self._file.write(chunk)
        self._file.write(bytes(-size % _BLOCK))
        if source is not self._sums:
            self._sums.write(content.sum_line())
        return content.sha256()

    def finish(self) -> None:
        self.add_whole(SUMS, self._sums)
        self._file.write(bytes(2 * _BLOCK))


class Member(io.RawIOBase):
    """The next `size` bytes of a file, hashed as they are read."""

    def __init__(self, name: str, file: IO[bytes], size: int) -> None:
        self.name, self.size = name, size
        self._file, self._left, self._digest = file, size, hashlib.sha256()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        wanted = self._left if size < 0 else min(size, self._left)
        chunk = self._file.read(wanted)
        if wanted and not chunk:
            raise EOFError(f"it is cut short, in {self.name}")
        self._left -= len(chunk)
        self._digest.update(chunk)
        return chunk

    def sha256(self) -> str:
        while self.read(limits.MB):
            pass
        return self._digest.hexdigest()

    def sum_line(self) -> bytes:
        return f"{self.sha256()}  {self.name}\n".encode()


def members(file: IO[bytes]) -> Iterator[Member]:
    """Each in turn. Only if this ends without an error were they all there, and as written."""
    sums, last = hashlib.sha256(), None
    file.seek(0)
    while last != SUMS:
        # tarfile's own reader would remember every member, and obey links and long headers.
        header = file.read(_BLOCK)
        if len(header) < _BLOCK or not any(header):
            raise EOFError("it is cut short")
        info = tarfile.TarInfo.frombuf(header, "utf-8", "strict")
        if info.type != tarfile.REGTYPE or info.size < 0 or not _may_follow(last, info.name):
            raise ValueError(f"it holds {info.name!r}, which has no place there")
        member, last = Member(info.name, file, info.size), info.name
        if last != SUMS:
            yield member
            sums.update(member.sum_line())
        elif member.sha256() != sums.hexdigest():
            raise ValueError(f"what it holds does not have the hashes in its {SUMS}")
        padding = -info.size % _BLOCK + 2 * _BLOCK * (last == SUMS)
        if file.read(padding) != bytes(padding):
            raise ValueError(f"it is cut short or changed after {last}")


def _may_follow(last: str | None, name: str) -> bool:
    if last in (None, MANIFEST, LOST):
        return name == {None: MANIFEST, MANIFEST: ROWS, LOST: SUMS}[last]
    return name == LOST or (name.startswith(FILES) and bool(KEY.fullmatch(name[len(FILES) :])))


def read_manifest(member: Member, path: Path) -> Manifest:
    text = member.read(limits.MB)
    found = Version.model_validate_json(text).mercek_backup
    if found > FORMAT:
        raise InputError(
            f"{path} was written by a newer Mercek: its format is {found}, and this one reads up "
            f"to {FORMAT}. Upgrade Mercek to use it."
        )
    return Manifest.model_validate_json(text)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file, if it begins as a backup does."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    with file:
        if not file.seekable():
            raise InputError(f"{path} is read twice, so it cannot be a pipe. Save it as a file.")
        if not file.read(_BLOCK).startswith(f"{MANIFEST}\0".encode()):
            raise InputError(
                f"{path} is not a Mercek backup. Give the file that `mercek backup` wrote, "
                "unpacked if it was compressed since. A project's archive goes to `mercek import`."
            )
        yield file
