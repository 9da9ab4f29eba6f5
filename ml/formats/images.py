"""The one image reader."""

import io
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from ml.core.items import Item
from ml.formats.exif import exif_time
from ml.formats.rasters import Raster, decode, reading, white_level

THUMBNAIL_PX = 320

# For each EXIF orientation: whether to swap the axes, then the step along rows and columns.
_ARRAY_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_IMAGE_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PROFILE_SPACES = {"L": b"GRAY", "RGB": b"RGB ", "CMYK": b"CMYK"}


@dataclass(frozen=True)
class Picture:
    """A picture at its true depth.

    `pixels` is grey (height, width) or RGB (height, width, 3), with white at 255 in uint8, at
    65535 in uint16 and at 1 in float32. `alpha` is (height, width) on the same scale, and not
    multiplied into the pixels. `icc` is the colour profile of the pixels; None means sRGB.
    """

    pixels: np.ndarray
    alpha: np.ndarray | None = None
    icc: bytes | None = None


def read_image(item: Item) -> Picture:
    """The first page's values, turned upright. Only CMYK and Lab are converted, to sRGB."""
    return read_first_page(item)[0]


def read_first_page(item: Item) -> tuple[Picture, int]:
    """As `read_image`, with the number of pages."""
    raster = decode(item)
    return _picture(item, raster, raster.orientation), raster.pages


def read_stored(item: Item, page: int = 1) -> tuple[Picture, int]:
    """As `read_image`, but never turned and in the least memory, with the number of pages."""
    raster = decode(item, page=page, lean=True)
    undo = {6: 8, 8: 6}.get(raster.turned, raster.turned)
    return _picture(item, raster, undo), raster.pages


def _picture(item: Item, raster: Raster, orientation: int) -> Picture:
    array, icc = raster.pixels, raster.icc
    if isinstance(array, Image.Image):
        with reading(item):
            image, icc = _grey_or_rgb(array, icc)
        array = np.atleast_3d(np.array(image))
    swap, row_step, column_step = _ARRAY_TURNS.get(orientation, (False, 1, 1))
    array = (array.swapaxes(0, 1) if swap else array)[::row_step, ::column_step]
    channels = array.shape[2]
    return Picture(
        np.ascontiguousarray(array[..., :3] if channels >= 3 else array[..., 0]),
        np.ascontiguousarray(array[..., -1]) if channels in (2, 4) else None,
        _fitting(icc, "RGB" if channels >= 3 else "L"),
    )


def read_srgb(item: Item, longest: int | None = None) -> Image.Image:
    """The picture as a screen shows it: upright, 8-bit sRGB ("L" or "RGB"), over white.

    With `longest`, no side is longer than that. A JPEG is then decoded at reduced size, which
    is faster and gives slightly other values than shrinking it afterwards.
    """
    return _srgb(item, decode(item, longest), longest)


def read_reduced(item: Item, at_least: int | None) -> Image.Image:
    """As `read_srgb`, but a JPEG is decoded at the least of its scales, from an eighth up, whose
    longer side is still `at_least`. Nothing is resampled."""
    return _srgb(item, decode(item, at_least), None)


def as_srgb(item: Item, picture: Picture) -> Image.Image:
    """As `read_srgb` would show the picture, which is some or all of the item's, or made of it."""
    planes = np.dstack([part for part in (picture.pixels, picture.alpha) if part is not None])
    return _srgb(item, Raster(planes, (planes.shape[1], len(planes)), 1, picture.icc, 1), None)


def inspect_image(item: Item) -> tuple[dict[str, Any], bytes]:
    """Check the whole file, and give its facts and a JPEG thumbnail. `channels` counts alpha."""
    raster = decode(item, THUMBNAIL_PX)
    width, height = raster.size[::-1] if raster.orientation in (5, 6, 7, 8) else raster.size
    if isinstance(raster.pixels, np.ndarray):
        bits, channels = 8 * raster.pixels.itemsize, raster.pixels.shape[2]
    else:
        bits, channels = 8, len(_plain_mode(raster.pixels))
    thumbnail = io.BytesIO()
    _srgb(item, raster, THUMBNAIL_PX).save(thumbnail, "JPEG", quality=85)
    taken = exif_time(item)
    info = {
        "width": width,
        "height": height,
        "bits": bits,
        "channels": channels,
        "pages": raster.pages,
        "taken": taken.isoformat() if taken else None,
    }
    return info, thumbnail.getvalue()


def shrunk(image: Image.Image, longest: int) -> Image.Image:
    """As Pillow's `thumbnail`, which may change `image`, but a long strip stays a pixel wide."""
    if min(image.size) * longest < max(image.size):
        return image.resize((longest, 1) if image.width > image.height else (1, longest))
    image.thumbnail((longest, longest))
    return image


def _srgb(item: Item, raster: Raster, longest: int | None) -> Image.Image:
    with reading(item):
        stored = raster.pixels
        image = stored if isinstance(stored, Image.Image) else _eight_bit(stored)
        image, icc = _grey_or_rgb(image, raster.icc)
        if longest:
            image = shrunk(image, longest)
        mode = image.mode.removesuffix("A")
        alpha = image.getchannel("A") if image.mode != mode else None
        image = _in_mode(image, mode)
        if transform := _to_srgb(_fitting(icc, mode), mode):
            image = _in_mode(transform.apply(image), mode)
        if alpha is not None:
            image = Image.composite(image, Image.new(mode, image.size, "white"), alpha)
        if raster.orientation in _IMAGE_TURNS:
            image = image.transpose(_IMAGE_TURNS[raster.orientation])
        # The file's profile and orientation are spent: saving must not write them again.
        # Pillow's WebP reader fails on the next use if its frame's timestamp is gone.
        image.info = {key: image.info[key] for key in image.info.keys() & {"timestamp"}}
        return image


def _eight_bit(array: np.ndarray) -> Image.Image:
    if array.dtype != np.uint8:
        white = white_level(array)
        deep, array = array, np.empty(array.shape, np.uint8)
        for top in range(0, len(array), 256):  # in bands, to keep a large scan's copies small
            array[top : top + 256] = np.rint(deep[top : top + 256].clip(0, white) * (255 / white))
    return Image.fromarray(array[..., 0] if array.shape[2] == 1 else array)


def _plain_mode(image: Image.Image) -> str:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return f"{mode}A" if image.has_transparency_data else mode


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


def _grey_or_rgb(image: Image.Image, icc: bytes | None) -> tuple[Image.Image, bytes | None]:
    """The image in mode L, LA, RGB or RGBA, and the profile that then describes it."""
    if image.mode == "CMYK" and (transform := _to_srgb(_fitting(icc, "CMYK"), "CMYK")):
        return transform.apply(image), None
    return _in_mode(image, _plain_mode(image)), icc


def _fitting(icc: bytes | None, mode: str) -> bytes | None:
    """Editors leave an RGB profile on a picture that they made grey. Viewers ignore it."""
    return icc if isinstance(icc, bytes) and icc[16:20] == _PROFILE_SPACES[mode] else None


@lru_cache(maxsize=16)
def _to_srgb(icc: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where there is nothing to do: the profile is absent, damaged, or sRGB already."""
    if icc is None:
        return None
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(icc), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
    # sRGB goes by many names, so ask what the profile does to a lattice of colours.
    lattice = np.indices((18, 18, 18), np.uint8).reshape(3, 1, -1).T * 15
    probe = Image.fromarray(lattice).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None
