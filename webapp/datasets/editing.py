"""People's labels, and undo.

Edits lie on top of each other, over what the files say, and an item's label is the top one.
Undoing pulls one edit out of the pile, so whatever came later stays.
"""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from ml.core.errors import InputError
from ml.formats.text import counted
from webapp.datasets import columns, labelling, placing
from webapp.datasets.models import DESCRIBING, Dataset, Edit, Item, Label, Mark, Source, Suggestion


@transaction.atomic
def set_labels(
    dataset: Dataset,
    items: QuerySet[Item] | Iterable[Item],
    column: str,
    value: str,
    source: str = Source.PERSON,
    user: Any = None,
    confidence: float | None = None,
    model: str = "",
) -> Edit | None:
    """Give these items of the dataset one value, or with "" take their labels away.

    With the source "model" it is only suggested, with its `confidence` and the `model`'s name.
    Otherwise it is an edit that `user` can undo. None if nothing was edited.
    """
    if not isinstance(items, QuerySet):
        items = Item.objects.filter(id__in=[item.pk for item in items])
    ids = items.filter(dataset=dataset).exclude(kind__in=DESCRIBING).values_list("id", flat=True)
    column = columns.checked_column(dataset, column)
    if source == Source.MODEL:
        suggest(dataset, column, dict.fromkeys(ids, (value, confidence)), model)
        return None
    value = value and columns.checked_class(value, columns.classes_of(dataset, column))
    values = dict.fromkeys(ids, value)
    if value:
        summary = f"Labelled {counted(len(values), 'file')} as {value}"
    else:
        summary = f"Cleared the label of {counted(len(values), 'file')}"
    return _edit(dataset, user, column, Source(source), values, summary)


def suggest(
    dataset: Dataset, column: str, answers: Mapping[UUID, tuple[str, float | None]], model: str
) -> None:
    """Keep a model's label and confidence for each item, in place of any earlier suggestion."""
    known = columns.classes_of(dataset, column)
    spelt = {v: columns.checked_class(v, known) for v in {v for v, _ in answers.values()} if v}
    shared = {"dataset_id": dataset.pk, "column": column, "model": model}
    Suggestion.objects.bulk_create(
        (
            Suggestion(item_id=item, value=spelt[value], confidence=confidence, **shared)
            for item, (value, confidence) in answers.items()
            if value
        ),
        update_conflicts=True,
        unique_fields=["item", "column"],
        update_fields=["value", "confidence", "model"],
    )


@transaction.atomic
def accept(
    dataset: Dataset, items: QuerySet[Item], column: str, user: Any, replace: bool = False
) -> Edit | None:
    """Make labels of these items' suggestions. Only with `replace` where they have a label."""
    offered = dataset.suggestions.filter(column=column, item__in=items.values("id"))
    if not replace:
        offered = offered.exclude(item__in=dataset.labels.filter(column=column).values("item"))
    values = dict(offered.values_list("item", "value"))
    summary = f"Accepted {counted(len(values), 'suggestion')}"
    return _edit(dataset, user, column, Source.ACCEPTED, values, summary)


def _edit(
    dataset: Dataset, user: Any, column: str, source: str, values: Mapping[UUID, str], summary: str
) -> Edit | None:
    if not values:
        return None
    facts = {"column": column, "source": source, "count": len(values), "summary": summary}
    edit = Edit.objects.create(dataset=dataset, user=user, **facts)
    columns.hold_classes(dataset, column)
    filed: dict[UUID, str] = {}
    for some in labelling.batches(list(values)):
        labels = Label.objects.filter(item__in=some, column=column)
        filed.update(labels.values_list("item", "value"))
        marks = Mark.objects.filter(item__in=some, edit__column=column)
        filed.update(marks.values_list("item", "filed"))
    Mark.objects.bulk_create(
        Mark(edit_id=edit.pk, item_id=item, value=value, filed=filed.get(item, ""))
        for item, value in values.items()
    )
    _show(dataset, column, {item: (value, source) for item, value in values.items()})
    return edit


@transaction.atomic
def undo(dataset: Dataset, user: Any, public_id: UUID | None = None) -> tuple[Edit, int]:
    """Take back one of the user's own edits, by default the newest.

    Returns it, and how many of its items keep a label that was given later.
    """
    own = dataset.edits.filter(user=user).order_by("id")
    edit = (own.filter(public_id=public_id) if public_id else own).last()
    if edit is None:
        raise InputError("You have no such edit to undo." if public_id else "Nothing to undo.")
    cells = {
        item: (filed, Source.FILES.value) for item, filed in edit.marks.values_list("item", "filed")
    }
    others = Mark.objects.filter(item__in=edit.marks.values("item"), edit__column=edit.column)
    pile = others.exclude(edit=edit).order_by("edit")
    later = set()
    for item, number, value, source in pile.values_list("item", "edit", "value", "edit__source"):
        cells[item] = (value, source)
        if number > edit.pk:
            later.add(item)
    Edit.objects.filter(pk=edit.pk).delete()
    _show(dataset, edit.column, {item: cell for item, cell in cells.items() if item not in later})
    return edit, len(later)


def _show(dataset: Dataset, column: str, cells: Mapping[UUID, tuple[str, str]]) -> None:
    in_use = dataset.labels.filter(column=column).exists
    was_in_use = in_use()
    labelling.write_labels(dataset, {(item, column): cell for item, cell in cells.items()})
    if placing.depends_on(column):
        dataset.mark_changed()
    elif in_use() != was_in_use:
        labelling.choose_default(dataset)
