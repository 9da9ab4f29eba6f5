"""The parameters of wires.predict and soil.predict."""

from ml.core.operation import ModelFile, Params, param


class PredictParams(Params):
    model: ModelFile = param(help="A model that this study trained.")
    threshold: float = param(
        0.5,
        gt=0,
        lt=1,
        help="On a long line, the confidence from which a find counts as a detection.",
    )
    step_m: float | None = param(
        None,
        title="Trace spacing",
        unit="m",
        ge=1e-6,
        le=1e4,
        advanced=True,
        help="In place of the file's, or where the file gives none.",
    )
    channel: int = param(
        0, ge=0, advanced=True, help="The antenna of a DZT or the receiver of a model, from 0."
    )
