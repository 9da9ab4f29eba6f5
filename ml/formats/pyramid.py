"""A picture as tiles at every halving of its size. The web process only reads them."""

import json
import tempfile
from itertools import count, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

TILE_PX = 512
QUALITY = 90
_FACTS = "pyramid.json"


def pyramid_folder(cache: Path, recipe: str, sha256: str) -> Path:
    """`recipe` is a folder name that must change whenever the tiles would."""
    return cache / recipe / sha256[:2] / sha256


def tile_path(folder: Path, form: str, level: int, column: int, row: int) -> Path:
    """Level 0 is the picture itself. The last tiles of a row or a column are smaller."""
    return folder / f"{level}-{column}-{row}.{form}"


def read_pyramid(folder: Path) -> dict[str, Any] | None:
    """Its facts, if it has been built."""
    try:
        return json.loads((folder / _FACTS).read_bytes())
    except (OSError, ValueError):
        return None


def write_pyramid(pixels: "np.ndarray", folder: Path, form: str, **facts: Any) -> dict[str, Any]:
    """Write tiles as "jpg" or "png". The facts come last, and so vouch for them."""
    facts |= {"width": pixels.shape[1], "height": pixels.shape[0]}
    folder.mkdir(parents=True, exist_ok=True)
    for level in count():
        rows, columns = (range(0, side, TILE_PX) for side in pixels.shape[:2])
        for (row, top), (column, left) in product(enumerate(rows), enumerate(columns)):
            tile = pixels[top : top + TILE_PX, left : left + TILE_PX]
            _write(tile_path(folder, form, level, column, row), encoded(tile, form))
        if len(rows) == len(columns) == 1:
            facts |= {"levels": level + 1, "tile": TILE_PX}
            break
        pixels = _halved(pixels)
    _write(folder / _FACTS, json.dumps(facts).encode())
    return facts


def _halved(pixels: "np.ndarray") -> "np.ndarray":
    """By exactly two, whatever the size, or the levels would drift apart towards the far corner."""
    import cv2

    if min(pixels.shape[:2]) == 1:
        return pixels[::2, ::2]
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def encoded(tile: "np.ndarray", form: str) -> bytes:
    """Grey or RGB pixels of any depth as an 8-bit "jpg" or "png"."""
    import cv2

    from ml.formats.rasters import white_level

    if (white := white_level(tile)) != 255:
        tile = cv2.convertScaleAbs(tile.clip(0, white), alpha=255 / white)
    if tile.shape[2:] == (3,):
        tile = cv2.cvtColor(tile, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, QUALITY] if form == "jpg" else []
    return cv2.imencode(f".{form}", tile, options)[1].tobytes()


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all, since another server on the same folder may be sending it."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    Path(file.name).replace(path)
