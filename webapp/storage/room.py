"""Keeping a little of the disk, so that people can sign in and empty the bin when it is full.

Mercek's own files stop short of the reserve. Against others' files it is held as a file of zeros,
which is given up when the disk fills and made again once there is room.
"""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from django.conf import settings

from ml.core import limits
from ml.core.errors import InputError, causes
from ml.core.room import free_bytes, is_disk_full
from webapp.storage.faults import NoRoom, StorageFault, fault_behind

_may_spend = ContextVar("may_spend", default=False)


def has_room(size: int = 0, folder: Path | None = None) -> bool:
    return free_bytes(folder or settings.DATA) - size >= settings.DISK_RESERVE_BYTES


def is_full() -> bool:
    """With a margin, so that it is still so just after the reserve was given up."""
    return not has_room(settings.DISK_RESERVE_BYTES // 4)


def require(size: int = 0, folder: Path | None = None) -> None:
    if has_room(size, folder):
        return
    make_way()
    if not _may_spend.get():
        cause = f"the server's disk is too full for {size / limits.MB:,.0f} MB more"
        raise NoRoom(cause, size) if size >= limits.MB and has_room(0, folder) else NoRoom()


@contextlib.contextmanager
def spending_reserve() -> Iterator[None]:
    """For the small files of work that makes room, such as moving something to the bin."""
    before = _may_spend.set(True)
    try:
        yield
    finally:
        _may_spend.reset(before)


def make_way() -> None:
    """Give the reserve up if the database is about to need it."""
    if free_bytes(settings.DATA) < settings.DISK_RESERVE_BYTES // 2:
        _reserve().unlink(missing_ok=True)


def keep_reserve() -> None:
    make_way()
    if _reserve().exists() or not has_room(2 * settings.DISK_RESERVE_BYTES):
        return
    with contextlib.suppress(OSError), _reserve().open("xb") as file:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, settings.DISK_RESERVE_BYTES)
        else:
            file.writelines([bytes(limits.MB)] * (settings.DISK_RESERVE_BYTES // limits.MB))


def fault_of(error: BaseException) -> StorageFault | None:
    """The storage's fault behind a failure of work that writes, which can then be recorded."""
    fault = fault_behind(error)
    # GDAL and OpenCV do not say why a write fell short. A plain refusal of input is no write.
    if not fault and not all(isinstance(c, InputError) for c in causes(error)) and is_full():
        fault = NoRoom()
    if isinstance(fault, NoRoom) and (is_full() or is_disk_full(error)):
        _reserve().unlink(missing_ok=True)
    return fault


@contextlib.contextmanager
def blaming_storage() -> Iterator[None]:
    """Raise the storage's fault in place of whatever it led to, such as "this file is damaged"."""
    try:
        yield
    except Exception as error:
        raise_fault_behind(error)
        raise


def raise_fault_behind(error: Exception) -> None:
    if fault := fault_of(error):
        raise type(fault)(*fault.args) from error


def _reserve() -> Path:
    return settings.DATA / "reserve"
