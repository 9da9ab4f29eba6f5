"""Files just past each limit. Where a format has a header, a small file claims a huge size."""

import io
import json
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from PIL import Image

from benchmarks.hostile import files
from benchmarks.hostile.sample import uploaded
from ml.core import limits
from ml.core.items import Item
from ml.core.modelfile import read_model
from ml.core.result import Table
from ml.crops.regions.masks import read_mask
from ml.formats.archives import members
from ml.formats.images import inspect_image
from ml.formats.pdfs import read_pdf
from ml.formats.spreadsheets import xlsx_bytes
from ml.formats.tables import read_table
from ml.restoration.kernelfile import read_kernel

Writer = Callable[[Path], object]


class Case(NamedTuple):
    """`read` must refuse the file that `write` makes, with a message that holds `says`."""

    limit: str
    name: str
    write: Writer
    says: str
    read: Callable[[Item], Any] = uploaded
    is_large: bool = False  # slow to make, so the tests leave it out


def past(limit: str) -> int:
    return int(getattr(limits, limit)) + 1


def holding(make: Callable[[], str | bytes]) -> Writer:
    return lambda path: path.write_bytes(v.encode() if isinstance(v := make(), str) else v)


def sparse(size: int, start: bytes = b"") -> Writer:
    """A file of that length that takes no room on the disk."""

    def write(path: Path) -> None:
        with path.open("wb") as file:
            file.write(start)
            file.truncate(size)

    return write


def zipped(contents: dict[str, bytes], claimed: int | None = None) -> bytes:
    """With `claimed`, the directory says that the last member unpacks to that many bytes."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_:
        for name, content in contents.items():
            zip_.writestr(name, content, None if content else zipfile.ZIP_STORED)
        zip_.filelist[-1].file_size = claimed or zip_.filelist[-1].file_size
    return file.getvalue()


def crowded(count: int) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.npy", b"")
        archive.filelist *= count
    return file.getvalue()


def png(width: int, height: int) -> bytes:
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "PNG")
    data = file.getvalue()
    header = b"IHDR" + struct.pack(">2I", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def _claiming(form: str, mark: bytes, skip: int, layout: str, *size: int) -> bytes:
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), form)
    data = bytearray(file.getvalue())
    struct.pack_into(layout, data, data.index(mark) + skip, *size)
    return bytes(data)


def _tiff(side: int, kind: str, path: Path) -> None:
    tifffile.imwrite(path, np.zeros((8, 8, 3), kind), photometric="rgb")
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages.first.tags[tag].overwrite(side)


def _pdf(content: bytes = b"", side: int = 100, picture_side: int = 1) -> bytes:
    packed, sides = zlib.compress(content, 1), b"/Width %d/Height %d" % ((picture_side,) * 2)
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 %d %d]/Contents 4 0 R" % (side, side)
        + b"/Resources<</XObject<</I 5 0 R>>>>>>",
        b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(packed), packed),
        b"<</Subtype/Image%s/ColorSpace/DeviceGray/BitsPerComponent 8/Length 1>>" % sides
        + b"stream\n0\nendstream",
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def pictures() -> Iterator[Case]:
    side, says = int(limits.IMAGE_PIXELS**0.5) + 1, "500 megapixels"
    for name, make in {
        "a.png": partial(png, side, side),
        "a.jpg": partial(_claiming, "JPEG", b"\xff\xc0", 5, ">2H", side, side),
        "a.gif": partial(_claiming, "GIF", b"GIF", 6, "<2H", side, side),
        "a.bmp": partial(_claiming, "BMP", b"BM", 18, "<2I", side, side),
        "a.pgm": partial(b"P5 %d %d 255 ".__mod__, (side, side)),
    }.items():
        yield Case("IMAGE_PIXELS", name, holding(make), says, inspect_image)
    yield Case("IMAGE_PIXELS", "a.tif", partial(_tiff, side, "u1"), says, inspect_image)
    deep = partial(_tiff, int((limits.IMAGE_BYTES / 12) ** 0.5) + 1, "f4")
    yield Case("IMAGE_BYTES", "deep.tif", deep, "4 GB", inspect_image)
    draw = partial(read_pdf, page=1, dpi=300)
    yield Case("IMAGE_PIXELS", "wide.pdf", holding(lambda: _pdf(side=5367)), says, draw)
    yield Case("IMAGE_PIXELS", "scan.pdf", holding(lambda: _pdf(b"/I Do", 100, side)), says)
    lines = holding(lambda: _pdf(b"0 0 m 1 1 l S\n" * past("PDF_OBJECTS")))
    yield Case("PDF_OBJECTS", "lines.pdf", lines, "objects on a page", is_large=True)
    mask = holding(lambda: png(10_000, limits.REGION_MASK_PIXELS // 10_000 + 1))
    yield Case("REGION_MASK_PIXELS", "mask.png", mask, "100,000,000 pixels", read_mask)
    yield Case("KERNEL_PX", "kernel.png", holding(lambda: png(20_000, 20_000)), "201", read_kernel)
    tall = holding(lambda: png(400, past("RADAR_SAMPLES")))
    yield Case("RADAR_SAMPLES", "line.png", tall, "The limits are", files.read_scan)


def _workbook(rows: Callable[[], str], claimed: int | None = None) -> Writer:
    def make() -> bytes:
        with zipfile.ZipFile(io.BytesIO(xlsx_bytes([Table("a", "", ("a",), [])]))) as book:
            parts = {name: book.read(name) for name in book.namelist()}
        sheet = parts.pop(name := "xl/worksheets/sheet1.xml")
        sheet = sheet.replace(b"</sheetData>", f"{rows()}</sheetData>".encode())
        return zipped(parts | {name: sheet}, claimed)

    return holding(make)


def tables() -> Iterator[Case]:
    case = partial(Case, read=read_table)
    rows, wide = past("TABLE_ROWS"), limits.TABLE_CELLS // 100
    yield case("TABLE_BYTES", "big.csv", sparse(past("TABLE_BYTES")), "200 MB")
    long = holding(lambda: "file,stage\n" + "north/2024-03-01.jpg,bare\n" * rows)
    yield case("TABLE_ROWS", "long.csv", long, "1,000,000 rows")
    columns = holding(lambda: ("a," * limits.TABLE_COLUMNS + "b\n") + ("1," * 1000 + "1\n") * 5000)
    yield case("TABLE_COLUMNS", "wide.csv", columns, "1,000 columns")
    cells = holding(lambda: "a," * 99 + "b\n" + ("1," * 99 + "1\n") * wide)
    yield case("TABLE_CELLS", "full.csv", cells, "20,000,000 cells", is_large=True)
    yield case("TABLE_BYTES", "big.xlsx", _workbook(str, past("TABLE_BYTES")), "200 MB")
    broad = _workbook(lambda: f"<row>{'<c><v>1</v></c>' * past('TABLE_COLUMNS')}</row>" * 500)
    yield case("TABLE_COLUMNS", "wide.xlsx", broad, "1,000 columns")
    filled = _workbook(lambda: "<row><c><v>1</v></c></row>" * rows)
    yield case("TABLE_ROWS", "long.xlsx", filled, "1,000,000 rows")
    far = '<row r="{0}"><c r="XFD{0}"><v>1</v></c></row>'.format
    spread = _workbook(lambda: "".join(map(far, range(2, limits.TABLE_CELLS // 2**14 + 3))))
    yield case("TABLE_CELLS", "far.xlsx", spread, "20,000,000 cells")
    yield case("TABLE_CELLS", "low.xlsx", _workbook(lambda: far(10**9)), "20,000,000 cells")
    crowd = holding(lambda: crowded(past("ARCHIVE_MEMBERS")))
    yield case("ARCHIVE_MEMBERS", "many.xlsx", crowd, "200,000 files", is_large=True)
    yield Case("TABLE_BYTES", "big.mot", sparse(past("TABLE_BYTES")), "200 MB")
    boxes = holding(lambda: "".join(f"{n},1,5,5,9,9,1\n" for n in range(rows + 1)))
    yield Case("TABLE_ROWS", "long.mot", boxes, "1,000,000 rows", is_large=True)
    yield Case("KERNEL_BYTES", "big.txt", sparse(past("KERNEL_BYTES")), "too large", read_kernel)
    square = holding(lambda: ("0.25," * limits.KERNEL_PX + "0.5\n") * past("KERNEL_PX"))
    yield Case("KERNEL_PX", "kernel.csv", square, "201 px", read_kernel)


def zips() -> Iterator[Case]:
    case = partial(Case, read=lambda item: [member.open() for member in members(item)])

    def claiming(limit: str) -> Writer:
        return holding(lambda: zipped({"a.npy": b"0"}, past(limit)))

    crowd = holding(lambda: crowded(past("ARCHIVE_MEMBERS")))
    yield case("ARCHIVE_MEMBERS", "many.zip", crowd, "200,000 files")
    yield case("ARCHIVE_BYTES", "big.zip", claiming("ARCHIVE_BYTES"), "128 GB")
    bomb = claiming("ARCHIVE_RATIO_FROM_BYTES")
    yield case("ARCHIVE_RATIO ARCHIVE_RATIO_FROM_BYTES", "dense.zip", bomb, "200 times")
    named = holding(lambda: zipped({"a" * past("NAME_CHARS"): b"0"}))
    yield case("NAME_CHARS", "named.zip", named, "500 characters")
    case = partial(Case, read=read_model)
    yield case("MODEL_BYTES", "big.mercek", claiming("MODEL_BYTES"), "2 GB")
    yield case("MODEL_ARRAYS", "many.mercek", holding(lambda: crowded(10_002)), "10,000")
    wordy = holding(lambda: zipped({"manifest.json": b"{}"}, past("MANIFEST_BYTES")))
    yield case("MANIFEST_BYTES", "wordy.mercek", wordy, "1 MB")
    yield case("MODEL_BYTES", "array.mercek", holding(_huge_array), "damaged")


def _huge_array() -> bytes:
    about = {"descr": "<f8", "fortran_order": False, "shape": (limits.MODEL_BYTES // 8 + 1,)}
    np.lib.format.write_array_header_1_0(array := io.BytesIO(), about)
    manifest = {"mercek_model": 1, "applied_by": "", "description": "", "synthetic": True}
    text = json.dumps(manifest | {"settings": {}}).encode()
    return zipped({"manifest.json": text, "arrays/a.npy": array.getvalue()})
