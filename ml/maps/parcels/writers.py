"""A layer of parcels in each file format."""

import json
import shutil
import tempfile
import textwrap
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS
from shapely.affinity import translate
from shapely.geometry.polygon import orient

from ml.core.result import Table
from ml.core.runner import write_csv
from ml.maps.systems import crs_label, crs_text, unit_of

Row = dict[str, str | float]

_DXF_TEXT_CHARS = 240  # of the 255 that a string may have
_APPLICATION = "MERCEK"


@dataclass(frozen=True)
class Layer:
    """Outlines run anticlockwise and holes clockwise. Every row has the same fields."""

    shapes: list[shapely.Polygon]
    rows: list[Row]
    crs: CRS | None
    datum_step: str

    @property
    def decimals(self) -> int:
        """A tenth of a millimetre or better."""
        return 9 if unit_of(self.crs) == "°" else 4 if self.crs else 6


def write_geojson(layer: Layer, path: Path) -> None:
    """RFC 7946: WGS 84, no `crs` member, the right-hand rule, and a cut at the antimeridian."""
    features = [
        {
            "type": "Feature",
            "properties": row | {"datum_step": layer.datum_step},
            "geometry": shapely.geometry.mapping(
                shapely.transform(_cut_at_antimeridian(shape), lambda xy: xy.round(layer.decimals))
            ),
        }
        for shape, row in zip(layer.shapes, layer.rows, strict=True)
    ]
    document = {"type": "FeatureCollection", "name": "parcels", "features": features}
    path.write_text(json.dumps(document, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def _cut_at_antimeridian(shape: shapely.Polygon) -> shapely.Geometry:
    west, _, east, _ = shape.bounds
    if west >= -180 and east <= 180 and east - west < 180:
        return shape
    whole = shapely.transform(shape, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]]))
    if not whole.is_valid or whole.bounds[2] - whole.bounds[0] >= 180:
        return shape  # it is truly that wide
    parts = [
        orient(translate(part, -start * 2))
        for start in (0, 180)
        for part in shapely.get_parts(whole & shapely.box(start, -90, start + 180, 90))
        if part.area
    ]
    return shapely.MultiPolygon(parts) if len(parts) > 1 else parts[0]


def write_geopackage(layer: Layer, path: Path) -> None:
    from pyogrio.raw import write

    rows = [row | {"datum_step": layer.datum_step} for row in layer.rows]
    columns = [
        np.array([row[name] for row in rows], object if isinstance(first, str) else float)
        for name, first in rows[0].items()
    ]
    # GDAL reads meaning into a path, and would add to a file that is already there.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        write(
            f"{folder}/parcels.gpkg",
            shapely.to_wkb(layer.shapes),
            columns,
            list(rows[0]),
            geometry_type="Polygon",
            crs=crs_text(layer.crs) or None,
            dataset_options={"VERSION": "1.2"},  # older programs warn of a newer one
            layer_options={"DESCRIPTION": layer.datum_step},
        )
        shutil.copyfile(f"{folder}/parcels.gpkg", path)


def write_dxf(layer: Layer, path: Path) -> None:
    """AutoCAD 2000, in the Turkish code page: GDAL misreads the UTF-8 of later versions."""
    import ezdxf
    from ezdxf.enums import TextEntityAlignment

    drawing = ezdxf.new("R2000", units=ezdxf.units.M if unit_of(layer.crs) == "m" else 0)
    drawing.encoding = "cp1254"
    drawing.appids.add(_APPLICATION)
    for name in ("PARCELS", "HOLES", "NAMES", "NOTES"):
        drawing.layers.add(name)
    space = drawing.modelspace()
    for shape, row in zip(layer.shapes, layer.rows, strict=True):
        for place, ring in enumerate(shapely.get_rings(shape)):
            on = {"layer": "HOLES" if place else "PARCELS"}
            line = space.add_lwpolyline(ring.coords[:-1], close=True, dxfattribs=on)
            if not place:
                texts = (_dxf_text(f"{name}={value}") for name, value in row.items())
                line.set_xdata(_APPLICATION, [(1000, text) for text in texts])
        label = space.add_text(
            _dxf_text(str(row["name"])), height=shape.area**0.5 / 12, dxfattribs={"layer": "NAMES"}
        )
        label.set_placement(shape.point_on_surface().coords[0], align=TextEntityAlignment.MIDDLE)
    west, south, east, north = shapely.total_bounds(layer.shapes)
    size = max(east - west, north - south)
    notes = [f"Coordinate system: {crs_label(layer.crs)}.", *textwrap.wrap(layer.datum_step, 200)]
    for number, note in enumerate(notes, 2):
        text = space.add_text(_dxf_text(note), height=size / 150, dxfattribs={"layer": "NOTES"})
        text.set_placement((west, south - number * size / 100))
    drawing.set_modelspace_vport(1.3 * size, ((west + east) / 2, (south + north) / 2))
    drawing.saveas(path)


def _dxf_text(text: str) -> str:
    """On one line, with the marks that begin a control code made literal."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    literal = printable.replace("^", "^ ").replace("%%", "%%%%%%").replace("\\", "\\U+005C")
    return literal[:_DXF_TEXT_CHARS]


def write_table(layer: Layer, path: Path) -> None:
    """A row for each parcel. GDAL and QGIS take the column WKT as its shape."""
    shapes = shapely.to_wkt(layer.shapes, rounding_precision=layer.decimals)
    stated = (crs_text(layer.crs), layer.datum_step)
    rows = [(*row.values(), *stated, wkt) for row, wkt in zip(layer.rows, shapes, strict=True)]
    write_csv(Table("parcels", "Parcels", (*layer.rows[0], "crs", "datum_step", "WKT"), rows), path)


def write_corners(layer: Layer, path: Path) -> None:
    """A row for each corner, to stake out from. Ring 0 is the outline."""
    axes = ("longitude", "latitude") if unit_of(layer.crs) == "°" else ("easting", "northing")
    stated = (crs_text(layer.crs), layer.datum_step)
    rows = [
        (row["name"], place, number, *corner, *stated)
        for shape, row in zip(layer.shapes, layer.rows, strict=True)
        for place, ring in enumerate(shapely.get_rings(shape))
        for number, corner in enumerate(np.round(ring.coords[:-1], layer.decimals).tolist(), 1)
    ]
    columns = ("parcel", "ring", "corner", *axes, "crs", "datum_step")
    write_csv(Table("corners", "Corners", columns, rows), path)
