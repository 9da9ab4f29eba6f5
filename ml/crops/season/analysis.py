"""crops.season, from its inputs to its result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Result
from ml.crops.colourtable import routing
from ml.crops.colourtable.kinds import COLOURS
from ml.crops.colourtable.reading import Sheet, read_sheet
from ml.crops.colourtable.record import Record
from ml.crops.regions.photos import find_photos
from ml.crops.season import timeline
from ml.crops.season.frames import read_frames
from ml.crops.season.moves import find_moves
from ml.crops.season.params import SeasonParams
from ml.crops.season.phenocam import write_summaries
from ml.crops.season.report import report, undated
from ml.crops.season.series import (
    Series,
    check_spans,
    from_frames,
    from_record,
    join,
    with_seasons,
)
from ml.formats.labels import column_names
from ml.formats.text import fold, listed


def analyse(inputs: Sequence[Item], params: SeasonParams, context: Context) -> Result:
    photos = find_photos(inputs, params.regions, params.date_order, params.site)
    sheets, notes = _read_sheets(photos.others, bool(photos.items), params)
    if not photos.items and not sheets:
        raise InputError("The inputs are only regions. Add the photos, or a greenness table.")
    if photos.items and not any(photos.times):
        raise InputError(undated([item.name for item in photos.items]))
    for_tables = bool(params.model and routing.is_for_tables(params.model))
    if params.model and not (sheets if for_tables else photos.items):
        raise InputError(
            f"{params.model.name} learned from "
            f"{'a table of dated colours' if for_tables else 'photos'}, and the inputs have none. "
            "Choose another model.",
            "model",
        )
    known = {key for sheet in sheets for cells in sheet.cells for key in cells}
    column = timeline.stage_column([*column_names(photos.items), *known], params.label)
    column = "" if params.model else column

    measured = 0.5 if params.model else 0.85
    frames = read_frames(photos, params, context.part(0, 0.85 * measured))
    filmed = from_frames(frames)
    moves = find_moves(filmed, photos, context.part(0.85 * measured, measured))
    timeline.label_days(filmed, frames, column)
    record = join(sheets, params) if sheets else None
    tabled = _from_record(record, column) if record else []
    check_spans([*filmed, *tabled])

    part = context.part(measured, 0.85)
    if params.model and (filmed or tabled):
        if record and for_tables:
            notes += timeline.predict_rows(tabled, record, params, part)
        elif filmed:
            plain = {item.name for item in (*photos.items, *photos.others)}
            regions = [item for item in inputs if item.name not in plain]
            notes += timeline.predict_photos(filmed, regions, params, part)
        notes.append(f"The stages are those that {params.model.name} predicts.")
    elif any(series.stages for series in (*filmed, *tabled)) and not params.label:
        notes.append(f"The stages come from the column {column!r}.")
    # A table of a site that also has photos is drawn beside them.
    taken = {series.site for series in filmed}
    all_series = filmed + [replace(s, site=s.site + " (table)" * (s.site in taken)) for s in tabled]
    for number, series in enumerate(all_series):
        context.progress(0.85 + 0.1 * number / len(all_series), "Finding the seasons")
        all_series[number] = with_seasons(series, params)
    write_summaries(all_series, params, context.out)
    notes = list(dict.fromkeys([*photos.notes, *(record.notes if record else []), *notes]))
    result = report(all_series, frames, moves, notes, params)
    context.progress(1, "Done")
    return result


def _read_sheets(
    tables: Sequence[Item], has_photos: bool, params: SeasonParams
) -> tuple[list[Sheet], list[str]]:
    """Other tables may lie beside the data. With no data, reading one says what it lacks."""
    assert COLOURS.claims
    claimed = [item for item in tables if COLOURS.claims(item)]
    chosen = claimed or ([] if has_photos else list(tables))
    sheets = [read_sheet(item, params.date_order) for item in chosen]
    if has_photos and all(np.isnan(sheet.colours).all() for sheet in sheets):
        chosen, sheets = [], []
    if params.site and not has_photos:
        sheets = [_with_sites(sheet, params.site) for sheet in sheets]
    passed = [item.name for item in tables if item not in chosen]
    note = (
        f"Passed over for having no dated colours: {listed(passed)}. "
        "To take labels from a table, call it labels.csv."
    )
    return sheets, [note] if passed else []


def _with_sites(sheet: Sheet, column: str) -> Sheet:
    sites = [cells.get(fold(column), "") for cells in sheet.cells]
    if not any(sites):
        raise InputError(f"{sheet.name} has no values in a column called {column!r}.", "site")
    return replace(sheet, sites=sites)


def _from_record(record: Record, column: str) -> list[Series]:
    found = from_record(record, timeline.label_rows(record, column))
    if not found:
        raise InputError(f"{record.name} has no greenness. Add a column gcc, or r, g and b.")
    return found
