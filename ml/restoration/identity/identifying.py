"""Naming the originals of degraded pictures, from a library."""

import math
import posixpath
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Cell, Metric, Result, Table
from ml.core.threads import thread_limit
from ml.formats.matching import FileFinder
from ml.formats.text import counted, listed
from ml.learning.report import sampled
from ml.learning.threads import in_threads
from ml.restoration.damage import KINDS
from ml.restoration.identity import paper, protocol
from ml.restoration.identity.matching import Library, Match
from ml.restoration.identity.params import IdentifyParams
from ml.restoration.identity.scoring import identity_metrics, scored, scored_row
from ml.restoration.identity.stored import STRANGER, open_library, read_thumbnail
from ml.restoration.pairing import comparable, named_reference, pairs_by_column

Rows = dict[Item, list[Cell]]  # the label comes first


@thread_limit(1)  # the threads go to pictures, and BLAS's own would fight them
def identify(inputs: Sequence[Item], params: IdentifyParams, context: Context) -> Result:
    settings, names, arrays = open_library(params.model)
    if settings.method == "paper":
        rows, notes = _by_network(inputs, names, arrays, settings.hidden_units, context)
        columns = [f"bit_{n + 1}" for n in range(paper.BITS)]
    else:
        rows, notes = _by_matching(inputs, names, Library(arrays["thumbnails"]), context)
        columns = ["nearest", "evidence", "misfit", "alike"]
    labels = {item: str(row[0]) for item, row in rows.items()}
    found = sum(label != STRANGER for label in labels.values())
    summary = f"Found the originals of {found:,} of {counted(len(rows), 'picture')}."
    if len(rows) == 1:
        [(item, label)] = labels.items()
        summary = (
            f"{item.name} is a copy of {label}." if found else f"{item.name} is not in the library."
        )
    cells = [[item.name, *row] for item, row in rows.items()]
    result = Result(
        summary,
        {"found": Metric(found, "Originals found")},
        notes,
        galleries=sampled("Answers", [(item.name, label) for item, label in labels.items()]),
        tables=[Table("predictions", "Originals", ["file", "label", *columns], cells)],
    )
    return _with_score(result, labels, names)


def _by_matching(
    items: Sequence[Item], names: list[str], library: Library, context: Context
) -> tuple[Rows, list[str]]:
    def find(item: Item) -> Match:
        return library.find(read_thumbnail(item, context))

    rows: Rows = {}
    for item, match in zip(items, in_threads(find, items, context.threads), strict=True):
        nearest, alike = ("" if n is None else names[n] for n in (match.nearest, match.alike))
        label = STRANGER if match.found is None else nearest
        rows[item] = [label, nearest, round(match.fit.evidence), round(match.fit.misfit, 3), alike]
        context.progress(len(rows) / len(items), item.name)
    doubtful = [item.name for item, row in rows.items() if row[-1]]
    note = f"A second picture, under 'alike', fits these almost as well: {listed(doubtful)}."
    return rows, [note] if doubtful else []


def _by_network(
    items: Sequence[Item], names: list[str], arrays: paper.Arrays, units: int, context: Context
) -> tuple[Rows, list[str]]:
    every = pairs_by_column(items)
    pairs = {i: o for i, o in every.items() if i.columns.get("kind") in paper.KIND_BITS}
    if not pairs:
        raise InputError(
            "The paper's network needs each copy's original, kind and level, and knows only "
            f"{listed(protocol.KINDS)}. Give it a folder that restoration.degrade made, or "
            "train a library by the match method.",
            "model",
        )
    rows: Rows = {}
    for item, original in pairs.items():
        true, copy = (np.asarray(protocol.read_reduced(each)) for each in (original, item))
        true, copy = comparable(true, copy, original, item)
        x = paper.features(true, copy, item.columns["kind"], _level(item))
        outputs = paper.outputs(arrays, x[None], units)
        [number] = paper.decode(outputs, len(names))
        label = STRANGER if number == protocol.NOT_KNOWN else names[number]
        rows[item] = [label, *outputs[0].round(3).tolist()]
        context.progress(len(rows) / len(pairs), item.name)
    notes = [
        f"The network learned from level motion, and from pictures reduced to "
        f"{protocol.LONGEST_PX} px before they were damaged. Expect little of it on other copies."
    ]
    originals = set(every.values())
    if others := [item.name for item in items if item not in pairs and item not in originals]:
        notes.append(f"Left out for having no original, or another kind: {listed(others)}.")
    return rows, notes


def _level(item: Item) -> float:
    most = KINDS[item.columns["kind"]].most
    try:
        level = float(item.columns.get("level", "").replace(",", "."))
    except ValueError:
        level = math.nan
    if not 0 <= level <= most:
        raise InputError(f"{item.name} needs a number from 0 to {most} in the column 'level'.")
    return level


def _with_score(result: Result, labels: dict[Item, str], names: list[str]) -> Result:
    """Score the files whose label names their original. One not in the library is a stranger."""
    finder, rows = FileFinder(names), []
    for item, label in labels.items():
        if original := named_reference(item):
            fitting = finder.find(original, posixpath.dirname(item.name)).names
            truth = label if label in fitting else next(iter(fitting), STRANGER)
            rows.append(scored_row(item.name, item.sha256, original, 1, truth, label))
    if not rows:
        return result
    right = sum(not row.loss for row in rows)
    return replace(
        result,
        summary=f"{result.summary} Of the {len(rows):,} with a labelled original, the answer is "
        f"right for {right:,}.",
        metrics=identity_metrics(rows) | result.metrics,
        scored=scored(rows),
    )
