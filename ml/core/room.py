"""Telling a full disk from other failures."""

import errno
import shutil
from pathlib import Path

from ml.core import limits
from ml.core.errors import causes

_ERRNOS = (errno.ENOSPC, errno.EDQUOT)
_SQLITE_NAMES = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")  # the second: its index of the WAL
_POSTGRES_STATE = "53100"


def is_disk_full(error: BaseException) -> bool:
    """By codes and not by words, since an error may quote a user's file."""
    return any(
        getattr(cause, "errno", None) in _ERRNOS
        or getattr(cause, "sqlite_errorname", None) in _SQLITE_NAMES
        or getattr(cause, "sqlstate", None) == _POSTGRES_STATE
        for cause in causes(error)
    )


def free_bytes(path: Path) -> int:
    """On the disk where that path is, or would be made."""
    return shutil.disk_usage(next(p for p in (path, *path.absolute().parents) if p.exists())).free


def has_filled(path: Path) -> bool:
    """For after a failure: NumPy, GDAL and OpenCV do not say why a write fell short."""
    return free_bytes(path) < limits.MB
