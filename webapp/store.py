"""Files, each stored once under its SHA-256."""

import hashlib
import io
import json
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import IO, Any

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
    if not default_storage.exists(key):
        default_storage.save(key, content)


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
