"""The crops study, as the interfaces see it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from ml.core.context import Context
from ml.core.items import Item
from ml.core.operation import Column, Example, InputFile, ModelFile, Params, Study, param
from ml.core.result import Result
from ml.crops.colourtable import routing
from ml.crops.colourtable.kinds import COLOURS
from ml.crops.regions.params import REGIONS_KIND, date_order_param, regions_param
from ml.crops.reproduction import PAPER
from ml.crops.season.params import SeasonParams
from ml.formats.dates import DateOrder


def _generate_example(folder: Path) -> None:
    from ml.crops.example import generate

    generate(folder)


study = Study(
    "crops",
    "Crop stages",
    "Tell a crop's growth stage from field photos.",
    example=Example(
        "A synthetic season of field photos",
        _generate_example,
        "crops.train",
        # With no network, so that a first run takes seconds and downloads nothing.
        {"label": "stage", "group": "plot", "backbones": "none"},
    ),
    reproduction=PAPER,
    kinds=[REGIONS_KIND, COLOURS],
    # Not torch: a job that needs it imports it, and the study's quick jobs do not wait for that.
    preload=(
        "ml.crops.training",
        "ml.crops.prediction",
        "ml.crops.season.analysis",
        "ml.crops.default.prediction",
        "ml.learning.backprop",
        "ml.learning.interior_point",
        "scipy.optimize",
    ),
)


# Naming one of these without a method asks for the paper's.
PAPER_ONLY = (
    *("features", "classifier", "glcm_levels", "glcm_angle_deg"),
    *("hidden_units", "neighbours", "kernel"),
)
DEFAULT_ONLY = ("order", "backbones")
USUAL_FOLDS = 5


class TrainParams(Params):
    label: Column = param(
        "", help="The column that holds each photo's class. Empty: the usual one, or the folders."
    )
    group: Column = param(
        "", help="A column such as plot or pot, held out whole when scoring. Empty: whole days."
    )
    order: str = param(
        "",
        max_length=10_000,
        title="Order of stages",
        help="The stages as a crop passes through them, with commas between. Dated photos are "
        "then labelled season by season. Empty: each photo by itself; a table keeps the order "
        "that its labels show.",
    )
    method: Literal["default", "paper"] = param(
        "default",
        help="The default weighs colour, texture and pretrained networks' features. Paper is "
        "Acar and Özerdem's texture method.",
    )
    regions: InputFile | None = regions_param()
    backbones: Literal["both", "dinov2", "resnet18", "none"] = param(
        "both", advanced=True, help="The pretrained networks that the default may use."
    )
    decoding: Literal["reduced", "full"] = param(
        "reduced",
        advanced=True,
        help="Reduced decodes a large JPEG at a half to an eighth of its size, which is faster.",
    )
    date_order: DateOrder = date_order_param()
    split: Literal["honest", "random"] = param(
        "honest",
        advanced=True,
        help="Honest holds out groups or days. Random is the paper's 3:1 split, which flatters.",
    )
    folds: int | None = param(
        None,
        ge=2,
        le=20,
        advanced=True,
        help=f"The most folds of the honest split. Empty: {USUAL_FOLDS}, or one for each of a "
        "table's groups.",
    )
    seed: int = param(
        0, ge=0, lt=2**32, advanced=True, help="Decides the folds and the MLP's first weights."
    )
    features: Literal["auto", "glcm", "laws"] = param(
        "auto",
        advanced=True,
        help="The paper's texture measure: co-occurrence (GLCM) or Laws' energy. Auto tries both.",
    )
    classifier: Literal["auto", "mlp", "knn", "svm"] = param(
        "auto",
        advanced=True,
        help="The paper's neural network, nearest neighbours or support vectors. Auto tries all.",
    )
    glcm_levels: int = param(
        8,
        ge=2,
        le=256,
        advanced=True,
        title="GLCM levels",
        help="Grey levels of the co-occurrence matrix.",
    )
    glcm_angle_deg: int = param(
        0,
        ge=0,
        le=135,
        multiple_of=45,
        unit="°",
        advanced=True,
        title="GLCM angle",
        help="Direction of the neighbouring pixel, clockwise from the right: 0, 45, 90 or 135.",
    )
    hidden_units: int = param(
        0, ge=0, le=500, advanced=True, help="The MLP's hidden units. 0 tries 5, 10 … 50."
    )
    neighbours: int = param(0, ge=0, le=200, advanced=True, help="The k of k-NN. 0 tries 1 to 20.")
    kernel: Literal["auto", "gaussian", "poly", "polyhomog", "htrbf"] = param(
        "auto",
        advanced=True,
        help="The SVM's kernel: Gaussian, polynomial, homogeneous polynomial or heavy-tailed RBF.",
    )

    @model_validator(mode="before")
    @classmethod
    def _paper_if_its_settings_are_given(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"method": "paper", **values} if values.keys() & set(PAPER_ONLY) else values


class PredictParams(Params):
    model: ModelFile = param(help="A model that crops.train made.")
    regions: InputFile | None = regions_param()
    in_order: bool = param(
        True,
        advanced=True,
        help="Label dated photos together, season by season, if the model has an order of stages.",
    )
    group: Column = param(
        "",
        advanced=True,
        help="A column such as pot, where one site shows several crops. Empty: as in training.",
    )
    date_order: DateOrder = date_order_param()


@study.operation("Train a stage classifier", reads="image regions colours")
def train(inputs: Sequence[Item], params: TrainParams, context: Context) -> Result:
    """Learn growth stages from labelled photos or a table of dated colours, and score the model
    on those it has not seen."""
    tables, inputs = routing.for_training(inputs)
    if tables:
        from ml.crops.colourtable import training as from_tables

        return from_tables.train(inputs, params, context)
    from ml.crops import training

    return training.train(inputs, params, context)


@study.operation("Predict stages", reads="image regions colours")
def predict(inputs: Sequence[Item], params: PredictParams, context: Context) -> Result:
    """Give each photo, or each day of a colour table, a stage and a confidence."""
    tables, inputs = routing.for_prediction(inputs, params.model)
    if tables:
        from ml.crops.colourtable import prediction as from_tables

        return from_tables.predict(inputs, params, context)
    from ml.crops import prediction

    return prediction.predict(inputs, params, context)


@study.operation("Find the season's dates", reads="image colours regions table")
def season(inputs: Sequence[Item], params: SeasonParams, context: Context) -> Result:
    """Draw the greenness curve of dated photos or a table, and date each season's rise and fall."""
    from ml.crops.season.analysis import analyse

    return analyse(inputs, params, context)
