"""Control points in other programs' own formats. Nothing that a file names is opened."""

import csv
import json
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any
from xml.parsers import expat

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.jsontext import parse_json
from ml.formats.tables import ENCODINGS
from ml.formats.text import decode, fold
from ml.maps.points import ControlPoints

Link = tuple[str, Any, Any, Any, Any]  # name, pixel, line, east, north

# By datum, the EPSG code before that of UTM zone 1: north, and south if there is one.
_UTM_CODES = {4326: (32600, 32700), 4230: (23000, 0), 4267: (26700, 0), 4269: (26900, 0)}


def _linked(links: Sequence[Link], crs: str, *notes: str) -> ControlPoints:
    if not links:
        raise InputError("it holds no control points. Save it from the program after adding them.")
    values = np.empty((len(links), 4))
    for number, (name, *coordinates) in enumerate(links):
        try:
            values[number] = [float(value) for value in coordinates]
        except (TypeError, ValueError, OverflowError):
            values[number] = np.nan
        if not (np.abs(values[number]) < limits.COORDINATE).all():
            raise InputError(f"point {name or number + 1} lacks a coordinate. Save it again.")
    names = tuple(link[0] or str(number) for number, link in enumerate(links, 1))
    enabled = np.ones(len(links), bool)
    return ControlPoints(values[:, :2], values[:, 2:], names, enabled, True, crs, notes)


def _text(item: Item) -> str:
    if item.path.stat().st_size > limits.POINT_FILE_BYTES:
        raise InputError(f"it is over {limits.POINT_FILE_BYTES // limits.MB} MB. Use CSV.")
    data = item.path.read_bytes()
    return (decode(data, ENCODINGS) or data.decode("latin-1")).lstrip("\ufeff \t\r\n")


def read_allmaps(item: Item) -> ControlPoints:
    """A IIIF Georeference Annotation, its draft, a page of one, or Allmaps' own map object."""
    try:
        found = parse_json(_text(item))
        maps = found if isinstance(found, list) else found.get("items", [found])
        if len(maps) > 1:
            raise InputError(f"it holds {len(maps)} maps. Save each one's annotation by itself.")
        if "gcps" in maps[0]:
            pairs = [
                (gcp.get("resource") or gcp["image"], gcp.get("geo") or gcp["world"])
                for gcp in maps[0]["gcps"]
            ]
        else:
            features = maps[0]["body"]["features"]
            pairs = [
                (on.get("resourceCoords") or on["pixelCoords"], feature["geometry"]["coordinates"])
                for feature in features
                for on in [feature["properties"]]
            ]
        links = [("", pixel[0], pixel[1], place[0], place[1]) for pixel, place in pairs]
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"its JSON is broken on line {error.lineno}. Save it again.") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError("it is not an Allmaps annotation, the one JSON that is read.") from error
    return _linked(links, "EPSG:4326")


def read_vrt(item: Item) -> ControlPoints:
    """The first GCPList. GDAL would open the sources, so this reads the XML itself."""
    links: list[Link] = []
    systems: list[str] = []

    def start(tag: str, given: dict[str, str]) -> None:
        values = {name.lower(): value for name, value in given.items()}
        if tag == "GCPList":
            systems.append(values.get("projection", ""))
        elif tag == "GCP" and len(systems) == 1:
            pixel, line, x, y = (values.get(name) for name in ("pixel", "line", "x", "y"))
            links.append((values.get("id", ""), pixel, line, x, y))

    def refuse(*_: object) -> None:
        raise InputError("it has a DOCTYPE, which a VRT does not need. Remove it.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.StartDoctypeDeclHandler = start, refuse
    try:
        parser.Parse(_text(item), True)
    except expat.ExpatError as error:
        raise InputError(f"its XML is broken on line {error.lineno}. Save it again.") from error
    return _linked(links, systems[0] if systems else "")


def read_geotiff(item: Item) -> ControlPoints:
    """Only GDAL's TIFF driver sees it, and is told that the folder holds nothing else."""
    import rasterio

    alone = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # that it has no geotransform
            rasterio.Env(**alone),
            rasterio.open(item.path, driver="GTiff", GEOREF_SOURCES="INTERNAL") as raster,
        ):
            gcps, crs = raster.gcps
    except (rasterio.errors.RasterioError, ValueError) as error:
        raise InputError("it is a damaged TIFF. Save it again.") from error
    links = [("", gcp.col, gcp.row, gcp.x, gcp.y) for gcp in gcps]
    return _linked(links, crs.to_wkt() if crs else "")


def read_ozi(item: Item) -> ControlPoints:
    """Degrees and minutes on the file's datum; or, as in GDAL, the grid where they are blank."""
    lines = _text(item).splitlines()
    if not lines or not lines[0].startswith("OziExplorer Map Data File"):
        raise InputError("it is not an OziExplorer calibration, the one .map that is read.")
    rows = [[cell.strip() for cell in line.split(",")] + [""] * 17 for line in lines]
    points = [row for row in rows if re.fullmatch(r"Point\d+", row[0]) and row[2] and row[3]]
    points = [row for row in points if (row[6] and row[9]) or (row[14] and row[15])]
    code = next(filter(None, (_ozi_datums().get(fold(row[0])) for row in rows[3:10])), 0)
    if all(row[6] and row[9] for row in points):
        places = [(_degrees(*row[9:12]), _degrees(*row[6:9])) for row in points]
    elif all(row[14] and row[15] for row in points):
        places = [(row[14], row[15]) for row in points]
        code = _ozi_grid(code, rows, {(row[13], row[16]) for row in points})
    else:
        raise InputError("some points are in degrees and some on a grid. Give all in one form.")
    links = [(row[0], row[2], row[3], *place) for row, place in zip(points, places, strict=True)]
    note = f"{item.name}: its datum or grid is not known here. Give the coordinate system."
    linked = _linked(links, f"EPSG:{code}" if code else "", *[note] * (not code))
    linked.enabled[:] = [row[4].lower() != "ex" for row in points]
    # GDAL divides the pixels by this scale factor, if there is one and it is not absurd.
    scales = [float(r[1]) for r in rows if r[0] == "MSF" and re.fullmatch(r"\d{1,3}(\.\d*)?", r[1])]
    return replace(linked, source=linked.source / next((s for s in scales if s > 0.01), 1))


def _degrees(degrees: str, minutes: str, hemisphere: str) -> Any:
    try:
        size = abs(float(degrees)) + abs(float(minutes or 0)) / 60
    except ValueError:
        return None
    return -size if hemisphere.upper() in ("S", "W") or degrees.startswith("-") else size


def _ozi_grid(datum: int, rows: list[list[str]], zones: set[tuple[str, str]]) -> int:
    if len(zones) > 1:
        raise InputError("its points lie in several zones. Give them in degrees, or in one zone.")
    zone, hemisphere = zones.pop()
    is_utm = any(row[0] == "Map Projection" and row[1].startswith("(UTM)") for row in rows)
    first = _UTM_CODES.get(datum, (0, 0))[hemisphere.upper() == "S"]
    return first + int(zone) if is_utm and first and re.fullmatch("[0-9]{1,2}", zone) else 0


@cache
def _ozi_datums() -> dict[str, int]:
    """EPSG's code for each of OziExplorer's datum names, from GDAL's list."""
    listing = files("rasterio") / "gdal_data" / "ozi_datum.csv"
    rows = csv.reader(listing.read_text("latin-1").splitlines() if listing.is_file() else [])
    known = {}
    for name, code, *_ in (row for row in rows if len(row) > 1):
        # The list has no code for a datum's regional shifts, which leave its coordinates alone.
        whole = {"NAD27": 4267, "European 1950": 4230}
        parent = next((whole[start] for start in whole if name.startswith(start)), 0)
        known[fold(name)] = int(code) if code.isdigit() else parent
    return known | {"wgs 84": 4326}
