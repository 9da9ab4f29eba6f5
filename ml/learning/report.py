"""What every scored classifier tells its user: the verdict, its caveats and its mistakes."""

import hashlib
import json

import numpy as np

from ml.core.result import Figure, Gallery, Metric, Result, Scored, ScoredRow, Table
from ml.formats.text import listed
from ml.learning import GALLERY_PICTURES
from ml.learning.labelled import Labelled
from ml.learning.scores import classification_metrics, confusion
from ml.learning.search import HeldOut
from ml.learning.splits import Kind, Split

FEWEST_UNITS = 3  # with fewer, choosing settings inside a fold has one unit or none of the class

CAVEATS: dict[Kind, str] = {
    "groups": "Whole groups were held out, so the score holds for new groups like these.",
    "days": "Blocks of whole days were held out. The score holds for other days at this place; "
    "for a new site, instrument or season, add several and name them in a group column.",
    "times": "The dates do not allow holding out whole days, so stretches of time were held out. "
    "Expect less on another day.",
    "items": "No groups or differing dates were found, so the folds are random within each class. "
    "If several files show the same thing or place, the score flatters: name a group column.",
    "random": "A random split puts near-identical neighbours on both sides, so this score flatters "
    "the model and can be high for meaningless labels. Report the honest split's score.",
}


def scored_result(data: Labelled, split: Split, held: HeldOut, things: str) -> Result:
    """The study adds its own parts to this. `things` is its word for items, such as "photos"."""
    truth = data.truth[held.rows]
    metrics = classification_metrics(truth, held.prediction, split.clusters[held.rows])
    counts = confusion(truth, held.prediction, len(data.classes))
    scored = _scored(data, split, held)
    unseen = _held_out_whole(data, split)
    unit = split.kind if split.kind in ("groups", "days") else things
    summary = _verdict(metrics, _tested(len(truth), things, split.kind))
    if unseen:
        summary = f"Too few {unit} for an honest score of {listed(unseen)}. {summary}"
    rows = [[name, *row] for name, row in zip(data.classes, counts.tolist(), strict=True)]
    return Result(
        summary,
        metrics,
        [*data.notes, CAVEATS[split.kind], *_shortfalls(data, split, unseen, unit)],
        [_confusion_figure(counts, data.classes)],
        _mistakes(scored),
        [Table("confusion", "Confusion matrix", ["truth \\ prediction", *data.classes], rows)],
        scored,
    )


def _tested(count: int, things: str, kind: Kind) -> str:
    return {
        "groups": f"{count:,} {things} from groups that it was not trained on",
        "days": f"{count:,} {things} from days that it was not trained on",
        "times": f"{count:,} {things} from other moments of the same day",
        "items": f"{count:,} {things} that it was not trained on",
        "random": f"{count:,} {things} in a random 3:1 split, which flatters it",
    }[kind]


def _verdict(metrics: dict[str, Metric], tested: str) -> str:
    accuracy, majority = metrics["accuracy"], metrics["majority_rate"].value
    low, high = accuracy.interval or (0, 1)
    return (
        f"The model is right for {accuracy.value:.0%} of {tested} (95% interval "
        f"{low:.0%} to {high:.0%}), "
        f"{'against' if low > majority else 'which is not clearly better than'} "
        f"{majority:.0%} for always naming the commonest class."
    )


def _held_out_whole(data: Labelled, split: Split) -> list[str]:
    unseen = [np.setdiff1d(data.truth[fold.test], data.truth[fold.train]) for fold in split.folds]
    return [data.classes[label] for label in np.unique(np.concatenate(unseen))]


def _units(data: Labelled, split: Split) -> np.ndarray:
    """What each item was held out with, (n,), in the user's terms."""
    if split.kind == "groups" and data.groups is not None:
        return data.groups
    if split.kind == "days":
        return np.where(np.isnat(data.times), "", np.datetime_as_string(data.times, "D"))
    return np.full(len(data.items), "")


def _shortfalls(data: Labelled, split: Split, unseen: list[str], unit: str) -> list[str]:
    units = _units(data, split)
    undated = np.count_nonzero(units == "") if split.kind == "days" else 0
    units = np.where(units == "", [item.sha256 for item in data.items], units)
    sizes = {name: len(set(units[data.truth == c])) for c, name in enumerate(data.classes)}
    few = [f"{name} ({n})" for name, n in sizes.items() if n < FEWEST_UNITS and name not in unseen]
    mend = f"Add more {unit}" + (", or name a group column." if split.kind == "days" else ".")
    notes = []
    if unseen:
        notes.append(
            f"Too few {unit} for an honest score of {listed(unseen, 10)}. Each was held out whole "
            f"and so counts as wrong, though the saved model knows it. {mend}"
        )
    if few:
        notes.append(f"Too few {unit} for a dependable score of {listed(few, 10)}. {mend}")
    if undated:
        notes.append(
            f"No date was found for {undated:,} of the files. Those were held out one by one, "
            "which may flatter the score."
        )
    return notes


def _scored(data: Labelled, split: Split, held: HeldOut) -> Scored:
    units, clusters = _units(data, split), split.clusters
    rows = []
    for row, fold, predicted in zip(held.rows, held.fold, held.prediction, strict=True):
        item = data.items[row]
        truth, prediction = data.classes[data.truth[row]], data.classes[predicted]
        group = str(units[row]) if split.kind == "groups" else f"block {clusters[row]}"
        loss = float(truth != prediction)
        rows.append(
            ScoredRow(item.name, item.sha256, group, int(fold) + 1, truth, prediction, loss)
        )
    content = [
        [item.sha256 for item in data.items],
        [data.classes[label] for label in data.truth],
        [[fold.train.tolist(), fold.test.tolist()] for fold in split.folds],
    ]
    return Scored(hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16], sorted(rows))


def _confusion_figure(counts: np.ndarray, classes: list[str]) -> Figure:
    heatmap = {
        "type": "heatmap",
        "x": classes,
        "y": classes,
        "z": counts.tolist(),
        "zmin": 0,
        "showscale": len(classes) > 12,
        "texttemplate": "" if len(classes) > 12 else "%{z}",
        "hovertemplate": "%{y} taken for %{x}: %{z}<extra></extra>",
    }
    axis = {"type": "category", "automargin": True, "showgrid": False}
    layout = {
        "xaxis": axis | {"title": {"text": "Predicted class"}},
        "yaxis": axis | {"title": {"text": "True class"}, "autorange": "reversed"},
    }
    return Figure("Confusion matrix", [heatmap], layout)


def _mistakes(scored: Scored) -> list[Gallery]:
    wrong = [row for row in scored.rows if row.loss]
    return sampled("Mistakes", [(r.file, f"{r.truth}, taken for {r.prediction}") for r in wrong])


def sampled(title: str, pictures: list[tuple[str, str]]) -> list[Gallery]:
    """A gallery, unless there are no pictures."""
    if not pictures:
        return []
    # Evenly through the list, so that the first class does not fill the gallery.
    count = min(len(pictures), GALLERY_PICTURES)
    shown = [pictures[i] for i in np.linspace(0, len(pictures) - 1, count).round().astype(int)]
    if count < len(pictures):
        title = f"{count:,} of {len(pictures):,} {title.lower()}"
    return [Gallery(title.capitalize(), shown)]
