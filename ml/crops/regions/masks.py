"""Regions as pixels."""

import math

import numpy as np
from PIL import Image, ImageDraw

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops.regions.form import Mask, Region
from ml.formats.images import read_image
from ml.formats.rasters import stated_size


def read_mask(item: Item) -> Mask:
    """A PhenoCam mask: a picture of two levels, of which 0 is inside."""
    if math.prod(stated_size(item)) > limits.REGION_MASK_PIXELS:
        raise _no_mask(item, f"has over {limits.REGION_MASK_PIXELS:,} pixels")
    pixels = np.atleast_3d(read_image(item).pixels).max(axis=2)
    inside = pixels == 0
    if not inside.any():
        raise _no_mask(item, "has no black pixel")
    if (inside | (pixels == pixels.max())).mean() < 0.95:  # an editor may soften the edge
        raise _no_mask(item, "is not black and white")
    return encode(pixels <= pixels.max() / 2)


def _no_mask(item: Item, fault: str) -> InputError:
    return InputError(
        f"{item.name} {fault}. A mask is a TIFF or PNG of the photos' shape, black (0) inside "
        "the region and white outside. If this is a photo, do not name it like a mask.",
        "regions",
    )


def encode(inside: np.ndarray) -> Mask:
    changes = np.flatnonzero(np.diff(inside.ravel(), prepend=False))
    runs = np.diff(changes, prepend=0, append=inside.size)
    return Mask(width=inside.shape[1], height=len(inside), runs=runs.tolist())


def rasterise(region: Region, size: tuple[int, int]) -> np.ndarray:
    """Boolean (height, width), True inside, for a photo of `size` (width, height)."""
    canvas = Image.new("1", size)
    if mask := region.mask:
        flat = np.repeat(np.arange(len(mask.runs)) % 2 == 1, mask.runs)
        canvas = Image.fromarray(flat.reshape(mask.height, mask.width))
        canvas = canvas.resize(size, Image.Resampling.NEAREST)
    for polygon in region.polygons:
        # Pillow fills the last row and column too, and truncates, so it is given pixel indices.
        corners = [(round(x * (size[0] - 1)), round(y * (size[1] - 1))) for x, y in polygon]
        ImageDraw.Draw(canvas).polygon(corners, fill=1)
    inside = np.asarray(canvas.convert("L")) > 0
    if mask and not inside.any():  # smaller than a pixel at this size
        row, column = divmod(int(flat.argmax()), mask.width)
        inside[row * size[1] // mask.height, column * size[0] // mask.width] = True
    return inside
