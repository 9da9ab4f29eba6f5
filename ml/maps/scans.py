"""A scanned sheet's pixels: the same ones for finding crosses, for the editor and for warping."""

from dataclasses import dataclass

import numpy as np

from ml.core.items import Item
from ml.formats.images import Picture, read_stored
from ml.formats.kinds import suffix_of
from ml.formats.rasters import white_level
from ml.maps.scanparams import DPI


@dataclass(frozen=True)
class Scan(Picture):
    """Fully transparent pixels are white. `notes` tell the user how it was read."""

    notes: tuple[str, ...] = ()

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]


def read_scan(item: Item, page: int = 1, dpi: float = DPI) -> Scan:
    """One page of an image or a PDF. `dpi` is only for a PDF page that is not one picture.

    An image's pixels are as stored. GDAL and QGIS ignore EXIF orientation, so a point that was
    picked in either means the same pixel here.
    """
    notes = []
    if suffix_of(item.name) == ".pdf":
        from ml.formats.pdfs import read_pdf

        pixels, scanned, pages = read_pdf(item, page, dpi)
        picture = Picture(pixels)
        how = "its scanned picture" if scanned else f"the page drawn at {dpi:g} dpi"
        notes.append(
            f"Pixel positions in {item.name} are those of {how}, "
            f"{pixels.shape[1]} × {pixels.shape[0]} pixels."
        )
    else:
        picture, pages = read_stored(item, page)
    if pages > 1:
        notes.append(f"{item.name} has {pages} pages. Page {page} was read.")
    if picture.alpha is not None:
        np.copyto(
            np.atleast_3d(picture.pixels),
            white_level(picture.pixels),
            where=picture.alpha[..., None] == 0,
        )
    return Scan(picture.pixels, picture.alpha, picture.icc, tuple(notes))
