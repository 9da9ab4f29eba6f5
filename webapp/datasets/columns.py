"""A dataset's label columns and their classes: counted, named and put in order."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Count

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.dates import split_folder
from ml.formats.labels import FOLDER, REMARKS, column_key, usual_spelling
from ml.formats.tables import MISSING
from ml.formats.text import tidy
from webapp.datasets.models import Column, Dataset, Label, Suggestion

FIRST_COLUMN = "label"


def column_names(dataset: Dataset) -> list[str]:
    """Those in which some item has a label."""
    labels = Label.objects.filter(dataset=dataset).order_by("column")
    return list(labels.values_list("column", flat=True).distinct())


def table_column_names(dataset: Dataset) -> list[str]:
    """Those within tables that are data themselves, and so label their own rows."""
    listed = dataset.items.filter(info__has_key="label_columns").values_list(
        "info__label_columns", flat=True
    )
    return sorted({name for names in listed for name in names})


def all_column_names(dataset: Dataset) -> list[str]:
    """With those that are empty so far, or hold only suggestions."""
    suggested = dataset.suggestions.values_list("column", flat=True).distinct()
    arranged = dataset.arranged.values_list("name", flat=True)
    return sorted({*column_names(dataset), *suggested, *arranged})


def coarsest_column(dataset: Dataset) -> str:
    """The one with the fewest values, but more than one: likelier classes than a measurement."""
    labels = Label.objects.filter(dataset=dataset).values_list("column")
    counts = labels.annotate(Count("value", distinct=True))
    return min(((n < 2, n, column) for column, n in counts), default=(True, 0, ""))[2]


def last_edited(dataset: Dataset) -> str:
    return dataset.edits.order_by("id").values_list("column", flat=True).last() or ""


def working_column(dataset: Dataset) -> str:
    """The one to label when none is named."""
    return (
        last_edited(dataset)
        or dataset.arranged.order_by("id").values_list("name", flat=True).last()
        or dataset.suggestions.values_list("column", flat=True).first()
        or ("" if _default_is_dates(dataset) else dataset.default_label)
        or FIRST_COLUMN
    )


def _default_is_dates(dataset: Dataset) -> bool:
    """A folder for each visit is a column too, but not one to put stages in."""
    folders = class_counts(dataset, FOLDER) if dataset.default_label == FOLDER else {}
    return bool(folders) and all(split_folder(folder)[1] for folder in folders)


def class_counts(dataset: Dataset, column: str, of: Any = Label) -> dict[str, int]:
    """Items for each value of a column; only the first values, where it has very many."""
    rows = of.objects.filter(dataset=dataset, column=column).order_by("value")
    return dict(rows.values_list("value").annotate(Count("id"))[: limits.CLASSES])


def classes_of(dataset: Dataset, column: str) -> dict[str, int]:
    """Labelled items for each class, in the order that people gave; the others follow."""
    arranged = dataset.arranged.filter(name=column).values_list("classes", flat=True).first()
    counts = class_counts(dataset, column)
    names = [*(arranged or []), *counts, *class_counts(dataset, column, Suggestion)]
    return {name: counts.get(name, 0) for name in names}


def stage_orders(dataset: Dataset) -> dict[str, list[str]]:
    """For each column whose classes are stages, those that are in use, first to last."""
    orders = {}
    for column in dataset.arranged.filter(ordered=True):
        orders[column.name] = [name for name, n in classes_of(dataset, column.name).items() if n]
    return orders


def hold_classes(dataset: Dataset, column: str) -> None:
    """Their places are the labeller's number keys, which must not shift as labels change."""
    facts = {"classes": list(classes_of(dataset, column))}
    Column.objects.update_or_create(facts, dataset=dataset, name=column)


def checked_column(dataset: Dataset, name: str) -> str:
    """The name as it is stored. A new one must come back from a labels.csv as it went in."""
    key, known = column_key(name), all_column_names(dataset)
    if key in known:
        return key
    if key in ("", "file") or key.endswith(tuple(f" ({remark})" for remark in REMARKS)):
        raise InputError(f"A column cannot be called {name!r}. Choose another name.", "column")
    if len(key) > limits.LABEL_CHARS:
        raise InputError(f"A column's name has at most {limits.LABEL_CHARS} characters.", "column")
    if len(known) >= limits.LABEL_COLUMNS:
        raise InputError(f"{dataset.name} has too many columns for another.", "column")
    return key


def checked_class(name: str, known: Collection[str], field: str = "value") -> str:
    """The name in the spelling that the column has already, so that "Bare" joins "bare"."""
    name = name if name in known else usual_spelling(tidy(name), known)
    if name in known:
        return name
    if name in MISSING:
        raise InputError(f"In a table, {name!r} means no value. Choose another name.", field)
    if len(name) > limits.LABEL_CHARS:
        raise InputError(f"A class's name has at most {limits.LABEL_CHARS} characters.", field)
    return name


@transaction.atomic
def arrange(dataset: Dataset, column: str, classes: Sequence[str], ordered: bool) -> str:
    """Make the column if it is new, and keep its classes in this order. Returns its name."""
    column = checked_column(dataset, column)
    known, names = list(class_counts(dataset, column)), list[str]()
    for name in classes:
        names.append(checked_class(name, [*known, *names], "classes"))
    facts = {"classes": list(dict.fromkeys(names)), "ordered": ordered}
    Column.objects.update_or_create(facts, dataset=dataset, name=column)
    return column
