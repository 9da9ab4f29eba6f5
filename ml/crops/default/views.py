"""The part of a photo that is measured, at a standard size and in a standard light."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageStat

from ml.core.items import Item
from ml.crops.colour import inside
from ml.crops.features import Decoding
from ml.formats.images import read_reduced

PATCH_PX = 14  # DINOv2's
PATCHES = 256  # as in a picture of 224 × 224
_WIDEST = 4  # times its other side
_DECODED_PX = 448
_PROBE_PX = 256
_LEVEL = 128

# The mask of a photo at a size (width, height), or None for all of it.
MaskAt = Callable[[tuple[int, int]], np.ndarray | None]


class View(NamedTuple):
    rgb: np.ndarray  # (height, width, 3) float32 levels, with sides of whole patches
    inside: np.ndarray  # (height, width) booleans


def read_view(item: Item, mask_at: MaskAt, decoding: Decoding) -> View:
    """The box around the region, in its own proportions. What is outside has the region's mean."""
    probe = mask_at((_PROBE_PX, _PROBE_PX))
    left, top, right, bottom = _box(probe) or (0, 0, _PROBE_PX, _PROBE_PX)
    at_least = _DECODED_PX * _PROBE_PX // min(right - left, bottom - top)
    photo = read_reduced(item, at_least if decoding == "reduced" else None).convert("RGB")
    mask = mask_at(photo.size)
    if mask is None or (box := _box(mask)) is None:
        size = _size(*photo.size)
        rgb = np.asarray(photo.resize(size, Image.Resampling.BICUBIC), np.float32)
        return View(rgb, np.ones(rgb.shape[:2], bool))
    photo, region = photo.crop(box), Image.fromarray(mask).crop(box)
    # Filled before resizing, so that nothing from outside bleeds over the edge.
    mean = tuple(round(level) for level in ImageStat.Stat(photo, region).mean)
    photo = Image.composite(photo, Image.new("RGB", photo.size, mean), region)
    size = _size(*photo.size)
    covered = np.asarray(region.convert("L").resize(size, Image.Resampling.BOX))
    rgb = np.asarray(photo.resize(size, Image.Resampling.BICUBIC), np.float32)
    return View(rgb, covered >= covered.max() / 2)


def _box(mask: np.ndarray | None) -> tuple[int, int, int, int] | None:
    return None if mask is None else Image.fromarray(mask).getbbox()


def _size(width: int, height: int) -> tuple[int, int]:
    stretch = np.clip(width / height, 1 / _WIDEST, _WIDEST)
    columns, rows = round(np.sqrt(PATCHES * stretch)), round(np.sqrt(PATCHES / stretch))
    return PATCH_PX * columns, PATCH_PX * rows


def _illuminant(pixels: np.ndarray) -> np.ndarray:
    """The light's colour, (3,), by Finlayson and Trezzi's shades of grey, from (n, 3) levels.

    The fourth power leans on bright surfaces, yet is not ruled by the few that are clipped.
    """
    return np.maximum(np.square(np.square(pixels)).mean(axis=0, dtype=float) ** 0.25, 1)


def exposed(pixels: np.ndarray) -> np.ndarray:
    """(n, 3) levels at a standard exposure, with their colours kept."""
    return pixels * np.float32(_LEVEL / _illuminant(pixels).mean())


def balancing_gains(pixels: np.ndarray) -> np.ndarray:
    """What brings (n, 3) levels to a standard exposure and white balance, (3,)."""
    return (_LEVEL / _illuminant(pixels)).astype(np.float32)


def balanced(view: View) -> View:
    """No gain on any band changes the result, unless it clipped the photo."""
    gains = balancing_gains(inside(view.rgb, view.inside))
    return View(np.minimum(view.rgb * gains, 255), view.inside)


def block_means(view: View, side_px: int) -> np.ndarray:
    """The mean levels, (n, 3), of the squares that lie mostly in the region."""
    bands = [Image.fromarray(view.rgb[..., band]).reduce(side_px) for band in range(3)]
    covered = np.asarray(Image.fromarray(view.inside).convert("L").reduce(side_px))
    return inside(np.dstack([np.asarray(band) for band in bands]), covered >= covered.max() / 2)
