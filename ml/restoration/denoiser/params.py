"""The parameters of restoration.tune. Nothing heavy is imported here."""

from typing import Literal

from ml.core.operation import Params, param


class TuneParams(Params):
    noise: Literal["both", "white", "camera"] = param(
        "both", help="The simulated noise to learn: white, a camera's, or half of each."
    )
    steps: int = param(
        500, ge=1, le=1_000_000, help="Training steps. A core takes about ten a second."
    )
    start: Literal["shipped", "nothing"] = param(
        "shipped",
        advanced=True,
        help="Fine-tune Mercek's denoiser, or train a new one, which takes some 20,000 steps.",
    )
    reduce: float = param(
        1,
        ge=1,
        le=8,
        unit="times",
        advanced=True,
        help="Shrink the pictures first. 2 or 3 hides noise that they have themselves.",
    )
    seed: int = param(
        0, ge=0, lt=2**32, advanced=True, help="Decides what is held out, and the noise."
    )
