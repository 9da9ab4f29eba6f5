"""A PDF page as pixels. PDFium runs none of a file's scripts and follows none of its links."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.images import THUMBNAIL_PX
from ml.formats.pdf_streams import paints_more
from ml.formats.rasters import check_page, check_size, reading

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe, even across documents
_POINTS_PER_INCH = 72
# PDFium rounds a picture's box outwards, so one that fills the bitmap to the last bit may gain a
# row and be resampled. This much margin makes it round to exactly its own size.
_MARGIN_PX = 0.05


class PdfPage(NamedTuple):
    pixels: np.ndarray  # uint8, grey (height, width) or RGB (height, width, 3)
    scanned: bool  # they are the page's one picture's own
    pages: int


class _Layout(NamedTuple):
    width: int
    height: int
    box: tuple[float, ...] | None = None  # of the one picture, in the page's points
    grey: bool = False


def read_pdf(item: Item, page: int, dpi: float) -> PdfPage:
    """A scanned page's own pixels, turned as the page shows them. Any other is drawn at `dpi`."""
    with _opened(item) as document:
        check_page(page, len(document))
        layout = _layout(document[page - 1], dpi)
        if layout.width * layout.height > limits.IMAGE_PIXELS:
            raise InputError(
                f"would be {layout.width} × {layout.height} pixels at {dpi:g} dpi, over the limit "
                f"of {limits.IMAGE_PIXELS // 10**6} megapixels. Choose a lower dpi.",
                "dpi",
            )
        return PdfPage(_draw(document, page - 1, layout), layout.box is not None, len(document))


def inspect_pdf(item: Item, dpi: float) -> tuple[dict[str, Any], bytes]:
    """The first page's facts as `read_pdf` would give it, and a JPEG thumbnail."""
    with _opened(item) as document:
        layout, pages = _layout(document[0], dpi), len(document)
        shrink = min(1, THUMBNAIL_PX / max(layout.width, layout.height))
        width, height = (max(1, round(side * shrink)) for side in layout[:2])
        small = _draw(document, 0, layout._replace(width=width, height=height))
    thumbnail = io.BytesIO()
    Image.fromarray(small).save(thumbnail, "JPEG", quality=85)
    how = "scanned" if layout.box else f"drawn at {dpi:g} dpi"
    summary = f"{layout.width} × {layout.height}, {how}" + f", {pages} pages" * (pages > 1)
    facts = {"width": layout.width, "height": layout.height, "pages": pages, "summary": summary}
    return facts, thumbnail.getvalue()


@contextmanager
def _opened(item: Item) -> Iterator[pdfium.PdfDocument]:
    path = item.path
    with _ONE_AT_A_TIME, reading(item):
        try:
            document = pdfium.PdfDocument(path)
        except pdfium.PdfiumError as error:
            if "password" in str(error):
                raise InputError("needs a password. Save a copy without one.") from error
            raise
        try:
            # Only the page itself can tell which of an atlas's streams are its own.
            if len(document) == 1 and paints_more(path, limits.PDF_OBJECTS):
                raise _too_many_objects()
            yield document
        finally:
            document.close()


def _too_many_objects() -> InputError:
    return InputError(f"has over {limits.PDF_OBJECTS:,} objects on a page. Export it as TIFF.")


def _layout(page: pdfium.PdfPage, dpi: float) -> _Layout:
    objects = list(islice(page.get_objects(), limits.PDF_OBJECTS + 1))
    if len(objects) > limits.PDF_OBJECTS:
        raise _too_many_objects()
    shown = [part for part in objects if _is_shown(part)]
    pictures = [part for part in shown if isinstance(part, pdfium.PdfImage)]
    check_size(sum(w * h for w, h in (picture.get_px_size() for picture in pictures)), 1)
    if len(shown) == len(pictures) == 1 and (own := _own_layout(page, pictures[0])):
        return own
    width, height = (max(1, round(side * dpi / _POINTS_PER_INCH)) for side in page.get_size())
    return _Layout(width, height)


def _is_shown(part: pdfium.PdfObject) -> bool:
    """Forms only hold other objects, and scanners lay invisible text over the picture."""
    if part.type == raw.FPDF_PAGEOBJ_TEXT:
        return raw.FPDFTextObj_GetTextRenderMode(part) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
    return part.type != raw.FPDF_PAGEOBJ_FORM


def _own_layout(page: pdfium.PdfPage, picture: pdfium.PdfImage) -> _Layout | None:
    """None if the page shows the picture askew, or cuts off more than a sliver."""
    matrix, holder = picture.get_matrix(), picture.container
    while holder is not None:
        matrix, holder = matrix.multiply(holder.get_matrix()), holder.container
    straight, across = abs(matrix.a) + abs(matrix.d), abs(matrix.b) + abs(matrix.c)
    width, height = picture.get_px_size()
    if min(straight, across) * max(width, height) >= _MARGIN_PX * max(straight, across):
        return None
    box = np.reshape(matrix.on_rect(0, 0, 1, 1), (2, 2))
    paper, size = np.reshape(page.get_bbox(), (2, 2)), box[1] - box[0]
    if not width * height or ((np.clip(box, *paper) - box) ** 2 > (size / 100) ** 2).any():
        return None
    if across > straight:
        width, height = height, width
    box = box + np.outer([-1, 1], _MARGIN_PX * size / (width, height))
    if page.get_rotation() % 180:
        width, height = height, width
    colours = picture.get_metadata()
    grey = colours.bits_per_pixel <= 8 and colours.colorspace in (
        raw.FPDF_COLORSPACE_DEVICEGRAY,
        raw.FPDF_COLORSPACE_CALGRAY,
        raw.FPDF_COLORSPACE_ICCBASED,
    )
    return _Layout(width, height, tuple(box.ravel()), grey)


def _draw(document: pdfium.PdfDocument, index: int, layout: _Layout) -> np.ndarray:
    """Drawing at one pixel to a pixel leaves masks, palettes and inverted inks to PDFium."""
    if layout.box:
        document[index].set_mediabox(*layout.box)
        document[index].set_cropbox(*layout.box)
    width, height = layout.width, layout.height
    form = raw.FPDFBitmap_Gray if layout.grey else raw.FPDFBitmap_BGR
    bitmap = pdfium.PdfBitmap.new_native(width, height, form)
    pixels = bitmap.to_numpy()
    pixels.fill(255)
    flags = 0 if layout.box else raw.FPDF_ANNOT
    flags |= 0 if layout.grey else raw.FPDF_REVERSE_BYTE_ORDER
    raw.FPDF_RenderPageBitmap(bitmap, document[index], 0, 0, width, height, 0, flags)
    return pixels.reshape(height, width) if layout.grey else pixels
