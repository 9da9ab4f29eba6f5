"""How much a PDF draws, by counting in its streams. PDFium would first build every object."""

import contextlib
import mmap
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from ml.core import limits

_STREAM = re.compile(rb">>\s*stream\r?\n")
_NOT_DRAWING = re.compile(rb"/Image\b(?![BCI])|/EmbeddedFile|/Length1|/Metadata|/ObjStm|/XRef")
_DICTIONARY_BYTES = 2048
# The operators that end a path, show text or place a picture, with S standing for them all.
_ONE_LETTER = bytes.maketrans(b"\0\t\n\f\r" + b"sfFBb", b" " * 5 + b"S" * 5)
_PAINTING = (b" S ", b" S* ", b"Tj ", b"TJ ", b" Do ")


def paints_more(path: Path, most: int) -> bool:
    """Whether some deflated stream of the file makes more objects than that."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = 0
        while found := _STREAM.search(data, end):
            before = data[max(found.start() - _DICTIONARY_BYTES, end) : found.start()]
            end = max(data.find(b"endstream", found.end()), 0) or len(data)
            if _NOT_DRAWING.search(before.rpartition(b" obj")[2]):
                continue
            count, carried = 0, b""
            for piece in _inflated(data, found.end(), end):
                text = carried + piece.translate(_ONE_LETTER)
                count += sum(text.count(word) - carried.count(word) for word in _PAINTING)
                carried = text[-3:]
                if count > most:
                    return True
    return False


def _inflated(data: mmap.mmap, start: int, end: int) -> Iterator[bytes]:
    """In pieces, until it ends or turns out not to be deflated."""
    inflater = zlib.decompressobj()
    with contextlib.suppress(zlib.error):
        for at in range(start, end, limits.MB):
            packed = data[at : min(at + limits.MB, end)]
            while packed and not inflater.eof:
                yield inflater.decompress(packed, limits.MB)
                packed = inflater.unconsumed_tail
