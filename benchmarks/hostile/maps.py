"""A small generated file of each format that the maps study reads."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from PIL import Image
from pyproj import CRS
from rasterio.control import GroundControlPoint

from benchmarks.hostile.files import PIXELS
from benchmarks.hostile.sample import Sample, operate, text, typed, uploaded, written
from ml.core.items import Item
from ml.formats.pdfs import read_pdf
from ml.maps.editing.exports import pasted_points
from ml.maps.files.reading import read_points
from ml.maps.files.writing import write_points
from ml.maps.points import ControlPoints
from ml.maps.systems import crs_text, find_crs

# Name, pixel, line, longitude and latitude.
LINKS = [
    (f"P{n}", x, y, 32.8 + x / 1e5, 39.9 - y / 1e5 + n / 1e7)
    for n, (x, y) in enumerate([(10, 10), (900, 20), (880, 700), (30, 690), (400, 300), (600, 90)])
]


def _fit(item: Item) -> Any:
    return read_points(item), operate("maps.fit", item.path, transform="affine")


def _each(form: str) -> str:
    return "".join(
        form.format(*link, east=60 * (link[3] % 1), north=60 * (link[4] % 1)) for link in LINKS
    )


def sheet_document() -> dict[str, Any]:
    points = [
        {"name": name, "x": x, "y": y, "easting": 480e3 + x, "northing": 4.42e6 - y + north / 1e3}
        for name, x, y, _, north in LINKS
    ]
    rings = [[[50, 50], [500, 60], [300, 400]], [[280, 100], [320, 100], [300, 140]]]
    parcels = [{"name": "101/1", "rings": rings, "attributes": {"owner": "Çınar"}}]
    crosses = [{"x": 10, "y": 10, "column": 0, "row": 0}]
    about = {"crs": "EPSG:5255", "transform": "affine", "tolerance": 0.5}
    return about | {"points": points, "parcels": parcels, "crosses": crosses}


def maps(folder: Path) -> Iterator[Sample]:
    values, names = np.array([link[1:] for link in LINKS]), tuple(link[0] for link in LINKS)
    points = ControlPoints(values[:, :2], values[:, 2:], names, np.ones(6, bool), True, "EPSG:4326")
    for name, form in (("named.csv", "csv"), ("qgis.points", "points"), ("book.xlsx", "xlsx")):
        write_points(points, folder / name, form)
        yield written(folder / name, _fit)
    angles = _each("{0};{1};{2};32°{east:.3f}'E;39°{north:.3f}'N\n")
    yield text("angles.csv", f"nokta;pixel;line;boylam;enlem\n{angles}", _fit)
    yield text("list.ncn", _each("{0} 48{1:04}.25 442{2:04}.75 900.00\n"), uploaded)
    gcps = _each('<GCP Id="{0}" Pixel="{1}" Line="{2}" X="{3}" Y="{4}"/>\n')
    listed = f'<GCPList Projection="EPSG:4326">\n{gcps}</GCPList>'
    yield text("gdal.vrt", f"<VRTDataset>{listed}</VRTDataset>", _fit)
    ozi = "OziExplorer Map Data File Version 2.2\nSheet\nsheet.png\n1 ,Map Code,\nWGS 84,,0,0\n"
    ozi += _each("Point0{1},xy,{1},{2},in,deg,39,{north:.4f},N,32,{east:.4f},E,grid,,,,N\n")
    yield text("ozi.map", ozi + "MSF,1.0\n", _fit)
    features = [
        {"properties": {"resourceCoords": link[1:3]}, "geometry": {"coordinates": link[3:]}}
        for link in LINKS
    ]
    yield text("allmaps.json", json.dumps({"items": [{"body": {"features": features}}]}), _fit)
    tied = [GroundControlPoint(y, x, east, north) for _, x, y, east, north in LINKS]
    with rasterio.open(
        folder / "tied.tif", "w", "GTiff", 8, 8, 1, "EPSG:4326", None, "uint8", gcps=tied
    ):
        pass
    yield written(folder / "tied.tif", _fit)
    for form in ("geojson", "gpkg", "dxf"):
        yield text(
            f"{form}.sheet",
            json.dumps(sheet_document()),
            lambda item, form=form: operate("maps.export", item.path, form=form),  # type: ignore[misc]
        )
    Image.fromarray(PIXELS).save(folder / "scan.pdf", creationDate=None, modDate=None)
    yield written(folder / "scan.pdf", lambda item: (uploaded(item), read_pdf(item, 1, 72)))
    projection = "+proj=tmerc +lon_0=33 +k=1 +x_0=500000 +ellps=intl +towgs84=-87,-98,-121"
    for system in (projection, CRS(5255).to_wkt("WKT1_ESRI"), "EPSG:5255 TUREF / TM33"):
        yield typed(system, lambda words: crs_text(find_crs(words)))
    common = _each("{0} 48{1:04} 442{2:04} 48{1:04}.5 442{2:04}.5\n")
    yield typed(common, lambda lines: pasted_points(lines, "EPSG:5255"))
