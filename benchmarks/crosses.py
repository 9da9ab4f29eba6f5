"""How many grid crosses are found, and how exactly: `python -m benchmarks.crosses`."""

import argparse
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import timed
from ml.core.items import Item
from ml.maps.crosses.finding import find_crosses
from ml.maps.example import STYLES, Style, generated_sheet
from ml.maps.files.reading import read_points
from ml.maps.scans import read_scan
from tests.ml.maps.plotted import KINDS, plotted_sheet

FIRST_SEED = 1000  # development used those below 100
FOUND_PX = 2
Case = tuple[np.ndarray, np.ndarray]


def report(title: str, cases: Iterable[Case]) -> np.ndarray:
    """Print one line, and give each true cross's error."""
    errors, false, slowest_s = [], 0, 0.0
    for image, truth in cases:
        seconds, crosses = timed(partial(find_crosses, image))
        away = np.linalg.norm(truth[:, None] - crosses.positions, axis=2)
        errors.append(away.min(axis=1, initial=np.inf))
        false += int((away.min(axis=0) > FOUND_PX).sum())
        slowest_s = max(slowest_s, seconds)
    error = np.concatenate(errors)
    print(
        f"{title:20} {(error <= FOUND_PX).sum()}/{len(error)} found, {false} false, "
        f"median {np.median(error):.3f} px, slowest {slowest_s:.1f} s",
        flush=True,
    )
    return error


def _generated(seed: int, style: Style, scale: int) -> Case:
    sheet = generated_sheet(seed, scale, (150, 200, 290)[seed % 3], style=style, missing=seed % 4)
    return sheet.image, sheet.points.source[sheet.points.enabled]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sheets", type=int, default=3, help="of each style")
    parser.add_argument("--scale", type=int, default=1000, help="5000 makes small sheets")
    parser.add_argument("--data", type=Path, default=Path("../shared/data/maps"))
    options = parser.parse_args()
    if (scan := options.data / "rautjarvi.jpg").exists():
        truth = read_points(Item.from_path(scan.with_suffix(".jpg.points")))
        error = report(scan.name, [(read_scan(Item.from_path(scan)).pixels, truth.source)])
        print(f"{'':20} the worst of the seven clear crosses: {error[truth.enabled].max():.2f} px")
    seeds = FIRST_SEED + np.arange(len(KINDS) * options.sheets).reshape(len(KINDS), -1)
    for style, own in zip(STYLES, seeds.tolist(), strict=False):
        report(f"generated, {style}", (_generated(seed, style, options.scale) for seed in own))
    for kind, own in zip(KINDS, seeds.tolist(), strict=True):
        report(f"plotted, {kind}", (plotted_sheet(seed, kind) for seed in own))


if __name__ == "__main__":
    main()
