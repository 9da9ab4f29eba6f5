"""Files, each stored once under its SHA-256, in a folder or a bucket."""

import contextlib
import hashlib
import io
import json
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction

from ml.core.items import Item, file_sha256
from webapp.storage import copies, leases
from webapp.storage.faults import NoRoom, StorageFault
from webapp.storage.models import Doomed

PARTS = "parts/"

backend: Any = default_storage  # a FolderStorage or a BucketStorage


@dataclass
class Work:
    lease: str | None
    has_stored: bool = False


own_work: ContextVar[tuple[Work, ...]] = ContextVar("own_work", default=())
# For the whole process, since a job reads from several threads.
_fetchers: list[Callable[[Callable[[], Path]], Path]] = [lambda fetch: fetch()]


def blob_key(sha256: str) -> str:
    return f"blobs/{sha256[:2]}/{sha256}"


def thumbnail_key(sha256: str) -> str:
    return f"thumbnails/{sha256[:2]}/{sha256}.jpg"


@contextlib.contextmanager
def storing() -> Iterator[None]:
    """Wrap work that stores or looks up files, and then commits the rows that name them.

    None of those is freed before it ends. Begin it outside the transaction.
    """
    with contextlib.ExitStack() as stack:
        name = None
        with contextlib.suppress(OSError):  # a full disk must not refuse a rig's Stop, or emptying
            name = stack.enter_context(leases.lease(leases.STORING))
        before = own_work.set((*own_work.get(), Work(name)))
        try:
            yield
        finally:
            own_work.reset(before)


@contextlib.contextmanager
def holding() -> Iterator[None]:
    """No process removes a stored file meanwhile. Begin it before reading the rows."""
    with contextlib.ExitStack() as stack:
        migrated = Doomed._meta.db_table in connection.introspection.table_names()
        if migrated or connection.vendor == "sqlite":
            stack.enter_context(leases.lease(leases.HOLDING))
        if migrated and Doomed.objects.exists():
            with transaction.atomic():  # waits for a batch that is being removed just now
                pass
        yield


@contextlib.contextmanager
def for_job(patiently: Callable[[Callable[[], Path]], Path]) -> Iterator[None]:
    """In a job's own process: local paths stay good, and each is fetched through `patiently`."""
    _fetchers.append(patiently)
    try:
        with copies.pinning():
            yield
    finally:
        _fetchers.pop()


def put(key: str, content: IO[bytes]) -> None:
    if not renew_key(key):
        backend.save(key, content)


def renew_key(key: str) -> bool:
    """Say that a file is wanted now, so that it is not freed. False if it is absent."""
    _spare([key])
    return backend.exists(key)


def renew(hashes: Iterable[str]) -> None:
    _spare(key(sha256) for sha256 in hashes for key in (blob_key, thumbnail_key))


def _spare(wanted: Iterable[str]) -> None:
    """If one is being removed just now, this waits for that, so that it is then seen as absent."""
    for work in own_work.get()[-1:]:
        if work.lease is None:
            raise NoRoom
        work.has_stored = True
    if Doomed.objects.exists():
        wanted = list(wanted)
        for start in range(0, len(wanted), 500):
            Doomed.objects.filter(key__in=wanted[start : start + 500]).delete()


def move_in(path: Path, sha256: str) -> None:
    """Store a scratch file that is on the disk and has that hash, if possible without a copy."""
    if not renew_key(blob_key(sha256)):
        backend.take(blob_key(sha256), path)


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


class _ReadOnce(File):
    """Such as a request, which has `read` and little else."""

    closed = False

    def seekable(self) -> bool:
        return False


def keep_part(part: IO[bytes], size: int) -> str:
    """Store a piece of an upload, and return its key."""
    content = _ReadOnce(part)
    content.size = size
    return backend.save(f"{PARTS}{uuid.uuid4()}", content)


def drop_parts(keys: Iterable[str]) -> None:
    """Once no row names them. What cannot go now is swept up later.

    An upload that was made from a run's output names that stored file, which stays.
    """
    parts = [key for key in keys if key.startswith(PARTS)]
    if parts and not leases.is_held():
        with contextlib.suppress(StorageFault):
            for start in range(0, len(parts), 1000):
                backend.delete_all(parts[start : start + 1000])


def keys(prefix: str = "") -> Iterator[str]:
    """Of all stored files whose key begins so, in no set order."""
    return (key for key, _ in backend.sizes(prefix))


def size(key: str) -> int:
    return backend.size(key)


def total_size(hashes: Collection[str]) -> int:
    wanted = set(map(blob_key, hashes))
    if settings.S3_BUCKET and len(wanted) > 200:  # one request lists a thousand
        return sum(size for key, size in backend.sizes("blobs/") if key in wanted)
    return sum(map(size, wanted))


def stream(key: str, span: range | None = None) -> IO[bytes]:
    """Open a file to read it once through, or that span of it, with no local copy."""
    return backend.stream(key, span)


def local_path(sha256: str) -> Path:
    """The file on this machine. Open it soon, or ask within `for_job`."""
    key = blob_key(sha256)
    if settings.S3_BUCKET:
        return _fetchers[-1](
            lambda: copies.path_of(sha256, partial(size, key), partial(stream, key))
        )
    return Path(backend.path(key))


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
