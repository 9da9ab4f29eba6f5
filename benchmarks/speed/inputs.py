"""Generated inputs of any size. Each function fills a folder with `count` of something."""

from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import mercek
from ml.crops import example as crops
from ml.maps import example as maps
from ml.maps.editing.document import SheetDocument, SheetParcel, SheetPoint
from ml.maps.files.writing import write_points
from ml.maps.fitting.example import measured
from ml.maps.points import ControlPoints
from ml.radar.example import FIRST_SCENE
from ml.radar.scan import BScan
from ml.radar.simulation.output import write_merged
from ml.radar.simulation.scenetext import scene_text
from ml.radar.simulation.solve import simulate_scene
from ml.restoration.degrading import degraded
from ml.restoration.example import pebbles
from ml.tracking import example as tracking

_PLOTS = 3
_MEGAPIXELS_AT_1000 = 45  # of a sheet at the scale 1:1000


def season(folder: Path, count: int) -> None:
    visits = min(count // _PLOTS, 120)
    crops.generate(folder, count // visits, visits)


def scene(folder: Path, count: int) -> None:
    """The same ground for any count of traces, which then lie closer together."""
    step_m = (0.002 * max(1, 200 // count), 0)
    stepped = FIRST_SCENE.model_copy(update={"source_step_m": step_m, "receiver_step_m": step_m})
    (folder / "wire.in").write_text(scene_text(stepped), encoding="utf-8")


def line(folder: Path, count: int) -> None:
    """The example's wire again and again, with noise."""
    scan = _wire()
    data = scan.data[::3, np.arange(count) % scan.data.shape[1]]
    data += 1e-4 * abs(data).max() * np.random.default_rng(0).standard_normal(data.shape, "f4")
    write_merged(folder / "line.out", replace(scan, data=data, dt_ns=3 * scan.dt_ns))


@cache
def _wire() -> BScan:
    return simulate_scene(FIRST_SCENE).scan


def scans(folder: Path, count: int) -> None:
    mercek.run("radar.generate", out=folder, material="metal", count=count)
    (folder / "result.json").unlink()


def video(folder: Path, count: int) -> None:
    """The example's walkers, there and back."""
    tracking.generate(folder)
    source, frames = cv2.VideoCapture(str(next(folder.glob("*.mp4")))), []
    while (frame := source.read()[1]) is not None:
        frames.append(frame)
    for path in folder.iterdir():
        path.unlink()
    size = frames[0].shape[1], frames[0].shape[0]
    writer = cv2.VideoWriter(str(folder / "walk.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 15, size)
    for frame in islice(cycle(frames + frames[::-1]), count):
        writer.write(frame)
    writer.release()


def points(folder: Path, count: int) -> None:
    ground = maps.SOUTH_WEST_M + maps.EXTENT_M * np.random.default_rng(0).random((count, 2))
    names, pixels = tuple(map(str, range(count))), maps.generated_paper().pixels(ground)
    exact = ControlPoints(pixels, ground, names, np.ones(count, bool), crs=maps.CRS)
    write_points(measured(exact, 0.3), folder / "sheet.points", "points")


def sheet(folder: Path, count: int) -> None:
    """`count` is in megapixels."""
    made = maps.generated_sheet(scale=round(1000 * (_MEGAPIXELS_AT_1000 / count) ** 0.5))
    (folder / "sheet.jpg").write_bytes(made.jpeg)
    write_points(measured(made.points, 0.05), folder / "sheet.jpg.points", "points")


def parcels(folder: Path, count: int) -> None:
    crosses, side = maps.generated_paper().crosses(), int(count**0.5) + 1
    known = [
        SheetPoint(name=name, x=x, y=y, easting=east, northing=north)
        for name, (x, y), (east, north) in zip(
            crosses.names, crosses.source, crosses.target, strict=True
        )
    ]
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    rings = ((1000 + 3000 * (square + divmod(n, side)) / side).tolist() for n in range(count))
    drawn = [SheetParcel(name=str(n), rings=[ring]) for n, ring in enumerate(rings)]
    document = SheetDocument(points=known, parcels=drawn, crs=maps.CRS)
    (folder / "parcels.sheet").write_text(document.model_dump_json())


def pictures(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(count):
        _save(pebbles(rng, 128, 128), folder / f"{number}.png")


def copies(folder: Path, count: int) -> None:
    """Noisy ones of the first ten `pictures`, in turn."""
    rng = np.random.default_rng(0)
    originals = [pebbles(rng, 128, 128) for _ in range(10)]
    for number, original in enumerate(islice(cycle(originals), count)):
        _save(degraded(original, "gaussian_noise", 25, rng).image, folder / f"{number}.png")


def noisy(folder: Path, count: int, with_clean: bool = False) -> None:
    """One picture of `count` thousand pixels."""
    rng, width = np.random.default_rng(0), round((1500 * count) ** 0.5)
    beach, height = pebbles(rng), round(width / 1.5)
    clean = np.pad(beach, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width]
    _save(degraded(clean, "gaussian_noise", 25, rng).image, folder / "beach_noisy.png")
    if with_clean:
        _save(clean, folder / "beach_clean.png")


def pair(folder: Path, count: int) -> None:
    noisy(folder, count, with_clean=True)


def _save(image: np.ndarray, path: Path) -> None:
    Image.fromarray(np.rint(255 * image.clip(0, 1)).astype(np.uint8)).save(path, compress_level=1)
