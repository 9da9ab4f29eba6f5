"""What a project's archive holds, and writing one. docs/sharing.md gives the format."""

import contextlib
import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import IO, Any

from django.conf import settings
from django.http import HttpResponseBase
from django.utils.text import slugify

from ml.core import limits
from ml.core.errors import InputError
from webapp import downloads, store
from webapp.accounts.models import Project, User
from webapp.database.writing import one_moment
from webapp.datasets.models import Item, Rejection
from webapp.experiments.models import Run, TrainedModel
from webapp.sharing.tables import Row, Table, belonging, keys, rows_of, write_row

FORMAT = 1
MANIFEST, ROWS, FILES = "mercek.json", "rows.jsonl", "files/"

# A table is carried with all its fields but those that are left out. A test fails for a table
# that is in neither list, and for a carried field that looks like a secret.
CARRIED = {
    "accounts": "project",
    "crops": "drawing station",
    "datasets": "dataset item label edit mark suggestion column rejection",
    "experiments": "experiment sweep run metric event trainedmodel",
    "maps": "sheet",
    "radar": "pick",
    "rigs": "rig rig_sessions",
}
LEFT_OUT = {
    "accounts.member": "people belong to a server",
    "accounts.token": "a secret",
    "crops.station.token": "a secret",
    "datasets.upload": "not a file of the dataset yet",
    "experiments.run.worker": "a process of this server",
    "rigs.owedstop": "on its way to a rig of this server",
    "rigs.rig.dials": "counted by this server",
    "rigs.rig.keeper": "a process of this server",
    "rigs.rig.kept_until": "a process of this server",
    "rigs.rig.revision": "counted by this server",
    "rigs.rig.token_sha256": "a secret",
    "sharing.binned": "deleted",
    "sharing.binned_owners": "deleted",
    "sharing.cutlink": "deleted",
    "sharing.invitation": "a secret",
}


def is_carried(table: Table) -> bool:
    return table._meta.model_name in CARRIED.get(table._meta.app_label, "").split()


def carried_fields(table: Table) -> dict[str, Any]:
    label, fields = table._meta.label_lower, table._meta.concrete_fields
    return {field.attname: field for field in fields if f"{label}.{field.name}" not in LEFT_OUT}


def pinned_files(table: Table, row: Row) -> list[dict[str, Any]]:
    """The stored files that a row names, each with a `sha256` and perhaps a `size` and `sides`."""
    if table is Run:
        files = [*row["param_files"].values(), *row["outputs"].values()]
        return [{"sha256": row["inputs"]}, *files]
    return [row] if table in (Item, TrainedModel) or (table is Rejection and row["sha256"]) else []


def with_sides(files: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for file in files:
        yield file
        yield from with_sides(list((file.get("sides") or {}).values()))


def export(project: Project) -> HttpResponseBase:
    with contextlib.ExitStack() as stack:
        rows = stack.enter_context(tempfile.TemporaryFile(dir=settings.SCRATCH))
        hashes = _write_rows(project, rows)
        _check_size(project, hashes, rows.tell())
        rows.seek(0)
        manifest = {"mercek_project": FORMAT, "mercek": version("mercek"), "name": project.name}
        manifest["rows_sha256"] = hashlib.file_digest(rows, "sha256").hexdigest()
        rows.seek(0)
        stack.pop_all()  # the download closes it
    made: dict[str, Any] = {MANIFEST: json.dumps(manifest).encode(), ROWS: rows}
    name = f"{slugify(project.name, allow_unicode=True) or 'project'}.mercek.zip"
    return downloads.archive(made | {FILES + sha256: sha256 for sha256 in sorted(hashes)}, name)


def _write_rows(project: Project, file: IO[bytes]) -> set[str]:
    hashes: set[str] = set()
    lists: set[str] = set()
    found = {table: rows for table, rows in belonging(project).items() if is_carried(table)}
    with one_moment():
        names = dict(User.objects.values_list("pk", "username"))
        writers = {table: _carrier(table, names) for table in found}
        for table, row in rows_of(found):
            write_row(file, table, writers[table](row))
            hashes.update(one["sha256"] for one in with_sides(pinned_files(table, row)))
            if table is Run:
                lists.add(row["inputs"])
    for listing in lists:
        hashes.update(one["sha256"] for one in with_sides(store.read_json(listing)))
    return hashes


def _carrier(table: Table, usernames: dict[Any, str]) -> Callable[[Row], Row]:
    fields = carried_fields(table)
    people = [key.attname for key in keys(table) if key.related_model is User]
    return lambda row: {n: usernames.get(row[n]) if n in people else row[n] for n in fields}


def _check_size(project: Project, hashes: set[str], rows_bytes: int) -> None:
    size = rows_bytes + store.total_size(hashes)
    if len(hashes) + 2 > limits.ARCHIVE_MEMBERS or size > limits.ARCHIVE_BYTES:
        raise InputError(
            f"{project} has over {limits.ARCHIVE_MEMBERS:,} files or "
            f"{limits.ARCHIVE_BYTES // limits.GB} GB, which no server would import. "
            "Copy the data folder instead."
        )
