"""Writing a GeoTIFF from tiles that were compressed one by one, on any thread."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import imagecodecs
import numpy as np
import rasterio
import tifffile
from isal import isal_zlib
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning

from ml.maps.warping.grid import Grid
from ml.maps.warping.lookup import TILE
from ml.maps.warping.params import Compression

LEVEL = 1  # of Deflate and Zstandard. Scanner noise leaves higher levels little to gain.
JPEG_QUALITY = 90
_CLASSIC_BYTES = 2**32
_CACHE_MB = 64
_CODECS: dict[str, Callable[[Any], Any]] = {
    "deflate": partial(isal_zlib.compress, level=LEVEL),  # a third less time than libdeflate
    "zstd": partial(imagecodecs.zstd_encode, level=LEVEL),
    "lzw": imagecodecs.lzw_encode,
}


class Packed(NamedTuple):
    pixels: bytes
    mask: bytes = b""


@dataclass(frozen=True)
class Layout:
    """JPEG cannot hold alpha, so its collar is a one-bit mask, as GDAL writes it."""

    colours: int
    dtype: np.dtype
    compression: Compression
    icc: bytes | None

    @property
    def masked(self) -> bool:
        return self.compression == "jpeg"

    def pack(self, tile: np.ndarray) -> Packed:
        """`tile` is (TILE, TILE, colours + 1), with alpha last."""
        alpha = cv2.extractChannel(tile, self.colours)
        if self.masked:
            colours = cv2.cvtColor(tile, cv2.COLOR_RGBA2RGB) if self.colours == 3 else tile[..., 0]
            jpeg = imagecodecs.jpeg8_encode(
                np.ascontiguousarray(colours), JPEG_QUALITY, subsampling=self._subsampling
            )
            return Packed(bytes(jpeg), _CODECS["deflate"](np.packbits(alpha > 127, axis=1)))
        if not alpha.all():
            tile = cv2.copyTo(tile, (alpha != 0).view(np.uint8))
        if self.compression == "none":
            return Packed(tile.tobytes())
        if self._predicted:
            steps = np.empty_like(tile)
            steps[:, 0] = tile[:, 0]
            np.subtract(tile[:, 1:], tile[:, :-1], out=steps[:, 1:])
            tile = steps
        return Packed(_CODECS[self.compression](tile))

    @property
    def _predicted(self) -> bool:
        return self.compression in _CODECS

    @property
    def _subsampling(self) -> tuple[int, int] | None:
        return (2, 2) if self.masked and self.colours == 3 else None

    def write(self, path: Path, grid: Grid, tiles: Iterable[Packed]) -> None:
        """`tiles` come row by row, and each goes to the disk as it comes."""
        bands = self.colours + (not self.masked)
        padded = (grid.height + TILE) * (grid.width + TILE)
        # Overviews add a third, and LZW can grow noise by half.
        big = 2 * padded * bands * self.dtype.itemsize > _CLASSIC_BYTES
        masks = []

        def pixels() -> Iterator[bytes]:
            for tile in tiles:
                masks.append(tile.mask)
                yield tile.pixels

        size = (grid.height, grid.width)
        plain: dict[str, Any] = {"tile": (TILE, TILE), "metadata": None, "software": "Mercek"}
        with tifffile.TiffWriter(path, bigtiff=big) as tiff:
            tiff.write(
                pixels(),
                shape=(*size, bands) if bands > 1 else size,
                dtype=self.dtype,
                photometric="rgb" if self.colours == 3 else "minisblack",
                planarconfig="contig" if bands > 1 else None,
                extrasamples=None if self.masked else ["unassalpha"],
                compression={"deflate": "zlib"}.get(self.compression, self.compression),
                predictor=self._predicted,
                subsampling=self._subsampling,
                iccprofile=self.icc,
                **plain,
            )
            if self.masked:
                tiff.write(
                    iter(masks),
                    shape=size,
                    dtype=bool,
                    photometric="mask",
                    subfiletype=tifffile.FILETYPE.MASK,
                    compression="zlib",
                    **plain,
                )


def georeference(path: Path, grid: Grid, crs: str, tags: Mapping[str, str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with rasterio.open(path, "r+") as tiff:
            side = grid.resolution
            tiff.transform = rasterio.Affine(side, 0, grid.west, 0, -side, grid.north)
            if crs:
                tiff.crs = crs
            tiff.update_tags(**tags)


def add_overviews(path: Path, threads: int) -> None:
    """Halve it until it fits one tile."""
    options = {"ZLEVEL_OVERVIEW": LEVEL, "ZSTD_LEVEL_OVERVIEW": LEVEL, "GDAL_NUM_THREADS": threads}
    with (
        rasterio.Env(GDAL_CACHEMAX=_CACHE_MB * 2**20, GDAL_TIFF_OVR_BLOCKSIZE=TILE, **options),
        rasterio.open(path, "r+") as tiff,
    ):
        halvings = max(1, ((max(tiff.shape) - 1) // TILE).bit_length())
        tiff.build_overviews([2 << n for n in range(halvings)], Resampling.average)
