"""Files that say "a process on this machine is at work". The system unlocks them when it dies."""

import contextlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

if sys.platform != "win32":  # where a file that is open cannot be removed, which is lock enough
    import fcntl


@contextlib.contextmanager
def marking(path: Path) -> Iterator[None]:
    try:
        while True:
            with path.open("wb") as file:
                if sys.platform != "win32":
                    fcntl.flock(file, fcntl.LOCK_SH)
                if os.fstat(file.fileno()).st_nlink:  # else it was taken for dead before the lock
                    yield
                    return
    finally:
        path.unlink(missing_ok=True)


def is_live(path: Path) -> bool:
    """A dead one is removed."""
    try:
        if sys.platform == "win32":
            path.unlink()
        else:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
    except (BlockingIOError, PermissionError):
        return True
    except FileNotFoundError:
        pass
    return False


@contextlib.contextmanager
def own_name(folder: Path) -> Iterator[Path]:
    """For a file or a folder that goes at the end, or by `sweep` if this process is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / uuid.uuid4().hex
    with marking(path.with_suffix(".mark")):
        try:
            yield path
        finally:
            remove(path)


def sweep(folder: Path) -> None:
    for path in folder.glob("*"):
        if not is_live(path.with_suffix(".mark")):
            remove(path)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
