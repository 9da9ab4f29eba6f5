"""Removing what can be fetched or computed again, the least recently used first."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from webapp.storage import marks, room

# A caller that pins nothing has this long to open the path that it was given.
GRACE_S = 30


class Entry(NamedTuple):
    """A file, or a folder of tiles."""

    used_s: float
    size: int
    is_pinned: bool
    path: Path

    @property
    def may_go(self) -> bool:
        return not self.is_pinned and self.used_s <= time.time() - GRACE_S


def cached() -> Iterator[Path]:
    """Features and tiles."""
    return settings.FEATURE_CACHE.glob("*/*/*")


def entries(paths: Iterable[Path]) -> Iterator[Entry]:
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            facts = [file.stat() for file in (path.iterdir() if path.is_dir() else [path])]
            times = [when for one in facts for when in (one.st_atime, one.st_mtime)]
            size, is_pinned = sum(f.st_size for f in facts), any(f.st_nlink > 1 for f in facts)
            yield Entry(max(times, default=path.stat().st_mtime), size, is_pinned, path)


def trim(paths: Iterable[Path], most_bytes: float, coming_bytes: int = 0) -> None:
    """Until the rest are within `most_bytes`, and the disk has room for what is coming."""
    found = sorted(entries(paths))
    excess = sum(entry.size for entry in found) - most_bytes
    for listed in found:
        if excess <= 0 and room.has_room(coming_bytes + 2 * settings.DISK_RESERVE_BYTES):
            return
        for entry in entries([listed.path]):  # it may have been used since
            if entry.may_go:
                remove(entry.path)
                excess -= entry.size


def remove(path: Path) -> None:
    for facts in path.glob("*.json") if path.is_dir() else ():  # first: they vouch for the tiles
        facts.unlink(missing_ok=True)
    marks.remove(path)
