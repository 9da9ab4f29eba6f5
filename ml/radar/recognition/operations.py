"""The wires and soil studies, as the interfaces see them."""

from collections.abc import Sequence
from pathlib import Path

from ml.core.context import Context
from ml.core.items import Item
from ml.core.operation import Example, Study
from ml.core.result import Result
from ml.radar.focusing.survey_params import SurveyParams
from ml.radar.recognition.predict_params import PredictParams
from ml.radar.recognition.reproduction import SOIL, WIRES
from ml.radar.recognition.train_params import COLUMNS, TrainParams, WiresParams

_FIRST_RUN = {"simulated": 0, "folds": 2}


def _generate_example(folder: Path) -> None:
    from ml.core.runner import write_csv
    from ml.radar.generation.operation import generate
    from ml.radar.generation.params import GenerateParams

    # Metal, because a few dozen scans are too few to tell plastic from asphalt.
    (labels,) = generate(GenerateParams(material="metal", count=48), Context(folder)).tables
    write_csv(labels, folder / "labels.csv")


wires = Study(
    "wires",
    "Buried wires",
    "Tell buried wires from stones and other clutter in radar scans.",
    example=Example(
        "Simulated metal wires and clutter", _generate_example, "wires.train", _FIRST_RUN
    ),
    label_columns=COLUMNS["wires"],
    reproduction=WIRES,
    preload=(
        "torch",
        "timm",
        "ml.radar.recognition.training",
        "ml.radar.recognition.prediction",
        "ml.radar.recognition.default",
        "ml.radar.recognition.thesis",
        "ml.radar.focusing.method",
    ),
)
soil = Study(
    "soil",
    "Soil type",
    "Tell dry, damp and wet soil apart in radar scans.",
    example=Example("Simulated scans of three soils", _generate_example, "soil.train", _FIRST_RUN),
    preload=wires.preload,
    label_columns=COLUMNS["soil"],
    reproduction=SOIL,
)


@wires.operation("Train a wire detector", reads="radar image", name="train")
def train_wires(inputs: Sequence[Item], params: WiresParams, context: Context) -> Result:
    """Learn what is buried from labelled scans, and score the model on scans it has not seen."""
    from ml.radar.recognition import training

    return training.train(inputs, params, "wires", context)


@wires.operation("Find wires", reads="radar image", name="predict")
def predict_wires(inputs: Sequence[Item], params: PredictParams, context: Context) -> Result:
    """Give each scan a class and a confidence, and list what lies along longer lines."""
    from ml.radar.recognition import prediction

    return prediction.predict(inputs, params, "wires", context)


@wires.operation("A model for my survey", reads="radar")
def survey(inputs: Sequence[Item], params: SurveyParams, context: Context) -> Result:
    """Simulate wires as the first line's instrument would see them, and search every line."""
    from ml.radar.focusing import survey

    return survey.survey(inputs, params, context)


@soil.operation("Train a soil classifier", reads="radar image", name="train")
def train_soil(inputs: Sequence[Item], params: TrainParams, context: Context) -> Result:
    """Learn soil types from labelled scans, and score the model on scans it has not seen."""
    from ml.radar.recognition import training

    return training.train(inputs, params, "soil", context)


@soil.operation("Predict soil types", reads="radar image", name="predict")
def predict_soil(inputs: Sequence[Item], params: PredictParams, context: Context) -> Result:
    """Give each scan a soil type and a confidence, with a trained model."""
    from ml.radar.recognition import prediction

    return prediction.predict(inputs, params, "soil", context)
