"""Saying that work is under way, to every process that shares the database.

With PostgreSQL a lease is a row. With SQLite, whose processes share a machine, it is a locked
file, so that it costs no turn at the one write lock.
"""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import F
from django.db.models.functions import Now

from webapp.storage import marks
from webapp.storage.faults import StorageFault
from webapp.storage.models import Lease

STORING, HOLDING = "storing", "holding"
LOOK_S = 10
# Counted in looks and not in time, so that no lease runs out while the database is down.
LOOKS = 12

_OUT_OF_TURN = "/* out of turn */"
_TAKE = "INSERT INTO storage_lease (name) VALUES (%s)"
_RENEW = "UPDATE storage_lease SET missed = 0 WHERE name = %s"
_END = "DELETE FROM storage_lease WHERE name = %s"

_renewed: dict[str, float] = {}  # this process's rows, and when by its own clock
_guard = threading.Lock()
_renewer: threading.Thread | None = None


@contextlib.contextmanager
def lease(kind: str) -> Iterator[str]:
    """Take it outside any transaction, or others cannot see it."""
    name = f"{kind}-{uuid.uuid4().hex}"
    with marks.marking(settings.SCRATCH / name) if _is_one_machine() else _row(name):
        yield name


def under_way() -> set[str]:
    if _is_one_machine():
        paths = [path for kind in (STORING, HOLDING) for path in settings.SCRATCH.glob(f"{kind}-*")]
        return {path.name for path in paths if marks.is_live(path)}
    return set(Lease.objects.values_list("name", flat=True))


def is_held() -> bool:
    return any(name.startswith(HOLDING) for name in under_way())


def end_abandoned() -> None:
    if not _is_one_machine() and Lease.objects.exists():
        due = Lease.objects.filter(looked__lte=Now() - timedelta(seconds=LOOK_S))
        due.update(missed=F("missed") + 1, looked=Now())
        Lease.objects.filter(missed__gte=LOOKS).delete()


def _is_one_machine() -> bool:
    return connection.vendor == "sqlite"


@contextlib.contextmanager
def _row(name: str) -> Iterator[None]:
    global _renewer

    def confirm() -> None:
        """A process that was frozen or cut off must not go on as if its files were safe."""
        if (now := time.time()) - _renewed[name] > LOOKS * LOOK_S / 2:
            if not _out_of_turn(_RENEW, name):
                raise StorageFault("the server was out of touch for too long")
            _renewed[name] = now

    def checked(execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
        if not str(sql).startswith(_OUT_OF_TURN):
            confirm()
        return execute(sql, *rest)

    _out_of_turn(_TAKE, name)
    with _guard:
        _renewed[name] = time.time()
        if _renewer is None or not _renewer.is_alive():
            _renewer = threading.Thread(target=_renew_forever, daemon=True)
            _renewer.start()
    try:
        with connection.execute_wrapper(checked):
            yield
            confirm()
    finally:
        with _guard:
            del _renewed[name]
        with contextlib.suppress(DatabaseError):  # then it runs out
            _out_of_turn(_END, name)


def _out_of_turn(sql: str, name: str) -> int:
    """The comment takes it past the queue of writers, where a slider or a Stop must not wait."""
    with connection.cursor() as cursor:
        cursor.execute(f"{_OUT_OF_TURN} {sql}", [name])
        return cursor.rowcount


def _renew_forever() -> None:
    while True:
        time.sleep(LOOK_S)
        with contextlib.suppress(DatabaseError), contextlib.closing(connection):
            for name in list(_renewed):
                began = time.time()
                if _out_of_turn(_RENEW, name):
                    with _guard:
                        if name in _renewed:
                            _renewed[name] = began
