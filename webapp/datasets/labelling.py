"""A dataset's label columns: worked out from its folders and tables, counted, and read back."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Count, F

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.labels import assign_columns, default_label
from webapp import store
from webapp.datasets.models import LABEL_TABLE, Dataset, Item, Label

_BATCH = 500


def label_changed_datasets() -> None:
    for dataset in Dataset.objects.exclude(revision=F("labelled_revision")):
        label(dataset)


def label(dataset: Dataset) -> None:
    """Bring the labels up to `dataset.revision`, by the same rules as the command line."""
    rows = Item.objects.filter(dataset=dataset).order_by("created")
    ids = dict(rows.exclude(kind=LABEL_TABLE).values_list("name", "id"))
    # The later table wins. A folder's own come in no set order, so sort those from the outside in.
    found = sorted(
        rows.filter(kind=LABEL_TABLE),
        key=lambda t: (0, t.name.count("/"), t.name) if "/" in t.name else (1,),
    )
    tables = [store.stored_item(table.name, table.sha256) for table in found]
    outcome: dict[str, Any] = {"label_error": "", "label_notes": [], "default_label": ""}
    columns: dict[str, dict[str, str]] = {}
    try:
        labelling = assign_columns(sorted(ids), tables)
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


def column_names(dataset: Dataset) -> list[str]:
    labels = Label.objects.filter(dataset=dataset).order_by("column")
    return list(labels.values_list("column", flat=True).distinct())


def class_counts(dataset: Dataset, column: str) -> dict[str, int]:
    """Items for each value of a column; only the first values, where it has very many."""
    labels = Label.objects.filter(dataset=dataset, column=column).order_by("value")
    return dict(labels.values_list("value").annotate(Count("id"))[: limits.CLASSES])


def snapshot(dataset: Dataset, kinds: Sequence[str]) -> list[dict[str, Any]]:
    """The name, hash and labels of each item of one kind, as a run pins them."""
    columns: dict[Any, dict[str, str]] = defaultdict(dict)
    labels = Label.objects.filter(dataset=dataset).values_list("item", "column", "value")
    for item, column, value in labels:
        columns[item][column] = value
    rows = Item.objects.filter(dataset=dataset, kind__in=kinds).order_by("name")
    return [
        {"name": name, "sha256": sha256, "columns": columns[pk]}
        for pk, name, sha256 in rows.values_list("id", "name", "sha256")
    ]
