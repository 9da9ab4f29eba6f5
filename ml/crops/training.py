"""Training by the paper's method: search its grid, score the search, and save its best model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from ml.core.context import Context
from ml.core.items import Item
from ml.core.modelfile import Model, write_model
from ml.core.result import Result
from ml.crops import grid
from ml.crops.features import read_thumbnails
from ml.crops.operations import TrainParams
from ml.crops.prediction import APPLIED_BY, Settings
from ml.learning import classifiers, svm
from ml.learning.confidence import fit_confidence
from ml.learning.duplicates import copies
from ml.learning.labelled import labelled
from ml.learning.report import scored_result
from ml.learning.search import nested_search
from ml.learning.splits import Relations, honest_split, random_split


def train(items: Sequence[Item], params: TrainParams, context: Context) -> Result:
    # The threads go to folds. A threaded BLAS would also round differently for each count.
    with threadpool_limits(1):
        return _train(items, params, context)


def _train(items: Sequence[Item], params: TrainParams, context: Context) -> Result:
    context.progress(0, "Reading labels and dates")
    data = labelled(items, params.label, params.group)
    thumbnails = read_thumbnails(data.items, context, 0.3)
    context.progress(0.3, "Measuring texture")
    features = {recipe: recipe.measure(thumbnails) for recipe in grid.recipes(params)}
    twins = copies([item.sha256 for item in data.items], thumbnails)
    relations = Relations(data.truth, twins, data.groups, data.times)
    if params.split == "random":
        split = random_split(relations, params.seed)
    else:
        split = honest_split(relations, params.folds, params.seed)

    cells, trials = [], []
    for recipe, x in features.items():
        for name, settings in grid.settings(params).items():
            cells += [grid.Cell(recipe, name, setting) for setting in settings]
            trials.append(partial(classifiers.trial, name, settings, x, data.truth, params.seed))
    context.log(
        f"{len(data.items)} photos in {len(data.classes)} classes; settings to try: {len(cells)}; "
        f"folds: {len(split.folds)} ({split.kind})."
    )
    search = nested_search(trials, len(cells), relations, split, params.seed, context, (0.35, 0.97))
    result = scored_result(data, split, search, "photos")
    accuracy = result.metrics["accuracy"].value

    right = search.grid_prediction == data.truth[search.rows]
    best = int(right.sum(axis=1).argmax())
    recipe, name, setting = cells[best]
    context.progress(0.97, "Training the final model on every photo")
    context.log(f"The saved model uses {cells[best]}.")
    arrays = classifiers.fit(name, setting, features[recipe], data.truth, params.seed)
    for epoch, loss in enumerate(arrays.pop("loss", ()), 1):
        context.curve("MLP training", "final model", epoch, loss, ("Epoch", "Mean squared error"))
    arrays["confidence_curve"] = fit_confidence(search.grid_margin[best], right[best], accuracy)
    about = Settings(
        recipe=recipe, classifier=name, setting=setting, classes=data.classes, split=split.kind
    )
    description = f"{cells[best]}, trained on {len(data.items):,} photos."
    write_model(Model(APPLIED_BY, description, about.model_dump(), arrays), context)
    context.progress(1, "Done")

    notes = [*result.notes, *_copies_note(twins, params), f"The saved model uses {description}"]
    if len(cells) > 1:
        notes.append(
            f"That is the grid's best cell, whose {right[best].mean():.0%} flatters it: it won "
            f"among {len(cells)} on the photos that scored it. The accuracy above comes from "
            "choosing inside each training fold."
        )
    sampled = svm.sample_sizes(data.truth).sum()
    if "svm" in grid.settings(params) and sampled < len(data.items):
        notes.append(f"To bound the work, each SVM learned from about {sampled:,} of the photos.")
    return replace(
        result,
        notes=notes,
        figures=[*result.figures, *grid.grid_figures(cells, right)],
        tables=[grid.grid_table(cells, right, search.chosen), *result.tables],
    )


def _copies_note(twins: np.ndarray, params: TrainParams) -> list[str]:
    count = np.count_nonzero(np.bincount(twins)[twins] > 1)
    if not count or params.split == "random":
        return []
    return [f"{count:,} photos have a copy or near-copy. Each stayed in one fold with its copies."]
