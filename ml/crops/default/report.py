"""What the default's training says about its choices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ml.core.result import Figure, Metric, Result, Table
from ml.crops.default.cues import CUES
from ml.crops.default.stored import Trained
from ml.formats.text import counted, listed
from ml.learning.labelled import Labelled
from ml.learning.pooling import Member

NO_SERIES = (
    "The sites in the names or folders are just the classes, so the order of stages played no "
    "part in the score. Add a column called 'site' that follows each crop through time."
)


def description(trained: Trained, photos: int) -> str:
    about = trained.about
    ranked = sorted(about.shares, key=about.shares.__getitem__, reverse=True)
    parts = [f"{name} ({about.shares[name]:.0%})" for name in ranked]
    text = (
        f"A pool of the features {listed(parts)}, trained on {photos:,} photos"
        f"{' within their regions' * bool(trained.regions.regions)}."
    )
    if about.unavailable:
        text += f" There were no weights for {listed([CUES[n].title for n in about.unavailable])}."
    return text


def features_table(members: Mapping[str, Member], folds: Sequence[Mapping[str, Member]]) -> Table:
    """`members` are the saved model's, and `folds` those of each fold's."""
    columns = ("features", "share", "penalty", "accuracy_alone", "folds_chosen")
    rows = [
        (
            name,
            round(member.share, 4),
            member.penalty,
            None if np.isnan(member.accuracy) else round(member.accuracy, 4),
            sum(fold[name].share > 0 for fold in folds),
        )
        for name, member in members.items()
    ]
    return Table("features", "Each set of features, on the folds that chose it", columns, rows)


def shares_figure(members: Mapping[str, Member]) -> Figure:
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [CUES[name].title for name in members],
        "x": [round(100 * member.share, 1) for member in members.values()],
    }
    layout = {
        "xaxis": {"title": {"text": "Share of the say (%)"}, "range": [0, 100]},
        "yaxis": {"type": "category", "autorange": "reversed", "automargin": True},
    }
    return Figure("What the model relies on", [bars], layout)


def with_order(result: Result, alone: float, data: Labelled, order: Sequence[int]) -> Result:
    """`alone` is the accuracy before decoding."""
    undated = int(np.isnat(data.times).sum())
    if undated == len(data.times):
        note = "No photo has a date, so the order of stages played no part in the score."
        return replace(result, notes=[*result.notes, note])
    notes = [
        "Each fold's photos were decoded among themselves in the order "
        f"{' → '.join(data.classes[stage] for stage in order)}. One by one, {alone:.0%} are right."
    ]
    if others := [name for number, name in enumerate(data.classes) if number not in order]:
        notes.append(f"Not in the order, so free to occur at any time: {listed(others)}.")
    if undated:
        notes.append(f"Judged one by one for having no date: {counted(undated, 'photo')}.")
    if result.metrics["accuracy"].value < alone:
        notes.append(
            "The order made the score worse. Check that each site or group is one crop followed "
            "through time, and leave out of the order any class that is not a stage of it."
        )
    metric = Metric(float(alone), "Accuracy photo by photo", "share", "higher")
    metrics = result.metrics | {"accuracy_without_order": metric}
    return replace(result, metrics=metrics, notes=[*result.notes, *notes])
