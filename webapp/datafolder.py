"""The folder that holds the database, the files and the secret key."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    named = os.environ.get("MERCEK_DATA")
    return Path(named).expanduser().resolve() if named else user_data_path("mercek", False)


def prepare(folder: Path) -> None:
    """Make the folder and a secret key, for this account's eyes only even in a shared parent."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("files", "cache", "scratch"):
        (folder / name).mkdir(mode=0o700, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        # Never open an existing database here: closing it would drop this process's locks.
        (folder / "mercek.sqlite3").touch(mode=0o600, exist_ok=False)
    if not (folder / "secret-key").exists():
        write_key(folder, secrets.token_urlsafe(50), replace=False)


def write_key(folder: Path, key: str, replace: bool = True) -> None:
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
        file.write(key)
        file.flush()
        os.fsync(file.fileno())
    try:
        if not replace:  # of processes that start at once, the first decides
            with contextlib.suppress(OSError):  # it is there by now, or the disk has no links
                os.link(file.name, folder / "secret-key")
        if replace or not (folder / "secret-key").exists():
            Path(file.name).replace(folder / "secret-key")
    finally:
        Path(file.name).unlink(missing_ok=True)
