"""The kind of file that holds points. The web process loads this, so it imports nothing heavy."""

from typing import Any

from ml.core.items import Item
from ml.core.operation import FileKind

# What an operation reads to take every form: CSV is a "table" by its name, and GeoTIFF an "image".
POINT_KINDS = "points table image"
POINT_FORMS = ("csv", "xlsx", "points", "points-pixel", "points-old")


def _inspect(item: Item) -> tuple[dict[str, Any], bytes | None]:
    from ml.maps.files.reading import describe

    return describe(item), None


def _claims(item: Item) -> bool:
    from ml.maps.files.sheets import holds_coordinates

    return holds_coordinates(item)


POINTS = FileKind("points", (".points", ".ncn", ".map", ".vrt", ".json"), _inspect, claims=_claims)
KINDS = (POINTS,)
