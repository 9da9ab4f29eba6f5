"""As `excess`, for the files and settings of each study."""

import json
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from benchmarks.hostile import files
from benchmarks.hostile import maps as map_files
from benchmarks.hostile.excess import Case, Writer, holding, past, sparse
from benchmarks.hostile.sample import operate
from ml.core import limits
from ml.core.catalogue import find_operation
from ml.core.items import Item
from ml.radar.example import FIRST_SCENE
from ml.radar.simulation.scenetext import scene_text
from tests.ml.radar.files import instrument_files


def _running(operation: str, **params: Any) -> Any:
    return lambda item: operate(operation, item.path, **params)


def _json(make: Any) -> Writer:
    return holding(lambda: json.dumps(make()))


def _line(samples: int, traces: int, path: Path) -> None:
    """One trace as the instrument writes it, in a sparse file as long as all of them."""
    if path.suffix == ".out":
        with h5py.File(path, "w") as file:
            file.attrs["dt"] = 5e-12
            file.create_dataset("rxs/rx1/Ez", (samples, traces), "f4")
        return
    instrument_files.WRITERS[f"a{path.suffix}"](path, np.zeros((samples, 1), int))
    start, header = path.read_bytes(), {".dzt": 1024, ".sgy": 3600}.get(path.suffix, 0)
    sparse(header + (len(start) - header) * traces, start)(path)


def _scene(*changes: str, extra: str = "") -> Writer:
    lines = scene_text(FIRST_SCENE).splitlines()
    by_name = {change.split()[0]: change for change in changes}
    return holding(lambda: "\n".join([*(by_name.get(n.split()[0], n) for n in lines), extra]))


def radar() -> Iterator[Case]:
    says = "The limits are"
    for suffix in (".dzt", ".rd3", ".DT1", ".sgy", ".out"):
        many = partial(_line, 4, past("RADAR_TRACES"))
        yield Case("RADAR_TRACES", f"many{suffix}", many, says)
        full = partial(_line, 1000, limits.RADAR_VALUES // 1000 + 1)
        yield Case("RADAR_VALUES", f"full{suffix}", full, says)
    for suffix in (".rd3", ".DT1", ".out"):
        yield Case("RADAR_SAMPLES", f"long{suffix}", partial(_line, past("RADAR_SAMPLES"), 1), says)
    loud = partial(instrument_files.gprmax, data=np.full((8, 8), 1.001 * limits.RADAR_AMPLITUDE))
    yield Case("RADAR_AMPLITUDE", "loud.out", loud, "absurdly large")

    def wordy(path: Path) -> None:
        _line(4, 4, path)
        sparse(past("RADAR_SIDE_FILE_BYTES"))(path.with_suffix(".rad"))

    yield Case("RADAR_SIDE_FILE_BYTES", "wordy.rd3", wordy, "200 MB")
    square, whiten = (
        partial(_line, past("RADAR_SVD_SIDE"), past("RADAR_SVD_SIDE")),
        _running("radar.process", steps="whiten"),
    )
    yield Case("RADAR_SVD_SIDE", "square.rd3", square, "5,000 samples", whiten, is_large=True)
    yield Case("RECIPE_BYTES", "big.recipe", sparse(past("RECIPE_BYTES")), "1 MB")
    steps = _json(lambda: {"mercek_recipe": 1, "steps": ["dewow"] * past("RECIPE_STEPS")})
    yield Case("RECIPE_STEPS", "long.recipe", steps, "50 steps")
    yield Case("JSON_DEPTH", "deep.recipe", holding(lambda: "[" * limits.RECIPE_BYTES), "damaged")


def scenes() -> Iterator[Case]:
    case = partial(Case, read=_running("radar.simulate"))
    yield case("SCENE_BYTES", "big.in", sparse(past("SCENE_BYTES")), "4 MB")
    wires = "#cylinder: 0.3 0.1 0 0.3 0.1 0.002 0.004 pec\n" * (limits.SCENE_SHAPES - 1)
    yield case("SCENE_SHAPES", "wires.in", _scene(extra=wires), "10000")
    receivers = "#rx: 0.12 0.3 0\n" * limits.SCENE_ANTENNAS
    yield case("SCENE_ANTENNAS", "array.in", _scene(extra=receivers), "256")
    yield case("SCENE_CELLS", "wide.in", _scene("#domain: 8.002 8 0.002"), "16,000,000")
    yield case("SCENE_ITERATIONS", "late.in", _scene("#time_window: 200001"), "200,000")
    still = "#src_steps: 0 0 0", "#rx_steps: 0 0 0", "#time_window: 200000"
    for limit, domain, traces, says in (
        ("SCENE_TRACES", "0.6 0.4", past("SCENE_TRACES"), "20000"),
        ("SCENE_SAMPLES", "0.6 0.4", 1251, "output samples"),
        ("SCENE_UPDATES", "8 8", 7, "cell updates"),
    ):
        scene, run = (
            _scene(f"#domain: {domain} 0.002", *still),
            _running("radar.simulate", traces=traces),
        )
        yield Case(limit, f"{traces}.in", scene, says, run)


def _video(mark: bytes, skip: int, values: tuple[int, ...], path: Path) -> None:
    data = bytearray(files.video(path, "MJPG").read_bytes())
    struct.pack_into(f"<{len(values)}I", data, data.index(mark) + skip, *values)
    if mark == b"strf":  # each frame states its size again
        was, now = (b"\x08" + struct.pack(">2H", *size) for size in ((24, 32), values[::-1]))
        data = data.replace(was, now)
    path.write_bytes(data)


def tracker() -> Iterator[Case]:
    yield Case("VIDEO_PIXELS", "wide.avi", partial(_video, b"strf", 12, (6001, 6000)), "36 megap")
    long, run = partial(_video, b"strh", 40, (past("VIDEO_FRAMES"),)), _running("tracker.analyze")
    yield Case("VIDEO_FRAMES", "long.avi", long, "500,000 frames", run)
    yield Case("NETWORK_BYTES", "big.onnx", sparse(past("NETWORK_BYTES")), "256 MB")
    yield Case("NETWORK_SIDE", "wide.onnx", holding(lambda: files.network(2049)), "2,048")


def _points(count: int, first: float = 0, side: int = 5000) -> Writer:
    places = np.random.default_rng(0).uniform(0, side, (count, 2))
    rows = (f"{x:.2f},{y:.2f},{first + x:.3f},{4e6 - y:.3f}\n" for x, y in places)
    return holding(lambda: "pixel_x,pixel_y,easting,northing\n" + "".join(rows))


def maps() -> Iterator[Case]:
    for suffix in ("vrt", "json", "map", "sheet"):
        yield Case("POINT_FILE_BYTES", f"big.{suffix}", sparse(past("POINT_FILE_BYTES")), "32 MB")
    yield Case("JSON_DEPTH", "deep.json", holding(lambda: "[" * 10**6), "Allmaps")
    fit, spline = _running("maps.fit"), _running("maps.fit", transform="tps")
    yield Case("COORDINATE", "far.csv", _points(6, limits.COORDINATE), "too large", fit)
    yield Case("FITTED_POINTS", "many.csv", _points(past("FITTED_POINTS")), "20,000", fit, True)
    yield Case("FLEXIBLY_FITTED_POINTS", "bent.csv", _points(1501), "1,500", spline)
    sheet = map_files.sheet_document()
    (parcel,), export = sheet["parcels"], _running("maps.export")
    for limit, change, says in (
        ("PARCELS", {"parcels": [parcel] * past("PARCELS")}, "20000"),
        ("PARCEL_CORNERS", {"parcels": [parcel | {"rings": [[[1, 1]] * 10_001]}]}, "10000"),
        (
            "PARCEL_FIELDS",
            {"parcels": [parcel | {"attributes": dict.fromkeys(range(201), "")}]},
            "200",
        ),
        ("SHEET_NAME_CHARS", {"parcels": [parcel | {"name": "a" * 101}]}, "100 char"),
        (
            "SHEET_VALUE_CHARS",
            {"parcels": [parcel | {"attributes": {"a": "a" * 1001}}]},
            "1000 char",
        ),
        ("SHEET_COMMON_CHARS", {"common_points": "a" * past("SHEET_COMMON_CHARS")}, "100000 char"),
        ("CRS_CHARS", {"crs": "a" * past("CRS_CHARS")}, "20000 char"),
    ):
        yield Case(
            limit, f"{limit.lower()}.sheet", _json(partial(dict, sheet | change)), says, export
        )

    def scan(side: int, path: Path) -> None:
        Image.new("1", (side, side)).save(path)
        _points(6, side=side)(path.with_suffix(".csv"))

    def warp(resolution: float, item: Item) -> Any:
        points = item.path.with_suffix(".csv")
        return operate("maps.warp", item.path, points=points, resolution=resolution)

    yield Case(
        "WARPED_GROWTH", "small.png", partial(scan, 500), "16 megapixels", partial(warp, 0.124)
    )
    large = partial(scan, 8000)
    yield Case("WARPED_PIXELS", "large.png", large, "4,000 megapixels", partial(warp, 0.126), True)


def crops() -> Iterator[Case]:
    yield Case("REGIONS_BYTES", "big.regions", sparse(past("REGIONS_BYTES")), "16 MB")
    corner = [[0.5, 0.5]]
    for limit, regions, says in (
        ("REGIONS", [{"polygons": [corner * 3]}] * past("REGIONS"), "1000 items"),
        ("REGION_POLYGONS", [{"polygons": [corner * 3] * past("REGION_POLYGONS")}], "100 items"),
        ("REGION_CORNERS", [{"polygons": [corner * past("REGION_CORNERS")]}], "1000 items"),
        ("REGION_MASK_PIXELS", [{"mask": {"width": 10**8 + 1, "height": 1, "runs": []}}], "pixels"),
    ):
        yield Case(limit, f"{limit.lower()}.regions", _json(partial(dict, regions=regions)), says)

    def dated(sites: int, last: str) -> Writer:
        rows = (f"s{n},{day},0.4\n" for n in range(sites) for day in ("1920-01-01", last))
        return holding(lambda: "site,date,gcc\n" + "".join(rows))

    season = _running("crops.season")
    yield Case("SEASON_DAYS", "century.csv", dated(1, "2020-01-02"), "100 years", season)
    yield Case("SEASON_SITE_DAYS", "sites.csv", dated(137, "2020-01-01"), "5,000,000", season)


def settings() -> Iterator[Case]:
    for limit, operation, name in (
        ("GENERATED_SCANS", "radar.generate", "count"),
        ("REPEATS", "wires.train", "repeats"),
        ("DEGRADED_PICTURES", "restoration.degrade", "copies"),
    ):
        check = partial(find_operation(operation).validate, {name: past(limit)})
        yield Case(limit, name, Path.touch, name, lambda _, check=check: check())  # type: ignore[misc]
