"""Writing a restored picture without loss, a band at a time, with its source's metadata."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from isal import isal_zlib
from PIL import ExifTags, Image

from ml.core.items import Item
from ml.formats.images import Picture
from ml.formats.kinds import suffix_of
from ml.formats.rasters import PILLOW_FORMATS

_BAND_ROWS = 64
_LEVEL = 1  # zlib's usual level would take as long as the denoiser
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_PNG_FILTER_UP = 2
_TAG = ExifTags.Base
_CREDITS = (_TAG.Make, _TAG.Model, _TAG.Artist, _TAG.Copyright, _TAG.DateTime)
# A maker's note holds offsets into the old file, and the others describe the old pixels.
_STALE = (_TAG.MakerNote, _TAG.ExifImageWidth, _TAG.ExifImageHeight, ExifTags.IFD.Interop)
_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)


def write_picture(picture: Picture, source: Item, stem: Path) -> Path:
    """Floats and TIFFs become `STEM.tif`, and all else `STEM.png`."""
    is_tiff = picture.pixels.dtype.kind == "f" or suffix_of(source.name) in (".tif", ".tiff")
    path = stem.with_name(stem.name + (".tif" if is_tiff else ".png"))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        (_write_tiff if is_tiff else _write_png)(picture, source, file)
    return path


def _bands(picture: Picture) -> Iterator[np.ndarray]:
    """Copies of (rows, width, channels), with alpha last."""
    planes = [plane for plane in (picture.pixels, picture.alpha) if plane is not None]
    for top in range(0, len(picture.pixels), _BAND_ROWS):
        yield np.dstack([plane[top : top + _BAND_ROWS] for plane in planes])


def _channels(picture: Picture) -> int:
    return int(np.atleast_3d(picture.pixels).shape[2]) + (picture.alpha is not None)


def _write_png(picture: Picture, source: Item, file: BinaryIO) -> None:
    """Pillow cannot write 16-bit colour, and OpenCV and imagecodecs write no profile."""

    def chunk(name: bytes, data: bytes) -> None:
        check = isal_zlib.crc32(data, isal_zlib.crc32(name))
        file.writelines([struct.pack(">I", len(data)), name, data, struct.pack(">I", check)])

    (height, width), dtype = picture.pixels.shape[:2], picture.pixels.dtype
    kind = _PNG_COLOUR_TYPES[_channels(picture)]
    file.write(b"\x89PNG\r\n\x1a\n")
    chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 8 * dtype.itemsize, kind))
    if picture.icc:
        chunk(b"iCCP", b"ICC profile\0\0" + isal_zlib.compress(picture.icc))
    for name, data in _png_metadata(source).items():
        chunk(name, data)
    packer, above = isal_zlib.compressobj(_LEVEL), np.uint8(0)
    for band in _bands(picture):
        rows = band.astype(dtype.newbyteorder(">"), order="C").reshape(len(band), -1).view(np.uint8)
        lines = np.full((len(rows), 1 + rows.shape[1]), _PNG_FILTER_UP, np.uint8)
        lines[0, 1:], lines[1:, 1:], above = rows[0] - above, rows[1:] - rows[:-1], rows[-1]
        if packed := packer.compress(lines.data):
            chunk(b"IDAT", packed)
    chunk(b"IDAT", packer.flush())
    chunk(b"IEND", b"")


def _png_metadata(source: Item) -> dict[bytes, bytes]:
    """Chunks for the source's gamma, primaries, resolution and EXIF, as far as they are sound."""
    chunks = {}
    # Pillow raises many kinds of error on damaged tags, and the pixels do without them.
    with suppress(Exception), Image.open(source.path, formats=PILLOW_FORMATS) as image:
        info = image.info
        if "gamma" in info:
            chunks[b"gAMA"] = struct.pack(">I", round(1e5 * info["gamma"]))
        if "chromaticity" in info:
            chunks[b"cHRM"] = struct.pack(">8I", *(round(1e5 * v) for v in info["chromaticity"]))
        if "srgb" in info and not info.get("icc_profile"):
            chunks[b"sRGB"] = bytes([info["srgb"]])
        old = Image.Image.getexif(image)  # PNG's own would decode the picture again
        if all(info.get("dpi", [0])):
            dpi = info["dpi"][:: -1 if old.get(_TAG.Orientation, 1) > 4 else 1]
            chunks[b"pHYs"] = struct.pack(">IIB", *(round(v / 0.0254) for v in dpi), 1)
        exif = Image.Exif()
        exif.update({tag: old[tag] for tag in _CREDITS if tag in old})
        for group in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
            if tags := {tag: v for tag, v in old.get_ifd(group).items() if tag not in _STALE}:
                exif[group] = tags
        if exif:
            chunks[b"eXIf"] = exif.tobytes().removeprefix(b"Exif\0\0")
    return chunks


def _write_tiff(picture: Picture, source: Item, file: BinaryIO) -> None:
    pixels, channels = picture.pixels, _channels(picture)
    whole = pixels.dtype.kind != "f"  # Deflate gains next to nothing on floats

    def strips() -> Iterator[bytes]:
        for band in _bands(picture):
            if whole:
                band[:, 1:] -= band[:, :-1].copy()
            yield isal_zlib.compress(band.tobytes(), _LEVEL) if whole else band.tobytes()

    tifffile.imwrite(
        file,
        strips(),
        shape=(*pixels.shape[:2], channels)[: 2 + (channels > 1)],
        dtype=pixels.dtype,
        bigtiff=pixels.shape[0] * pixels.shape[1] * channels * pixels.itemsize > 2**32 - 2**26,
        photometric="rgb" if channels > 2 else "minisblack",
        extrasamples=None if picture.alpha is None else ["unassalpha"],
        rowsperstrip=_BAND_ROWS,
        compression="zlib" if whole else None,
        predictor=whole,
        iccprofile=picture.icc,
        metadata=None,
        software="Mercek",
        **_tiff_metadata(source),
    )


def _tiff_metadata(source: Item) -> dict[str, Any]:
    """Credits and, unless the picture was turned, its resolution and its place on the map."""
    with suppress(Exception), tifffile.TiffFile(source.path) as tiff:
        page = tiff.pages.first
        upright = page.tags.valueof("Orientation", 1) == 1
        codes = [*_CREDITS, *_GEOTIFF_TAGS * upright]
        kept: dict[str, Any] = {"extratags": [_copy(t) for t in page.tags if t.code in codes]}
        if upright and all(0 < value < 1e9 for value in page.resolution):
            kept |= {"resolution": page.resolution, "resolutionunit": page.resolutionunit}
        return kept
    return {}


def _copy(tag: tifffile.TiffTag) -> tuple[int, int, int, Any]:
    """By value, since the source's byte order may differ. tifffile takes only ASCII as `str`."""
    value = tag.value.encode() if isinstance(tag.value, str) else tag.value
    return tag.code, tag.dtype, tag.count, value
