"""Runs as a comparison sees them, and repeats gathered into one side."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from pydantic import BaseModel

from ml.core.errors import InputError
from ml.core.jsontext import parse_json
from ml.core.result import Metric, ScoredRow
from ml.core.runner import RESULT_NAME, without_guard

SCORED_NAME = "scored.csv"
SEED = "seed"


@dataclass(frozen=True, eq=False)
class Entry:
    """One finished run. `inputs` is equal for runs that read the same files and labels."""

    name: str
    operation: str
    params: Mapping[str, Any]
    inputs: str
    metrics: Mapping[str, Metric]
    split: str = ""
    rows: Sequence[ScoredRow] = ()
    synthetic: bool = False

    @cached_property
    def mean_loss(self) -> float:
        return fmean(row.loss for row in self.rows)

    @cached_property
    def by_key(self) -> dict[str, list[ScoredRow]]:
        """A key has several rows if files are copies, or are measured against one original."""
        rows = defaultdict(list)
        for row in sorted(self.rows):
            rows[row.key].append(row)
        return dict(rows)


class Spread(NamedTuple):
    mean: float
    sd: float | None  # between repeats; None for a single run


@dataclass(frozen=True, eq=False)
class Side:
    """Runs that differ only in seed; often just one."""

    entries: Sequence[Entry]

    @property
    def name(self) -> str:
        first, more = self.entries[0].name, len(self.entries) - 1
        return f"{first} (mean of {more + 1} seeds)" if more else first

    @cached_property
    def losses(self) -> dict[str, float]:
        """Each item's mean over the repeats that scored it."""
        found = defaultdict(list)
        for entry in self.entries:
            for row in entry.rows:
                found[row.key].append(row.loss)
        return {key: fmean(losses) for key, losses in found.items()}

    def spread(self, metric: str) -> Spread | None:
        values = [entry.metrics[metric].value for entry in self.entries if metric in entry.metrics]
        if not values:
            return None
        return Spread(fmean(values), stdev(values) if len(values) > 1 else None)


def sides_of(entries: Sequence[Entry]) -> list[Side]:
    """A rerun with the same seed is no repeat: it would make the spread look smaller."""
    gathered: dict[str, list[dict[Any, Entry]]] = defaultdict(list)
    sides: list[dict[Any, Entry]] = []
    for entry in entries:
        others = {name: value for name, value in entry.params.items() if name != SEED}
        alike = gathered[json.dumps([entry.operation, entry.inputs, others], sort_keys=True)]
        seed = entry.params.get(SEED)
        side = next((side for side in alike if seed not in side), None)
        if side is None:
            alike.append(side := {})
            sides.append(side)
        side[seed] = entry
    return [Side(list(side.values())) for side in sides]


def differing(settings: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The parameters that are not the same throughout, with each run's value."""
    rows = {name: [each.get(name) for each in settings] for one in settings for name in one}
    return {name: row for name, row in rows.items() if any(value != row[0] for value in row)}


def read_scored(path: Path) -> list[ScoredRow]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        cells = ([row[name] for name in ScoredRow._fields] for row in csv.DictReader(file))
        return [_scored_row(*map(without_guard, row)) for row in cells]


def _scored_row(
    file: str, key: str, group: str, fold: str, truth: str, prediction: str, loss: str
) -> ScoredRow:
    if not math.isfinite(float(loss)):
        raise ValueError(f"the loss of {file} is {loss}")
    return ScoredRow(file, key, group, int(fold), truth, prediction, float(loss))


class _Result(BaseModel, allow_inf_nan=False):
    """What a comparison needs of `result.json`."""

    operation: str
    params: dict[str, Any]
    inputs: str = ""
    metric_details: dict[str, Metric]
    split: str | None
    synthetic: bool


def read_entry(folder: Path, name: str) -> Entry:
    """From the files that a run wrote."""
    path = folder / RESULT_NAME
    try:
        result = _Result.model_validate(parse_json(path.read_bytes()))
        if isinstance(result.params.get(SEED), list | dict):
            raise ValueError("its seed is not a number")
        about = result.operation, result.params, result.inputs or name, result.metric_details
        path = folder / SCORED_NAME
        rows = read_scored(path) if result.split else ()
        return Entry(name, *about, result.split or "", rows, result.synthetic)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name a folder that `mercek run` wrote."
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(f"{path} is not as Mercek wrote it. Run the operation again.") from error
