"""The pictures that several runs made of one thing, or were given of one original."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from django.urls import reverse

from ml.core import limits
from ml.formats.kinds import kind_of, stem_key
from ml.learning.comparing.entries import Entry
from webapp import store
from webapp.experiments.models import Run
from webapp.language.speech import said
from webapp.restoration.pairs import count_pairs, pair_of

Row = dict[str, Any]


def written_pictures(runs: Mapping[str, Run]) -> list[Row]:
    """Those that two or more of the runs wrote under one name, after the input if it is known."""
    written: dict[str, dict[str, str]] = defaultdict(dict)
    for name, run in runs.items():
        for file, stored in run.outputs.items():
            if kind_of(file) == "image" and stored["size"] <= limits.COMPARED_PICTURE_BYTES:
                written[stem_key(file)].setdefault(name, file)
    inputs = {
        stem_key(pair.after.name): _cell(said(f"Input of {run}"), run, pair.before.sha256)
        for run in list(runs.values())[:1]
        for pair in (pair_of(run, number + 1) for number in range(count_pairs(run)))
    }
    shared = [stem for stem, files in written.items() if len(files) > 1]
    rows = []
    for stem in sorted(shared, key=lambda s: (s not in inputs, s))[: limits.COMPARED_PICTURES]:
        files = written[stem]
        cells = [_cell(n, runs[n], runs[n].outputs[file]["sha256"]) for n, file in files.items()]
        before = [inputs[stem]] if stem in inputs else []
        rows.append({"title": next(iter(files.values())), "pictures": before + cells})
    return rows


def measured_pictures(
    runs: Mapping[str, Run], entries: Sequence[Entry], keys: Sequence[str]
) -> list[Row]:
    """For these scored items, the original and each run's version, unless they are all one file."""
    rows = []
    for key in keys[: limits.COMPARED_PICTURES]:
        scored = [(e.name, e.by_key[key][0]) for e in entries if key in e.by_key]
        shown = [(n, row, _pictures(runs[n].inputs).get(row.file)) for n, row in scored]
        if len({sha256 for *_, sha256 in shown if sha256}) < 2:
            continue
        cells = [_cell(f"{n}: {row.prediction}", runs[n], sha) for n, row, sha in shown if sha]
        name, row = scored[0]
        if key in _pictures(runs[name].inputs).values():
            cells.insert(0, _cell(said("Original"), runs[name], key))
        rows.append({"title": row.truth, "pictures": cells})
    return rows


def thumbnail_of(run: Run, file: str) -> str | None:
    sha256 = _pictures(run.inputs).get(file)
    return sha256 and reverse("run-thumbnail", args=[run.pk, sha256])


def _cell(caption: str, run: Run, sha256: str) -> dict[str, str]:
    return {"caption": caption, "url": reverse("run-picture", args=[run.pk, sha256])}


@lru_cache(maxsize=limits.COMPARED_RUNS)
def _pictures(inputs: str) -> dict[str, str]:
    entries = store.read_json(inputs)
    return {one["name"]: one["sha256"] for one in entries if kind_of(one["name"]) == "image"}
