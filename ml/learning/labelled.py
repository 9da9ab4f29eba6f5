"""From items to the labelled examples that a classifier can be trained and scored on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.dates import DateOrder
from ml.formats.labels import column_key, column_values, default_label
from ml.formats.text import listed
from ml.formats.times import capture_times

FEWEST_ITEMS = 8
NO_GROUP = "(no group)"


@dataclass(frozen=True)
class Labelled:
    """Items in the order of their hashes, so that renaming files changes no number."""

    items: list[Item]
    classes: list[str]
    truth: np.ndarray  # (n,) indices into classes
    groups: np.ndarray | None  # (n,) text
    times: np.ndarray  # (n,) datetime64, NaT where unknown
    notes: list[str]


def labelled(
    items: Sequence[Item], label: str, group: str, date_order: DateOrder | None = None
) -> Labelled:
    """Read the columns named `label` ("" for the usual one) and `group` ("" for none)."""
    notes = []
    if not label:
        label = default_label(items, group)
        notes.append(f"The classes come from the column {label!r}.")
    if column_key(group) == column_key(label):
        raise InputError(
            f"{group!r} is the label, so it cannot be the group too. Group by what was "
            "recorded repeatedly, such as a plot, a pot or a survey line.",
            "group",
        )
    labels = column_values(items, label, "label")
    groups = column_values(items, group, "group") if group else [""] * len(items)
    times = [time and time.replace(tzinfo=None) for time in capture_times(items, date_order)]
    kept = [i for i in range(len(items)) if labels[i]]
    kept.sort(key=lambda i: (items[i].sha256, groups[i], times[i] or datetime.min))
    _check([items[i] for i in kept], [labels[i] for i in kept], label)

    if unlabelled := [item.name for item, text in zip(items, labels, strict=True) if not text]:
        notes.append(f"Left out for having no {label!r}: {listed(unlabelled)}.")
    if group and (ungrouped := [items[i].name for i in kept if not groups[i]]):
        notes.append(f"Treated as one group for having no {group!r}: {listed(sorted(ungrouped))}.")
    classes, truth = np.unique([labels[i] for i in kept], return_inverse=True)
    return Labelled(
        [items[i] for i in kept],
        classes.tolist(),
        truth,
        np.array([groups[i] or NO_GROUP for i in kept]) if group else None,
        np.array([times[i] for i in kept], dtype="datetime64[s]"),
        notes,
    )


def _check(items: Sequence[Item], labels: Sequence[str], column: str) -> None:
    first: dict[str, tuple[Item, str]] = {}
    for item, label in zip(items, labels, strict=True):
        twin, twin_label = first.setdefault(item.sha256, (item, label))
        if twin_label != label:
            raise InputError(
                f"{twin.name} and {item.name} are the same file, labelled both {twin_label!r} "
                f"and {label!r}. Remove one, or give them the same label."
            )
    if len(first) < FEWEST_ITEMS:
        raise InputError(
            f"Training needs at least {FEWEST_ITEMS} different files with a {column!r}, "
            f"and this has {len(first)}. Add or label more."
        )
    sizes = Counter(label for _, label in first.values())
    if len(sizes) == 1:
        raise InputError(
            f"Every file has the {column!r} {labels[0]!r}. Training needs at least two classes.",
            "label",
        )
    if len(sizes) > min(limits.CLASSES, len(first) // 2):
        raise InputError(
            f"{column!r} has {len(sizes)} different values among {len(first)} files. Choose a "
            f"column of classes: at most {limits.CLASSES}, with several files in each.",
            "label",
        )
