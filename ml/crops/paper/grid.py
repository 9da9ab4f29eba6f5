"""The paper's grid of features, classifiers and settings, and how it is shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.core.result import Figure, Table
from ml.crops.features import Recipe
from ml.crops.operations import TrainParams
from ml.learning.classifiers import CLASSIFIERS, Setting
from ml.learning.svm import KERNELS

AXES = {
    "mlp": ("MLP", {"title": {"text": "Hidden units"}}),
    "knn": ("k-NN", {"title": {"text": "Neighbours, k"}}),
    "svm": ("SVM", {"title": {"text": "Kernel"}, "type": "category"}),
}


class Cell(NamedTuple):
    recipe: Recipe
    classifier: str
    setting: Setting

    def __str__(self) -> str:
        classifier = CLASSIFIERS[self.classifier].wording.format(self.setting)
        return f"{self.recipe.title} features and {classifier}"


def recipes(params: TrainParams) -> list[Recipe]:
    shared = params.model_dump(include={"decoding", "glcm_levels", "glcm_angle_deg"})
    return [
        Recipe.model_validate({"features": name, **shared})
        for name in ("glcm", "laws")
        if params.features in ("auto", name)
    ]


def settings(params: TrainParams) -> dict[str, Sequence[Setting]]:
    """What to try for each classifier: the paper's range, unless the user fixed it."""
    grid: dict[str, Sequence[Setting]] = {
        "mlp": [params.hidden_units] if params.hidden_units else range(5, 51, 5),
        "knn": [params.neighbours] if params.neighbours else range(1, 21),
        "svm": list(KERNELS) if params.kernel == "auto" else [params.kernel],
    }
    return {name: values for name, values in grid.items() if params.classifier in ("auto", name)}


def grid_table(cells: Sequence[Cell], right: np.ndarray, chosen: Sequence[int]) -> Table:
    """`right` is (cells, tested) booleans; `chosen` is the cell that each fold chose."""
    columns = ("features", "classifier", "setting", "right", "tested", "accuracy", "folds_chosen")
    tested = right.shape[1]
    rows = [
        (recipe.features, name, setting, hits, tested, round(hits / tested, 4), chosen.count(i))
        for i, ((recipe, name, setting), hits) in enumerate(
            zip(cells, right.sum(axis=1).tolist(), strict=True)
        )
    ]
    return Table("grid", "The paper's grid (its best cell flatters)", columns, rows)


def grid_figures(cells: Sequence[Cell], right: np.ndarray) -> list[Figure]:
    """One plot for each classifier, with a series for each kind of features."""
    series: dict[str, dict[str, list[tuple[Setting, float]]]] = {}
    for cell, accuracy in zip(cells, right.mean(axis=1), strict=True):
        points = series.setdefault(cell.classifier, {}).setdefault(cell.recipe.title, [])
        points.append((cell.setting, round(100 * float(accuracy), 1)))
    figures = []
    for name, by_features in series.items():
        title, xaxis = AXES[name]
        style = {"type": "bar"} if name == "svm" else {"type": "scatter", "mode": "lines+markers"}
        data = [
            {"name": features, "x": [x for x, _ in points], "y": [y for _, y in points], **style}
            for features, points in by_features.items()
        ]
        layout = {
            "xaxis": xaxis,
            "yaxis": {"title": {"text": "Held-out accuracy (%)"}, "range": [0, 103]},
            "showlegend": True,
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        }
        figures.append(Figure(f"The paper's grid: {title}", data, layout))
    return figures
