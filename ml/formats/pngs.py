"""Whether a PNG is as long as it claims. Decoders set memory aside on its word."""

from pathlib import Path

_BEST_DEFLATE = 1032  # bytes from one packed byte
_SIGNATURE_BYTES, _HEAD_BYTES, _CHECKSUM_BYTES = 8, 8, 4


def check_png_length(path: Path, least_bits: int) -> None:
    """ValueError if it cannot hold that many bits of pixels, or a chunk that it announces."""
    size = path.stat().st_size
    if least_bits > 8 * _BEST_DEFLATE * size:
        raise ValueError("it is too short for its width and height")
    with path.open("rb") as file:
        file.seek(_SIGNATURE_BYTES)
        while (head := file.read(_HEAD_BYTES))[4:].isalpha() and head[4:] != b"IEND":
            if (length := int.from_bytes(head[:4])) > size:
                raise ValueError("it ends inside a chunk")
            file.seek(length + _CHECKSUM_BYTES, 1)
