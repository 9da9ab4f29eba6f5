"""The sheet editor's REST API."""

import io
import json
import re

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from PIL import Image

import mercek
from ml.maps.example import CRS, SMALL_SCALE, SOUTH_WEST_M, generated_paper
from webapp.datasets.models import Item

PAPER = generated_paper(1, SMALL_SCALE)
TRUTH = PAPER.crosses()
LOT_M = SOUTH_WEST_M + np.array([(230, 220), (470, 220), (470, 380), (230, 380)])
CROSSES = [
    {"x": x, "y": y, "column": number % 10, "row": number // 10}
    for number, (x, y) in enumerate(TRUTH.source.tolist())
]
PARCELS = [{"name": "12", "rings": [PAPER.pixels(LOT_M).tolist()], "attributes": {"Ada": "101"}}]


def points(rows):
    keys = ("x", "y", "easting", "northing")
    values = np.hstack([TRUTH.source, TRUTH.target]).tolist()
    return [{"name": f"P{row}", **dict(zip(keys, values[row], strict=True))} for row in rows]


def fitting(**changes):
    return {"points": points(range(0, 70, 3)), "crs": CRS, "parcels": PARCELS} | changes


def encoded(image, form="PNG"):
    content = io.BytesIO()
    image.save(content, form)
    return content.getvalue()


@pytest.fixture
def add(transactional_db, ada, work):
    """Adds a file to one dataset, and gives its id."""
    dataset = ada.new_dataset("Sheets")

    def add(name, content):
        ada.upload(dataset, {name: content})
        work()
        return str(Item.objects.get(name=name).pk)

    return add


@pytest.fixture
def url(add):
    return f"sheets/{add('pafta.png', encoded(Image.new('L', tuple(PAPER.size), 200)))}/"


def test_a_stale_tab_cannot_overwrite_a_newer_sheet(ada, url):
    assert ada.call("get", url)["revision"] == 0
    assert ada.call("put", url, revision=0, sheet=fitting())["revision"] == 1
    assert "another tab" in ada.call("put", url, 409, revision=0, sheet={})["detail"]
    assert ada.call("put", url, revision=0, sheet=fitting())["revision"] == 1  # a mere repeat
    ada.call("post", f"{url}geotiff/", 409, revision=0)
    for sheet, named in [
        ({"points": points([1, 1])}, "called 'P1'"),
        ({"parcels": [{"name": "1", "rings": [[[0, 0], [1, 1]]]}]}, "parcels.0.rings.0"),
        ({"tolerance": "NaN"}, "tolerance"),
    ]:
        assert named in ada.call("put", url, 400, revision=1, sheet=sheet)["detail"]
    assert len(ada.call("get", url)["sheet"]["points"]) == 24


@pytest.mark.parametrize(("name", "dtype"), [("a.png", np.uint16), ("a.pdf", np.uint8)])
def test_a_mark_is_in_its_place_on_every_level_of_the_tiles(ada, add, name, dtype):
    pixels = np.zeros((1031, 2051), dtype)
    pixels[1000:1016, 2000:2016] = np.iinfo(dtype).max
    scan = add(name, encoded(Image.fromarray(pixels), name[2:]))
    url = f"/api/v1/sheets/{scan}/tiles/"
    facts = ada.get(url).json()
    assert (facts["width"], facts["height"], facts["levels"]) == (2051, 1031, 4)
    for level in range(4):
        middle = np.array([2008, 1008]) / 2**level
        column, row = (middle // 512).astype(int)
        tile = np.array(Image.open(io.BytesIO(ada.get(f"{url}{level}/{column}/{row}/").content)))
        found = np.argwhere(np.atleast_3d(tile)[..., 0] > 200).mean(axis=0)[::-1] + 0.5
        assert found == pytest.approx(middle % 512)
    assert ada.get(f"{url}4/0/0/").status_code == 404
    assert "No grid" in ada.call("post", f"sheets/{scan}/crosses/", 400)["detail"]


def test_filling_in_keeps_what_was_typed_or_disabled(ada, url):
    typed = points([0, 9, 64])
    typed[0]["x"] += 3  # clicked before the crosses were found
    off = points([5])[0] | {"enabled": False, "filled": True}
    sheet = {"crosses": CROSSES, "points": [*typed, off, {"name": "1", "x": 5, "y": 5}]}
    filled = ada.call("post", f"{url}fill/", sheet=sheet)["points"]
    assert [point["name"] for point in filled[:6]] == ["P0", "P9", "P64", "P5", "1", "2"]
    assert not filled[3]["enabled"] and filled.pop(4)["easting"] is None
    rows = sorted([point[key] for key in ("x", "y", "easting", "northing")] for point in filled)
    assert rows == sorted(np.hstack([TRUTH.source, TRUTH.target]).tolist())


def test_filling_in_again_leaves_moved_points_where_they_were_put(ada, url):
    sheet = {"crosses": CROSSES, "points": points([0, 9, 64])}
    filled = ada.call("post", f"{url}fill/", sheet=sheet)["points"]
    for row, by_px in ((0, 3), (30, 60)):
        moved = [dict(point) for point in filled]
        moved[row] |= {"x": moved[row]["x"] + by_px, "filled": False}
        again = ada.call("post", f"{url}fill/", sheet=sheet | {"points": moved})["points"]
        assert moved[row] in again and len(again) == 70


def test_a_fit_through_every_point_shows_its_left_out_errors(ada, url):
    wrong = points(range(0, 70, 3))
    wrong[11]["easting"] += 10
    sheet = fitting(points=wrong, transform="tps")
    fit = ada.call("post", f"{url}fit/", sheet=sheet)
    one = fit["residuals"][11]
    assert fit["interpolates"] and one["length"] < 1e-6
    assert one["arrow"] == pytest.approx([10 * PAPER.px_per_m, 0], abs=2.5)
    ada.call("put", url, revision=0, sheet=sheet)
    page = ada.get(f"/{url}report/").content.decode()
    assert "Left-out errors" in page and ">Residual<" not in page
    cells = re.findall(r">(-?[0-9.]+)<", page.partition("<td>P33<")[2])
    assert list(map(float, cells[2:5])) == pytest.approx([-10, 0, 10], abs=0.5)
    assert not ada.call("post", f"{url}fit/", sheet=fitting(transform="affine"))["interpolates"]


def test_a_parcel_beyond_the_hull_is_marked_everywhere(ada, url, tmp_path):
    far = {"name": "far", "rings": [[[1, 1], [400, 300], [300, 400]]]}
    sheet = fitting(parcels=[*PARCELS, far | {"attributes": {"beyond_hull": "mine"}}])
    fit = ada.call("post", f"{url}fit/", sheet=sheet)
    assert [parcel["beyond_hull"] for parcel in fit["parcels"]] == [False, True]
    ada.call("put", url, revision=0, sheet=sheet)
    assert ada.get(f"/{url}report/").content.decode().count("It reaches beyond") == 1
    (tmp_path / "pafta.sheet").write_bytes(ada.download(f"{url}document/")[1])
    mercek.run("maps.export", [tmp_path / "pafta.sheet"], out=tmp_path / "out")
    assert "does not hold: far" in (tmp_path / "out/result.json").read_text()
    layer, _, _, columns = pyogrio.raw.read(tmp_path / "out/parcels.gpkg")
    fields = dict(zip(layer["fields"], map(list, columns), strict=True))
    assert (fields["beyond_hull"], fields["beyond_hull_"]) == (["0", "1"], ["", "mine"])


def test_the_report_numbers_the_corners_of_a_parcel_and_of_its_hole(ada, url):
    rings = [[[100, 100], [700, 100], [100, 700]], [[200, 200], [300, 200], [200, 300]]]
    ada.call("put", url, revision=0, sheet=fitting(parcels=[{"name": "yard", "rings": rings}]))
    page = ada.get(f"/{url}report/").content.decode().rpartition("<tbody>")[2]
    rows = re.findall(r"<tr><td>([^<]+)</td><td[^>]*>([\d.]+)</td><td[^>]*>([\d.]+)<", page)
    assert [row[0] for row in rows] == ["1", "2", "3", "hole 1, 1", "hole 1, 2", "hole 1, 3"]
    first, second = np.array([row[1:] for row in rows[:2]], float)
    assert np.linalg.norm(second - first) == pytest.approx(600 / PAPER.px_per_m, rel=0.02)


def test_the_fit_names_a_blunder_and_measures_parcels(ada, url):
    def fit(**changes):
        return ada.call("post", f"{url}fit/", sheet=fitting(**changes))

    good = fit(tolerance=0.3)
    assert good["passed"] and good["parcels"][0]["area"] == pytest.approx(240 * 160, rel=1e-3)
    wrong = points(range(0, 70, 3))
    wrong[11]["easting"] += 10
    bad = fit(points=wrong, tolerance=0.3, transform="affine")
    [blunder] = [one for one in bad["residuals"] if one["blunder"]]
    assert bad["passed"] is False and blunder["name"] == "P33"
    assert blunder["arrow"] == pytest.approx([10 * PAPER.px_per_m, 0], abs=1.5)
    swapped = [p | {"easting": p["northing"], "northing": p["easting"]} for p in points([0, 9, 64])]
    for crs in ("", CRS):
        refused = fit(points=swapped, crs=crs)
        assert refused["swapped"] and not refused["transform"] and "swapped" in refused["summary"]
    assert "not a known" in fit(crs="EPSG:999999")["summary"]
    assert fit(points=[])["summary"] == ""


def test_a_geotiff_run_keeps_the_points_as_they_were(ada, url, work):
    ada.call("post", f"{url}geotiff/", 400)
    ada.call("put", url, revision=0, sheet=fitting(transform="affine"))
    run = ada.call("post", f"{url}geotiff/", params={"resolution": 5})
    moved = [point | {"easting": point["easting"] + 5000} for point in fitting()["points"]]
    ada.call("put", url, revision=1, sheet=fitting(points=moved))
    later = ada.call("post", f"{url}geotiff/", params={"resolution": 5})
    work()
    for queued, west in ((run, SOUTH_WEST_M[0]), (later, SOUTH_WEST_M[0] + 5000)):
        content = ada.download(f"runs/{queued['id']}/files/sheet.tif/")[1]
        with rasterio.open(io.BytesIO(content)) as sheet:
            assert sheet.crs == CRS and west - 150 < sheet.bounds.left < west
    assert f"/{url}" in ada.get(f"/runs/{run['id']}/").content.decode()


def test_exported_points_come_back_but_not_from_another_project(ada, url, add, work):
    saved = ada.call("put", url, revision=0, sheet=fitting())["sheet"]
    for form in ("csv", "points"):
        file = add(f"back.{form}", ada.download(f"{url}points/?form={form}")[1])
        back = ada.call("post", f"{url}import/", file=file)
        assert back["crs"] == CRS
        unnamed = [[p | {"name": ""} for p in sheet["points"]] for sheet in (back, saved)]
        assert unnamed[0] == unnamed[1]
    ada.upload(ada.new_dataset("Other"), {"far.csv": ada.download(f"{url}points/")[1]})
    work()
    far = str(Item.objects.get(name="far.csv").pk)
    assert "another project" in ada.call("post", f"{url}import/", 400, file=far)["detail"]


def test_the_command_line_exports_as_the_editor_does_with_a_helmert_step(ada, url, tmp_path):
    shift = np.array([-20.5, -185.25])
    old = TRUTH.target[[0, 9, 60, 69]]
    lines = [
        f"N{n} {a} {b} {c} {d}" for n, (a, b, c, d) in enumerate(np.hstack([old, old + shift]))
    ]
    sheet = fitting(export_crs="EPSG:5256", common_points="\n".join(lines).replace(".", ","))
    assert "Helmert fit on 4" in ada.call("post", f"{url}fit/", sheet=sheet)["datum"]
    ada.call("put", url, revision=0, sheet=sheet)
    (tmp_path / "web.gpkg").write_bytes(ada.download(f"{url}parcels/?form=gpkg")[1])
    (tmp_path / "pafta.sheet").write_bytes(ada.download(f"{url}document/")[1])
    mercek.run("maps.export", [tmp_path / "pafta.sheet"], out=tmp_path / "out")
    web, line = (pyogrio.raw.read(tmp_path / name) for name in ("web.gpkg", "out/parcels.gpkg"))
    assert web[0]["crs"] == "EPSG:5256" and web[2][0] == line[2][0]
    middle = shapely.from_wkb(web[2][0]).centroid.coords[0]
    assert middle == pytest.approx(LOT_M.mean(axis=0) + shift, abs=0.2)
    assert "Helmert" in json.dumps(json.loads((tmp_path / "out/result.json").read_text()))
    assert "Helmert" in ada.get(f"/{url}report/").content.decode()
