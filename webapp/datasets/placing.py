"""When and where each item was taken, by the same rules as the command line."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet

from ml.core import items
from ml.core.errors import InputError
from ml.formats.dates import is_time_column
from ml.formats.exif import Place, exif_place
from ml.formats.sites import site_column_rank, sites_of
from ml.formats.times import AmbiguousDate, capture_times
from webapp import store
from webapp.datasets.models import Dataset, Item

REMEMBERED_PLACES = 100_000


class Placing(NamedTuple):
    moved: list[tuple[datetime | None, str, UUID]]  # the items whose time or site changes
    question: dict[str, Any]


def depends_on(column: str) -> bool:
    return is_time_column(column) or site_column_rank(column) is not None


def place(
    dataset: Dataset, rows: QuerySet[Item], columns: Mapping[UUID, dict[str, str]]
) -> Placing:
    """Call it in a child process. It runs after every upload, so it opens no file twice."""
    fields = ("id", "name", "sha256", "info__taken", "time", "site")
    stored = list(rows.order_by("name").values(*fields))
    files = [store.stored_item(r["name"], r["sha256"], columns.get(r["id"])) for r in stored]
    taken = {row["name"]: row["info__taken"] for row in stored if row["info__taken"]}

    def times_by(order: Any) -> list[datetime | None]:
        return capture_times(files, order, lambda file: _parsed(taken.get(file.name)))

    times: list[datetime | None] = [None] * len(files)
    question: dict[str, Any] = {}
    try:
        try:
            times = times_by("auto")
        except AmbiguousDate as doubt:  # kept even once answered, so that the answer can change
            readings = {order: f"{at.day} {at:%B %Y}" for order, at in doubt.meanings.items()}
            question = {"file": str(doubt).partition(": ")[0], "readings": readings}
        if dataset.date_order:
            times = times_by(dataset.date_order)
    except InputError as error:
        question = question or {"error": str(error)}
    sites = sites_of(files, times, read_place=_place_of)
    placed = [
        (time and time.replace(tzinfo=UTC), site, row["id"])
        for time, site, row in zip(times, sites, stored, strict=True)
    ]
    was = {(row["time"], row["site"], row["id"]) for row in stored}
    return Placing([one for one in placed if one not in was], question)


def save(dataset: Dataset, placing: Placing) -> None:
    Dataset.objects.filter(pk=dataset.pk).update(date_question=placing.question)
    fields: list[Any] = [Item._meta.get_field(name) for name in ("time", "site", "id")]
    rows = [
        [field.get_db_prep_value(v, connection) for field, v in zip(fields, row, strict=True)]
        for row in placing.moved
    ]
    # `bulk_update` compiles a CASE with a branch for each row, which takes seconds for a season.
    with connection.cursor() as cursor:
        cursor.executemany('UPDATE datasets_item SET "time" = %s, site = %s WHERE id = %s', rows)


def _parsed(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _place_of(file: items.Item) -> Place:
    return _stored_place(file.sha256)


@lru_cache(maxsize=REMEMBERED_PLACES)
def _stored_place(sha256: str) -> Place:
    return exif_place(store.stored_item("", sha256))
