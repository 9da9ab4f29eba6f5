"""crops.predict on tables of dated colours."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import read_model
from ml.core.result import Result, Table
from ml.crops.answers import APPLIED_BY, RANDOM_SPLIT, mean_confidence, tally, usable
from ml.crops.colourtable import features
from ml.crops.colourtable.record import Record, read_record
from ml.crops.colourtable.stored import Settings, load
from ml.crops.operations import PredictParams
from ml.crops.sequence.timeline import Spell, spells, timeline_figure
from ml.formats.text import counted, listed

# A shorter record may lack the bare soil or the full canopy that its curve is scaled by.
SHORT_RECORD_DAYS = 120
_COLUMNS = {"gcc": "gcc, or r, g and b", "rcc": "rcc", "brightness": "r, g or b"}


def predict(inputs: Sequence[Item], params: PredictParams, context: Context) -> Result:
    context.progress(0, "Reading the tables")
    return label_record(read_record(inputs, params.date_order), params, context)


def label_record(record: Record, params: PredictParams, context: Context) -> Result:
    stored = read_model(params.model, APPLIED_BY)
    with usable(params.model):
        model = load(stored)
    about = model.about
    curve = features.lead_curves(record.colours).get(about.lead)
    if curve is None:
        raise InputError(
            f"{params.model.name} needs values of {_COLUMNS[about.lead]}, and {record.name} has "
            "none. Add them, or train a model on tables like this."
        )
    context.progress(0.3, "Reading each site's curve")
    x = features.measure(curve, record.colours, record.days, record.sites)
    measured = np.isfinite(x[:, 0])
    days, sites = record.days[measured], record.sites[measured]
    context.progress(0.6, "Giving each day a stage")
    winners, scores = model.stages(x[measured], days, sites, params.in_order)
    sure = softmax(scores / about.temperature, axis=1)[np.arange(len(winners)), winners]
    labels = [about.classes[winner] for winner in winners]
    cells = sites.tolist(), days.astype(str).tolist(), labels, sure.round(4).tolist()
    found = spells(labels, days, sites)
    context.progress(1, "Done")

    return Result(
        f"Labelled {counted(len(labels), 'day')} at {counted(len(set(sites)), 'site')}: "
        f"{listed(tally(labels), 6)}.",
        mean_confidence(sure),
        [*record.notes, *_caveats(record, curve, measured, about)],
        [timeline_figure(found, about.legend)],
        tables=[
            Table("stages", "When each stage was seen", Spell._fields[:4], [s[:4] for s in found]),
            Table(
                "predictions",
                "Predictions",
                ("site", "date", "label", "confidence"),
                list(zip(*cells, strict=True)),
            ),
        ],
    )


def _caveats(record: Record, curve: np.ndarray, measured: np.ndarray, about: Settings) -> list[str]:
    notes = [
        "Confidence is how often the model was right, on days held out from its training, when it "
        "was this decided. A site's last weeks may change as later values arrive."
    ]
    if about.split == "random":
        notes.append(RANDOM_SPLIT)
    if blind := record.day_names(np.flatnonzero(~measured)):
        reach = features.REACH_DAYS
        notes.append(f"Not labelled, for no colour within {reach} days: {listed(blind)}.")
    if (gap := record.usual_gap_days(curve)) > max(1.5 * about.gap_days, 4):
        notes.append(
            f"These values come every {gap:.0f} days on average, and those that the model learned "
            f"from every {about.gap_days:.0f}. Expect more mistakes than its score says."
        )
    sites, days = record.sites[measured], record.days[measured]
    names, first, counts = np.unique(sites, return_index=True, return_counts=True)
    spans = (days[first + counts - 1] - days[first]).astype(int)
    if short := names[spans < SHORT_RECORD_DAYS].tolist():
        notes.append(
            f"Under {SHORT_RECORD_DAYS} days of record, so the site's range of colour and its "
            f"stages are uncertain: {listed(short)}."
        )
    return notes
