"""What the parts of a restoration hand to one another.

`pixels` is a picture as it was stored: (height, width, 1 or 3) in uint8, uint16 or float32. It may
be 50 megapixels, so only parts of it are ever converted. An `image` is such a part in float32,
with white at 1. Noise levels, called `sigma`, are on that scale too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ml.formats.rasters import white_level

_EIGHT_BITS = np.empty(0, np.uint8)


@dataclass(frozen=True)
class Step:
    """One remedy, which can be applied tile by tile.

    `apply(image, (top, left))` gives a new image of the same shape, and may run on several
    threads at once. Within `margin_px` of a cut edge its answer is thrown away. A step that can
    do without some pixels has `apply_without(image, unknown)`, for a (height, width) mask of them.
    """

    says: str  # follows "Mercek ...", as in "removed white noise of σ 24.8"
    apply: Callable[[np.ndarray, tuple[int, int]], np.ndarray]
    margin_px: int = 0
    apply_without: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


def recounted(steps: Sequence[Step]) -> str:
    """What they do, in order."""
    if len(steps) > 1:
        return f"{steps[0].says}, then {recounted(steps[1:])}"
    return steps[0].says if steps else ""


def as_image(pixels: np.ndarray) -> np.ndarray:
    return np.multiply(np.atleast_3d(pixels), 1 / white_level(pixels), dtype=np.float32)


def as_pixels(image: np.ndarray, like: np.ndarray = _EIGHT_BITS) -> np.ndarray:
    """An image as it is stored in `like`'s type, or else in 8 bits."""
    if like.dtype.kind == "f":
        return image.astype(like.dtype, copy=False)
    return np.asarray(np.rint(image.clip(0, 1) * white_level(like)), like.dtype)
