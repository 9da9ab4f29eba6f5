"""Which migrations a database has had, and what its tables were like at that point."""

import contextlib
import sqlite3
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from ml.core.errors import InputError
from ml.formats.text import listed
from webapp.database import installation
from webapp.sharing.tables import Table

Step = tuple[str, str]  # an app, and the name of one of its migrations

# This table exists from a restore's first write until its last, whatever the schema in between.
RESTORING = "mercek_restoring"


def is_embedded() -> bool:
    return connection.vendor == "sqlite"


def place() -> str:
    """The database, for a message. Its address may hold a password."""
    name = connection.settings_dict["NAME"]
    return f"the data folder {settings.DATA}" if is_embedded() else f"the database {name}"


def applied() -> list[Step]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def pending_migrations() -> int:
    """Refuses a database that migrating could not make usable."""
    refuse_unusable()
    executor = MigrationExecutor(connection)
    return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@cache
def _release() -> MigrationLoader:
    return MigrationLoader(None)


def every_step() -> list[Step]:
    return list(_release().disk_migrations)


def tables_at(steps: Iterable[Step]) -> dict[str, Table]:
    """Every table by label, Django's own too, as those migrations left it."""
    loader = _release()
    state = loader.project_state([step for step in steps if step in loader.graph.nodes])
    every = state.apps.get_models(include_auto_created=True)
    return {
        table._meta.label_lower: table
        for table in sorted(every, key=lambda table: table._meta.label_lower)
        if table._meta.can_migrate(connection)
    }


def refuse_newer(steps: Iterable[Step], what: str) -> None:
    loader = _release()
    replaced = {old for squashed in loader.replacements.values() for old in squashed.replaces}
    if unknown := set(steps) - set(loader.disk_migrations) - replaced:
        names = listed(sorted(".".join(step)[:100] for step in unknown))
        raise InputError(
            f"{what} was written by a newer Mercek, and is left as it is: this one does not know "
            f"the migrations {names}. Upgrade Mercek to use it."
        )


def refuse_newer_database() -> None:
    installation.reach()
    if is_embedded():
        refuse_newer(_peek(Path(connection.settings_dict["NAME"])), f"The data in {place()}")
    refuse_newer(applied(), f"The data in {place()}")


def _peek(path: Path) -> list[Step]:
    """Django's connection writes even if only read from: it folds the log in as it closes."""
    # Without a log, a read-only connection would leave an empty one behind.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            return database.execute("SELECT app, name FROM django_migrations").fetchall()
    except sqlite3.Error:  # it is new, or in use: the usual connection decides
        return []


def is_half_restored() -> bool:
    return RESTORING in connection.introspection.table_names()


def refuse_unusable() -> None:
    refuse_newer_database()
    if is_half_restored():
        raise InputError(
            f"A restore into {place()} has not finished. "
            "Wait for it, or if it was stopped, run `mercek restore` again."
        )


def refuse_absent() -> None:
    refuse_unusable()
    if not applied():
        raise InputError(
            f"There is no Mercek in {place()}. Give this command the server's own "
            "--data or MERCEK_* variables."
        )


def has_accounts() -> bool:
    """Accounts are never deleted, and all else is made by one."""
    if "accounts_user" not in connection.introspection.table_names():
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM accounts_user LIMIT 1")
        return cursor.fetchone() is not None
