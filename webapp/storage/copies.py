"""This machine's copies of the bucket's files, by hash."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from django.conf import settings

from ml.core import limits
from webapp.storage import eviction, marks, room
from webapp.storage.faults import Damaged

_pins: list[Path] = []  # for the whole process, since a job reads from several threads
_untrimmed_bytes = 0


def folder() -> Path:
    return settings.DATA / "copies"


def _in_use() -> Path:
    folder().mkdir(mode=0o700, exist_ok=True)
    return folder() / "in-use"


def path_of(sha256: str, size: Callable[[], int], stream: Callable[[], IO[bytes]]) -> Path:
    """The copy, fetched if need be. While `pinning`, a second name for it that stays."""
    copy = folder() / sha256[:2] / sha256
    pin = _pins[-1] / sha256 if _pins else None
    while not (pin and pin.exists()):
        try:
            os.utime(copy)
            if pin is None:
                return copy
            with contextlib.suppress(FileExistsError):
                pin.parent.mkdir(exist_ok=True)
                os.link(copy, pin)
        except FileNotFoundError:
            _fetch(copy, size(), stream)
    return pin


@contextlib.contextmanager
def pinning() -> Iterator[None]:
    """Keep every copy that this process asks for until the end. For one piece of work at a time."""
    if not settings.S3_BUCKET:
        yield
        return
    with marks.own_name(_in_use()) as pins:
        _pins.append(pins)
        try:
            yield
        finally:
            _pins.pop()


def _fetch(copy: Path, size: int, stream: Callable[[], IO[bytes]]) -> None:
    global _untrimmed_bytes
    _untrimmed_bytes += size
    # Trimming looks at every copy, so not for each of many small files.
    if _untrimmed_bytes > settings.COPIES_BYTES // 20 or not room.has_room(size):
        _untrimmed_bytes = 0
        trim(size)
    room.require(size)
    digest = hashlib.sha256()
    with marks.own_name(_in_use()) as draft:
        with stream() as source, draft.open("wb") as file:
            while piece := source.read(limits.MB):
                digest.update(piece)
                file.write(piece)
            file.flush()
            os.fsync(file.fileno())  # it is trusted from now on, after a power cut too
        if digest.hexdigest() != copy.name:
            raise Damaged.of(copy.name)
        copy.parent.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):  # replacing it would hide another's pin
            os.link(draft, copy)


def every() -> Iterator[Path]:
    return folder().glob("??/*")


def trim(coming_bytes: int = 0) -> None:
    """Remove the least recently used until the rest fit the setting, and the disk."""
    marks.sweep(_in_use())
    eviction.trim(every(), settings.COPIES_BYTES - coming_bytes, coming_bytes)
