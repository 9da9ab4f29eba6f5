"""The folder that holds the database, the files and the secret key."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from platformdirs import user_data_path

from ml.core.errors import InputError

KEY_CHARS = 32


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


def secret_key(folder: Path) -> str:
    """A short one could be guessed, and with it the link that makes the first administrator."""
    key = os.environ.get("MERCEK_SECRET_KEY")
    if key and len(key) < KEY_CHARS:
        raise InputError(
            f"MERCEK_SECRET_KEY needs {KEY_CHARS} characters or more. "
            "`openssl rand -hex 32` makes one."
        )
    return key or (folder / "secret-key").read_text()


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
