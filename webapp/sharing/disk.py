"""Freeing the disk of whatever no row needs.

Work stores a file before it commits the row that names it. So such work is announced with
`store.storing()`, storing renews a file's time, and a file is spared if its time is later than the
start of any work that is under way. The worker comes back for those.
"""

import contextlib
import re
import shutil
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db.models import JSONField, QuerySet, TextField
from django.db.models.functions import Cast

from webapp import store
from webapp.datasets.models import Dataset
from webapp.experiments.models import Event, Run
from webapp.sharing.models import Binned
from webapp.sharing.tables import Table, tables

HASH = re.compile("[0-9a-f]{64}")
LISTS = {Run: "inputs", Binned: "files"}  # fields that name a stored list of further hashes
NAME_NO_FILES = (Dataset, Event)
RETRY_S = 10

_one_at_a_time = threading.Lock()


def mentioned(found: Mapping[Table, QuerySet]) -> set[str]:
    """Whatever looks like a hash in those rows, so that a new field is heeded without a word."""
    hashes: set[str] = set()
    for table, rows in found.items():
        for field in () if table in NAME_NO_FILES else table._meta.concrete_fields:
            if isinstance(field, JSONField) or field.max_length == 64:
                texts = rows.order_by().values_list(Cast(field.name, TextField()), flat=True)
                named = {one for text in texts.iterator() for one in HASH.findall(text or "")}
                hashes |= named
                for listing in named if LISTS.get(table) == field.name else ():
                    with contextlib.suppress(FileNotFoundError):  # freed since, with its row
                        hashes.update(HASH.findall(store.local_path(listing).read_text("utf-8")))
    return hashes


def free() -> int:
    """Remove unneeded files, with their thumbnails, tiles and features. Returns the bytes freed."""
    with _one_at_a_time:
        _unfinished().touch()
        horizon_ns = store.oldest_storing_ns()
        # The bin is read before and after, since rows may move in or out meanwhile.
        needed: set[str] = set()
        for some in ([Binned], tables().values(), [Binned]):
            needed |= mentioned({table: table._base_manager.all() for table in some})
        files = Path(default_storage.path(""))
        stored = _unneeded([*files.glob("blobs/*/*"), *files.glob("thumbnails/*/*")], needed)
        sizes = [_remove_unless_renewed(path, horizon_ns) for path in stored]
        # Features that are kept by a hash of several things cannot be traced to a file. They
        # go too, and are computed again when wanted.
        cached = _unneeded(settings.FEATURE_CACHE.glob("*/*/*"), needed) if any(sizes) else []
        freed = sum(filter(None, sizes)) + sum(_remove(path, horizon_ns) for path in cached)
        if None not in sizes:
            _unfinished().unlink(missing_ok=True)
        return freed


def finish_freeing() -> None:
    if _unfinished().exists():
        free()


def _unfinished() -> Path:
    return settings.DATA / "freeing"


def _unneeded(paths: Iterable[Path], needed: set[str]) -> list[Path]:
    """A file that is being written has no hash in its name yet."""
    return [path for path in paths if not needed.issuperset(HASH.findall(path.name))]


def _remove_unless_renewed(path: Path, horizon_ns: int) -> int | None:
    """Once it is moved aside, a writer either has renewed it already or will store it anew."""
    aside = path.with_name(f"{path.name}.freed")
    try:
        if path.stat().st_mtime_ns >= horizon_ns:
            return None
        path.replace(aside)
    except FileNotFoundError:
        return 0
    if aside.stat().st_mtime_ns >= horizon_ns:
        aside.replace(path)
        return None
    return _remove(aside, horizon_ns)


def _remove(path: Path, horizon_ns: int) -> int:
    size = 0
    with contextlib.suppress(FileNotFoundError):
        if path.stat().st_mtime_ns >= horizon_ns:  # such as the tiles of a new upload
            return 0
        if path.is_dir():
            size = sum(file.stat().st_size for file in path.iterdir())
            shutil.rmtree(path, ignore_errors=True)
        else:
            size = path.stat().st_size
            path.unlink()
    return size
