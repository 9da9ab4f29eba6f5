"""Files, each stored once under its SHA-256."""

import contextlib
import hashlib
import io
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import psutil
from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from ml.core.items import Item, file_sha256


class AtomicStorage(FileSystemStorage):
    """A saved file is whole and on the disk, or it is absent."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name  # a name stands for its content, so a second writer may replace the first

    def _save(self, name: str, content: File) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as file:
            try:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fsync(file.fileno())
            except BaseException:
                Path(file.name).unlink()
                raise
        Path(file.name).replace(target)
        return name


def blob_key(sha256: str) -> str:
    return f"blobs/{sha256[:2]}/{sha256}"


def thumbnail_key(sha256: str) -> str:
    return f"thumbnails/{sha256[:2]}/{sha256}.jpg"


def put(key: str, content: IO[bytes]) -> None:
    if not renew_key(key):
        default_storage.save(key, content)


def renew_key(key: str) -> bool:
    """Say that a file is wanted now, so that it is not freed. False if it is absent."""
    try:
        os.utime(default_storage.path(key))
    except FileNotFoundError:
        return False
    return True


def renew(hashes: Iterable[str]) -> None:
    for sha256 in hashes:
        renew_key(blob_key(sha256))


@contextlib.contextmanager
def storing() -> Iterator[None]:
    """Wrap work that stores files and then commits the rows that name them.

    Nothing that is stored or renewed after it began is freed before it ends.
    """
    marker = settings.SCRATCH / f"storing-{os.getpid()}-{uuid.uuid4().hex}"
    with contextlib.suppress(OSError):  # a full disk must not refuse a rig's Stop, or emptying
        marker.touch()
    try:
        yield
    finally:
        marker.unlink(missing_ok=True)


def oldest_storing_ns() -> int:
    """When the oldest work under way began, or else now, by the clock that stamps the files."""
    os.utime(settings.SCRATCH)
    times = [settings.SCRATCH.stat().st_mtime_ns]
    for marker in settings.SCRATCH.glob("storing-*"):
        with contextlib.suppress(FileNotFoundError):
            began = marker.stat()
            if _has_run_since(int(marker.name.split("-")[1]), began.st_mtime):
                times.append(began.st_mtime_ns)
            else:
                marker.unlink()
    return min(times)


def _has_run_since(pid: int, time_s: float) -> bool:
    try:  # a number is used again, and a start is known only roughly
        return psutil.Process(pid).create_time() < time_s + 60
    except psutil.Error:
        return False


def move_in(path: Path, sha256: str) -> None:
    """Store a scratch file that is on the disk and has that hash, without copying it."""
    if not renew_key(blob_key(sha256)):
        local_path(sha256).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, local_path(sha256))


def keep_file(path: Path, sha256: str | None = None) -> str:
    """Store a local file, and return its hash."""
    sha256 = sha256 or file_sha256(path)
    with path.open("rb") as file:
        put(blob_key(sha256), file)
    return sha256


def keep_json(value: Any) -> str:
    return keep_text(json.dumps(value, ensure_ascii=False, sort_keys=True))


def keep_text(text: str) -> str:
    content = text.encode()
    sha256 = hashlib.sha256(content).hexdigest()
    put(blob_key(sha256), io.BytesIO(content))
    return sha256


def local_path(sha256: str) -> Path:
    return Path(default_storage.path(blob_key(sha256)))


def read_json(sha256: str) -> Any:
    return json.loads(local_path(sha256).read_bytes())


def stored_item(
    name: str,
    sha256: str,
    columns: dict[str, str] | None = None,
    sides: dict[str, Any] | None = None,
) -> Item:
    """A stored file, as operations take it."""
    beside = {suffix: stored_item(**side) for suffix, side in (sides or {}).items()}
    return Item(name, sha256, partial(local_path, sha256), columns or {}, beside)
