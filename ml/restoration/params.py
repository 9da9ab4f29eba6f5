"""The parameters of restoration.restore. Nothing heavy is imported here."""

from typing import Literal, Self

from pydantic import model_validator

from ml.core.operation import InputFile, ModelFile, Params, param

Method = Literal[
    "auto",
    "median",
    "adaptive_wiener",
    "notch",
    "non_local_means",
    "average",
    "neural",
    "wiener",
    "richardson_lucy",
    "neural_deconvolution",
]
DECONVOLUTIONS = ("wiener", "richardson_lucy", "neural_deconvolution")
WITHOUT_SIGMA = ("median", "notch", "average")


class RestoreParams(Params):
    method: Method = param(
        "auto",
        help="Auto finds each picture's damage. Median to neural remove noise, and average merges "
        "each folder's frames. The last three undo blur.",
    )
    sigma: float | None = param(
        None,
        ge=0,
        le=255,
        unit="of 255",
        title="Noise σ",
        help="The deviation of white noise. Empty: estimated.",
    )
    kernel: InputFile | None = param(
        None,
        reads="table image",
        help="The blur, as a CSV of weights or a small grey picture. Empty: estimated.",
    )
    strength: float = param(
        1, ge=0, le=1, help="The share of the change that is kept. Less leaves some grain."
    )
    model: ModelFile | None = param(
        None, advanced=True, help="A denoiser that restoration.tune made. Empty: Mercek's own."
    )
    linear_light: bool = param(
        False,
        advanced=True,
        help="The given kernel acted on light, before the sRGB curve, as in a camera.",
    )

    @model_validator(mode="after")
    def _method_uses_what_is_given(self) -> Self:
        if self.kernel and self.method not in ("auto", *DECONVOLUTIONS):
            raise ValueError(
                f"The method {self.method} undoes no blur. Leave kernel empty, or choose auto, "
                + ", ".join(DECONVOLUTIONS)
            )
        if self.sigma is not None and self.method in WITHOUT_SIGMA:
            raise ValueError(f"The method {self.method} has no use for sigma. Leave it empty")
        return self
