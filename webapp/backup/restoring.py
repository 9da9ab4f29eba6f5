"""Making an empty database and file store into what a backup holds."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from ml.core.errors import InputError
from ml.formats.text import listed
from webapp import datafolder, store
from webapp.backup import checking, container, migrating, needs, rows, schema
from webapp.backup.container import FILES, ROWS, Manifest
from webapp.backup.schema import RESTORING
from webapp.backup.taking import Progress, Tally
from webapp.database import installation
from webapp.database.models import Installation
from webapp.datasets import reading
from webapp.exclusion import admit_web_process
from webapp.experiments import queue
from webapp.jobs import presence
from webapp.jobs.models import WorkerRecord
from webapp.sharing import imports
from webapp.storage.faults import StorageFault

# What a server writes by being started, before anyone has an account.
_UNUSED = ("auth_permission", "django_", "axes_", "database_", "jobs_", "storage_")
_CLAIM = "restoring"  # a stored file, which ties a half-filled store to its half-made database
_ELSEWHERE = "Restore into a new data folder, or a new database and bucket."


def restore(path: Path, progress: Progress = int) -> tuple[Manifest, Tally]:
    """Until it has ended, every other command refuses the database, and this one starts anew."""
    with container.opened(path) as file:
        _refuse_used()
        if schema.is_embedded():  # where a server that has no worker leaves no row
            admit_web_process()
        manifest, tally = checking.check(file, path, progress)
        with migrating.alone():
            _refuse_used()
            try:
                _begin()
                _refuse_small_disk(tally.size_bytes, path)
                _migrate_to(manifest.migrations)
                tally.rows = _unpack(file, path, manifest, progress)
                _migrate_to(None)
                _finish(manifest)
            except (OSError, DatabaseError, StorageFault) as error:
                raise InputError(
                    f"The restore stopped: {error}. Mend that, and run it again."
                ) from error
    return manifest, tally


def _refuse_used() -> None:
    schema.refuse_newer_database()
    resumed = schema.is_half_restored()
    if not resumed:
        _refuse_used_database()
    if not (resumed and installation.read_mark(_CLAIM) == _claim()):
        mark, ours = installation.read_mark(), _installation_id()
        if mark not in (None, ours) or next(_stored(), None):
            where = f"The bucket {settings.S3_BUCKET}" if settings.S3_BUCKET else settings.DATA
            raise InputError(f"{where} is not empty: it holds another's files. {_ELSEWHERE}")


def _refuse_used_database() -> None:
    there = set(connection.introspection.table_names())
    ours = {table._meta.db_table for table in schema.tables_at(schema.applied()).values()}
    used = there - ours - {MigrationRecorder.Migration._meta.db_table}
    with connection.cursor() as cursor:
        for name in (name for name in there & ours if not name.startswith(_UNUSED)):
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(name)} LIMIT 1")
            used |= {name} if cursor.fetchone() else set()
    if used:
        raise InputError(
            f"Nothing is restored, since {schema.place()} is not empty: it has "
            f"{listed(sorted(used), 3)}. {_ELSEWHERE}"
        )
    if WorkerRecord._meta.db_table in there and presence.alive().exists():
        raise InputError(f"Mercek is running on {schema.place()}. Stop it first.")


def _refuse_small_disk(size_bytes: int, path: Path) -> None:
    if not settings.S3_BUCKET and size_bytes > shutil.disk_usage(settings.DATA).free:
        raise InputError(
            f"The disk of {settings.DATA} has no room for the {size_bytes / 1e9:.1f} GB in {path}."
        )


def _stored() -> Iterator[str]:
    return chain.from_iterable(map(store.keys, needs.PREFIXES))


def _installation_id() -> str | None:
    if Installation._meta.db_table not in connection.introspection.table_names():
        return None
    return str(Installation.objects.values_list("pk", flat=True).first())


def _claim() -> str:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id FROM {RESTORING}")
        return cursor.fetchone()[0]


def _begin() -> None:
    """Mark both places as unfinished, then clear them of an earlier try or an unused server."""
    if not schema.is_half_restored():
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE {RESTORING} (id text)")
            cursor.execute(f"INSERT INTO {RESTORING} VALUES (%s)", [uuid.uuid4().hex])
    default_storage.save(_CLAIM, ContentFile(_claim().encode()))
    for key in chain([installation.MARK], _stored()):
        default_storage.delete(key)
    with connection.schema_editor() as editor:
        for name in set(connection.introspection.table_names()) - {RESTORING}:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(name)})


def _migrate_to(steps: list[schema.Step] | None) -> None:
    """None is this release's. Django's command could not stop at a step of every app."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    wanted = {step for step in steps or graph.nodes if step in graph.nodes}
    whole = executor.migration_plan(graph.leaf_nodes())
    plan = [(one, back) for one, back in whole if (one.app_label, one.name) in wanted]
    executor.migrate(graph.leaf_nodes(), plan)


def _unpack(file: IO[bytes], path: Path, manifest: Manifest, progress: Progress) -> int:
    """Every hash is checked again, since the file may have changed since it was first read."""
    count = 0
    with checking.refusing(path):
        for member in container.members(file):
            if member.name == ROWS:
                try:
                    tables = schema.tables_at(manifest.migrations)
                    count = rows.load(member, tables, manifest.counters)
                except (IntegrityError, ValidationError) as error:
                    raise ValueError(f"its rows do not fit together ({error})") from error
            elif member.name.startswith(FILES):
                key = member.name.removeprefix(FILES)
                default_storage.save(key, File(cast(Any, member)))
                if needs.is_damaged(key, member.sha256()):  # absent, it can be uploaded anew
                    default_storage.delete(key)
            progress(member.size)
    return count


def _finish(manifest: Manifest) -> None:
    emit_post_migrate_signal(0, False, connection.alias)
    if schema.is_embedded():  # with PostgreSQL the key is a variable, which is the administrator's
        datafolder.write_key(settings.DATA, manifest.secret_key)
    with transaction.atomic():
        _queue_again()
        installation.adopt()
        with connection.cursor() as cursor:
            if not schema.is_embedded():  # it drops nothing while checks are still to come
                cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
            cursor.execute(f"DROP TABLE {RESTORING}")
    with contextlib.suppress(OSError, StorageFault):
        default_storage.delete(_CLAIM)


def _queue_again() -> None:
    """Work that was under way starts anew, and the break is not counted against it."""
    workers = list(WorkerRecord.objects.values_list("pk", flat=True))
    for worker_id in (*workers, None):
        queue.hand_back(queue.running(worker_id), "The server was restored from a backup.")
        reading.hand_back(worker_id)
        imports.hand_back(imports.held_by(worker_id))
    WorkerRecord.objects.all().delete()
