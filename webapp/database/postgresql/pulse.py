"""A frozen process must not keep the write lock, and a slow one must not lose it.

The server ends a transaction that is silent for too long. So a thread speaks for this process's
writer while that is busy with something else.
"""

import contextlib
import threading
import time
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

FROZEN_AFTER_S = 15.0  # sooner than the writers behind it give up

_writer: Any = None
_thread: threading.Thread | None = None


def limit_sql() -> str:
    return f"SET LOCAL idle_in_transaction_session_timeout = {FROZEN_AFTER_S * 1000:.0f}"


def keep(connection: Any) -> None:
    """Name the connection that has the lock, or None. Only the thread with the turn calls it."""
    global _writer, _thread
    _writer = connection
    if _thread is None or not _thread.is_alive():
        _thread = threading.Thread(target=_beat, name="database pulse", daemon=True)
        _thread.start()


def _beat() -> None:
    while True:
        before = _writer
        time.sleep(FROZEN_AFTER_S / 5)
        if before and before is _writer:
            with contextlib.suppress(psycopg.Error):  # the writer is about to learn of it
                if before.info.transaction_status == TransactionStatus.INTRANS:
                    before.execute("")
