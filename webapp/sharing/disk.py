"""Freeing whatever no row needs, safely beside work on any machine.

A round dooms the files that no row names, waits for all work that had begun by then, looks at the
rows again, and removes what is still doomed and unnamed. Work that begins later spares a file
before it relies on it. Removing and sparing are transactions, so one of them comes first.
"""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Sum
from django.utils import timezone

from webapp import store
from webapp.datasets import waiting
from webapp.datasets.models import Upload
from webapp.sharing import named
from webapp.sharing.models import Import
from webapp.sharing.named import HASH
from webapp.storage import copies, eviction, leases, room
from webapp.storage.models import Doomed, Freeing

log = logging.getLogger(__name__)

RETRY_S = 10
SWEEP_S = 3600
WEIGH_CACHE_S = 600  # that means looking at every file in it
PATIENCE_S = 2  # for other work to end, before the rest is left to a worker
BATCH = 200  # other writers wait while a batch is removed

_BY_HASH = ("blobs/", "thumbnails/")
_sweep_at = _weigh_at = 0.0


def free() -> int:
    """Remove unneeded files, with their thumbnails, tiles and features.

    Returns their bytes, with those that a worker will remove once other work has ended.
    """
    freeing = _doom((*_BY_HASH, store.PARTS))
    if freeing is None:
        return 0
    own = store.own_work.get()
    idle = {work.lease for work in own[-1:] if not work.has_stored}
    _note_work(freeing, but=idle)
    others = set(freeing.waits_for or ()) - {work.lease for work in own}
    deadline = time.monotonic() + PATIENCE_S
    while others & leases.under_way() and time.monotonic() < deadline and not leases.is_held():
        time.sleep(0.05)
    return _finish(freeing) + (freeing.doomed.aggregate(sum=Sum("size"))["sum"] or 0) + _forget()


def finish_freeing() -> None:
    """A worker's duty: go on with rounds that had to wait, and sweep up parts that no row names."""
    global _sweep_at
    leases.end_abandoned()
    if time.monotonic() >= _sweep_at:
        _doom([store.PARTS])
        _sweep_at = time.monotonic() + SWEEP_S
        store.backend.drop_drafts()
    for freeing in Freeing.objects.filter(finished=None):
        if freeing.waits_for is None:
            _note_work(freeing)
        _finish(freeing)


def start_tidying() -> None:
    """For a web process that has no worker to look after its data folder."""

    def repeat() -> None:
        while True:
            try:
                with contextlib.closing(connection):
                    tidy_machine()
            except Exception as error:  # such as an outage: go on once it passes
                log.warning("The data folder could not be tidied: %s", error)
            time.sleep(RETRY_S)

    threading.Thread(target=repeat, daemon=True).start()


def tidy_machine() -> None:
    global _weigh_at
    room.keep_reserve()
    copies.trim()
    if time.monotonic() >= _weigh_at or not room.has_room(2 * settings.DISK_RESERVE_BYTES):
        eviction.trim(eviction.cached(), settings.CACHE_BYTES)
        _weigh_at = time.monotonic() + WEIGH_CACHE_S
    _forget()


def make_room_for_waiting() -> None:
    """A worker's duty: give up copies, tiles and features, if that lets it read a waiting file."""
    for table in (Upload, Import):
        if needed := waiting.least_needed(table.objects.all()):
            paths = [*copies.every(), *eviction.cached()]
            if room.has_room(needed - sum(e.size for e in eviction.entries(paths) if e.may_go)):
                eviction.trim(paths, math.inf, needed)


def _is_needed(keys: Iterable[str]) -> Callable[[str], bool]:
    """By the rows as they are now."""
    parts = named.parts()
    hashes = named.hashes() if any(key.startswith(_BY_HASH) for key in keys) else set()
    return lambda key: (
        key in parts if key.startswith(store.PARTS) else hashes.issuperset(HASH.findall(key))
    )


def _doom(prefixes: Iterable[str]) -> Freeing | None:
    sizes = {key: size for prefix in prefixes for key, size in store.backend.sizes(prefix)}
    is_needed = _is_needed(sizes)
    if not (keys := [key for key in sizes if not is_needed(key)]):
        return None
    with transaction.atomic():
        freeing = Freeing.objects.create(has_blobs=any(key.startswith(_BY_HASH) for key in keys))
        rows = (Doomed(key=key, size=sizes[key], freeing=freeing) for key in keys)
        Doomed.objects.bulk_create(rows, BATCH, ignore_conflicts=True)
    return freeing


def _note_work(freeing: Freeing, but: Iterable[str | None] = ()) -> None:
    """Only after the dooming is committed: work that is not on this list is sure to see that."""
    freeing.waits_for = sorted(leases.under_way().difference(but))
    Freeing.objects.filter(pk=freeing.pk).update(waits_for=freeing.waits_for)


def _finish(freeing: Freeing) -> int:
    if leases.under_way().intersection(freeing.waits_for or ()) or leases.is_held():
        return 0
    keys = list(freeing.doomed.values_list("key", flat=True))
    is_needed, freed = _is_needed(keys), 0
    unneeded = (key for key in keys if not is_needed(key))
    while batch := list(islice(unneeded, BATCH)):
        store.backend.exists(batch[0])  # so that an outage shows before any writer is kept waiting
        with transaction.atomic():
            if leases.is_held():
                return freed
            doomed = freeing.doomed.filter(key__in=batch)
            if sizes := dict(doomed.values_list("key", "size")):
                store.backend.delete_all(list(sizes))
                doomed.delete()
        freed += sum(sizes.values())
    with transaction.atomic():
        freeing.doomed.all().delete()
        this = Freeing.objects.filter(pk=freeing.pk)
        if freeing.has_blobs:
            if this.update(finished=timezone.now()):
                Freeing.objects.exclude(finished=None).exclude(pk=freeing.pk).delete()
        else:
            this.delete()
    return freed


def _forget() -> int:
    """Remove this machine's copies, tiles and features of freed files, once for each round."""
    last = Freeing.objects.exclude(finished=None).values_list("pk", "finished").first()
    seen = settings.FEATURE_CACHE / "freed"
    if last is None or (seen.exists() and seen.read_text() == str(last)):
        return 0
    cached = [*copies.every(), *eviction.cached()]
    needed = named.hashes() if cached else set()
    # Features that are kept by a hash of several things cannot be traced to a file. They go too,
    # and are computed again when wanted. A file that is being written has no hash in its name yet.
    freed = sum(_remove(path) for path in cached if not needed.issuperset(HASH.findall(path.name)))
    with contextlib.suppress(OSError):
        seen.write_text(str(last))
    return freed


def _remove(path: Path) -> int:
    size = sum(entry.size for entry in eviction.entries([path]))
    eviction.remove(path)
    return 0 if path.is_relative_to(copies.folder()) else size  # the original is counted
