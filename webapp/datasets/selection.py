"""Choosing a dataset's items by label, site and day, and reading them for the labeller."""

import io
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Any
from uuid import UUID

from django.db.models import Count, DateField, F, FilteredRelation, Q, QuerySet
from django.db.models.functions import Cast

from ml.core.result import Cell, Table
from ml.core.runner import write_rows
from ml.formats.labels import REMARKS
from webapp.datasets.columns import all_column_names
from webapp.datasets.models import DESCRIBING, Dataset, Item

_UNLABELLED, _SUGGESTED = Q(own__value__isnull=True), Q(offer__value__isnull=False)
VIEWS = {
    "all": Q(),
    "unlabelled": _UNLABELLED,
    "suggested": _UNLABELLED & _SUGGESTED,
    "disputed": Q(own__value__lt=F("offer__value")) | Q(own__value__gt=F("offer__value")),
}
_ORDERS = {
    "suggested": (F("offer__confidence").asc(nulls_first=True), "name"),
    # Where the model is sure and the label says otherwise, the label is likeliest to be wrong.
    "disputed": (F("offer__confidence").desc(nulls_last=True), "name"),
}


def select(
    dataset: Dataset,
    column: str,
    show: str = "all",
    having: str = "",
    site: str | None = None,
    first_day: date | None = None,
    last_day: date | None = None,
    min_confidence: float | None = None,
    items: Sequence[UUID] | None = None,
) -> QuerySet[Item]:
    """The items that meet every condition given. Both days are included."""
    rows: Any = Item.objects.filter(dataset=dataset).exclude(kind__in=DESCRIBING)
    rows = rows.alias(
        own=FilteredRelation("labels", condition=Q(labels__column=column)),
        offer=FilteredRelation("suggestions", condition=Q(suggestions__column=column)),
    )
    conditions = {
        "offer__value" if show == "suggested" else "own__value": having or None,
        "site": site,
        "time__gte": first_day and datetime.combine(first_day, time.min, UTC),
        "time__lte": last_day and datetime.combine(last_day, time.max, UTC),
        "offer__confidence__gte": min_confidence,
        "id__in": items,
    }
    rows = rows.filter(VIEWS[show], **{k: v for k, v in conditions.items() if v is not None})
    return rows.order_by(*_ORDERS.get(show, ("site", F("time").asc(nulls_first=True), "name")))


def cells(selected: QuerySet[Item]) -> Any:
    """What the grid shows of each."""
    return selected.values(
        *("id", "name", "kind", "time", "site"),
        thumbnail=F("info__thumbnail"),
        value=F("own__value"),
        origin=F("own__source"),
        suggested=F("offer__value"),
        confidence=F("offer__confidence"),
        model=F("offer__model"),
    )


def view_counts(dataset: Dataset, column: str) -> dict[str, int]:
    counts = {name: Count("id", filter=view or None) for name, view in VIEWS.items()}
    return select(dataset, column).aggregate(**counts)


def timeline(dataset: Dataset, column: str) -> list[dict[str, Any]]:
    """For each site, how many items each day has of each label, and of each open suggestion."""
    dated = select(dataset, column).filter(time__isnull=False).order_by()
    groups = dated.values_list("site", Cast("time", DateField()), "own__value", "offer__value")
    sites: dict[str, dict[tuple[date, str, bool], int]] = defaultdict(lambda: defaultdict(int))
    for site, day, value, offer, count in groups.annotate(Count("id")):
        sites[site][day, value or offer or "", bool(offer and not value)] += count
    return [
        {"site": site, "days": [(*key, count) for key, count in sorted(days.items())]}
        for site, days in sorted(sites.items())
    ]


def labels_csv(dataset: Dataset) -> str:
    """A label table. Suggestions get columns of their own, which its reader passes over."""
    origin, suggested, confidence = REMARKS
    found: dict[UUID, dict[str, Cell]] = defaultdict(dict)
    labels = dataset.labels.values_list("item", "column", "value", "source")
    for item, column, value, source in labels:
        found[item] |= {column: value, f"{column} ({origin})": source}
    offers = dataset.suggestions.values_list("item", "column", "value", "confidence")
    for item, column, value, sure in offers:
        found[item] |= {f"{column} ({suggested})": value, f"{column} ({confidence})": sure}
    filled = {heading for row in found.values() for heading in row}
    headings = [
        heading
        for column in all_column_names(dataset)
        for heading in (column, *(f"{column} ({remark})" for remark in REMARKS))
        if heading == column or heading in filled
    ]
    names = dataset.items.exclude(kind__in=DESCRIBING).order_by("name").values_list("id", "name")
    rows = [[name, *map(found[pk].get, headings)] for pk, name in names]
    text = io.StringIO()
    write_rows(Table("labels", "Labels", ["file", *headings], rows), text)
    return text.getvalue()
