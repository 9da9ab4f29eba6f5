"""A dataset's label columns: worked out from its folders and tables, counted, and read back."""

import contextlib
from collections import defaultdict
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, QuerySet

from ml.core import items, limits
from ml.core.errors import InputError
from ml.formats.labels import FOLDER, SUBFOLDER, assign_columns, default_label
from webapp import store
from webapp.datasets.models import (
    DESCRIBING,
    LABEL_TABLE,
    Dataset,
    Item,
    Label,
    Upload,
    UploadState,
)

_BATCH = 500


def label_changed_datasets() -> None:
    """Those that have no more files waiting to be read."""
    busy = Upload.objects.filter(dataset=OuterRef("pk"), state__in=UploadState.unread())
    for dataset in Dataset.objects.exclude(revision=F("labelled_revision")).exclude(Exists(busy)):
        label(dataset)


def label(dataset: Dataset) -> None:
    """Bring the labels up to `dataset.revision`, by the same rules as the command line."""
    rows = Item.objects.filter(dataset=dataset).order_by("created")
    ids = dict(rows.exclude(kind__in=DESCRIBING).values_list("name", "id"))
    outcome: dict[str, Any] = {"label_error": "", "label_notes": [], "default_label": ""}
    columns: dict[str, dict[str, str]] = {}
    try:
        labelling = assign_columns(sorted(ids), _tables(rows))
        _check_namesakes(rows, labelling.columns)
        columns, outcome["label_notes"] = labelling.columns, labelling.notes
    except InputError as error:
        outcome["label_error"] = str(error)
    with contextlib.suppress(InputError):
        files = [store.stored_item(name, "", values) for name, values in columns.items()]
        outcome["default_label"] = default_label(files)

    wanted = {(ids[name], *cell) for name, cells in columns.items() for cell in cells.items()}
    stored = Label.objects.filter(dataset=dataset).values_list("item", "column", "value", "id")
    have = {row[:3]: row[3] for row in stored}
    stale = [pk for cell, pk in have.items() if cell not in wanted]
    with transaction.atomic():
        unchanged = Dataset.objects.filter(
            pk=dataset.pk, labelled_revision=dataset.labelled_revision
        )
        if not unchanged.update(labelled_revision=dataset.revision, **outcome):
            return
        present = set(rows.values_list("id", flat=True))
        for start in range(0, len(stale), _BATCH):
            Label.objects.filter(id__in=stale[start : start + _BATCH]).delete()
        Label.objects.bulk_create(
            Label(dataset_id=dataset.pk, item_id=item, column=column, value=value)
            for item, column, value in wanted - have.keys()
            if item in present
        )


def _tables(rows: QuerySet[Item]) -> list[items.Item]:
    """As they came. Those of one folder come in no set order, so they go from the outside in."""
    tables = list(rows.filter(kind=LABEL_TABLE))
    came = {table.name.partition("/")[0]: table.created for table in tables}
    tables.sort(key=lambda t: (came[t.name.partition("/")[0]], t.name.count("/"), t.name))
    return [store.stored_item(**table.pinned()) for table in tables]


def _check_namesakes(rows: QuerySet[Item], columns: dict[str, dict[str, str]]) -> None:
    def has_row(name: str) -> bool:
        return bool(columns.get(name, {}).keys() - {FOLDER, SUBFOLDER})

    for name, sent_as in rows.exclude(sent_as="").values_list("name", "sent_as"):
        if has_row(sent_as) and not has_row(name):
            raise InputError(
                f"Two different files came as {sent_as}, so its row could mean either. Give {name} "
                "a row too, or remove one. Batches that share names need a folder each."
            )


def column_names(dataset: Dataset) -> list[str]:
    labels = Label.objects.filter(dataset=dataset).order_by("column")
    return list(labels.values_list("column", flat=True).distinct())


def coarsest_column(dataset: Dataset) -> str:
    """The one with the fewest values, but more than one: likelier classes than a measurement."""
    labels = Label.objects.filter(dataset=dataset).values_list("column")
    counts = labels.annotate(Count("value", distinct=True))
    return min(((n < 2, n, column) for column, n in counts), default=(True, 0, ""))[2]


def class_counts(dataset: Dataset, column: str) -> dict[str, int]:
    """Items for each value of a column; only the first values, where it has very many."""
    labels = Label.objects.filter(dataset=dataset, column=column).order_by("value")
    return dict(labels.values_list("value").annotate(Count("id"))[: limits.CLASSES])


def snapshot(dataset: Dataset, chosen: QuerySet[Item]) -> list[dict[str, Any]]:
    """The name, hash, side files and labels of some of its items, as a run pins them."""
    columns: dict[Any, dict[str, str]] = defaultdict(dict)
    labels = Label.objects.filter(dataset=dataset).values_list("item", "column", "value")
    for item, column, value in labels:
        columns[item][column] = value
    rows = chosen.order_by("name").only("name", "sha256", "sides")
    return [row.pinned() | {"columns": columns[row.pk]} for row in rows.iterator()]
