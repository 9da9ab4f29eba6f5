"""`mercek compare`: run folders side by side, and the verdict on them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ml.core.errors import InputError
from ml.core.result import Metric
from ml.core.runner import RESULT_NAME, SYNTHETIC_NOTE
from ml.learning.comparing.document import document
from ml.learning.comparing.entries import Entry, differing, read_entry
from ml.learning.comparing.measures import shown
from ml.learning.comparing.verdict import Verdict, judge
from ml.learning.comparing.wording import PAIR_COLUMNS, pair_cells, spread_cell

PRINTED_CLASSES = 12


def read_entries(paths: Sequence[str]) -> list[Entry]:
    """A folder of run folders, as `method=all` leaves it, stands for all of them."""
    folders: dict[Path, Path] = {}
    for path in (Path(path).expanduser() for path in paths):
        folder = path.parent if path.name == RESULT_NAME else path
        inner = [] if (folder / RESULT_NAME).exists() else sorted(folder.glob(f"*/{RESULT_NAME}"))
        for one in [result.parent for result in inner] or [folder]:
            folders.setdefault(one.resolve(), one)
    short = len({whole.name for whole in folders}) == len(folders)
    entries = [read_entry(one, whole.name if short else str(one)) for whole, one in folders.items()]
    if len(entries) < 2:
        raise InputError("Name at least two different run folders, or a folder that holds them.")
    return entries


def compare(paths: Sequence[str], items: int, as_json: bool) -> None:
    if items < 0:
        raise InputError(f"--items is 0 or more, not {items}.")
    entries = read_entries(paths)
    verdict = judge(entries)
    found = document(verdict, most=items)
    params = differing([{"operation": entry.operation, **entry.params} for entry in entries])
    if as_json:
        print(json.dumps({"runs": [e.name for e in entries], "params": params} | found, indent=1))
        return
    tables = [
        _side_by_side(entries, params),
        _repeats(verdict),
        _pairs(verdict),
        *map(_confusion, found["confusions"]),
        _disagreements(verdict, found),
    ]
    print("\n\n".join("\n".join(lines) for lines in [said(verdict), *tables] if lines))


def said(verdict: Verdict) -> list[str]:
    synthetic = any(entry.synthetic for side in verdict.sides for entry in side.entries)
    notes = [*[SYNTHETIC_NOTE] * synthetic, *verdict.notes]
    return [verdict.sentence, *(f"  - {note}" for note in notes)]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _side_by_side(entries: Sequence[Entry], params: dict[str, list[Any]]) -> list[str]:
    rows = [["", *(entry.name for entry in entries)]]
    rows += [[name, *("-" if v is None else str(v) for v in row)] for name, row in params.items()]
    for name in dict.fromkeys(name for entry in entries for name in entry.metrics):
        rows.append([name, *(_score(entry.metrics.get(name)) for entry in entries)])
    return aligned(rows)


def _score(metric: Metric | None) -> str:
    if metric is None:
        return "-"
    interval = " to ".join(shown(end, metric.unit) for end in metric.interval or ())
    return shown(metric.value, metric.unit) + (f" ({interval})" if interval else "")


def _repeats(verdict: Verdict) -> list[str]:
    sides = verdict.sides
    if all(len(side.entries) == 1 for side in sides):
        return []
    units = {n: m.unit for side in sides for e in side.entries for n, m in e.metrics.items()}
    rows = [
        [name, *(spread_cell(s.spread(name), unit) for s in sides)] for name, unit in units.items()
    ]
    return aligned([["mean ± SD", *(side.name for side in sides)], *rows])


def _pairs(verdict: Verdict) -> list[str]:
    if not verdict.measure:
        return []
    return aligned([PAIR_COLUMNS, *(pair_cells(pair, verdict.measure) for pair in verdict.pairs)])


def _confusion(confusion: dict[str, Any]) -> list[str]:
    classes = confusion["classes"]
    if len(classes) > PRINTED_CLASSES:
        return []
    rows = [[name, *map(str, row)] for name, row in zip(classes, confusion["counts"], strict=True)]
    return [f"{confusion['name']}:", *aligned([["truth \\ prediction", *classes], *rows])]


def _disagreements(verdict: Verdict, found: dict[str, Any]) -> list[str]:
    if not found["disagreements"]:
        return []
    pair, count = verdict.pairs[0], found["disagreement_count"]
    rows = [
        [one[key] for key in ("file", "truth", "ahead", "behind")] for one in found["disagreements"]
    ]
    more = f" The first {len(rows)} follow; --items N gives more." * (len(rows) < count)
    return [
        f"They disagree on {count:,} of {pair.items:,} items.{more}",
        *aligned([["item", "truth", pair.ahead.name, pair.behind.name], *rows]),
    ]
