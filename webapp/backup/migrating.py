"""Migrating: one process at a time, and only once the embedded database has been copied."""

import contextlib
import sqlite3
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from ml.core.errors import InputError
from webapp.backup import schema
from webapp.database import installation
from webapp.health.logs import greet
from webapp.storage.folder import put_in_place

KEPT_COPIES = 3
_LOCK_NUMBER = zlib.crc32(b"mercek migrates")


def migrate(adopting: bool = False) -> None:
    """Bring the database up to this release, or refuse it."""
    if schema.pending_migrations() and not _create_tables():
        call_command("migrate", verbosity=0, skip_checks=True)
    (installation.adopt if adopting else installation.check)()


def _create_tables() -> bool:
    """Give an empty embedded database today's tables at once. Step by step takes far longer."""
    if not schema.is_embedded():
        return False
    with alone():
        if connection.introspection.table_names():
            return False
        record: Any = MigrationRecorder.Migration
        steps = schema.every_step()
        with connection.schema_editor() as editor:  # one transaction
            for table in (record, *schema.tables_at(steps).values()):
                if not table._meta.auto_created:  # those come with their owners
                    editor.create_model(table)
            record.objects.bulk_create(record(app=app, name=name) for app, name in steps)
    return True


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Wait until no other process migrates or restores. A process that dies lets go."""
    if schema.is_embedded():
        from filelock import FileLock

        with FileLock(settings.DATA / "migrating.lock", mode=0o600):
            yield
        return
    with connection.cursor() as cursor:  # while it is open, this thread keeps its connection
        cursor.execute("SET LOCAL lock_timeout = 0; SELECT pg_advisory_lock(%s)", [_LOCK_NUMBER])
        try:
            yield
        finally:
            if connection.connection and connection.is_usable():
                with connection.cursor() as last:
                    last.execute("SELECT pg_advisory_unlock(%s)", [_LOCK_NUMBER])


def keep_copy() -> None:
    """Copy an embedded database that holds data into `backups` in the data folder."""
    if not (schema.is_embedded() and schema.has_accounts()):
        return
    folder, state = settings.DATA / "backups", f"-at-{len(schema.applied())}.sqlite3"
    path = folder / f"before-migration-{timezone.now():%Y%m%dT%H%M%S}{state}"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        _copy_database(path)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot copy the database into {folder}: {error}. It must be migrated, and is not "
            "without a copy. Make room there, and start again."
        ) from error
    # One for each state, so that a migration that fails at every start pushes no good copy out.
    others = sorted(set(folder.glob("before-migration-*.sqlite3")) - {path}, reverse=True)
    kept = [copy for copy in others if not copy.name.endswith(state)][: KEPT_COPIES - 1]
    for copy in set(others) - set(kept):
        copy.unlink()
    greet(f"Mercek migrates its database, and has kept a copy as {path}", sys.stderr)


def _copy_database(path: Path) -> None:
    partial = path.with_name("copy.partial")
    partial.unlink(missing_ok=True)
    try:
        partial.touch(mode=0o600)
        with contextlib.closing(sqlite3.connect(partial)) as copy:
            connection.connection.backup(copy)
        put_in_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)
