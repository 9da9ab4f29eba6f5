"""maps.warp beside gdalwarp, each as a whole process, on a generated scan."""

import argparse
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE, STDOUT

from ml.core.context import usable_cores
from ml.core.limits import MB


def generate(folder: Path, width: int, height: int) -> None:
    """A stained sheet with scanner noise, as an uncompressed TIFF and as a JPEG."""
    import cv2
    import numpy as np
    import tifffile

    from ml.maps.example import generated_sheet
    from ml.maps.files.writing import write_points
    from tests.warps import gcp_command

    sheet = generated_sheet(0, scale=2000, rotation_deg=2)
    scan = cv2.resize(sheet.image, (width, height), interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0)
    for band in np.array_split(scan, 64):
        band[:] = (band + 2 * noise.standard_normal(band.shape, np.float32)).clip(0, 255)
    tifffile.imwrite(folder / "scan.tif", scan, photometric="rgb", rowsperstrip=16)
    cv2.imwrite(str(folder / "scan.jpg"), scan[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])
    stretch = np.array([width, height]) / sheet.paper.size
    points = replace(sheet.points, source=sheet.points.source * stretch)
    write_points(points, folder / "scan.points", "points")
    for form in ("tif", "jpg"):
        command = gcp_command(folder / f"scan.{form}", points, folder / f"{form}.vrt")
        subprocess.run(command, check=True)


def measure(command: list[str], threads: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak MB."""
    started = time.perf_counter()
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    child = subprocess.Popen(command, stdout=PIPE, stderr=STDOUT, env=environment, text=True)
    said = child.stdout.read() if child.stdout else ""
    _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(said)
    peak_mb = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MB
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, peak_mb


def compare(folder: Path, form: str, transform: str, threads: int, repeats: int) -> None:
    from ml.maps.warping.geotiff import LEVEL
    from ml.maps.warping.lookup import TILE
    from tests.warps import gdalwarp_command, shifts_px

    packing = f"TILED=YES BLOCKXSIZE={TILE} BLOCKYSIZE={TILE} COMPRESS=DEFLATE PREDICTOR=2"
    packing += f" ZLEVEL={LEVEL} NUM_THREADS={threads}"
    options = ["-multi", "-wo", f"NUM_THREADS={threads}", "-wo", "OPTIMIZE_SIZE=YES"]
    options += [word for option in packing.split() for word in ("-co", option)]
    ours, theirs = folder / "out" / "sheet.tif", folder / "gdal.tif"
    mercek = [sys.executable, "-m", "mercek", "run", "maps.warp", str(folder / f"scan.{form}")]
    mercek += ["--set", f"points={folder / 'scan.points'}", f"transform={transform}"]
    runs: dict[Path, list[tuple[float, float, float]]] = {ours: [], theirs: []}
    for _ in range(repeats):
        shutil.rmtree(ours.parent, ignore_errors=True)
        runs[ours].append(measure([*mercek, "--out", str(ours.parent)], threads))
        gdal = gdalwarp_command(folder / f"{form}.vrt", ours, theirs, transform, options)
        runs[theirs].append(measure(gdal, threads))
    cells, seconds = [], []
    for path, laps in runs.items():
        wall, cpu, peak_mb = map(statistics.median, zip(*laps, strict=True))
        cells.append(f"{wall:.1f} s, {cpu:.1f} CPU s, {peak_mb:.0f} MB")
        cells[-1] += f", file {path.stat().st_size / MB:.0f} MB"
        seconds.append(wall)
    # By default gdalwarp interpolates the transform with an error of up to 0.125 px.
    shift = shifts_px(ours, theirs).max()
    subprocess.run([*gdal, "-et", "0.01"], check=True)
    print(
        f"{form} {transform}: Mercek {cells[0]}; gdalwarp {cells[1]}; "
        f"{seconds[1] / seconds[0]:.1f} times as fast; "
        f"largest shift {shift:.3f} px, and {shifts_px(ours, theirs).max():.3f} px at -et 0.01",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(10_000, 8_000))
    parser.add_argument("--forms", nargs="+", default=("tif", "jpg"))
    parser.add_argument("--transforms", nargs="+", default=("affine", "poly2", "tps"))
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(f"{args.size[0]} × {args.size[1]} RGB, generated; bilinear; {args.threads} threads")
    with tempfile.TemporaryDirectory() as name:
        # A child's peak memory starts from its parent's, so this process must stay small.
        with multiprocessing.Pool(1) as apart:
            apart.apply(generate, (Path(name), *args.size))
        for form in args.forms:
            for transform in args.transforms:
                compare(Path(name), form, transform, args.threads, args.repeats)


if __name__ == "__main__":
    main()
