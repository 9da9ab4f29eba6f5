"""Django's SQLite backend, with connections that outlast a request."""

from typing import Any

from django.db.backends.sqlite3 import base, operations

from webapp.database import pool
from webapp.database.storable import json_text
from webapp.database.writing import OneWriter


class Operations(operations.DatabaseOperations):
    adapt_json_value = staticmethod(json_text)


class DatabaseWrapper(OneWriter, base.DatabaseWrapper):
    ops_class = Operations

    def begin(self) -> None:
        self.cursor().execute("BEGIN" if self.only_reading else "BEGIN IMMEDIATE")

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        return pool.take(str(self.settings_dict["NAME"])) or super().get_new_connection(conn_params)

    def close_if_unusable_or_obsolete(self) -> None:
        """Called as a request ends. Each has a new thread, which would read the schema anew."""
        if self.connection and not self.connection.in_transaction and not self.errors_occurred:
            pool.keep(str(self.settings_dict["NAME"]), self.connection)
            self.connection = None
        super().close_if_unusable_or_obsolete()

    def close(self) -> None:
        """The idle ones too, so that the file can be replaced."""
        super().close()
        pool.empty(str(self.settings_dict["NAME"]))
