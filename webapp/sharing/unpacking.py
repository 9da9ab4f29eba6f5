"""Making a new project of an archive, which is trusted in nothing."""

import contextlib
import hashlib
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Max

from ml.core import items, limits
from ml.core.catalogue import file_kinds
from ml.core.errors import InputError
from ml.core.jsontext import parse_json
from ml.formats.archives import Member as Packed
from ml.formats.archives import members
from ml.formats.kinds import kind_of
from webapp import store
from webapp.accounts.models import Member, Project, Role
from webapp.datasets.models import Item
from webapp.sharing import audit
from webapp.sharing.archive import FILES, FORMAT, MANIFEST, ROWS
from webapp.sharing.checking import Checker, Unknown
from webapp.sharing.named import HASH
from webapp.sharing.tables import insert
from webapp.storage import room

_WRONG = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


@store.storing()
def unpack(
    user: Any, archive: items.Item, folder: Path, then: Callable[[Project], None] = lambda _: None
) -> Project:
    """Make the whole project, owned by `user`, or change nothing.

    `folder` is for scratch files. `then` is called in the transaction, which it may fail.
    """
    packed = {member.name: member for member in members(archive)}
    if MANIFEST not in packed or ROWS not in packed:
        raise InputError(f"{archive.name} is not a Mercek project. Give what Export wrote.")
    with _refusing(archive.name):
        rows_sha256 = _read_manifest(archive.name, packed[MANIFEST])["rows_sha256"]
        if not room.has_room(sum(member.size for member in packed.values()), folder):
            raise InputError(f"The server's disk has no room for {archive.name}.")
        _unpack_one(packed[ROWS], folder / ROWS, rows_sha256)
        sizes = {}
        for name, member in packed.items():
            sha256 = name.removeprefix(FILES)
            if name.startswith(FILES) and HASH.fullmatch(sha256):
                sizes[sha256] = _unpack_one(member, folder / sha256, sha256)
        for sha256 in sizes if settings.S3_BUCKET else ():  # too slow to keep other writers waiting
            store.keep_file(folder / sha256, sha256)
        checker = Checker(user, folder, sizes)
        with transaction.atomic():
            insert(checker.rows())
            project = Project.objects.get(pk=checker.project_id)
            last = project.runs.aggregate(last=Max("number"))["last"] or 0
            project.last_run_number = max(project.last_run_number, last)
            project.save()
            Member.objects.create(project=project, user=user, role=Role.OWNER)
            audit.record(user, "project.import", archive.name, project)
            then(project)
            for sha256 in () if settings.S3_BUCKET else checker.used:
                store.move_in(folder / sha256, sha256)
    return project


@contextlib.contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except Unknown as error:
        raise InputError(f"{name} {error}") from error
    except InputError:
        raise
    except (*_WRONG, ValidationError, IntegrityError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{name} is damaged or was altered: {cause[:300]}. Export the project again."
        ) from error


def _read_manifest(name: str, member: Packed) -> dict[str, Any]:
    with member.open() as file:
        manifest = parse_json(file.read(limits.MANIFEST_BYTES))
    if manifest["mercek_project"] > FORMAT:
        raise InputError(
            f"{name} is from a newer Mercek: its format is {manifest['mercek_project']}, and this "
            f"one reads up to {FORMAT}. Upgrade this server."
        )
    return manifest


def _unpack_one(member: Packed, path: Path, sha256: str) -> int:
    digest = hashlib.sha256()
    with member.open() as source, path.open("wb") as file:
        while chunk := source.read(limits.MB):
            digest.update(chunk)
            file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
    if digest.hexdigest() != sha256:
        raise ValueError(f"{member.name} does not have its hash")
    return path.stat().st_size


def make_thumbnails(project: Project) -> None:
    """They are shared by hash and shown inline, so an archive's own could not be trusted."""
    from ml.formats.images import inspect_image

    rows = Item.objects.filter(dataset__project=project, info__thumbnail=True)
    pinned = {row.sha256: (row.kind, row.pinned()) for row in rows}
    for inputs in project.runs.values_list("inputs", flat=True).distinct():
        for entry in store.read_json(inputs):
            pinned.setdefault(entry["sha256"], (kind_of(entry["name"]) or "", entry))
    inspectors = {name: kind.inspect for name, kind in file_kinds().items()}
    for sha256, (kind, entry) in pinned.items():
        inspect: Any = inspect_image if kind == "image" else inspectors.get(kind)
        key = store.thumbnail_key(sha256)
        if inspect and not store.renew_key(key):
            with contextlib.suppress(InputError):
                if thumbnail := inspect(store.stored_item(**entry))[1]:
                    store.put(key, io.BytesIO(thumbnail))
