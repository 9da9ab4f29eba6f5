"""Cross-validation folds that keep related items on one side. docs/scores.md gives the reasons."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ml.core.errors import InputError
from ml.learning.duplicates import joined

Kind = Literal["groups", "days", "times", "items", "random"]

# A class recurs when no unbroken run of it holds more than this share of its items.
LONGEST_RUN_SHARE = 2 / 3


@dataclass(frozen=True)
class Relations:
    """What is known of n items besides their content. Every array is (n,)."""

    truth: np.ndarray  # class numbers
    copies: np.ndarray  # equal for copies of one file
    groups: np.ndarray | None
    times: np.ndarray  # datetime64, NaT where unknown

    def take(self, rows: np.ndarray) -> "Relations":
        groups = None if self.groups is None else self.groups[rows]
        return Relations(self.truth[rows], self.copies[rows], groups, self.times[rows])


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Split:
    """`clusters` is (n,), equal for items whose errors cannot be taken as independent."""

    kind: Kind
    folds: list[Fold]
    clusters: np.ndarray


def honest_split(items: Relations, folds: int, seed: int) -> Split:
    """At most `folds` folds: by group if there are groups, else by days, else stratified."""
    if items.groups is not None and joined(items.groups, items.copies).max() == 0:
        cause = "is in one group" if len(set(items.groups)) == 1 else "is tied to one by copies"
        raise InputError(
            f"Every labelled file {cause}, so no group can be held out. "
            "Add another group, or leave the group empty.",
            "group",
        )
    return _strictest(items, folds, seed)


def random_split(items: Relations, seed: int) -> Split:
    """One stratified 3:1 split that ignores groups, dates and copies, as many papers do."""
    shuffled = _strictest(_unrelated(items), 4, seed)
    return Split("random", shuffled.folds[:1], shuffled.clusters)


def inner_folds(
    items: Relations, kind: Kind, train: np.ndarray, folds: int, seed: int
) -> list[Fold]:
    """Split the rows `train` again in the same way, or in the strictest way that they allow."""
    part = items.take(train)
    inner = _strictest(_unrelated(part) if kind == "random" else part, folds, seed)
    return [Fold(train[fold.train], train[fold.test]) for fold in inner.folds]


def _unrelated(items: Relations) -> Relations:
    n = len(items.truth)
    return Relations(items.truth, np.arange(n), None, np.full(n, "NaT", "datetime64[s]"))


def _strictest(items: Relations, folds: int, seed: int) -> Split:
    rng = np.random.default_rng(seed)
    for kind, units, runs in _ways_to_divide(items):
        if units.max() == 0:
            continue
        if runs is None:
            order = rng.permutation(units.max() + 1)
        else:
            by_time = units[np.argsort(items.times, kind="stable")]
            order = by_time[np.sort(np.unique(by_time, return_index=True)[1])]
        fold_of, blocks = _deal(units, order, items.truth, folds, rng)
        tests = [fold_of == fold for fold in np.unique(fold_of)]
        parts = [Fold(_training_rows(t, items.truth, runs), np.flatnonzero(t)) for t in tests]
        return Split(kind, parts, units if runs is None else blocks)
    return Split("items", [], items.copies)


def _ways_to_divide(items: Relations) -> Iterator[tuple[Kind, np.ndarray, np.ndarray | None]]:
    """Strictest first: the kind, each item's indivisible unit, and for a series its run."""
    if items.groups is not None:
        yield "groups", joined(items.groups, items.copies), None
    undated = np.isnat(items.times)
    runs = _recurring_runs(items.truth, items.times)
    steps: dict[Kind, str] = {"days": "datetime64[D]", "times": "datetime64[s]"}
    for kind, step in steps.items():
        known, period = np.unique(items.times.astype(step), return_inverse=True)
        if np.count_nonzero(~np.isnat(known)) < 2:
            continue
        period[undated] = len(known) + np.arange(undated.sum())
        # Days that lie wholly in one run go together. Joining the days that a run only touches
        # could chain a whole series into one unit; `_training_rows` deals with those.
        period_of_pair = np.unique(np.column_stack([period, runs]), axis=0)[:, 0]
        within_a_run = (np.bincount(period_of_pair)[period] == 1) & (runs >= 0)
        yield kind, joined(np.where(within_a_run, -1 - runs, period), items.copies), runs
    yield "items", joined(items.copies), None


def _recurring_runs(truth: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Number the unbroken runs of one label in time, (n,); -1 where the class does not recur."""
    runs = np.full(len(truth), -1)
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnat(times))]
    runs[order] = np.cumsum(np.diff(truth[order], prepend=-1) != 0)
    for label in np.unique(truth[order]):
        rows = order[truth[order] == label]
        if np.bincount(runs[rows]).max() > LONGEST_RUN_SHARE * len(rows):
            runs[rows] = -1
    return runs


def _deal(
    units: np.ndarray, order: np.ndarray, truth: np.ndarray, folds: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Cut each class's units, taken in `order`, into blocks for different folds.

    Returns each item's fold and block. A unit of several classes counts for the scarcest.
    """
    counts = np.zeros((len(order), truth.max() + 1), int)
    np.add.at(counts, (units, truth), 1)
    sizes, units_per_class = counts.sum(axis=1), np.count_nonzero(counts, axis=0)
    stratum = np.where(counts > 0, units_per_class, np.inf).argmin(axis=1)
    fold_of, block_of = np.zeros((2, len(order)), int)
    held = np.zeros((folds, counts.shape[1]), int)
    for label in np.argsort(units_per_class, kind="stable"):
        members = order[stratum[order] == label]
        blocks = [block for block in np.array_split(members, folds) if len(block)]
        blocks.sort(key=lambda block: -sizes[block].sum())
        emptiest = np.lexsort((rng.random(folds), held.sum(axis=1), held[:, label]))
        for block, fold in zip(blocks, emptiest, strict=False):
            fold_of[block], block_of[block] = fold, label * folds + fold
            held[fold] += counts[block].sum(axis=0)
    return fold_of[units], block_of[units]


def _training_rows(tested: np.ndarray, truth: np.ndarray, runs: np.ndarray | None) -> np.ndarray:
    """The other rows, less those that continue a tested run, if their class can spare them."""
    train = ~tested
    if runs is not None:
        continuing = (runs >= 0) & np.isin(runs, runs[tested])
        train &= ~(continuing & np.isin(truth, truth[train & ~continuing]))
    return np.flatnonzero(train)
