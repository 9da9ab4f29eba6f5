"""A restoration run's pictures, each with the input that it was made of."""

import csv
from functools import lru_cache
from typing import Any, NamedTuple

from django.http import Http404

from ml.core.items import Item
from ml.core.runner import without_guard
from webapp import store
from webapp.experiments.models import Run
from webapp.jobs.preview import preview

RESTORE = "restoration.restore"
TABLE = "restoration.csv"


class Pair(NamedTuple):
    before: Item
    after: Item
    kernel: Item | None
    found: str
    done: str


def count_pairs(run: Run) -> int:
    return len(_rows(run))


def pair_of(run: Run, number: int) -> Pair:
    """They are numbered from 1."""
    if not 1 <= number <= count_pairs(run):
        raise Http404(f"{run} has restored no such picture.")
    row = _rows(run)[number - 1]

    def output(name: str) -> Item:
        return store.stored_item(name, run.outputs[name]["sha256"])

    kernel = output(row["kernel"]) if row["kernel"] else None
    before = store.stored_item(**row["input"])
    return Pair(before, output(row["restored"]), kernel, row["found"], row["done"])


def dataset_files(run: Run) -> dict[str, dict[str, Any]]:
    """{name: {sha256, size}} for a dataset of the restored pictures, with their labels."""
    pairs = (pair_of(run, number + 1) for number in range(count_pairs(run)))
    restored = {pair.before: pair.after for pair in pairs}
    pictures, labels = preview.call("ml.restoration.keeping.labelled_pictures", restored)
    hashes = {name: picture.sha256 for name, picture in pictures.items()}
    hashes |= {"labels.csv": store.keep_text(labels)} if labels else {}
    return {
        name: {"sha256": sha256, "size": store.size(store.blob_key(sha256))}
        for name, sha256 in hashes.items()
    }


def _rows(run: Run) -> list[dict[str, Any]]:
    if run.operation != RESTORE or TABLE not in run.outputs:
        return []
    return _joined(run.outputs[TABLE]["sha256"], run.inputs)


@lru_cache(maxsize=4)
def _joined(table: str, inputs: str) -> list[dict[str, Any]]:
    """`result.json` holds only the table's first rows, so the CSV is read."""
    named = {entry["name"]: entry for entry in store.read_json(inputs)}
    with store.local_path(table).open(newline="", encoding="utf-8") as file:
        return [
            row | {"input": named.get(row["file"]) or named[without_guard(row["file"])]}
            for row in csv.DictReader(file)
        ]
