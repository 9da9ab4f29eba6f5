"""A small generated file of each format that the studies read."""

import json
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import tifffile
from PIL import Image, ImageCms

from benchmarks.hostile.sample import Sample, operate, text, typed, uploaded, written
from ml.core.catalogue import find_operation
from ml.core.errors import naming
from ml.core.items import Item
from ml.core.result import Table
from ml.core.spans import read_span
from ml.crops.colourtable.reading import read_sheet
from ml.crops.regions.files import read_regions_file, read_roi_list
from ml.crops.regions.masks import rasterise, read_mask
from ml.formats import archives, images, labels, sites, tables, times
from ml.formats.exif import exif_place
from ml.formats.spreadsheets import xlsx_bytes
from ml.radar.example import FIRST_SCENE
from ml.radar.files.exports import write_hdf5
from ml.radar.files.reading import read_scan
from ml.radar.files.segy import write_segy
from ml.radar.processing.recipe import parse_steps, recipe_text
from ml.radar.simulation.grid import build_grid
from ml.radar.simulation.scenefile import read_scene
from ml.radar.simulation.scenetext import scene_text
from ml.restoration.kernelfile import read_kernel
from ml.tracking import mot
from tests import colours
from tests.ml.radar.files import instrument_files

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
STEPS = "time_zero, dewow(window_ns=2), bandpass(low_mhz=200, high_mhz=800), background, "
STEPS += "gain(kind=agc, window_ns=5), whiten, migrate(velocity_m_per_ns=0.1), crop(to_ns=15)"
_GGA = "$GSSIS,{0}\n$GPGGA,1200,3955.{0}1,N,03251.2,E,1,8,1.0,900.5,M,,,,\n"
_COR = "{0}\t2024-05-01\t12:00:00\t39.9{0}\tN\t32.8\tE\t900.5\tM\t1\n"
_DATES = (
    "2024-03-01T12:30:05+03:00|25.03.2024 9:15|3 Mart 2024|Mar 4, 2024 1:05 PM|45356.5|20240306"
)


def pictures(folder: Path) -> Iterator[Sample]:
    def read(item: Item) -> Any:
        facts = exif_place(item), images.inspect_image(item)
        return facts, images.read_image(item), images.read_stored(item)

    exif, picture = Image.Exif(), Image.fromarray(PIXELS)
    exif[0x0112], exif[0x8769] = 6, {0x9003: "2024:03:01 12:00:00"}
    exif[0x8825] = {1: "N", 2: (39.0, 55.0, 1.5), 3: "E", 4: (32.0, 51.0, 2.5)}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile[:24] + bytes(12) + profile[36:]  # without the time of its making
    for name in ("a.jpg", "b.png", "c.webp", "d.gif", "e.bmp", "f.ppm"):
        picture.save(folder / name, exif=exif, icc_profile=profile)
    picture.convert("P").save(folder / "palette.tif", compression="tiff_lzw")
    deep = PIXELS.astype(np.uint16) * 257
    tifffile.imwrite(folder / "deep.tif", deep, tile=(16, 16), compression="zlib")
    tifffile.imwrite(folder / "float.tif", np.float32(PIXELS[..., 0] / 255))
    cv2.imwrite(str(folder / "sixteen.png"), deep)
    yield from (written(path, read) for path in sorted(folder.iterdir()))
    Image.fromarray(PIXELS[..., 0] > 99).save(folder / "site_AG_0001_01.tif")
    yield written(folder / "site_AG_0001_01.tif", read_mask)
    Image.fromarray(PIXELS[:5, :5, 0]).save(folder / "kernel.png")
    yield written(folder / "kernel.png", read_kernel)
    with zipfile.ZipFile(folder / "photos.zip", "w") as archive:
        for name in ("bare/ç.jpg", "full/b.jpg"):
            archive.writestr(zipfile.ZipInfo(name), bytes(PIXELS[0]), zipfile.ZIP_DEFLATED)
    yield written(folder / "photos.zip", lambda z: [m.open().read() for m in archives.members(z)])


def lists(folder: Path) -> Iterator[Sample]:
    names = [f"north_2024-03-0{day}_1200.jpg" for day in range(1, 7)]
    rows = [
        (name, "bare", "1,5", date) for name, date in zip(names, _DATES.split("|"), strict=True)
    ]
    table = Table("labels", "", ("file", "stage", "height", "date"), rows)

    def read(item: Item) -> Any:
        found = tables.read_table(item, labels.is_file_heading)
        labelled = labels.assign_columns(names, [item])
        return labelled, times.table_times(found, "date", "dmy"), found.numbers("height")

    def named(typed_names: str) -> Any:
        items = [Item(name, name, Path) for name in typed_names.split("\n")]
        taken = times.capture_times(items, None, lambda item: None)
        return sites.sites_of(items, taken)

    yield text("labels.csv", "\n".join(map(";".join, [table.columns, *rows])), read)
    yield Sample({"labels.xlsx": xlsx_bytes([table])}, read)
    yield typed("a/x_2024_03_01_120005.png\nb/IMG 25.03.2024.png\n1709294400.png", named)
    field = list(colours.field("north", "a", 40, 0, days=200, every=10))
    yield text("colours.csv", colours.as_csv(field), lambda i: operate("crops.season", i.path))
    days = "".join(f"2024,{day},0.3{day},-9999,90,9{day},80\n" for day in range(1, 9))
    head = "# Site: north\n#\nyear,doy,gcc_90,rcc_90,r_mean,g_mean,b_mean\n"
    yield text("north_AG_1000_1day.csv", head + days, read_sheet)
    masks = "start_date,start_time,end_date,end_time,maskfile\n"
    masks += "2024-01-01,00:00:00,2024-06-01,12:30:00,a.tif\n2024-06-02,6:00,9999-12-31,0:00,b.tif"
    yield text("north_AG_1000_roi.csv", masks, read_roi_list)
    regions = [
        {"polygons": [[[0.1, 0.4], [0.9, 0.4], [0.9, 0.9]]], "end": "2024-06-03T00:00:00"},
        {"site": "north", "mask": {"width": 4, "height": 2, "runs": [5, 2, 1]}},
    ]
    yield text(
        "field.regions",
        json.dumps({"mercek_regions": 1, "regions": regions}),
        lambda item: [rasterise(one, (32, 24)) for one in read_regions_file(item).regions],
    )
    yield text("kernel.csv", ",0,1,2\n0,0,0.1,0\n1,0.1,0.6,0.1\n2,0,0.1,0\n", read_kernel)
    yield text("upright.txt", "0,25\n0,5\n0,25\n", read_kernel)
    settings = {p.name: p for p in find_operation("restoration.restore").parameters}
    yield typed("0.5..2:4:log", partial(read_span, settings["strength"]))
    yield typed("0.5; 1,5; 2", partial(read_span, settings["strength"]))


def radar(folder: Path) -> Iterator[Sample]:
    def read(item: Item) -> Any:
        return uploaded(item), read_scan(item), operate("radar.process", item.path, export="all")

    def build(item: Item) -> Any:
        facts, scene = uploaded(item), read_scene(item)[0]
        with naming(item.name):
            return facts, build_grid(scene).currents

    data = instrument_files.samples()
    (folder / "gssi.dzg").write_text("".join(map(_GGA.format, (0, 5, 11))))
    (folder / "mala.cor").write_text("".join(map(_COR.format, (1, 6, 12))))
    for name in ("gssi.dzt", "mala.rd3", "wide.rd7", "ekko.DT1", "other.sgy", "merged.out"):
        yield written(instrument_files.WRITERS[f"a{Path(name).suffix}"](folder / name, data), read)
    yield written(instrument_files.gprmax(folder / "trace.out", data[:, 0]), read)
    line = instrument_files.read(folder / "gssi.dzt")
    write_hdf5(folder / "ours.h5", line)
    write_segy(folder / "placed.segy", line)
    yield from (written(folder / name, read) for name in ("ours.h5", "placed.segy"))
    triangle = "#triangle: 0.1 0.1 0 0.2 0.1 0 0.1 0.2 0 0.002 plastic n\n"
    yield text("wire.in", scene_text(FIRST_SCENE) + triangle, build)
    process = partial(operate, "radar.process", folder / "gssi.dzt")
    recipe = recipe_text(parse_steps(STEPS))
    saved = text("steps.recipe", recipe, lambda item: (uploaded(item), process(recipe=item.path)))
    yield saved._replace(applied_to="gssi.dzt")
    yield typed(STEPS, lambda steps: process(steps=steps))


def network(side: int = 32) -> bytes:
    """An ONNX file with FastestDet's layout."""
    make, kind = onnx.helper, onnx.TensorProto.FLOAT
    weights = onnx.numpy_helper.from_array(np.full((6, 3, 1, 1), 0.3, np.float32), "w")
    given = make.make_tensor_value_info("x", kind, [1, 3, side, side])
    node = make.make_node("Conv", ["x", "w"], ["y"], strides=[16, 16])
    graph = make.make_graph([node], "g", [given], [make.make_tensor_value_info("y", kind, None)])
    graph.initializer.append(weights)
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)])
    return model.SerializeToString()


def video(path: Path, codec: str = "mp4v") -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (32, 24))
    for frame in range(4):
        writer.write(np.roll(PIXELS, frame, axis=1))
    writer.release()
    return path


def tracker(folder: Path) -> Iterator[Sample]:
    def analyze(item: Item) -> Any:
        return uploaded(item), operate("tracker.analyze", item.path, detector="motion")

    def score(item: Item) -> Any:
        found = mot.score(rows := mot.read_rows(item), rows)
        return uploaded(item), rows, found.mota, found.idf1

    yield written(video(folder / "phone.mp4"), analyze)
    yield written(video(folder / "camera.avi", "MJPG"), analyze)
    boxes = "".join(f"{n // 2 + 1},{n % 2},{n}.5,20,8,16,1,-1,-1,-1\n" for n in range(6))
    yield text("truth.mot", boxes, score)
    detect = partial(operate, "tracker.analyze", folder / "phone.mp4")
    yield Sample({"net.onnx": network()}, lambda item: (uploaded(item), detect(model=item.path)))
