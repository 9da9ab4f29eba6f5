import io

import numpy as np
import pypdfium2 as pdfium
import pytest
import tifffile
from PIL import Image

from ml.core.errors import InputError
from ml.core.items import Item
from ml.maps.scanparams import PDF_KIND
from ml.maps.scans import read_scan

PIXELS = np.random.default_rng(0).integers(256, size=(61, 83, 3), dtype=np.uint8)


def saved(path, image, **options):
    image.save(path, **options)
    return Item.from_path(path)


def pdf(path, matrices, rotation=0, size=(595.3, 841.9)):
    document = pdfium.PdfDocument.new()
    page = document.new_page(*size)
    for matrix in matrices:
        picture = pdfium.PdfImage.new(document)
        picture.set_bitmap(pdfium.PdfBitmap.from_pil(Image.fromarray(PIXELS)))
        picture.set_matrix(pdfium.PdfMatrix(*matrix))
        page.insert_obj(picture)
    page.gen_content()
    page.set_rotation(rotation)
    document.save(path)
    return Item.from_path(path)


@pytest.mark.parametrize("orientation", [3, 5, 6, 8])
@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "RGB"), ("a.png", "RGB"), ("a.tif", "RGB"), ("a.tif", "P")]
)
def test_orientation_is_ignored_as_in_gdal(tmp_path, name, mode, orientation):
    image, exif = Image.fromarray(PIXELS).convert(mode), Image.Exif()
    exif[0x0112] = orientation
    image.save(tmp_path / f"plain-{name}")
    sheet = read_scan(saved(tmp_path / name, image, exif=exif))
    with Image.open(tmp_path / f"plain-{name}") as plain:
        assert np.array_equal(sheet.pixels, plain.convert("RGB"))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.pdf"])
def test_a_scan_that_is_cut_short_is_refused(tmp_path, name):
    path = saved(tmp_path / name, Image.fromarray(PIXELS)).path
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_scan(Item.from_path(path))


def test_pages_are_chosen_by_number(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([PIXELS, ~PIXELS]), photometric="rgb")
    item = Item.from_path(tmp_path / "a.tif")
    assert np.array_equal(read_scan(item, 2).pixels, ~PIXELS)
    with pytest.raises(InputError, match="has no page 3"):
        read_scan(item, 3)


@pytest.mark.parametrize(
    ("matrix", "rotation", "turns"),
    [
        ((595.3, 0, 0, 841.9, 0, 0), 0, 0),
        ((500.1, 0, 0, 367.7, 33.3, 71.9), 90, -1),
        ((0, 500.1, -367.7, 0, 400, 71.9), 0, 1),
    ],
)
def test_a_scanned_pdf_gives_its_own_pixels_as_the_page_shows_them(
    tmp_path, matrix, rotation, turns
):
    sheet = read_scan(pdf(tmp_path / "a.pdf", [matrix], rotation))
    assert np.array_equal(sheet.pixels, np.rot90(PIXELS, turns))


def test_a_bilevel_pdf_keeps_its_ink_and_has_a_thumbnail(tmp_path):
    ink = Image.fromarray(PIXELS[..., 0] > 60)
    item = saved(tmp_path / "a.pdf", ink, resolution=301, save_all=True, append_images=[ink])
    assert np.array_equal(read_scan(item, 2).pixels, ink.convert("L"))
    facts, thumbnail = PDF_KIND.inspect(item)
    assert facts["summary"] == "83 × 61, scanned, 2 pages"
    assert Image.open(io.BytesIO(thumbnail)).size == (83, 61)


def test_any_other_pdf_is_drawn_at_a_stated_resolution_within_the_limit(tmp_path):
    two = [(50, 0, 0, 50, 0, 0), (50, 0, 0, 50, 60, 0)]
    sheet = read_scan(pdf(tmp_path / "a.pdf", two, size=(144, 72)), dpi=100)
    assert sheet.size == (200, 100)
    assert "100 dpi" in sheet.notes[0]
    with pytest.raises(InputError, match="lower dpi"):
        read_scan(pdf(tmp_path / "huge.pdf", two, size=(14400, 14400)))
