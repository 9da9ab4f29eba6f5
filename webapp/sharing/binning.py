"""The bin. Deleting writes the rows into a stored file and then really deletes them."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import SET_NULL, Q, QuerySet

from webapp import store
from webapp.accounts import access
from webapp.accounts.models import Project, Role, Token
from webapp.datasets.models import Dataset, Upload
from webapp.experiments.models import UNFINISHED, Run, RunState, TrainedModel
from webapp.integrations import outbox
from webapp.rest import Conflict
from webapp.sharing import audit, disk, named
from webapp.sharing.models import Binned, CutLink, Invitation
from webapp.sharing.tables import (
    Row,
    Table,
    belonging,
    insert,
    is_counted,
    keys,
    rows_of,
    tables,
    write_row,
)
from webapp.storage import room

BINNED = (Project, Dataset, Run, TrainedModel)
# Nobody could see or revoke a token or a link while it lay in the bin.
ENDED = (Token, Invitation, Upload)


def readable(user: Any) -> QuerySet[Binned]:
    """What was deleted in their projects, and the deleted projects that they owned."""
    within = access.readable(Binned, user).values("pk")
    owned = Binned.objects.filter(owners=user).values("pk")
    return Binned.objects.filter(Q(pk__in=within) | Q(pk__in=owned)).order_by("-created")


# Django first collects what goes with the row, so nothing may be added in between.
@transaction.atomic
@room.spending_reserve()
def delete(user: Any, row: Any) -> None:
    """Delete it and log that. A project, dataset, run or model goes to the bin."""
    project, kind = getattr(row, "project", row), row._meta.verbose_name
    if isinstance(row, BINNED):
        _keep(user, row, None if row is project else project)
    audit.record(user, f"{kind}.delete", row, project)
    row.delete()


def _keep(user: Any, row: Any, project: Project | None) -> None:
    found = {table: rows for table, rows in belonging(row).items() if table not in ENDED}
    if not found[type(row)].exists():
        raise Conflict(f"{row} has been deleted already.")
    if Run in found:
        outbox.announce_end(found[Run].filter(state__in=UNFINISHED), RunState.CANCELLED)
    hashes = named.mentioned(found)
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as folder:
        path = Path(folder, "rows")
        with path.open("wb") as file:
            for table, values in rows_of(found):
                write_row(file, table, values)
        stored = {"rows": store.keep_file(path), "files": store.keep_json(sorted(hashes))}
    facts = {"kind": row._meta.verbose_name, "name": str(row), "original": row.pk}
    binned = Binned.objects.create(project=project, username=user.username, **facts, **stored)
    if project:
        CutLink.objects.bulk_create(_links_into(found, project))
    else:
        binned.owners.set(row.members.filter(role=Role.OWNER).values_list("user", flat=True))
    # Work that is under way may have read these rows, and be about to name their files.
    store.renew(hashes)


def _links_into(found: Mapping[Table, QuerySet], project: Project) -> Iterator[CutLink]:
    for label, table in tables().items():
        for key in keys(table):
            if key.remote_field.on_delete is SET_NULL and key.related_model in found:
                rows = table._base_manager.filter(**{f"{key.name}__in": found[key.related_model]})
                for pk, target in rows.values_list("pk", key.attname):
                    yield CutLink(
                        project=project, table=label, field=key.name, row=pk, target=target
                    )


@transaction.atomic
@room.spending_reserve()
def restore(user: Any, binned: Binned) -> None:
    """Put it back under the same ids, and tie its relations again."""
    if not Binned.objects.filter(pk=binned.pk).delete()[0]:
        raise Conflict(f"The {binned} is no longer in the bin.")
    insert(_without_loose_ends(binned))
    project = binned.project or Project.objects.get(pk=binned.original)
    for link in CutLink.objects.filter(project=project, table__in=tables()):
        table = tables()[link.table]
        target = table._meta.get_field(link.field).related_model._base_manager.filter(
            pk=link.target
        )
        row = table._base_manager.filter(pk=link.row)
        if target.exists() and row.exists():
            row.filter(**{link.field: None}).update(**{link.field: link.target})
            link.delete()
    audit.record(user, f"{binned.kind}.restore", binned.name, project)


def _stored_rows(binned: Binned) -> Iterator[tuple[Table, Row]]:
    """Tables and fields that an upgrade has taken away since are passed over."""
    names = {label: {f.attname for f in t._meta.concrete_fields} for label, t in tables().items()}
    with store.local_path(binned.rows).open("rb") as file:
        for label, row in map(json.loads, file):
            if label in names:
                yield tables()[label], {name: row[name] for name in names[label] & row.keys()}


def _without_loose_ends(binned: Binned) -> Iterator[tuple[Table, Row]]:
    back: set[tuple[Table, Any]] = set()

    @cache
    def exists(table: Table, pk: Any) -> bool:
        return is_counted(table) or table._base_manager.filter(pk=pk).exists()

    for table, row in _stored_rows(binned):
        pk = row[table._meta.pk.attname]
        for key in keys(table):
            target = (key.related_model, row.get(key.attname))
            if target[1] is None or target in back or exists(*target):
                continue
            if not key.null:
                if pk == str(binned.original):
                    raise Conflict(f"Its {key.verbose_name} is gone, so it cannot be restored.")
                break
            row[key.attname] = None
            if binned.project_id and key.related_model not in ENDED:
                link = {"table": table._meta.label_lower, "field": key.name, "target": target[1]}
                CutLink.objects.create(project_id=binned.project_id, row=pk, **link)
        else:
            if not is_counted(table):
                back.add((table, pk))
            yield table, row


def empty(user: Any, chosen: QuerySet[Binned]) -> int:
    """Delete those for good, and return the bytes that this frees."""
    with transaction.atomic():
        for binned in list(chosen):
            gone = Project(pk=binned.original, name=binned.name)
            audit.record(user, f"{binned.kind}.purge", binned.name, binned.project or gone)
            binned.delete()
        CutLink.objects.filter(project__binned=None).delete()
    return disk.free()
