"""Each day's stage, from a label column or a model, and the spans that they make."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.operation import suggestion
from ml.crops.colourtable.record import Record
from ml.crops.season.frames import Frame
from ml.crops.season.params import SeasonParams
from ml.crops.season.series import Series
from ml.crops.season.smoothing import stretches
from ml.formats.labels import LABEL_COLUMNS, column_key


class Span(NamedTuple):
    stage: str
    first: int
    last: int
    days_seen: int


def stage_column(known: Sequence[str], label: str) -> str:
    """Of the `known` columns, the one that `label` names, or else a usual one, or ""."""
    if label and column_key(label) not in known:
        mend = suggestion(label, sorted(known)) if known else "The inputs have no label columns."
        raise InputError(f"There is no column called {label!r}. {mend}", "label")
    usual = (key for key in LABEL_COLUMNS if key in known and key not in ("species", "tür"))
    alike = (key for key in sorted(known) if key.startswith("stage"))
    return column_key(label) or next(usual, "") or next(alike, "")


def label_days(all_series: Sequence[Series], frames: Sequence[Frame], column: str) -> None:
    """A day takes the commonest label of its photos. One too dim to measure may have a label."""
    votes: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for frame in frames:
        if frame.time and (stage := frame.item.columns.get(column)):
            votes[frame.site, frame.time.toordinal()][stage] += 1
    by_site = {series.site: series for series in all_series}
    for (site, day), counts in votes.items():
        if site in by_site:
            by_site[site].stages[day] = counts.most_common(1)[0][0]


def label_rows(record: Record, column: str) -> dict[int, str]:
    return {row: min(values) for row, values in record.values(column).items()}


def predict_days(
    all_series: Sequence[Series], inputs: Sequence[Item], params: SeasonParams, context: Context
) -> list[str]:
    """Run crops.predict on each day's photo, or on the tables, and give back its notes.

    `inputs` are the tables, or whatever goes with the photos, such as their regions.
    """
    operation = find_operation("crops.predict")
    by_name = {
        frame.item.name: (series, day)
        for series in all_series
        for day, frame in series.photos.items()
    }
    photos = [series.photos[day].item for series, day in by_name.values()]
    shared = {name: value for name, value in params if name in operation.params.model_fields}
    result = operation.function([*photos, *inputs], operation.validate(shared), context)
    table = next(table for table in result.tables if table.name == "predictions")
    by_site = {series.site: series for series in all_series}
    for cells in table.rows:
        row = dict(zip(table.columns, map(str, cells), strict=True))
        if row.get("file") in by_name:
            series, day = by_name[row["file"]]
            series.stages[day] = row["label"]
        elif not photos and row["site"] in by_site:
            by_site[row["site"]].stages[date.fromisoformat(row["date"]).toordinal()] = row["label"]
    return [note for note in result.notes if not note.startswith("Confidence")]


def spans(series: Series, longest_gap_days: int) -> list[Span]:
    days = np.array(sorted(series.stages), int)
    found = []
    for part in stretches(days, longest_gap_days):
        for stage, group in groupby(days[part].tolist(), series.stages.__getitem__):
            seen = list(group)
            found.append(Span(stage, seen[0], seen[-1], len(seen)))
    return found
