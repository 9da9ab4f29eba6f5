"""gdalwarp on the grid of one of our GeoTIFFs, and how far apart two warped sheets lie."""

import cv2
import numpy as np
import rasterio
from rasterio.windows import Window

GDAL_TRANSFORMS = {"affine": ["-order", "1"], "poly2": ["-order", "2"], "tps": ["-tps"]}


def gcp_command(scan, points, vrt):
    links = np.hstack([points.source, points.target]).tolist()
    gcps = [word for link in links for word in ("-gcp", *map(repr, link))]
    return ["gdal_translate", "-q", "-of", "VRT", "-a_srs", points.crs, *gcps, str(scan), str(vrt)]


def gdalwarp_command(vrt, ours, theirs, transform, options=()):
    with rasterio.open(ours) as tiff:
        grid = ["-te", *map(repr, tiff.bounds), "-ts", str(tiff.width), str(tiff.height)]
    how = [*GDAL_TRANSFORMS[transform], "-r", "bilinear", "-dstalpha", *options]
    return ["gdalwarp", "-q", "-overwrite", *grid, *how, str(vrt), str(theirs)]


def shifts_px(ours, theirs, side=128, across=9):
    """The shift in each opaque, inked patch of a lattice, by Lucas and Kanade's least squares."""
    found = []
    with rasterio.open(ours) as first, rasterio.open(theirs) as second:
        for top in np.linspace(0, first.height - side, across).astype(int):
            for left in np.linspace(0, first.width - side, across).astype(int):
                a, b = (tiff.read(window=Window(left, top, side, side)) for tiff in (first, second))
                if not (a[-1].all() and b[-1].all()) or a[0].std() < 10:
                    continue
                a, b = (cv2.GaussianBlur(bands[0].astype(float), (0, 0), 1.5) for bands in (a, b))
                slopes = np.stack(np.gradient((a + b) / 2), -1).reshape(-1, 2)
                found.append(np.hypot(*np.linalg.lstsq(slopes, (a - b).ravel())[0]))
    return np.array(found)
