"""Time the before/after viewer's answers on a generated 50-megapixel JPEG with simulated noise."""

import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ml.core.items import Item
from ml.restoration.degrading import degraded
from ml.restoration.example import pebbles
from ml.restoration.params import RestoreParams
from ml.restoration.previewing import crop_preview, diagnosis
from ml.restoration.viewing import picture_tiles


def main() -> None:
    rng = np.random.default_rng(0)
    part = degraded(pebbles(rng, 867, 578), "gaussian_noise", 15, rng).image
    with tempfile.TemporaryDirectory() as name:
        path, tiles = Path(name, "large.jpg"), Path(name, "tiles")
        pixels = (255 * part.clip(0, 1)).astype(np.uint8)
        Image.fromarray(np.tile(pixels, (10, 10, 1))).save(path, quality=95, subsampling=0)
        item = Item.from_path(path)

        def crop(left: int, **values: object) -> Callable[[], object]:
            params = RestoreParams.model_validate(values)
            return partial(crop_preview, item, params, (left, 2000, 768, 566), 1)

        work: dict[str, Callable[[], object]] = {
            "tiles": lambda: picture_tiles(item, tiles, "png"),
            "diagnosis": lambda: diagnosis(item),
            "first crop": crop(3000),
            "after a pan": crop(4000),
            "another strength": crop(4000, strength=0.5),
            "another σ": crop(4000, sigma=20),
            "a blur, by Wiener": crop(4000, method="wiener", blur="motion", blur_px=13),
            "a blur, with the prior": crop(4000, blur="motion", blur_px=13),
        }
        for title, answer in work.items():
            wall_s, cpu_s = time.perf_counter(), time.process_time()
            answer()
            wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
            print(f"{title}: {wall_s:.2f} s ({cpu_s:.2f} s of CPU)")
        print(diagnosis(item)["sentence"])
        print(f"tiles take {sum(tile.stat().st_size for tile in tiles.iterdir()) / 1e6:.0f} MB")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
