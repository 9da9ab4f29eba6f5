"""Decoding image files into their stored pixels. `images.py` is the reader that studies call."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.kinds import IMAGE_FORMATS
from ml.formats.pngs import BEST_DEFLATE, check_png_chunks

# Pillow knows many more, and runs Ghostscript for one of them.
PILLOW_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
Image.MAX_IMAGE_PIXELS = limits.IMAGE_PIXELS

# Their remarks on harmless oddities name no file, and would otherwise go to the terminal.
for _library in ("imagecodecs", "PIL", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PREVIEW_OR_MASK = 0b101
_TIFF_READ_BYTES = 8 * limits.MB  # tifffile would hold 256 MB of packed strips at a time
_PNG_DEPTH_AT = 24
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"


@dataclass(frozen=True)
class Raster:
    """One page, not yet turned by its EXIF `orientation`.

    `pixels` is a Pillow image where that loses nothing, and otherwise an array of shape
    (height, width, channels): grey or RGB, then straight alpha if there is any.
    """

    pixels: Image.Image | np.ndarray
    size: tuple[int, int]  # as stored, even if it was decoded smaller
    orientation: int
    icc: bytes | None
    pages: int
    turned: int = 1  # the orientation that the decoder has applied already


@contextmanager
def reading(item: Item) -> Iterator[None]:
    """Blame the file for what a decoder raises. On damaged bytes that is any kind of error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{item.name} {error}", error.field) from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{item.name} {_too_large()}") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{item.name} is not a {IMAGE_FORMATS} image, or its start is damaged. "
            "Copy it again from its source, or export it as PNG or JPEG."
        ) from error
    except Exception as error:
        raise InputError(
            f"{item.name} is damaged or cut short ({str(error)[:100] or type(error).__name__}). "
            "Copy it again from its source, or export it as PNG or JPEG."
        ) from error


def _too_large() -> InputError:
    megapixels = limits.IMAGE_PIXELS // 10**6
    return InputError(f"is over the limit of {megapixels} megapixels. Scale it down or split it.")


def check_page(page: int, pages: int) -> None:
    if not 1 <= page <= pages:
        raise InputError(f"has no page {page}. Choose a page from 1 to {pages}.", "page")


def decode(item: Item, longest: int | None = None, page: int = 1, lean: bool = False) -> Raster:
    """With `longest`, a JPEG is decoded at the smallest scale that is still that long.

    With `lean`, a plain JPEG or PNG goes straight into an array. By way of Pillow, which keeps
    four bytes a pixel, an array costs three times its size.
    """
    path = item.path
    with reading(item), path.open("rb") as file:
        start = file.read(_PNG_DEPTH_AT + 1)
        file.seek(0)
        if start.startswith(_TIFF_STARTS):
            return _tiff(file, page)
        image = Image.open(file, formats=PILLOW_FORMATS)
        size = image.size
        check_size(*size)
        if image.format == "PNG":
            _check_length(path, size[0] * size[1] * start[_PNG_DEPTH_AT], BEST_DEFLATE)
            check_png_chunks(path)
        if image.format == "BMP" and image.tile[0].codec_name == "raw":
            _check_length(path, size[0] * size[1])
        if image.format == "PPM" and image.mode == "RGB" and _is_deep_ppm(image):
            raise InputError("is a 16-bit colour PPM, which is not read. Save it as PNG or TIFF.")
        if longest:
            width, height = (max(1, side * longest // max(size)) for side in size)
            image.draft(None, (width, height))
        # A camera's JPEG may carry previews as further frames. They are not pages.
        pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        check_page(page, pages)
        if page > 1:
            image.seek(page - 1)
        elif lean and (array := _plain_array(image, path)) is not None:
            # A PNG's EXIF may follow its pixels, and Pillow would decode them to look for it.
            orientation = _orientation(image) if image.format != "PNG" else 1
            return Raster(array, size, orientation, image.info.get("icc_profile"), pages)
        _load(image)
        pixels: Image.Image | np.ndarray = image
        # Pillow cuts 16-bit colour to 8 bits, and misses the transparent level of 2 and 4-bit grey.
        keyed_grey = image.mode in ("1", "L") and image.has_transparency_data
        if image.format == "PNG" and (start[_PNG_DEPTH_AT] == 16 or keyed_grey):
            file.seek(0)
            pixels = np.atleast_3d(imagecodecs.png_decode(file.read()))
        elif image.mode in ("I", "F"):
            values = np.atleast_3d(np.array(image))
            pixels = values.astype(np.uint16) if image.mode == "I" else _checked_floats(values)
        return Raster(pixels, size, _orientation(image), image.info.get("icc_profile"), pages)


def stated_size(item: Item) -> tuple[int, int]:
    """The first page's width and height as stored, from its header alone."""
    path = item.path
    with reading(item), path.open("rb") as file:
        is_tiff = file.read(4) in _TIFF_STARTS
        file.seek(0)
        if not is_tiff:
            return Image.open(file, formats=PILLOW_FORMATS).size
        with tifffile.TiffFile(file, name="image") as tiff:
            page = _full_pages(tiff)[0]
            return int(page.imagewidth), int(page.imagelength)


def _check_length(path: Path, least_bits: int, packing: int = 1) -> None:
    """Decoders set memory aside on the header's word."""
    if least_bits > 8 * packing * path.stat().st_size:
        raise ValueError("it is too short for its width and height")


def _is_deep_ppm(image: Any) -> bool:
    arguments = image.tile[0].args
    return isinstance(arguments, tuple) and arguments[-1] > 255


def _plain_array(image: Image.Image, path: Path) -> np.ndarray | None:
    if image.format == "PNG" and image.mode in ("RGB", "RGBA"):
        return imagecodecs.png_decode(path.read_bytes())
    if image.format in ("JPEG", "MPO") and image.mode == "RGB":
        data = path.read_bytes()
        # libjpeg would fill a file that is cut short with grey, where Pillow refuses it.
        if data.rfind(_JPEG_END) > data.rfind(_JPEG_SCAN):
            return imagecodecs.jpeg8_decode(data, outcolorspace="RGB")
    return None


def check_size(width: int, height: int) -> None:
    if width * height > limits.IMAGE_PIXELS:
        raise _too_large()


def _load(image: Image.Image) -> None:
    check_size(*image.size)
    image.load()


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF does not spoil the pixels, and viewers show them unturned
        return 1


def _full_pages(tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    pages = (page.aspage() for page in tiff.pages)
    if full := [page for page in pages if not page.subfiletype & _PREVIEW_OR_MASK]:
        return full
    raise InputError("holds only a preview, as camera RAW files do. Export a plain TIFF.")


def _tiff(file: BinaryIO, number: int) -> Raster:
    with tifffile.TiffFile(file, name="image") as tiff:
        full = _full_pages(tiff)
        check_page(number, len(full))
        page = full[number - 1]
        icc = page.tags.valueof("InterColorProfile")
        if _is_beyond_pillow(page):
            size = (page.imagewidth, page.imagelength)
            orientation = int(page.tags.valueof("Orientation", 1))
            return Raster(_tiff_array(page), size, orientation, icc, len(full))
    image = Image.open(file, formats=["TIFF"])
    image.seek(page.index)
    turned = _orientation(image)
    _load(image)  # which also turns a TIFF upright
    return Raster(image, image.size, 1, icc, len(full), turned)


def _is_beyond_pillow(page: tifffile.TiffPage) -> bool:
    """Pillow keeps 1 to 4-bit, palette, JPEG-compressed, CMYK and Lab files."""
    kinds = tifffile.PHOTOMETRIC
    plain = page.photometric in (kinds.MINISWHITE, kinds.MINISBLACK, kinds.RGB)
    return plain and page.bitspersample >= 8


def _tiff_array(page: tifffile.TiffPage) -> np.ndarray:
    dtype = page.dtype
    if dtype is None or not (dtype.kind == "f" or (dtype.kind == "u" and dtype.itemsize <= 2)):
        raise InputError(
            "holds signed or 32-bit whole numbers, which have no agreed black and white. "
            "Save it as 8-bit, 16-bit unsigned, or floating point from 0 to 1."
        )
    tile_bytes = page.tilewidth * page.tilelength * page.samplesperpixel * dtype.itemsize
    check_size(page.imagewidth, page.imagelength)
    if max(page.nbytes, tile_bytes) > limits.IMAGE_BYTES:
        most = limits.IMAGE_BYTES // limits.GB
        raise InputError(f"is over the limit of {most} GB decoded. Scale it down or split it.")
    colours = 3 if page.photometric == tifffile.PHOTOMETRIC.RGB else 1
    # OpenCV writes alpha without marking it. A band marked as unspecified is not alpha.
    extra = page.extrasamples[0] if page.extrasamples else tifffile.EXTRASAMPLE.UNASSALPHA
    has_alpha = page.samplesperpixel > colours and extra != tifffile.EXTRASAMPLE.UNSPECIFIED
    if page.samplesperpixel < colours or (colours == 1 and page.samplesperpixel > 1 + has_alpha):
        raise InputError(
            f"has {page.samplesperpixel} bands that are not marked as grey or RGB. "
            "Export the bands that you want as a grey or RGB image."
        )
    if len(page.dataoffsets) < np.prod(page.chunked) or not page.size:
        raise ValueError("part of the picture is missing")  # tifffile would fill it with black
    planes = page.asarray(squeeze=False, maxworkers=1, buffersize=_TIFF_READ_BYTES)[:, 0]
    # That is (planes, height, width, samples).
    array = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    array = array[..., : colours + has_alpha]
    if dtype.kind == "f":
        array = _checked_floats(array)
    white = white_level(array)
    if dtype.kind == "u" and page.bitspersample < 8 * dtype.itemsize:
        array = (array.astype(np.uint32) * white // (2**page.bitspersample - 1)).astype(dtype)
    if has_alpha and extra == tifffile.EXTRASAMPLE.ASSOCALPHA:
        alpha = array[..., -1:].astype(np.float32)
        straight = array[..., :-1] / np.where(alpha > 0, alpha, np.inf) * white
        array[..., :-1] = straight if dtype.kind == "f" else np.rint(straight).clip(0, white)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        array[..., 0] = white - array[..., 0]
    return array


def white_level(array: np.ndarray) -> int:
    return 1 if array.dtype.kind == "f" else int(np.iinfo(array.dtype).max)


def _checked_floats(array: np.ndarray) -> np.ndarray:
    """Noise and highlights may stray outside 0 to 1. A picture far outside has another scale."""
    with np.errstate(all="ignore"):
        array = array.astype(np.float32, copy=False)
        mean = array.mean(dtype=np.float64)
    if not np.isfinite(mean):
        raise InputError("has pixels that are not numbers (NaN). Fill them and save it again.")
    if not -0.5 <= mean <= 2:
        raise InputError(
            f"has floating-point values from {array.min():g} to {array.max():g}, "
            "where 0 is taken as black and 1 as white. Scale it to that range."
        )
    return array
