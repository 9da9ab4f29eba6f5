"""Whether two sides took the same test, and if not, why."""

from collections import defaultdict

from ml.learning.comparing.entries import Entry, Side


def obstacle(first: Side, second: Side) -> str:
    """Why their items cannot be paired, to follow their names; empty if they can.

    Repeats may each have had a test of their own, as long as the other side had it too.
    """
    for side, others in ((first, second), (second, first)):
        for entry in side.entries:
            if all(mismatch(entry, other) for other in others.entries):
                return mismatch(entry, others.entries[0])
    return ""


def mismatch(first: Entry, second: Entry) -> str:
    """Two cross-validations that deal the same groups into as many folds are the same test.

    Either holds out every item once, with its group, and trains on as much of the rest.
    """
    units = [
        {m.unit for name, m in one.metrics.items() if name in other.metrics}
        for one, other in ((first, second), (second, first))
    ]
    if units[0] != units[1]:
        return "are measured in different units"
    if first.split == second.split and first.by_key.keys() == second.by_key.keys():
        return ""
    if first.by_key.keys() != second.by_key.keys():
        shared = len(first.by_key.keys() & second.by_key.keys())
        counts = f"{len(first.by_key):,} and {len(second.by_key):,} items, {shared:,} in common"
        if first.inputs == second.inputs:
            return f"used different splits or labels of the same files ({counts})"
        return f"were scored on different data ({counts})"
    folds = [len({row.fold for row in entry.rows}) for entry in (first, second)]
    if folds == [1, 1]:
        return "held out the same items, but under different conditions"
    if _truths(first) != _truths(second):
        return "have different labels for the same files"
    if _partition(first) != _partition(second):
        return "used different splits, which keep other files together"
    if folds[0] != folds[1]:
        return f"used different splits, of {folds[0]} and {folds[1]} folds"
    return ""


def _truths(entry: Entry) -> set[tuple[str, str]]:
    return {(row.key, row.truth) for row in entry.rows}


def _partition(entry: Entry) -> set[frozenset[str]]:
    """The groups without their names, since a seed renumbers blocks of days."""
    groups = defaultdict(set)
    for row in entry.rows:
        groups[row.group].add(row.key)
    return set(map(frozenset, groups.values()))
