"""Telling a full disk from other failures."""

import contextlib
import errno
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from ml.core import limits
from ml.core.errors import InputError, causes

_ERRNOS = (errno.ENOSPC, errno.EDQUOT)
_SQLITE_NAMES = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")  # the second: its index of the WAL
_POSTGRES_STATE = "53100"
# NumPy's and GDAL's, which ask for the room first and so may leave the disk far from full.
_WORDS = re.compile(
    r"Not enough free space to write \d|\d+ requested and \d+ written"
    r"|(\S+: )?Free disk space available is \d"
)
_MEND = "Make room on it, then try again."


def is_disk_full(error: BaseException) -> bool:
    """By codes where there are any, since an error's words may quote a user's file."""
    return any(
        getattr(cause, "errno", None) in _ERRNOS
        or getattr(cause, "sqlite_errorname", None) in _SQLITE_NAMES
        or getattr(cause, "sqlstate", None) == _POSTGRES_STATE
        or (isinstance(cause, OSError) and _WORDS.match(str(cause)))
        for cause in causes(error)
    )


def free_bytes(path: Path) -> int:
    """On the disk where that path is, or would be made."""
    return shutil.disk_usage(next(p for p in (path, *path.absolute().parents) if p.exists())).free


@contextlib.contextmanager
def writing_into(folder: Path) -> Iterator[None]:
    """Report a full disk as the user's to mend. Enter it inside whatever would tidy the folder."""
    try:
        yield
    except Exception as error:
        if free_bytes(folder) < limits.MB:  # GDAL and OpenCV do not say why a write fell short
            raise InputError(f"The disk of {folder} is full. {_MEND}") from error
        raise


def full_disk_message(error: BaseException) -> str:
    path = next(filter(None, (getattr(cause, "filename", None) for cause in causes(error))), None)
    return f"The disk{f' of {path}' if path else ''} is full. {_MEND}"
