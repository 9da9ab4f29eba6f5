"""A scan as JPEG tiles."""

from pathlib import Path
from typing import Any

from ml.core.items import Item
from ml.formats.pyramid import read_pyramid, write_pyramid

RECIPE, FORM = "sheet-tiles-1", "jpg"


def build_pyramid(item: Item, folder: Path) -> dict[str, Any]:
    """Write the tiles, unless they are there."""
    from ml.maps.scans import read_scan

    if facts := read_pyramid(folder):
        return facts
    scan = read_scan(item)
    return write_pyramid(scan.pixels, folder, FORM, notes=list(scan.notes))
