"""What both backends share: writers go one at a time, and readers never wait.

An atomic block holds the database's write lock from its start, and so does a lone INSERT, UPDATE
or DELETE. So whatever a block has read stays true until it commits, and ids are committed in order.
"""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

from django.db import connection, transaction

from webapp.database.configuration import WRITE_WAIT_S
from webapp.database.outage import Busy
from webapp.database.storable import storable

_WRITES = re.compile(r"\s*(INSERT|UPDATE|DELETE)\b", re.IGNORECASE)

# A process's threads queue here. At SQLite's own lock they would sleep and retry in no order, and
# at PostgreSQL's each would keep a connection from the readers.
_turn = threading.Lock()


class OneWriter:
    """For a `DatabaseWrapper`, which gives `begin` and may give `write_alone`."""

    only_reading = False
    _has_turn = False

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._execute)

    def before_waiting(self) -> None:
        """Called when another thread has the turn."""

    def take_turn(self) -> None:
        if not _turn.acquire(blocking=False):
            self.before_waiting()
            if not _turn.acquire(timeout=WRITE_WAIT_S):
                raise Busy(f"Another writer has held the database for {WRITE_WAIT_S} s.")
        self._has_turn = True

    def end_turn(self) -> None:
        if self._has_turn:
            self._has_turn = False
            _turn.release()

    def _start_transaction_under_autocommit(self: Any) -> None:
        if not self.only_reading:
            self.take_turn()
        try:
            self.begin()
        except BaseException:
            self.close()
            raise

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]  # if it fails, Django rolls back
        self.end_turn()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self.end_turn()

    def close(self) -> None:
        try:
            super().close()  # type: ignore[misc]
        finally:
            self.end_turn()

    def _execute(
        self: Any, execute: Callable, sql: Any, params: Any, many: bool, context: Any
    ) -> Any:
        params = storable(list(params) if many else params)
        if self.in_atomic_block or not (isinstance(sql, str) and _WRITES.match(sql)):
            return execute(sql, params, many, context)
        return self.write_alone(execute, sql, params, many, context)

    def write_alone(self, execute: Callable, *statement: Any) -> Any:
        self.take_turn()
        try:
            return execute(*statement)
        finally:
            self.end_turn()


@contextlib.contextmanager
def one_moment() -> Iterator[None]:
    """A transaction that only reads, and sees no later change. It keeps no writer waiting."""
    database: Any = connection
    usual, database.only_reading = database.only_reading, True
    try:
        with transaction.atomic():
            yield
    finally:
        database.only_reading = usual
