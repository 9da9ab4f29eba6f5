import csv
import json
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from ml.core.errors import InputError
from ml.maps.parcels import Parcel, check_parcel, export, measure
from ml.maps.points import ControlPoints
from ml.maps.systems import datum_step
from tests.servers import require

NAME = "Çağlayan şığ İÖÜ 12/3"
SQUARE = [(0, 0), (1000, 0), (1000, 1000), (0, 1000)]
HOLE = [(200, 200), (400, 200), (400, 400), (200, 400)]
PARCEL = Parcel(NAME, [SQUARE, HOLE], {"Malik": "=1+1 Işık", "ada": "007", "FID": "x", "Ada": "8"})
CORNERS = np.array([(0, 0), (100, 0), (100, -100), (0, -100)]) + np.array([487_000, 4_420_000])


def placed(origin=(487_000, 4_420_000), pixel=0.1):
    return SimpleNamespace(forward=lambda xy: xy * (pixel, -pixel) + origin)


def gdal(program, *arguments, typed=None):
    require(shutil.which(program), "GDAL's programs are not installed")
    command = [program, *map(str, arguments)]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


def opened(path, *options):
    return json.loads(gdal("ogr2ogr", "-f", "GeoJSON", "/vsistdout/", path, *options))


def assert_at(feature, corners, within):
    found = shapely.geometry.shape(feature["geometry"]).convex_hull
    assert found.hausdorff_distance(shapely.Polygon(corners)) < within


def test_holes_are_taken_from_the_area_and_added_to_the_perimeter():
    assert measure(PARCEL, placed(), "5255") == pytest.approx((9600, 480, "m", False))
    assert measure(PARCEL, placed(), "") == pytest.approx((9600, 480, "", False))


def test_degrees_are_measured_on_the_ellipsoid():
    # At the equator a degree is 111 319.49 m east and 110 574.28 m north.
    size = measure(Parcel("1", [SQUARE]), placed((30, 0.0005), 1e-6), "4326")
    assert size[:2] == pytest.approx((111.31949 * 110.57428, 443.78754), rel=1e-6)
    assert size.geodesic


def test_web_mercator_and_feet_give_true_square_metres():
    mercator = measure(Parcel("1", [SQUARE]), placed((3.6e6, 4_865_942)), "3857")
    assert mercator.area == pytest.approx(1e4 * np.cos(np.radians(40)) ** 2, rel=0.003)
    feet = measure(Parcel("1", [SQUARE]), placed((1e6, 2e5)), "2263")
    assert feet.area == pytest.approx(1e4 * (1200 / 3937) ** 2)


@pytest.mark.parametrize(
    ("rings", "cause"),
    [
        ([[(0, 0), (10, 10), (10, 0), (0, 10)]], "cross.* near 5, 5"),
        ([[(0, 0), (1, 1), (0, 0)]], "three different corners"),
        ([[(0, 0), (1, 1), (2, 2)]], "one line"),
        ([HOLE, np.add(HOLE, 500)], "hole lies outside"),
        ([[(0, 0), (1, np.nan), (2, 0)]], "without coordinates"),
    ],
)
def test_an_invalid_parcel_is_named_with_its_fault(rings, cause):
    with pytest.raises(InputError, match=f"Parcel 7 .*{cause}"):
        check_parcel(Parcel("7", rings))


@pytest.mark.parametrize("form", ["gpkg", "csv"])
def test_gdal_finds_the_shape_and_the_attributes(tmp_path, form):
    path = tmp_path / f"out.{form}"
    for _ in range(2):
        export([PARCEL], placed(), "5255", form, path)
    document = opened(path)
    (feature,) = document["features"]
    assert_at(feature, CORNERS, 1e-4)
    assert shapely.geometry.shape(feature["geometry"]).area == pytest.approx(9600)
    fields = feature["properties"]
    assert [fields[key] for key in ("name", "ada", "Ada_", "FID_")] == [NAME, "007", "8", "x"]
    assert fields["Malik"] == {"gpkg": "=1+1 Işık", "csv": "'=1+1 Işık"}[form]
    assert float(fields["area_m2"]) == 9600
    assert "No datum change" in fields["datum_step"]
    assert "5255" in (fields.get("crs") or document["crs"]["properties"]["name"])


def test_gdal_finds_the_drawing_with_its_turkish_name_and_its_datum(tmp_path):
    path = tmp_path / "out.dxf"
    export([PARCEL, Parcel("a\n0\nEOF", [HOLE])], placed(), "5255", "dxf", path)
    features = opened(path)["features"]
    layers = [feature["properties"]["Layer"] for feature in features]
    texts = [feature["properties"].get("Text") for feature in features]
    assert layers[:3] == ["PARCELS", "HOLES", "NAMES"]
    assert_at(features[0], CORNERS, 1e-4)
    assert (texts[2], texts[4]) == (NAME, "a 0 EOF")
    assert "EPSG:5255" in texts[5]
    assert "No datum change" in texts[6]


def test_gdal_finds_the_list_of_corners(tmp_path):
    export([PARCEL], placed(), "5255", "corners", tmp_path / "out.csv")
    axes = ("-oo", "X_POSSIBLE_NAMES=easting", "-oo", "Y_POSSIBLE_NAMES=northing")
    features = opened(tmp_path / "out.csv", *axes, "-where", "ring='0'")["features"]
    assert sorted(f["geometry"]["coordinates"] for f in features) == sorted(CORNERS.tolist())


def test_geojson_follows_its_standard_and_gdal_brings_it_back_to_the_sheet(tmp_path):
    path = tmp_path / "out.geojson"
    export([PARCEL], placed(), "2321", "geojson", path)
    document = json.loads(path.read_text("utf-8"))
    (feature,) = document["features"]
    shape = shapely.geometry.shape(feature["geometry"])
    assert "crs" not in document
    assert (shape.exterior.is_ccw, shape.interiors[0].is_ccw) == (True, False)
    assert "good to 2 m" in feature["properties"]["datum_step"]
    (back,) = opened(path, "-t_srs", "EPSG:2321")["features"]
    assert_at(back, CORNERS, 0.01)
    assert (back["properties"]["name"], back["properties"]["area_m2"]) == (NAME, 9600)


def test_geojson_is_cut_at_the_antimeridian(tmp_path):
    export([PARCEL], placed((179.9995, -17), 1e-6), "4326", "geojson", tmp_path / "out.geojson")
    (feature,) = json.loads((tmp_path / "out.geojson").read_text("utf-8"))["features"]
    parts = shapely.geometry.shape(feature["geometry"]).geoms
    sides = [value for part in parts for value in part.bounds[::2]]
    assert sides == pytest.approx([179.9995, 180, -180, -179.9995], abs=1e-8)


def test_without_a_system_only_geojson_is_refused(tmp_path):
    with pytest.raises(InputError, match="WGS 84"):
        export([PARCEL], placed(), "", "geojson", tmp_path / "out.geojson")
    export([PARCEL], placed(), "", "gpkg", tmp_path / "out.gpkg")
    assert_at(opened(tmp_path / "out.gpkg")["features"][0], CORNERS, 1e-4)


def test_common_points_move_an_export_and_their_accuracy_is_printed(tmp_path):
    old = (CORNERS - CORNERS[0]) * 20.0 + CORNERS[0]
    published = datum_step("2321", "5255", near=old).apply
    common = ControlPoints(
        old, published(old) + np.array([1, -1]), tuple("abcd"), np.ones(4, bool), False
    )
    export([PARCEL], placed(), "2321", "csv", tmp_path / "out.csv", "5255", common)
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8").splitlines())
    assert "Helmert fit on 4 common points" in row["datum_step"]
    assert_at(
        opened(tmp_path / "out.csv")["features"][0], published(CORNERS) + np.array([1, -1]), 0.002
    )
