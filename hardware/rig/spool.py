"""Sessions on the rig's disk, where they stay until the server has them.

A session is one file of records. Each is a length, then a header and a body as on the wire.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

from hardware.rig import protocol, wire
from hardware.rig.protocol import SessionInfo
from hardware.rig.wire import LENGTH
from ml.core import limits


def write_record(file: BinaryIO, header: protocol.Message, body: bytes = b"") -> None:
    packed = wire.pack(header, body)
    file.write(LENGTH.pack(len(packed)) + packed)


def read_records(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Up to the last whole one, since a power cut may have ended the file."""
    while 0 < (size := int.from_bytes(file.read(LENGTH.size))) <= limits.RIG_MESSAGE_BYTES:
        if len(packed := file.read(size)) < size:
            return
        yield wire.unpack(packed)


class Spool:
    def __init__(self, folder: Path) -> None:
        self._root = self._folder = folder
        self._open: Path | None = None

    def belong_to(self, rig: UUID) -> None:
        """Rigs on one machine must not hand over each other's sessions."""
        self._folder = self._root / str(rig)

    def begin(self, session: SessionInfo) -> BinaryIO:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._make_room()
        self._open = self._folder / f"{time.time_ns()}.session"
        file = self._open.open("wb", buffering=0)
        write_record(file, session)
        return file

    def end(self, keep: bool) -> None:
        if self._open and not keep:
            self._open.unlink(missing_ok=True)
        self._open = None

    def oldest(self) -> tuple[Path, SessionInfo] | None:
        return next(self.sessions(), None)

    def sessions(self) -> Iterator[tuple[Path, SessionInfo]]:
        """Those that have ended, oldest first."""
        for path in self._ended():
            try:
                with path.open("rb") as file:
                    session = SessionInfo.model_validate_json(next(read_records(file))[0])
            except (StopIteration, ValueError, FileNotFoundError):
                path.unlink(missing_ok=True)
            else:
                yield path, session

    def _ended(self) -> list[Path]:
        return [path for path in sorted(self._folder.glob("*.session")) if path != self._open]

    def _make_room(self) -> None:
        used = limits.RIG_SESSION_BYTES
        for path in reversed(self._ended()):
            with contextlib.suppress(FileNotFoundError):  # the server has just taken it
                used += path.stat().st_size
                if used > limits.RIG_UNSENT_BYTES:
                    path.unlink()
