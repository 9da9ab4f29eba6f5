"""Every row of the database as lines of JSON, which mean the same to both databases."""

import gzip
import json
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from operator import itemgetter
from typing import IO, Any, NamedTuple

from django.db import DataError, connection, transaction

from ml.core.errors import InputError
from webapp.backup import schema
from webapp.database.writing import one_moment
from webapp.sharing.tables import BATCH, Row, Table, is_counted, write_row

# Leases and rounds of freeing are about processes and files that a restored server does not have.
_LEFT_OUT = "storage."


class Dumped(NamedTuple):
    migrations: list[schema.Step]
    counters: dict[str, int]
    rows: int


def dump(file: IO[bytes]) -> Dumped:
    """As they were at one moment, whichever migrations the database has had."""
    tables, count = schema.tables_at(steps := schema.applied()), 0
    with one_moment(), gzip.GzipFile("", "wb", 1, file) as packed:
        if schema.applied() != steps:
            raise InputError("The database is being migrated. Try again when that has ended.")
        lines: Any = packed
        for table in (tables[label] for label in tables if not label.startswith(_LEFT_OUT)):
            for row in table._base_manager.order_by("pk").values().iterator(BATCH):
                write_row(lines, table, row)
                count += 1
        counters = {label: _counter(table) for label, table in tables.items() if is_counted(table)}
    return Dumped(steps, counters, count)


def read(file: Any) -> Iterator[tuple[str, Row]]:
    with gzip.GzipFile("", "rb", fileobj=file) as lines:
        yield from map(json.loads, lines)


@transaction.atomic
def load(file: Any, tables: Mapping[str, Table], counters: Mapping[str, int]) -> int:
    """Into tables that are as they were at the dump. Relations are checked at the commit."""
    count = 0
    with connection.cursor() as cursor:
        for table in tables.values():  # a migration may have made rows, which the dump has too
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table._meta.db_table)}")
    for label, own in groupby(read(file), itemgetter(0)):
        table = tables[label]
        fields = table._meta.concrete_fields
        size = min(BATCH, connection.ops.bulk_batch_size(fields, [None] * BATCH))
        while batch := [table(**row) for _, row in islice(own, size)]:
            try:  # bulk_create cannot be told `raw`, and would set each `created` to now
                table._base_manager._insert(batch, fields, raw=True)
            except DataError as error:
                raise InputError(
                    f"This database cannot hold a value in {label}: {error}. "
                    "Change it in the old installation, and take a new backup."
                ) from error
            count += len(batch)
    for label, last in counters.items():
        _set_counter(tables[label], last)
    return count


def _counter(table: Table) -> int:
    with connection.cursor() as cursor:
        if schema.is_embedded():
            name = table._meta.db_table
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [name])
        else:
            sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(sql, [table._meta.db_table, table._meta.pk.column])
        return cursor.fetchone()[0] or 0


def _set_counter(table: Table, last: int) -> None:
    """So that the id of a deleted row is not given out again: clients hold some as cursors."""
    name = table._meta.db_table
    with connection.cursor() as cursor:
        if schema.is_embedded():
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [name])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [name, last])
        elif last:
            sql = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(sql, [name, table._meta.pk.column, last])
