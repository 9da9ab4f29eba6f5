"""The names of the seven kinds of damage, and what their levels mean. Nothing heavy is imported."""

from typing import NamedTuple


class Kind(NamedTuple):
    title: str
    unit: str
    mild: float
    heavy: float
    most: float


KINDS = {
    "gaussian_noise": Kind("Gaussian noise", "σ of 255", 5, 50, 1000),
    "speckle": Kind("speckle noise", "σ as a share of the brightness", 0.05, 0.5, 4),
    "salt_and_pepper": Kind("salt-and-pepper noise", "share of values", 0.01, 0.3, 1),
    "periodic": Kind("periodic noise", "amplitude of 255", 8, 50, 255),
    "motion": Kind("motion blur", "length in px", 7, 21, 200),
    "defocus": Kind("defocus blur", "radius in px", 2, 7, 100),
    "gaussian_blur": Kind("Gaussian blur", "σ in px", 1, 4, 50),
}
