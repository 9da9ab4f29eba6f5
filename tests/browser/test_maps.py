"""From a scan to a GeoTIFF and a parcel, checked with GDAL's own programs."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.maps.example import CRS, SMALL_SCALE, SOUTH_WEST_M, generated_sheet
from tests.browser.looking import is_sound
from tests.browser.steps import (
    choose_files,
    downloaded,
    follow,
    new_dataset,
    press,
    sign_in,
    wait_for_state,
)
from tests.servers import require

MARKUP = "<img src=x onerror=alert(1)>"
LOT_M = SOUTH_WEST_M + np.array([(230, 220), (470, 220), (470, 380), (230, 380)])
CLICK_M = 3  # a pixel of the screen is about 1.3 m
OGR_OPTIONS = {
    "gpkg": ("-t_srs", CRS),
    "geojson": ("-t_srs", CRS),
    "csv": (),
    "dxf": ("-where", "Layer = 'PARCELS'", "-nlt", "POLYGON"),
}


def gdal(*command):
    require(shutil.which(command[0]), "GDAL's programs are not installed")
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def on_screen(page, scan, ground):
    """Where these coordinates show, while the whole scan is in view."""
    page.locator("#map").scroll_into_view_if_needed()
    left, top, right = page.locator("#map .leaflet-tile").evaluate_all(
        """(tiles) => {
          const boxes = tiles.map((tile) => tile.getBoundingClientRect());
          const ends = (side) => boxes.map((box) => box[side]);
          return [Math.min(...ends("left")), Math.min(...ends("top")), Math.max(...ends("right"))];
        }"""
    )
    return (scan.paper.pixels(ground) * (right - left) / scan.paper.size[0] + (left, top)).tolist()


def draw_parcel(page, scan, ground):
    press(page, "Draw a parcel")
    corners = on_screen(page, scan, ground)
    for corner in [*corners, corners[0]]:
        page.mouse.click(*corner)


def exported(page, form, path):
    page.get_by_label("Parcels as").select_option(form)
    with page.expect_download() as download:
        press(page, "Export parcels")
    download.value.save_as(path)
    return path


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def darkest_lines(geotiff, window):
    """The easting and the northing of a cross's arms. A pixel is 0.64 m."""
    read = ("gdal_translate", "-q", "-of", "XYZ", "-b", "1", "-projwin", *window)
    east, north, grey = np.loadtxt(gdal(*read, geotiff, "/vsistdout/").splitlines()).T
    return tuple(min(set(axis), key=lambda at: grey[axis == at].mean()) for axis in (east, north))


def set_tolerance(page, text):
    page.get_by_label("Tolerance").fill(text)
    page.keyboard.press("Enter")


def corrections_outlast_filling_in(page, place):
    x, y = place
    drag(page, (x, y), (x + 20, y))
    page.locator("#points tr").last.click()
    page.get_by_label("Point name").fill("Taş")
    page.keyboard.press("Enter")
    press(page, "Fill in again")
    expect(page.locator("#point")).to_be_hidden()
    expect(page.locator("#points tr")).to_have_count(70)
    expect(page.locator("#points tr.blunder:not(.filled)")).to_have_count(1)
    expect(page.locator("#points")).to_contain_text("Taş")
    for _ in range(3):
        press(page, "Undo")


def a_draft_outlasts_undo_and_other_tabs(page, scan):
    press(page, "Draw a parcel")
    ground = SOUTH_WEST_M + np.array([(-20, -20), (90, 30), (90, 90), (30, 90)])
    for corner in on_screen(page, scan, ground):
        page.mouse.click(*corner)
    for key in ("Control+z", "Control+z", "Control+y"):
        page.keyboard.press(key)
    follow(page, "Points")
    follow(page, "Parcels")
    expect(page.locator("#map path.draft")).to_have_count(1 + 3)  # the line, and its corners
    expect(page.locator("#parcels tr")).to_have_count(2)
    press(page, "Finish")
    expect(page.locator("#parcels tr").last).to_contain_text("beyond the hull")
    press(page, "Undo")


def common_points_go_with_their_system(page):
    system, common = page.get_by_label("System of the exported"), page.locator("#common")
    system.fill("5256")
    press(page, "TUREF / TM36 (EPSG:5256)")
    page.get_by_text("Common points for a Helmert step").click()
    common.fill("N1 412300 4512100 412268 4511915")
    system.click()
    press(page, "The sheet's own")
    expect(common).to_have_value("")
    expect(page.locator("#common-cleared")).to_contain_text("were for EPSG:5256")


def test_three_typed_crosses_give_a_geotiff_and_parcels_in_the_right_place(page, server, tmp_path):
    scan = generated_sheet(3, scale=SMALL_SCALE)
    page.set_viewport_size({"width": 1400, "height": 900})
    sign_in(page, server)
    new_dataset(page, "Sheets")
    choose_files(page, {"pafta.jpg": scan.jpeg})
    follow(page, "Open as a map sheet")
    press(page, "Find crosses")
    expect(page.locator("#step")).to_contain_text("70 crosses found")
    expect(page.locator("#preparing")).to_be_hidden()
    expect(page.locator("#map .leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)

    known = scan.points.target[[0, 9, 64]]
    for (x, y), (east, north) in zip(on_screen(page, scan, known), known, strict=True):
        page.mouse.click(x + 4, y - 3)
        page.get_by_label("Easting (Y)", exact=True).fill(f"{north:.2f}".replace(".", ","))
        page.get_by_label("Northing (X)", exact=True).fill(f"{east:.0f}")
    page.keyboard.press("Enter")  # the others were kept on clicking the next
    expect(page.locator("#summary")).to_contain_text("look swapped")
    expect(page.get_by_role("button", name="Make GeoTIFF")).to_be_disabled()
    press(page, "Swap easting and northing")
    expect(page.locator("#points tr")).to_have_count(70)
    page.get_by_label("Coordinate system").fill("ed50 tm36")
    press(page, f"ED50 / TM36 ({CRS})")
    set_tolerance(page, "0,5")
    expect(page.locator("#passed")).to_have_text("Pass")

    x, y = on_screen(page, scan, scan.points.target[[33]])[0]
    drag(page, (x, y), (x + 20, y))
    expect(page.locator("#points tr.blunder")).to_have_count(1)
    expect(page.locator("#passed")).to_have_text("Fail")
    page.keyboard.press("Control+z")
    expect(page.locator("#passed")).to_have_text("Pass")

    corrections_outlast_filling_in(page, (x, y))
    expect(page.locator("#passed")).to_have_text("Pass")

    follow(page, "Parcels")
    draw_parcel(page, scan, LOT_M)
    page.get_by_label("Parcel name").fill(MARKUP)
    page.get_by_label("New attribute").fill("Malik")
    page.get_by_label("Its value").fill("Ayşe Çınar")
    press(page, "Add")
    draw_parcel(page, scan, LOT_M[[1, 2, 2]] + [(5, 5), (-5, 5), (150, 0)])  # two corners snap
    moved = LOT_M + np.array([(0, 0), (0, 0), (0, 60), (0, 0)])
    drag(page, *on_screen(page, scan, np.array([LOT_M[2], moved[2]])))
    page.mouse.move(*on_screen(page, scan, LOT_M.mean(axis=0, keepdims=True))[0])
    expect(page.locator(".leaflet-tooltip").last).to_have_text(MARKUP)
    expect(page.locator("#parcels tr").first).to_contain_text(MARKUP)

    a_draft_outlasts_undo_and_other_tabs(page, scan)

    follow(page, "Export")
    common_points_go_with_their_system(page)
    expect(page.locator("#datum-wgs84")).to_contain_text("stated to be good to")
    for form, reading in OGR_OPTIONS.items():
        file = exported(page, form, tmp_path / f"parcels.{form}")
        read = gdal("ogr2ogr", "-f", "GeoJSON", *reading, "/vsistdout/", file)
        lot, neighbour = json.loads(read)["features"]
        assert form == "dxf" or {MARKUP, "Ayşe Çınar"} <= set(lot["properties"].values())
        corners = np.array(lot["geometry"]["coordinates"][0])
        assert np.linalg.norm(corners - moved[:, None], axis=2).min(axis=1).max() < CLICK_M
        shared = {tuple(corner) for corner in neighbour["geometry"]["coordinates"][0]}
        assert len(shared & {tuple(corner) for corner in corners}) == 2
    press(page, "Printable report")
    expect(page.get_by_role("heading", name=f"Parcel {MARKUP}")).to_be_visible()
    is_sound(page)
    page.go_back()
    follow(page, "Points")
    expect(page.locator("#points tr")).to_have_count(70)
    is_sound(page)

    other = page.context.new_page()
    other.goto(page.url)
    set_tolerance(other, "0,4")
    expect(other.locator("#saved")).to_have_text("Saved")
    other.close()
    set_tolerance(page, "0,3")
    expect(page.locator("#unsaved")).to_contain_text("changed in another tab")
    press(page, "Load the other version")
    expect(page.get_by_label("Tolerance")).to_have_value("0.4")

    press(page, "Make GeoTIFF")
    wait_for_state(page, "succeeded")
    geotiff = downloaded(page, "sheet.tif")
    assert gdal("gdalsrsinfo", "-o", "epsg", geotiff).strip() == CRS
    for east, north in scan.points.target[[0, 9, 33, 60, 69]]:  # clear of the parcels' lines
        window = map(str, (east - 5, north + 5, east + 5, north - 5))
        assert darkest_lines(geotiff, window) == pytest.approx((east, north), abs=0.7)
