import json
import shutil
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from pyproj import Transformer

import mercek
from ml.core.errors import InputError
from ml.maps.example import generated_paper
from ml.maps.files.writing import write_points
from ml.maps.transforms import FAMILIES, fit_transform
from ml.maps.warping.grid import cover
from ml.maps.warping.lookup import TILE, Lookup, spread
from tests.servers import require
from tests.warps import GDAL_TRANSFORMS, gcp_command, gdalwarp_command, shifts_px

PAPER = generated_paper(1, scale=10_000, rotation_deg=7, shrinkage_m=0.8)
POINTS, (WIDTH, HEIGHT) = PAPER.crosses(), PAPER.size.tolist()
NOISE = np.random.default_rng(0).standard_normal((HEIGHT, WIDTH, 3))
SCAN = (128 + 200 * cv2.GaussianBlur(NOISE, (0, 0), 2)).clip(0, 255).astype(np.uint8)


@pytest.fixture
def warped(tmp_path):
    def run(scan=SCAN, points=POINTS, out="out", **params):
        if isinstance(scan, Image.Image):
            scan.save(tmp_path / "scan.tif")
        else:
            tifffile.imwrite(tmp_path / "scan.tif", scan, photometric="rgb" * (scan.ndim > 2) or 1)
        write_points(points, tmp_path / "scan.tif.points", "points")
        inputs = [tmp_path / "scan.tif", tmp_path / "scan.tif.points"]
        mercek.run("maps.warp", inputs, out=tmp_path / out, **{"transform": "affine"} | params)
        return tmp_path / out / "sheet.tif"

    return run


def bands(path):
    with rasterio.open(path) as tiff:
        return tiff.read()


@pytest.mark.parametrize("transform", GDAL_TRANSFORMS)
def test_it_lands_within_a_tenth_of_a_pixel_of_gdalwarp(warped, tmp_path, transform):
    require(shutil.which("gdalwarp"), "GDAL's programs are not installed")
    ours, theirs, vrt = warped(transform=transform), tmp_path / "gdal.tif", tmp_path / "a.vrt"
    subprocess.run(gcp_command(tmp_path / "scan.tif", POINTS, vrt), check=True)
    subprocess.run(gdalwarp_command(vrt, ours, theirs, transform, ["-et", "0"]), check=True)
    shifts = shifts_px(ours, theirs)
    assert len(shifts) > 30
    assert shifts.max() < 0.1
    assert (bands(ours)[3] != bands(theirs)[3]).mean() < 0.001


def test_the_measure_of_shift_sees_one(warped):
    ours, other = warped(), warped(np.roll(SCAN, 1, axis=1), out="other")
    assert np.median(shifts_px(ours, other)) == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("compression", ["deflate", "lzw", "zstd", "jpeg", "none"])
def test_gdal_opens_it_with_its_collar_and_accuracy(warped, compression):
    require(shutil.which("gdalinfo"), "GDAL's programs are not installed")
    path = warped(compression=compression, overviews=True)
    shown = subprocess.run(["gdalinfo", "-json", "-checksum", path], capture_output=True, text=True)
    info = json.loads(shown.stdout)
    assert not shown.stderr
    assert 'ID["EPSG",2322]' in info["coordinateSystem"]["wkt"]
    assert info["metadata"][""]["CV_RMSE"].endswith(" m")
    assert info["bands"][0]["block"] == [TILE, TILE]
    assert info["bands"][0]["overviews"]
    plain = bands(warped(compression="none", out="plain"))
    with rasterio.open(path) as tiff:
        assert np.array_equal(tiff.read_masks(1), plain[3])
        error = abs(tiff.read()[:3] - plain[:3].astype(int))[:, plain[3] > 0].mean()
    assert error <= (5 if compression == "jpeg" else 0)
    assert (plain[3] > 0).sum() == pytest.approx(WIDTH * HEIGHT, rel=0.01)


@pytest.mark.parametrize(
    "params",
    [
        {"transform": "collocation", "resampling": "cubic"},
        {"transform": "tps", "resolution": 4.5},
        {"transform": "poly3", "output_crs": "EPSG:4326"},
    ],
)
def test_a_spot_lands_on_its_coordinates(warped, params):
    (x, y), place = POINTS.source[34], POINTS.target[34]
    rows, columns = np.indices((HEIGHT, WIDTH)) + 0.5
    spot = 60_000 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 100)
    with rasterio.open(warped(spot.astype(np.uint16), **params)) as tiff:
        weights = tiff.read(1)
        row, column = ((axis * weights).sum() / weights.sum() for axis in np.indices(tiff.shape))
        expected = Transformer.from_crs(POINTS.crs, tiff.crs, always_xy=True).transform(*place)
        assert tiff.xy(row, column) == pytest.approx(expected, abs=0.1 * tiff.res[0], rel=0)
        assert ("good to" in tiff.tags()["DATUM_STEP"]) == ("output_crs" in params)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_lattice_is_as_good_as_inverting_every_pixel(name):
    points = generated_paper(1, scale=10_000, shrinkage_m=6).crosses()
    transform, size = fit_transform(name, points.source, points.target), (WIDTH, HEIGHT)
    grid = cover(transform.forward, size)
    nodes = Lookup(transform.inverse, grid, size).nodes(0, 0)
    x, y = np.random.default_rng(0).integers(100, TILE, size=(2, 500))
    guessed = np.column_stack([spread(nodes[..., axis])[y, x] for axis in (0, 1)])
    assert abs(guessed - transform.inverse(grid.ground(np.column_stack([x, y]) + 0.5))).max() < 0.04


@pytest.mark.parametrize("resolution", [2.4, 3.6, 10])
def test_fine_lines_fade_evenly_when_shrunk(warped, resolution):
    stripes = Image.fromarray(np.indices((HEIGHT, WIDTH))[1] % 2 == 0)
    grey, _ = bands(warped(stripes, resolution=resolution))
    middle = grey[len(grey) // 3 : -len(grey) // 3, len(grey) // 3 : -len(grey) // 3]
    assert middle.mean() == pytest.approx(127.5, abs=3)
    assert middle.std() < 15


def test_a_scans_own_transparency_is_kept(warped):
    alpha = np.tile(np.where(np.arange(WIDTH) < WIDTH / 2, 255, 0).astype(np.uint8), (HEIGHT, 1))
    opaque = bands(warped(Image.fromarray(np.dstack([SCAN, alpha]))))[3].sum() / 255
    assert opaque == pytest.approx(WIDTH * HEIGHT / 2, rel=0.01)


def test_floating_point_becomes_sixteen_bits(warped):
    middle = bands(warped((SCAN / 255).astype(np.float32)))[:, 300:400, 300:400]
    assert abs(middle / 257 - bands(warped(out="bytes"))[:, 300:400, 300:400]).max() < 1.5


def test_a_strip_too_long_for_one_remap_comes_through_unchanged(warped):
    strip = np.random.default_rng(0).integers(256, size=(200, 33_000), dtype=np.uint8)
    corners = np.array([[0.0, 0], [33_000, 0], [0, 200], [33_000, 200]])
    points = replace(POINTS, source=corners, target=corners * [1, -1] + [0, 900], crs="")
    points = replace(points, names=tuple("abcd"), enabled=np.ones(4, bool))
    assert np.array_equal(bands(warped(strip, points))[0], strip)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": replace(POINTS, target=POINTS.target[:, ::-1])}, "swapped"),
        ({"points": replace(POINTS, source=POINTS.source * 2)}, "outside scan.tif"),
        ({"resolution": 0.001}, "over the limit"),
        ({"resolution": 5000}, "would show nothing"),
        ({"scan": SCAN.astype(np.uint16), "compression": "jpeg"}, "JPEG holds 8 bits"),
    ],
)
def test_what_cannot_be_warped_is_explained(warped, changes, message):
    with pytest.raises(InputError, match=message):
        warped(**changes)


@pytest.mark.parametrize(
    ("forward", "message"),
    [(lambda xy: xy / (1.02 - xy[:, :1] / 100), "blows up"), (lambda xy: (xy - 30) ** 2, "folds")],
)
def test_a_transform_that_runs_wild_is_refused(forward, message):
    with pytest.raises(InputError, match=message):
        cover(forward, (100, 100))


def test_a_tiff_brings_its_own_gcps(shared_data, tmp_path):
    scan = shared_data / "maps" / "rautjarvi-small-gcps.tif"
    assert mercek.run("maps.warp", scan, out=tmp_path / "out")["metrics"]["points"] == 7
    with rasterio.open(tmp_path / "out" / "sheet.tif") as tiff:
        assert tiff.crs.to_epsg() == 2392
        assert tiff.height > tiff.width  # north points right on the scan


def test_plain_x_and_y_are_pixels_so_swapped_axes_are_refused(tmp_path):
    Image.fromarray(SCAN[:100, :200]).save(tmp_path / "scan.png")
    rows = "0,0,1000,5000\n100,0,1100,5000\n0,50,1000,4950\n100,50,1100,4950\n"

    def run(header):
        (tmp_path / "points.csv").write_text(header + rows)
        return mercek.run("maps.warp", tmp_path / "scan.png", points=tmp_path / "points.csv")

    with pytest.raises(InputError, match="look swapped"):
        run("x,y,northing,easting\n")
    assert run("x,y,easting,northing\n")["notes"][0].startswith("75% of the scan lies beyond")
