"""Crops at full size: the paper's features from large JPEGs, and training on very many photos.

    python -m benchmarks.crops_scale features [FOLDER] [--photos 200]
    python -m benchmarks.crops_scale training [--photos 10000] [--real]

`features` goes from a folder to the paper's 16 features, hashing included and with no cache, beside
a plain Pillow and scikit-image loop. Without a folder it makes 4-megapixel JPEGs; `--from` names
photos to tile them from, and otherwise they are generated.

`training` runs the default on many shifted copies of a generated season. The first photos are
measured in earnest, so both networks' memory counts. The rest get random stand-in features of the
same shapes, unless `--real` is given.
"""

import argparse
import itertools
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

import mercek
from benchmarks.timing import timed
from ml.core.context import Context, usable_cores
from ml.core.threads import thread_limit
from ml.crops import example
from ml.crops.default import cues
from ml.crops.default.views import View
from ml.crops.features import Decoding, Recipe, read_thumbnails
from ml.formats.inputs import gather

SIZE_PX = (2304, 1728)
REAL_PASSES = 80  # four to a photo


def write_large_photos(folder: Path, count: int, source: Path | None) -> None:
    """Tiled and not enlarged, so that they have a photo's detail and are as slow to decode."""
    if source is None:
        source = folder.with_name("tiles")
        example.generate(source, plots=1)
    tiles = gather([source], ["image"], folder)[0]
    folder.mkdir()
    for number, item in zip(range(count), itertools.cycle(tiles)):
        tile = np.roll(np.asarray(Image.open(item.path).convert("RGB")), number, axis=1)
        more = [
            (0, max(0, side - has)) for side, has in zip(SIZE_PX[::-1], tile.shape, strict=False)
        ]
        tiled = np.pad(tile, [*more, (0, 0)], "symmetric")[: SIZE_PX[1], : SIZE_PX[0]]
        Image.fromarray(tiled).save(folder / f"{number:05}.jpg", quality=85)


def paper_features(folder: Path, decoding: Decoding, threads: int) -> np.ndarray:
    items = gather([folder], ["image"], folder)[0]
    with thread_limit(1):
        thumbnails = read_thumbnails(items, decoding, Context(folder, threads))
        recipes = (Recipe(features=f, glcm_levels=8, glcm_angle_deg=0) for f in ("glcm", "laws"))
        return np.hstack([recipe.measure(thumbnails) for recipe in recipes])


def features(options: argparse.Namespace, scratch: Path) -> None:
    from benchmarks.crops import plain_features, plain_table

    folder = options.folder or scratch / "photos"
    if options.folder is None:
        write_large_photos(folder, options.photos or 200, options.source)
    items, cores = gather([folder], ["image"], scratch)[0], usable_cores()
    size_kb = np.mean([item.path.stat().st_size for item in items]) / 1024
    print(f"{len(items)} photos of {size_kb:.0f} kB, {cores} cores; medians of 3")
    plain_s, expected = timed(lambda: np.array([plain_features(item.path) for item in items]), 3)
    ways = {
        "plain script on every core": lambda: plain_table(items),
        "Mercek": lambda: paper_features(folder, "reduced", cores),
        "Mercek on one core": lambda: paper_features(folder, "reduced", 1),
        "Mercek, decoding=full": lambda: paper_features(folder, "full", cores),
    }
    print(f"{'plain script':28}{1000 * plain_s / len(items):6.1f} ms a photo")
    for name, work in ways.items():
        seconds, found = timed(work, 3)
        moved = np.abs(found / expected - 1)
        print(
            f"{name:28}{1000 * seconds / len(items):6.1f} ms a photo {plain_s / seconds:5.1f} times"
            f"   features move {np.median(moved):.1%} in the median, {moved.max():.1%} at most"
        )


def write_many_photos(folder: Path, plots: int) -> None:
    example.generate(folder / "one", plots=1, visits=100)
    rows = ["file,stage,plot"]
    for item in gather([folder / "one"], ["image"], folder)[0]:
        levels = np.asarray(Image.open(item.path))
        for plot in range(plots):
            name = item.name.replace("plot1", f"plot{plot}")
            Image.fromarray(np.roll(levels, divmod(7 * plot, 256), (0, 1))).save(folder / name)
            rows.append(f"{name},{item.columns['stage']},{plot}")
    shutil.rmtree(folder / "one")
    (folder / "labels.csv").write_text("\n".join(rows))


def training(options: argparse.Namespace, scratch: Path) -> None:
    plots, real, passes = (
        max(5, (options.photos or 10_000) // 100),
        cues._of_view,
        itertools.count(),
    )
    write_many_photos(scratch, plots)
    shapes: dict[object, tuple[int, ...]] = {}

    def stand_in(measure: Callable[[View], np.ndarray], view: Callable[[], View]) -> np.ndarray:
        number = next(passes)
        if options.real or number < REAL_PASSES or measure not in shapes:
            rows = real(measure, view)
            shapes[measure] = rows.shape
            return rows
        return np.random.default_rng(number).standard_normal(shapes[measure], np.float32)

    settings: dict[str, Any] = {"group": "plot", "order": ",".join(example.STAGES)}
    started = time.process_time()
    with mock.patch.object(cues, "_of_view", stand_in):
        seconds, _ = timed(lambda: mercek.run("crops.train", scratch, label="stage", **settings))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{100 * plots:,} photos, {usable_cores()} cores: {seconds:.1f} s, of the processor "
        f"{time.process_time() - started:.1f} s; peak memory {peak_mb:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=("features", "training"))
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--photos", type=int, help="how many to make")
    parser.add_argument("--from", dest="source", type=Path, help="photos to tile large ones from")
    parser.add_argument("--real", action="store_true", help="measure every photo")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (features if options.what == "features" else training)(options, Path(scratch))
