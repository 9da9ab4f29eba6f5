"""Whether a PNG is as long as it claims. Decoders set memory aside on its word."""

from pathlib import Path

BEST_DEFLATE = 1032  # bytes from one packed byte
_SIGNATURE_BYTES, _HEAD_BYTES, _CHECKSUM_BYTES = 8, 8, 4


def check_png_chunks(path: Path) -> None:
    """ValueError if it cannot hold a chunk that it announces."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(_SIGNATURE_BYTES)
        while (head := file.read(_HEAD_BYTES))[4:].isalpha() and head[4:] != b"IEND":
            if (length := int.from_bytes(head[:4])) > size:
                raise ValueError("it ends inside a chunk")
            file.seek(length + _CHECKSUM_BYTES, 1)
