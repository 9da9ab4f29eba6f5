"""A process's connections that are open and not in use."""

import os
import threading
from typing import Any

IDLE_MOST = 10

_idle: dict[tuple[int, str], list[Any]] = {}
_lock = threading.Lock()


def take(database: str) -> Any | None:
    """The one used last, whose caches are the warmest."""
    with _lock:
        idle = _idle.get((os.getpid(), database))  # a forked child must not use its parent's
        return idle.pop() if idle else None


def keep(database: str, connection: Any) -> None:
    with _lock:
        idle = _idle.setdefault((os.getpid(), database), [])
        if len(idle) < IDLE_MOST:
            idle.append(connection)
            return
    connection.close()


def empty(database: str) -> None:
    while connection := take(database):
        connection.close()
