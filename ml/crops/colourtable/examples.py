"""The labelled days of a record, and the folds that they are scored in."""

import hashlib
from pathlib import Path

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.operation import suggestion
from ml.crops.colourtable.features import REACH_DAYS
from ml.crops.colourtable.record import Record
from ml.crops.operations import USUAL_FOLDS, TrainParams
from ml.formats.labels import LABEL_COLUMNS, column_key
from ml.formats.sites import site_column_rank
from ml.formats.text import listed
from ml.learning.labelled import FEWEST_ITEMS, NO_GROUP, Labelled
from ml.learning.splits import Fold, Relations, Split, honest_split, random_split

MOST_GROUPS_ALONE = 20


def labelled_days(
    record: Record, measured: np.ndarray, params: TrainParams
) -> tuple[np.ndarray, Labelled]:
    """Which of the record's days have a label and are `measured`, (n,), and what they hold."""
    columns = sorted({key for _, cells in record.cells for key in cells})
    label = _column(record, columns, params.label or _usual_label(record, columns, params), "label")
    if label == column_key(params.group):
        message = f"{params.group!r} is the label, so it cannot be the group too. Group by farm."
        raise InputError(message, "group")
    values = record.values(label)
    notes = [] if params.label else [f"The classes come from the column {label!r}."]
    torn = sorted(day for day, names in values.items() if len(names) > 1)
    if torn:
        days = record.day_names(torn)
        notes.append(f"Left out for having several values of {label!r}: {listed(days)}.")
    if blind := sorted(day for day in values if not measured[day]):
        notes.append(
            f"Left out for having no colour within {REACH_DAYS} days at a site of that name: "
            f"{listed(record.day_names(blind))}."
        )
    rows = np.array(sorted(values.keys() - {*torn, *blind}), int)
    classes, truth = np.unique([min(values[day]) for day in rows], return_inverse=True)
    _check(record, label, len(rows), len(classes), notes)

    # The plots of a site share its weather, so they are held out together where they can be.
    wholes = np.array([record.wholes[site] for site in record.sites[rows]])
    groups = next((names for names in (wholes, record.sites[rows]) if len(set(names)) > 1), None)
    if params.group:
        named = record.values(_column(record, columns, params.group, "group"))
        groups = np.array([min(named.get(day, [NO_GROUP])) for day in rows])
        if ungrouped := [day for day in rows if day not in named]:
            days = record.day_names(ungrouped)
            notes.append(f"Treated as one group for having no {params.group!r}: {listed(days)}.")
    elif groups is not None:
        notes.append("Each site is a group. If some share a farm, name that column as the group.")
    names = record.day_names(rows)
    items = [Item(name, hashlib.sha256(name.encode()).hexdigest(), Path) for name in names]
    times = record.days[rows].astype("datetime64[s]")
    return rows, Labelled(items, classes.tolist(), truth, groups, times, notes)


def _column(record: Record, columns: list[str], name: str, field: str) -> str:
    if column_key(name) not in columns:
        mend = suggestion(name, columns) if columns else "Add a column of stages."
        raise InputError(f"{record.name}: no row has a value in a column {name!r}. {mend}", field)
    return column_key(name)


def _usual_label(record: Record, columns: list[str], params: TrainParams) -> str:
    others = [k for k in columns if k != column_key(params.group) and site_column_rank(k) is None]
    usual = [key for key in LABEL_COLUMNS if key in others]
    if usual or len(others) == 1:
        return (usual or others)[0]
    mend = "Add a column called 'stage', or a labels.csv with site, date and stage."
    if others:
        mend = f"Say which column holds them, as `label`: {listed(others, 20)}."
    raise InputError(f"No stages were found in {record.name}. {mend}", "label")


def _check(record: Record, label: str, days: int, classes: int, notes: list[str]) -> None:
    if days < FEWEST_ITEMS:
        message = (
            f"Training needs at least {FEWEST_ITEMS} days with a {label!r} and colour values, and "
            f"{record.name} has {days}. Label more."
        )
        raise InputError(" ".join([message, *notes]))
    if not 2 <= classes <= min(limits.CLASSES, days // 2):
        raise InputError(
            f"{record.name}: {label!r} has {classes:,} different values among {days:,} days. "
            f"Choose a column of classes: from 2 to {limits.CLASSES}, with several days in each.",
            "label",
        )


def split_days(data: Labelled, params: TrainParams) -> Split:
    """Farms differ so much that each is left out by itself, unless `folds` is given."""
    relations = Relations(data.truth, np.arange(len(data.truth)), data.groups, data.times)
    if params.split == "random":
        return random_split(relations, params.seed)
    if data.groups is not None:
        names, group = np.unique(data.groups, return_inverse=True)
        if len(names) == 1:
            message = "Every labelled day is in one group. Add another, or leave the group empty."
            raise InputError(message, "group")
        if len(names) <= (params.folds or MOST_GROUPS_ALONE):
            tests = [group == number for number in range(len(names))]
            folds = [Fold(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]
            return Split("groups", folds, group)
    return honest_split(relations, params.folds or USUAL_FOLDS, params.seed)
