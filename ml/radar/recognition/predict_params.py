"""The parameters of wires.predict and soil.predict."""

from ml.core.operation import ModelFile, Params, param
from ml.radar.files.params import channel_param, step_param


class PredictParams(Params):
    model: ModelFile = param(help="A model that this study trained.")
    threshold: float = param(
        0.5,
        gt=0,
        lt=1,
        help="On a long line, the confidence from which a find counts as a detection.",
    )
    step_m: float | None = step_param()
    channel: int = channel_param()
