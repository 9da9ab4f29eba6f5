"""Locks that hold across web processes, and end with the process that holds them."""

import contextlib
import logging
import os
import signal
import threading
import time
import zlib
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

from ml.core.errors import InputError
from webapp.one_redis import Comparison

log = logging.getLogger(__name__)

HANDOVER_S = 2  # for the system to notice that the last holder has died
WATCH_S = 1
# Both ends give up a machine that has lost power within about ten seconds.
_KEEPALIVES = {"keepalives_idle": 4, "keepalives_interval": 2, "keepalives_count": 3}

_ALONE = (
    "Another web process is using this database. To run several, give every one of them the same "
    "MERCEK_REDIS_URL. Otherwise stop the other first."
)
_APART = (
    "Another web process of this database uses a different Redis, so the two could not hear each "
    "other's rigs. Give MERCEK_REDIS_URL the same server and database number everywhere. To move "
    "to another Redis, stop every web process first."
)

_here: dict[str, threading.Lock] = {}
_held: list[Any] = []


@contextlib.contextmanager
def one_at_a_time(name: str) -> Iterator[None]:
    """For work that is too long for a transaction."""
    with _here.setdefault(name, threading.Lock()), contextlib.ExitStack() as stack:
        if settings.DATABASE_URL:
            with connection.wrap_database_errors:
                session = stack.enter_context(_session())
                session.execute("SELECT pg_advisory_lock(%s)", [_key(name)])
        yield


def admit_web_process() -> None:
    """Without one Redis for all, a web process cannot see or steer a rig that is on another."""
    if settings.DATABASE_URL:
        redis = Comparison() if settings.REDIS_URL else None
        with connection.wrap_database_errors:
            if not (session := _claim()):
                raise InputError(_ALONE)
            if redis and _is_apart(redis, session):
                session.close()
                raise InputError(_APART)
        threading.Thread(target=_keep_claim, args=[session, redis], daemon=True).start()
        return
    lock = FileLock(settings.DATA / "serving.lock", mode=0o600, thread_local=False)
    try:
        _held.append(lock.acquire(HANDOVER_S))
    except Timeout:
        raise InputError(
            f"Another Mercek is already serving {settings.DATA}. Stop it, or name another folder "
            "with --data. Several web processes need MERCEK_DATABASE_URL and MERCEK_REDIS_URL."
        ) from None


def _key(name: str) -> int:
    return zlib.crc32(f"mercek {name}".encode())


def _session() -> Any:
    """A connection of its own, since Django's are shared and must hold no lock between uses."""
    database: Any = connection
    options = {"connect_timeout": 3, **_KEEPALIVES, **database.get_connection_params()}
    session = database.Database.connect(**options | {"autocommit": True})
    session.execute("".join(f"SET tcp_{name} = {n};" for name, n in _KEEPALIVES.items()))
    return session


def _claim() -> Any:
    """Those with Redis share the lock, and one without needs it alone."""
    session, deadline_s = _session(), time.monotonic() + HANDOVER_S
    query = f"SELECT pg_try_advisory_lock{'_shared' * bool(settings.REDIS_URL)}(%s)"
    while not session.execute(query, [_key("web")]).fetchone()[0]:
        if time.monotonic() > deadline_s:
            return session.close()
        time.sleep(0.1)
    return session


def _is_apart(redis: Comparison, session: Any) -> bool:
    """A process that is frozen never answers, and must not keep others from starting."""
    deadline_s = time.monotonic() + 3 * WATCH_S
    while (differs := redis.differs(session)) is None and time.monotonic() < deadline_s:
        time.sleep(0.1)
    return bool(differs)


def _keep_claim(session: Any, redis: Comparison | None) -> None:
    """PostgreSQL forgets its locks when it restarts, and Redis may have been away at the start."""
    database: Any = connection
    is_apart: bool | None = False
    while session and not is_apart:
        time.sleep(WATCH_S)
        with contextlib.suppress(database.Database.Error):
            if session.closed:
                session = _claim()
            elif redis:
                is_apart = redis.differs(session)
            else:
                session.execute("SELECT")
    log.error("%s This one is stopping.", _APART if is_apart else _ALONE)
    os.kill(os.getpid(), signal.SIGTERM)
