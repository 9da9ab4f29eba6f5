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
# The largest size of each, in px, whose kernel is within limits.KERNEL_PX.
BLUR_SHAPES = {"motion": 200, "defocus": 100, "gaussian_blur": 28}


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
    blur: Literal["motion", "defocus", "gaussian_blur"] | None = param(
        None, advanced=True, help="The blur's shape, in place of a kernel."
    )
    blur_px: float | None = param(
        None,
        gt=0,
        unit="px",
        advanced=True,
        title="Blur size",
        help="With blur: the motion's length, the defocus's radius or the Gaussian's σ.",
    )
    angle_deg: float = param(
        0,
        ge=-180,
        le=180,
        unit="°",
        advanced=True,
        title="Angle",
        help="With blur: the motion's direction, anticlockwise from the right.",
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
        if (self.blur is None) != (self.blur_px is None) or (self.blur and self.kernel):
            raise ValueError("Give either blur and its size blur_px, or a kernel")
        if self.blur and (self.blur_px or 0) > BLUR_SHAPES[self.blur]:
            raise ValueError(f"For {self.blur}, blur_px is at most {BLUR_SHAPES[self.blur]}")
        if (self.kernel or self.blur) and self.method not in ("auto", *DECONVOLUTIONS):
            raise ValueError(
                f"The method {self.method} undoes no blur. Leave kernel and blur empty, or choose "
                + ", ".join(("auto", *DECONVOLUTIONS))
            )
        if self.sigma is not None and self.method in WITHOUT_SIGMA:
            raise ValueError(f"The method {self.method} has no use for sigma. Leave it empty")
        return self
