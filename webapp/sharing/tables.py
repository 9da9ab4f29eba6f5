"""Which rows go with a row, as the models' own relations say, and how they are written down."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cache, reduce
from graphlib import TopologicalSorter
from itertools import groupby, islice
from operator import itemgetter, or_
from typing import IO, Any

from django.apps import apps
from django.db import connection
from django.db.models import CASCADE, AutoField, Model, Q, QuerySet

from webapp.experiments.models import UNFINISHED, Run, RunState

Table = Any  # a model class
Row = dict[str, Any]  # by the fields' attribute names

BATCH = 500
INTERRUPTED = "It had not finished when it was deleted or exported. Run it again."


@cache
def tables() -> dict[str, Table]:
    """Ours by label, with those of many-to-many relations, each after those that it names."""
    every = apps.get_models(include_auto_created=True)
    ours = [table for table in every if table.__module__.startswith("webapp.")]
    named = {table: [key.related_model for key in keys(table)] for table in ours}
    ordered = TopologicalSorter(named).static_order()
    return {table._meta.label_lower: table for table in ordered if table in named}


def keys(table: Table) -> list[Any]:
    return [field for field in table._meta.concrete_fields if field.is_relation]


def is_counted(table: Table) -> bool:
    """Its ids only give its rows an order, so the database makes new ones."""
    return isinstance(table._meta.pk, AutoField)


def belonging(root: Model) -> dict[Table, QuerySet]:
    """The row, and all that deleting it would delete."""
    found = {type(root): type(root)._base_manager.filter(pk=root.pk)}
    for table in tables().values():
        within = [
            Q(**{f"{key.name}__in": found[key.related_model]})
            for key in keys(table)
            if key.remote_field.on_delete is CASCADE and key.related_model in found
        ]
        if within:
            found[table] = table._base_manager.filter(reduce(or_, within))
    return found


def rows_of(found: Mapping[Table, QuerySet]) -> Iterator[tuple[Table, Row]]:
    for table, rows in found.items():
        for row in rows.order_by("pk").values().iterator():
            if table is Run and row["state"] in UNFINISHED:
                row |= {"state": RunState.CANCELLED, "error": INTERRUPTED, "worker_id": None}
                row["finished"] = row["started"] or row["created"]
            yield table, row


def write_row(file: IO[bytes], table: Table, row: Row) -> None:
    def spelt(value: Any) -> str:  # Django's encoder would round times to milliseconds
        return value.isoformat() if isinstance(value, date) else str(value)

    file.write(json.dumps([table._meta.label_lower, row], default=spelt).encode() + b"\n")


def insert(rows: Iterable[tuple[Table, Row]]) -> None:
    """Add rows, given in the order of `tables()`, with the times at which they were first made."""
    new_ids: dict[Table, dict[int, int]] = {}
    named = {key.related_model for table in tables().values() for key in keys(table)}
    for table, own in groupby(rows, itemgetter(0)):
        pk, counted = table._meta.pk, is_counted(table)
        fields = [f for f in table._meta.concrete_fields if not (counted and f is pk)]
        renumbered = [key for key in keys(table) if key.related_model in new_ids]
        size = min(BATCH, connection.ops.bulk_batch_size(fields, [None] * BATCH))
        while batch := [table(**row) for _, row in islice(own, size)]:
            for key in renumbered:
                for row in batch:
                    new = new_ids[key.related_model].get(getattr(row, key.attname))
                    setattr(row, key.attname, new)
            # bulk_create cannot be told `raw`, and would set each `created` to now.
            made = table._base_manager._insert(batch, fields, [pk] if counted else None, raw=True)
            if counted and table in named:
                pairs = zip(batch, made, strict=True)
                new_ids.setdefault(table, {}).update({row.pk: new for row, (new,) in pairs})
