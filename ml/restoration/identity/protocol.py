"""The thesis's trial: 8 known pictures, and 20 tests of which 2 are strangers."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from ml.core.items import Item
from ml.formats.images import read_srgb
from ml.restoration.degrading import degraded
from ml.restoration.steps import as_image, as_pixels

KNOWN, KNOWN_TESTS, STRANGERS = 8, 18, 2
LONGEST_PX = 512
KINDS = ("gaussian_noise", "speckle", "motion")
LONGEST_MOTION_PX = 50  # the thesis does not say what its spread means for blur
NOT_KNOWN = -1


class Test(NamedTuple):
    picture: int
    kind: str
    level: float
    seed: int
    angle_deg: float | None = 0


class Round(NamedTuple):
    known: list[int]
    tests: list[Test]

    def truth(self, test: Test) -> int:
        return test.picture if test.picture in self.known else NOT_KNOWN


def level_of(kind: str, spread: float) -> float:
    """The thesis's spread runs from 0 to 1. For noise it is the variance, as in MATLAB."""
    if kind == "motion":
        return 1 + (LONGEST_MOTION_PX - 1) * spread
    return spread**0.5 * (255 if kind == "gaussian_noise" else 1)


def spread_of(kind: str, level: float) -> float:
    if kind == "motion":
        return (level - 1) / (LONGEST_MOTION_PX - 1)
    return (level / level_of(kind, 1)) ** 2


def rounds(pictures: int, repeats: int, seed: int) -> list[Round]:
    """Each round draws its known pictures and strangers anew. Under 10 pictures, it has fewer."""
    rng, drawn = np.random.default_rng(seed), []
    for _ in range(repeats):
        chosen = rng.choice(pictures, min(pictures, KNOWN + STRANGERS), replace=False).tolist()
        count = min(STRANGERS, (pictures - 1) // 2)
        strangers, known = chosen[:count], chosen[count:]
        asked = [known[n % len(known)] for n in range(KNOWN_TESTS)] + strangers
        kinds = rng.permutation(KINDS).tolist() * len(asked)
        tests = [
            Test(picture, kind, level_of(kind, rng.random()), int(rng.integers(2**32)))
            for picture, kind in zip(asked, kinds, strict=False)
        ]
        drawn.append(Round(sorted(known), tests))
    return drawn


def read_reduced(item: Item) -> Image.Image:
    return read_srgb(item, LONGEST_PX)


def copy_for(test: Test, original: np.ndarray) -> np.ndarray:
    """The damaged copy of 8-bit pixels, in 8 bits and the same shape."""
    rng = np.random.default_rng(test.seed)
    image = degraded(as_image(original), test.kind, test.level, rng, test.angle_deg).image
    return as_pixels(image, original).reshape(original.shape)
