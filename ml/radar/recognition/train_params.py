"""The parameters of wires.train and soil.train."""

from typing import Literal

from ml.core import limits
from ml.core.operation import Column, InputFile, Params, param

# The usual names of each study's label column.
COLUMNS = {"wires": ("target", "hedef"), "soil": ("soil", "toprak")}


class TrainParams(Params):
    label: Column = param(
        "",
        help="The column that holds each scan's class. Empty: `target` for wires and `soil` for "
        "soil, or else the usual one, or the folders.",
    )
    group: Column = param(
        "", help="A column such as site or line, held out whole when scoring. Empty: none."
    )
    method: Literal["default", "paper", "transfer", "multitask"] = param(
        "default",
        help="The default chooses what suits the scans. The others are Aydın's thesis: a small "
        "CNN, transfer learning and cross-stitch multi-task learning.",
    )
    simulated: int | None = param(
        None,
        ge=0,
        le=limits.GENERATED_SCANS,
        advanced=True,
        title="Simulated scans",
        help="How many scans the default simulates, where the survey matches a known scene. "
        "Unset, it is the scene's usual number.",
    )
    empty: InputFile | None = param(
        None,
        reads="radar",
        advanced=True,
        title="Empty-soil scan",
        help="A scan with nothing buried, which the thesis's methods subtract. Unset, they "
        "subtract each scan's mean trace.",
    )
    other_label: Column = param(
        "",
        advanced=True,
        help="The column of multitask's second task. Empty: `soil` for wires, `target` for soil.",
    )
    folds: int = param(5, ge=2, le=20, advanced=True, help="The most folds to score it on.")
    repeats: int = param(
        1,
        ge=1,
        le=limits.REPEATS,
        advanced=True,
        help="How many times to train on those folds, for a mean and spread. The thesis ran 25.",
    )
    seed: int = param(
        0, ge=0, lt=2**32, advanced=True, help="Decides the folds and the first weights."
    )


class WiresParams(TrainParams):
    target: str = param(
        "", max_length=200, help="The class that is sought. Empty: guessed from the names."
    )
    false_alarm_rate: float = param(
        0.05,
        gt=0,
        lt=1,
        advanced=True,
        title="False-alarm rate",
        help="The share of other scans taken for the target, at which the detection rate is given.",
    )
