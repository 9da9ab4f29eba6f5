"""Pictures as the before/after viewer shows them: lossless tiles, differences and kernels."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np

from ml.core.items import Item
from ml.formats.images import read_image, read_srgb
from ml.formats.pyramid import encoded, read_pyramid, write_pyramid
from ml.restoration.kernelfile import read_kernel
from ml.restoration.steps import as_image

_BAND_ROWS = 256
_SAMPLE_SIDE = 1000
_MOST_GAIN = 64


def picture_tiles(item: Item, folder: Path, form: str) -> dict[str, Any]:
    return read_pyramid(folder) or write_pyramid(
        np.asarray(read_srgb(item)), folder, form, notes=[]
    )


def difference_tiles(before: Item, after: Item, folder: Path, form: str) -> dict[str, Any]:
    if facts := read_pyramid(folder):
        return facts
    old, new = read_image(before).pixels, read_image(after).pixels
    gain = fitting_gain(old, new)
    notes = [difference_note(gain, changed=not np.array_equal(old, new))]
    return write_pyramid(difference(old, new, gain), folder, form, notes=notes)


def fitting_gain(before: np.ndarray, after: np.ndarray) -> int:
    """The power of two that brings nearly all changes up to black and white, but not past them."""
    some = tuple(slice(None, None, -(-side // _SAMPLE_SIDE)) for side in before.shape[:2])
    reach = np.quantile(np.abs(as_image(after[some]) - as_image(before[some])), 0.99)
    return int(2 ** np.clip(np.floor(np.log2(0.5 / max(reach, 1e-9))), 0, np.log2(_MOST_GAIN)))


def difference(before: np.ndarray, after: np.ndarray, gain: int) -> np.ndarray:
    """After minus before about mid-grey, in 8 bits. It is taken at the pictures' own depth."""
    shown = np.empty(np.atleast_3d(after).shape, np.uint8)
    for top in range(0, len(after), _BAND_ROWS):
        rows = slice(top, top + _BAND_ROWS)
        change = as_image(after[rows]) - as_image(before[rows])
        shown[rows] = np.rint(128 + 255 * gain * change).clip(0, 255)
    return shown.reshape(after.shape)


def difference_note(gain: int, changed: bool) -> str:
    if not changed:
        return "No pixel was changed."
    return f"After minus before, × {gain}. Mid-grey is no change."


def data_url(pixels: np.ndarray) -> str:
    return "data:image/png;base64," + b64encode(encoded(pixels, "png")).decode()


def shown_kernel(kernel: np.ndarray) -> dict[str, Any]:
    """A pixel for each weight, with white at the largest."""
    height, width = kernel.shape
    weights = (kernel / kernel.max()).astype(np.float32)
    return {"picture": data_url(weights), "width": width, "height": height}


def stored_kernel(item: Item) -> dict[str, Any]:
    return shown_kernel(read_kernel(item))
