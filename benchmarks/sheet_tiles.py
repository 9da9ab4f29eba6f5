"""Time the sheet editor's tiles of a 200-megapixel JPEG, beside decoding it alone."""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from ml.core.items import Item
from ml.maps.editing.pyramid import build_pyramid
from ml.maps.example import SMALL_SCALE, generated_sheet
from ml.maps.scans import read_scan

WIDTH, HEIGHT = 16_667, 12_000


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        path, tiles = Path(name, "scan.jpg"), Path(name, "tiles")
        small = generated_sheet(scale=SMALL_SCALE).image
        cv2.imwrite(str(path), np.tile(small, (12, 11, 1))[:HEIGHT, :WIDTH])
        scan = Item.from_path(path)
        for title, work in {
            "decoding alone": lambda: read_scan(scan),
            "first opening": lambda: build_pyramid(scan, tiles),
            "opening again": lambda: build_pyramid(scan, tiles),
        }.items():
            wall_s, cpu_s = time.perf_counter(), time.process_time()
            work()
            wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
            print(f"{title}: {wall_s:.2f} s ({cpu_s:.2f} s of CPU)")
        sizes = [tile.stat().st_size for tile in tiles.glob("*.jpg")]
        print(f"{build_pyramid(scan, tiles)}: {len(sizes)} tiles, {sum(sizes) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
