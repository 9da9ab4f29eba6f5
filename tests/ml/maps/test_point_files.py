import json
import random
from dataclasses import replace

import numpy as np
import pytest

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.numerals import angle
from ml.maps.files.kinds import POINT_FORMS, POINTS
from ml.maps.files.reading import join_lists, read_coordinates, read_links, read_points
from ml.maps.files.writing import write_points
from ml.maps.points import ControlPoints
from ml.maps.systems import check_axes

SHEET = np.array([(210.5, 305.25), (9100, 280.5), (9050.75, 6100), (260, 5900.5), (4700.5, 3333)])
GROUND = (SHEET * (0.1, -0.1) + (487_000, 4_420_900)).round(3)
NAMES = ("Ş1", "12/3", "P 7", "=4", "K12")


@pytest.fixture
def item(tmp_path):
    def make(content, name="points.csv"):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Item.from_path(path, name)

    return make


def rows(header, row, ground=GROUND):
    values = enumerate(np.hstack([SHEET, ground]).tolist(), 1)
    lines = [row.format(i=i, x=x, y=y, e=e, n=n) for i, (x, y, e, n) in values]
    return "\n".join([header, *lines]).lstrip()


def commas(text):
    return text.translate(str.maketrans(".,", ",."))


def test_every_real_file_reads_as_gdal_was_given_it(shared_data):
    references = sorted((shared_data / "maps").glob("*.expected.json"))
    assert len(references) >= 13
    for reference in references:
        expected = json.loads(reference.read_text())
        points = read_points(Item.from_path(reference.with_name(expected["file"])))
        first = np.hstack([points.source, points.target])[points.enabled][0]
        assert points.enabled.sum() == expected["n_gcps"], reference
        assert first == pytest.approx(expected["first_gcp"], rel=1e-12), reference
        assert bool(points.y_down) == ("y down" in expected["source_space"]), reference
        assert bool(points.crs) >= ("longitude" in expected["target"]), reference
        if "EPSG" in expected["target"] and points.crs:
            assert expected["target"].startswith(points.crs), reference
        check_axes(points, expected["target"] if expected["target"].startswith("EPSG") else "")


SAVED = {
    "plain": rows("x,y,easting,northing", "{x},{y},{e},{n}"),
    "any order": rows("NORTHING,PIXELY,id,EASTING,PIXELX", "{n},{y},{i},{e},{x}"),
    "turkish": commas(rows("Nokta No;Sütun;Satır;YUKARI (X);SAĞA (Y)", "{i};{x};{y};{n};{e}")),
    "y is east": rows("nokta,piksel_x,piksel_y,Y,X", "{i},{x},{y},{e},{n}"),
    "x is east": rows("px,py,X,Y", "{x},{y},{e},{n}"),
    "by case": rows("x,y,X,Y", "{x},{y},{n},{e}"),
    "ground first": rows("Y,X,x,y", "{e},{n},{x},{y}"),
    "thousands": commas(rows("x;y;Doğu;Kuzey", "{x:,};{y:,};{e:,};{n:,}")),
    "quoted thousands": rows("x,y,E (m),N (m)", '{x},{y},"{e:,}","{n:,}"'),
    "lattice": rows("row,col,x,y,easting,northing,dx,dy", "{i},0,{x},{y},{e},{n},0.1,0.2"),
    "arcgis": rows("Link,X Source,Y Source,X Map,Y Map,Residual_x", "{i},{x},-{y},{e},{n},0"),
    "no header": rows("", "{x}\t-{y}\t{e}\t{n}"),
    "no header, north first": rows("Pafta 12", "{i};{x};{y};{n};{e}"),
    "no header, ground first": rows("", "{e},{n},{x},{y}"),
    "no header, heights": rows("", "{x},{y},{e},{n},850.5"),
    "no header, odd numbers": rows("", "{i}{i}7,{x},{y},{e},{n}"),
    "no header, names as floats": rows("", "{i}.0,{x},{y},{e},{n}"),
    "total": rows("no,x,y,e,n", "{i},{x},{y},{e},{n}") + "\nToplam,2,3,4,5",
    "spaces": commas(rows("", "  P{i}   {x}  {y} {e}   {n} ")),
    "remarks": rows("Pafta 12\nx,y,easting,northing\npx,px,m,m", "{x},{y},{e},{n}") + "\nAli,,,",
}


@pytest.mark.parametrize("way", SAVED)
def test_points_are_the_same_however_they_were_saved(item, way):
    points = read_points(item(SAVED[way].encode("cp1254")))
    assert (points.source == SHEET).all()
    assert (points.target == GROUND).all()
    assert check_axes(points) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rows("a,b,c,d", "{x},{y},{e},{n}"), "no columns of coordinates among a, b"),
        (rows("", "{i} {e} {n} 850.1"), "does not link a sheet"),
        (rows("easting,northing,lon,lat", "{e},{n},33,40"), "does not link a sheet"),
        (rows("x,y,Y,X", "{x},{y},{x},{y}"), "nothing shows which runs east"),
        (rows("", "{e},{n},3{i}.5,40.5"), "which pair of columns"),
        (rows("", "{x},{y},{e},{n}").replace(".", ","), "no header"),
        (rows("Nokta No x y E N", "{i} {x} {y} {e} {n}"), "spaces between its columns"),
        (SAVED["plain"] + "\n1,2,3,", "line 7: one coordinate of a pair is missing"),
        (SAVED["plain"] + "\n1,2,3,4O", "line 7: '4O'.* not a number"),
        (SAVED["plain"] + "\n1,2,3,1e200", "line 7.* too large"),
        (rows("x,y,e,n,enable", "{x},{y},{e},{n},maybe"), "line 2.*Write 1 or 0"),
        ("x;y;e;n\n1.234;2.345;487.000;420.900", "could be 1.234 or 1234"),
        ("x,y,e,n\n", "no row with two numbers"),
    ],
)
def test_what_the_evidence_leaves_open_is_refused_with_the_cause(item, text, cause):
    with pytest.raises(InputError, match=rf"points\.csv.*{cause}"):
        read_points(item(text))


def test_the_hand_of_the_fit_or_the_area_of_use_orders_plain_x_and_y(item):
    local = GROUND - (480_000, 4_400_000)
    by_hand = read_points(item(rows("pixel x,pixel y,X,Y", "{x},{y},{n},{e}", local)))
    assert (by_hand.target == local).all()
    assert "Y is read as the easting" in by_hand.notes[0]
    finnish = GROUND + np.array([2_070_000, 2_366_000])
    by_area = read_points(item(rows("x,y,X,Y", "{x},{y},{n},{e}", finnish)), "2392")
    assert (by_area.target == finnish).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("39°55'30\"N", (39.925, "N")),
        ("39 55 30,0 K", (39.925, "N")),
        ("W 0° 30.0′", (-0.5, "W")),
        ("-0:30:00", (-0.5, "")),
        ("32,5°", (32.5, "")),
        ("39°75'", None),
        ("39.5 30", None),
        ("K12", None),
        ("39 550", None),
    ],
)
def test_angles_are_read_as_people_write_them(text, expected):
    assert angle(text) == (expected and pytest.approx(expected))


def test_a_hemisphere_says_which_column_is_the_latitude(item):
    text = "0;0;39°30'00\"K;32°00'00\"D\n900;0;39°30'00\"K;32°07'30\"D\n0;900;39°22'30\"K;32°D"
    points = read_points(item(text))
    assert points.target.tolist() == [[32, 39.5], [32.125, 39.5], [32, 39.375]]
    assert (points.crs, len(points.notes)) == ("EPSG:4326", 1)


def test_a_netcad_list_is_a_coordinate_list_or_is_joined_by_name(item):
    ncn = item(rows("", '1/{i} {e} {n} 850.00 0 "SINIR TAŞI" "" ""').encode("cp1254"), "a.NCN")
    assert (read_coordinates(ncn).xy == GROUND).all()
    lines = rows("", "1/{i},{x},{y}").splitlines()
    sheet = item("\n".join(["ad,x,y", *lines[:0:-1], "9,1,1"]))
    points = read_links([ncn, sheet])
    assert (points.source == SHEET[:0:-1]).all()
    assert (points.target == GROUND[:0:-1]).all()
    assert "Only a.NCN has 1/1" in " ".join(points.notes)
    with pytest.raises(InputError, match="second list"):
        read_points(ncn)
    with pytest.raises(InputError, match="several points called 1/1"):
        read_links([ncn, item("\n".join(["ad,x,y", *lines, lines[0]]))])


def test_common_points_come_as_one_table_or_two_lists(item):
    old, new = (item(rows("", "{i} {e} {n} 0", GROUND + step), "a.ncn") for step in (0, 9))
    lines = (f"{n},{e},{n + 9},{e + 9}" for e, n in GROUND)
    table = item("\n".join(["X ED50,Y ED50,X TUREF,Y TUREF", *lines]))
    for points in (join_lists(old, new), read_points(table)):
        assert (points.source == GROUND).all()
        assert (points.target == GROUND + 9).all()


def test_probes_follow_the_sign_of_the_control_points(item):
    points = read_points(item(SAVED["no header"]))
    for row in ("{x},{y}", "{x},-{y}"):
        assert (read_coordinates(item(rows("x,y", row)), points).xy == SHEET).all()


@pytest.mark.parametrize("form", POINT_FORMS)
@pytest.mark.parametrize("y_down", [True, False])
def test_what_is_written_reads_back(tmp_path, form, y_down):
    enabled = np.array([True, False, True, True, True])
    points = ControlPoints(SHEET + 1 / 3, GROUND, NAMES, enabled, y_down, "EPSG:5255")
    if not y_down:
        points = replace(points, source=points.source * (1, -1) + (0, 7000))
    path = tmp_path / f"a.{form.partition('-')[0]}"
    write_points(points, path, form)
    back = read_points(Item.from_path(path))
    assert back.source == pytest.approx(points.source, rel=1e-14)
    assert (back.target == GROUND).all()
    assert (back.enabled == enabled).all()
    assert back.y_down == (y_down or (None if "points" in form else False))
    assert back.crs == ("" if "-" in form else "EPSG:5255")
    assert back.names == (tuple("12345") if "points" in form else NAMES)


OZI = """OziExplorer Map Data File Version 2.2\r\nPafta\r\nC:\\a.jpg\r\n1 ,Map Code,
European 1950,WGS 84,0,0,WGS 84\nMap Projection,(UTM) Universal Transverse Mercator,PolyCal,No
""" + rows("", "Point0{i},xy,{x},{y},in, deg, , ,N, , ,E, grid, 36,{e},{n},N")
VRT = (
    rows(
        '<VRTDataset><GCPList Projection="EPSG:5255">',
        '<GCP Pixel="{x}" Line="{y}" X="{e}" Y="{n}"/>',
    )
    + "</GCPList></VRTDataset>"
)
ALLMAPS = json.dumps({"gcps": [{"resource": xy, "geo": [32, 39]} for xy in SHEET.tolist()]})


def test_an_ozi_calibration_on_a_grid_keeps_its_zone_and_its_excluded_point(item):
    points = read_points(item(OZI.replace("305.25,in", "305.25,ex"), "a.map"))
    assert (points.target == GROUND).all()
    assert (points.crs, points.enabled.tolist()) == ("EPSG:23036", [False, *[True] * 4])


def test_an_ozi_scale_factor_divides_the_pixels(item):
    assert (read_points(item(OZI + "\nMSF,2.0", "a.map")).source == SHEET / 2).all()


def test_a_vrt_cannot_bring_in_another_file(item, tmp_path):
    (tmp_path / "own.txt").write_text("EPSG:5254")
    entity = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path}/own.txt">]>'
    with pytest.raises(InputError, match="DOCTYPE"):
        read_points(item(entity + VRT, "a.vrt"))
    points = read_points(item(VRT.replace("EPSG:5255", f"{tmp_path}/own.txt"), "a.vrt"))
    assert (points.crs, len(points.names)) == ("", 5)
    with pytest.raises(InputError, match="damaged TIFF"):
        read_points(item(VRT, "a.tif"))


def test_a_geotiff_takes_nothing_from_the_files_beside_it(shared_data, item):
    tiff = item((shared_data / "maps" / "rautjarvi-small-gcps.tif").read_bytes(), "a.tif")
    tiff.path.with_suffix(".aux.xml").write_text(VRT.replace("VRTDataset", "PAMDataset"))
    assert len(read_points(tiff).names) == 7


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.map", OZI), ("a.vrt", VRT), ("a.json", ALLMAPS)]
    + [(name, SAVED[way]) for name, way in [("a.ncn", "spaces"), ("a.points", "arcgis")]]
    + [("a.txt", SAVED[way]) for way in ("no header, odd numbers", "turkish", "no header")],
    ids=range(8),
)
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_gives_points_or_an_input_error(item, name, text):
    chance = random.Random(0)
    for _ in range(60):
        letters = list(text[: chance.choice([None, chance.randrange(len(text))])] or " ")
        for _ in range(3):
            letters[chance.randrange(len(letters))] = chance.choice(['"', *",; \n-e#0°", ""])
        try:
            assert POINTS.inspect(item("".join(letters), name))[0]["points"] > 0
        except InputError as error:
            assert name in str(error)


def test_a_table_that_names_files_is_left_to_label_them(item):
    assert POINTS.claims(item(SAVED["no header"], "links.txt"))
    assert not POINTS.claims(item("file,lat,lon\nIMG_1,39.9,32.8"))
    assert not POINTS.claims(item("name,x,y\na.jpg,39.9,32.8"))
    assert not POINTS.claims(item("plot,yield,height\n1,3.5,80"))
