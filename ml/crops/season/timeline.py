"""Each day's stage, from a label column or a model, and the spans that they make."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.operation import suggestion
from ml.core.result import Result
from ml.crops import prediction
from ml.crops.colourtable.prediction import label_record
from ml.crops.colourtable.record import Record
from ml.crops.operations import PredictParams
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


def predict_photos(
    filmed: Sequence[Series], regions: Sequence[Item], params: SeasonParams, context: Context
) -> list[str]:
    """Give each day the stage of its photo, and give back the model's notes."""
    days = {frame.item.name: (s, day) for s in filmed for day, frame in s.photos.items()}
    # One photo a day may not show the sites, nor the order of day and month, as all of them did.
    photos = [
        replace(f.item, columns={**f.item.columns, "site": f.site, "datetime": str(f.time)})
        for series in filmed
        for f in series.photos.values()
    ]
    result = prediction.predict([*photos, *regions], _predict_params(params), context)
    for row in _predictions(result):
        series, day = days[row["file"]]
        series.stages[day] = row["label"]
    return _notes(result)


def predict_rows(
    tabled: Sequence[Series], record: Record, params: SeasonParams, context: Context
) -> list[str]:
    """Give each day the stage of its colours, and give back the model's notes."""
    result = label_record(replace(record, notes=[]), _predict_params(params), context)
    by_site = {series.site: series for series in tabled}
    for row in _predictions(result):
        if series := by_site.get(row["site"]):
            series.stages[date.fromisoformat(row["date"]).toordinal()] = row["label"]
    return _notes(result)


def _predict_params(params: SeasonParams) -> PredictParams:
    assert params.model
    return PredictParams(model=params.model, regions=params.regions, date_order=params.date_order)


def _predictions(result: Result) -> list[dict[str, str]]:
    table = next(table for table in result.tables if table.name == "predictions")
    return [dict(zip(table.columns, map(str, cells), strict=True)) for cells in table.rows]


def _notes(result: Result) -> list[str]:
    return [note for note in result.notes if not note.startswith("Confidence")]


def spans(series: Series, longest_gap_days: int) -> list[Span]:
    days = np.array(sorted(series.stages), int)
    found = []
    for part in stretches(days, longest_gap_days):
        for stage, group in groupby(days[part].tolist(), series.stages.__getitem__):
            seen = list(group)
            found.append(Span(stage, seen[0], seen[-1], len(seen)))
    return found
