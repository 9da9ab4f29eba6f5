"""Training by the paper's method: search its grid, score the search, and save its best model."""

from dataclasses import replace
from functools import partial

import numpy as np

from ml.core.context import Context
from ml.core.modelfile import Model, write_model
from ml.core.result import Result
from ml.crops.answers import APPLIED_BY
from ml.crops.operations import TrainParams
from ml.crops.paper import grid
from ml.crops.paper.prediction import Settings
from ml.crops.preparation import Prepared
from ml.learning import classifiers, svm
from ml.learning.confidence import fit_confidence
from ml.learning.report import scored_result
from ml.learning.search import nested_search


def train(
    prepared: Prepared, thumbnails: np.ndarray, params: TrainParams, context: Context
) -> Result:
    data, relations, split = prepared
    context.progress(0, "Measuring texture")
    features = {recipe: recipe.measure(thumbnails) for recipe in grid.recipes(params)}
    cells, trials = [], []
    for recipe, x in features.items():
        for name, settings in grid.settings(params).items():
            cells += [grid.Cell(recipe, name, setting) for setting in settings]
            trials.append(partial(classifiers.trial, name, settings, x, data.truth, params.seed))
    context.log(
        f"{len(data.items)} photos in {len(data.classes)} classes; settings to try: {len(cells)}; "
        f"folds: {len(split.folds)} ({split.kind})."
    )
    search = nested_search(trials, len(cells), relations, split, params.seed, context, (0.07, 0.96))
    result = scored_result(data, split, search, "photos")
    accuracy = result.metrics["accuracy"].value

    right = search.grid_prediction == data.truth[search.rows]
    best = int(right.sum(axis=1).argmax())
    recipe, name, setting = cells[best]
    context.progress(0.96, "Training the final model on every photo")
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

    notes = [*result.notes, f"The saved model uses {description}"]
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
