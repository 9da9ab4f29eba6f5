"""Parcels on the ground, as files. Each states its system and the accuracy of its datum step."""

from collections.abc import Callable, Sequence
from pathlib import Path

import shapely
from pyproj import CRS

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.text import tidy
from ml.maps.parcels import writers
from ml.maps.parcels.shapes import Forward, Parcel, on_ground, size_of
from ml.maps.points import ControlPoints
from ml.maps.systems import datum_step, find_crs

WRITERS: dict[str, Callable[[writers.Layer, Path], None]] = {
    "geojson": writers.write_geojson,
    "gpkg": writers.write_geopackage,
    "dxf": writers.write_dxf,
    "csv": writers.write_table,
    "corners": writers.write_corners,
}
_OWN_FIELDS = ("name", "area", "area_m2", "perimeter", "perimeter_m", "crs", "datum_step")
_FORMATS_FIELDS = ("fid", "geom", "wkt")


def export(
    parcels: Sequence[Parcel],
    transform: Forward,
    crs: CRS | str | None,
    form: str,
    path: Path,
    to_crs: CRS | str | None = None,
    common: ControlPoints | None = None,
) -> str:
    """Write them in `to_crs`, or else in the fit's `crs`, and return what it says of the datum.

    `common` points, from `crs` to `to_crs`, give a Helmert step. GeoJSON goes on to WGS 84.
    """
    if form not in WRITERS:
        raise InputError(f"Parcels are written as {', '.join(WRITERS)}, not {form!r}.", "form")
    if not 0 < len(parcels) <= limits.PARCELS:
        raise InputError(f"An export takes 1 to {limits.PARCELS:,} parcels, not {len(parcels):,}.")
    system, wanted = find_crs(crs), find_crs(to_crs)
    if system is None and form == "geojson":
        raise InputError(
            "GeoJSON is always in WGS 84, and this sheet has no coordinate system to get there "
            "from. Choose its system, or export GeoPackage, DXF or CSV.",
            "crs",
        )
    if common is not None and wanted is None:
        raise InputError("Common points need the coordinate system to go to. Choose it.", "to_crs")
    shapes = [on_ground(parcel, transform) for parcel in parcels]
    step = datum_step(system, wanted or system, common, shapely.get_coordinates(shapes))
    shapes, system, words = shapely.transform(shapes, step.apply), wanted or system, step.words
    sizes = [size_of(shape, system) for shape in shapes]
    if form == "geojson":
        last = datum_step(system, "EPSG:4326", near=shapely.get_coordinates(shapes))
        shapes, system = shapely.transform(shapes, last.apply), find_crs("EPSG:4326")
        words = f"{words} {last.words}" if wanted else last.words

    area, perimeter = ("area_m2", "perimeter_m") if system else ("area", "perimeter")
    fields = _field_names(parcels)
    rows: list[writers.Row] = [
        {"name": parcel.name}
        | {field: parcel.attributes.get(key, "") for key, field in fields.items()}
        | {area: round(size.area, 4), perimeter: round(size.perimeter, 4)}
        for parcel, size in zip(parcels, sizes, strict=True)
    ]
    anticlockwise = [shapely.geometry.polygon.orient(shape) for shape in shapes]
    WRITERS[form](writers.Layer(anticlockwise, rows, system, words), path)
    return words


def _field_names(parcels: Sequence[Parcel]) -> dict[str, str]:
    """For each attribute, a name that differs from the others even to a database."""
    keys = dict.fromkeys(key for parcel in parcels for key in parcel.attributes)
    if len(keys) > limits.PARCEL_FIELDS:
        raise InputError(
            f"The parcels have {len(keys):,} differently named attributes, and an export takes "
            f"{limits.PARCEL_FIELDS}. Use the same names in each."
        )
    taken, fields = {*_OWN_FIELDS, *_FORMATS_FIELDS}, {}
    for key in keys:
        field = tidy(key.replace("\0", "")) or "attribute"
        while field.lower() in taken:
            field += "_"
        taken.add(field.lower())
        fields[key] = field
    return fields
