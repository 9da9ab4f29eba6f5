"""Django's PostgreSQL backend, with one writer at a time and a few shared connections.

A thread has a connection only while it has a cursor or a transaction open. So a request that waits
holds none, and nothing may be left in a session: not a SET, a LISTEN or a session's lock.
"""

import selectors
import threading
import weakref
from collections.abc import Callable
from typing import Any

from django.db import InternalError
from django.db.backends import utils
from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

from webapp.database import pool
from webapp.database.configuration import WRITE_WAIT_S
from webapp.database.outage import Busy
from webapp.database.postgresql import dialect, pulse
from webapp.database.writing import OneWriter

CONNECTIONS = pool.IDLE_MOST
CONNECTION_WAIT_S = 10

_LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'mercek')})"
# A host that has gone silent is given up within seconds. The URL's own options come first.
_LINK = {
    **{"connect_timeout": 3, "tcp_user_timeout": 5000, "application_name": "mercek"},
    **{"keepalives_idle": 2, "keepalives_interval": 1, "keepalives_count": 3},
}

_places = threading.BoundedSemaphore(CONNECTIONS)


class _Returning:
    """For a cursor: the last to close gives the connection back."""

    def close(self: Any) -> None:
        try:
            self.cursor.close()
        finally:
            self.db.cursors.discard(self)
            self.db.give_back()


class Cursor(_Returning, utils.CursorWrapper):
    pass


class DebugCursor(_Returning, base.CursorDebugWrapper):
    pass


class DatabaseWrapper(OneWriter, base.DatabaseWrapper):
    data_types = dialect.DATA_TYPES
    data_types_suffix = dialect.SUFFIXES
    operators = dialect.OPERATORS
    ops_class = dialect.Operations
    SchemaEditorClass = dialect.SchemaEditor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.cursors: weakref.WeakSet[Any] = weakref.WeakSet()
        self._connecting = False

    def begin(self) -> None:
        if self.only_reading:
            sql = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        else:
            sql = f"BEGIN; {pulse.limit_sql()}; {_LOCK}"
        with self.cursor() as cursor:
            cursor.execute(sql)
        if not self.only_reading:
            pulse.keep(self.connection)

    def end_turn(self) -> None:
        if self._has_turn:
            pulse.keep(None)
        super().end_turn()

    def write_alone(self, execute: Callable, *statement: Any) -> Any:
        """The lock and the statement go in one message, which is one transaction."""
        sql, params, many, context = statement
        cursor = context["cursor"]
        self.cursors.discard(cursor)  # so that it waits without a connection
        self.take_turn()
        try:
            if self.connection is None:
                self.ensure_connection()
                cursor.cursor = self.create_cursor()
            self.cursors.add(cursor)
            if many:
                with self.wrap_database_errors, self.connection.transaction():
                    self.connection.execute(_LOCK)
                    return execute(*statement)
            result = execute(f"{_LOCK}; {sql}", params, many, context)
            cursor.nextset()
            return result
        finally:
            self.end_turn()

    def _commit(self) -> None:
        if self._status() == TransactionStatus.INERROR:  # COMMIT would roll back without a word
            raise InternalError("A query failed in this atomic block, and its error was caught.")
        super()._commit()

    def set_autocommit(self, *args: Any, **kwargs: Any) -> None:
        """Django calls it as an atomic block ends."""
        super().set_autocommit(*args, **kwargs)
        self.give_back()

    def get_autocommit(self) -> bool:
        """Without taking a connection to ask."""
        return self.connection is None or self.autocommit

    def connect(self) -> None:
        self._connecting = True
        try:
            super().connect()
        finally:
            self._connecting = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not _places.acquire(timeout=CONNECTION_WAIT_S):
            raise Busy(f"All {CONNECTIONS} connections were in use for {CONNECTION_WAIT_S} s.")
        try:
            self._source = self._name()
            connection = self._reused() or self._opened(conn_params)
        except BaseException:
            _places.release()
            raise
        # Also called if the thread ends without closing it.
        self._leave_place = weakref.finalize(self, _places.release)
        return connection

    def _reused(self) -> Any:
        while connection := pool.take(self._source):
            # An idle connection has something to read only if the server has closed it.
            with selectors.DefaultSelector() as selector:
                selector.register(connection.fileno(), selectors.EVENT_READ)
                if not selector.select(0):
                    return connection
            connection.close()
        return None

    def _opened(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(_LINK | conn_params | {"autocommit": True})
        connection.execute(  # each query must see what the lock's last holder committed
            f"SET lock_timeout = {WRITE_WAIT_S * 1000};"
            "SET default_transaction_isolation = 'read committed'"
        )
        return connection

    def give_back(self) -> None:
        if self.cursors or self.in_atomic_block or self._connecting or not self.autocommit:
            return
        if self._status() == TransactionStatus.IDLE:
            pool.keep(self._source, self.connection)
            self.connection = None
            self._leave_place()
        elif self._status() == TransactionStatus.UNKNOWN:  # lost
            self.close()

    before_waiting = give_back

    def close_if_unusable_or_obsolete(self) -> None:
        self.give_back()
        super().close_if_unusable_or_obsolete()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self.cursors.clear()
            self._leave_place()

    def close_pool(self) -> None:
        pool.empty(self._name())

    def _name(self) -> str:
        return "{USER}@{HOST}:{PORT}/{NAME}".format(**self.settings_dict)

    def _status(self) -> TransactionStatus | None:
        return self.connection and self.connection.info.transaction_status

    def _prepare_cursor(self, cursor: Any) -> Any:
        self.validate_thread_sharing()
        wrapped = (DebugCursor if self.queries_logged else Cursor)(cursor, self)
        self.cursors.add(wrapped)
        return wrapped
