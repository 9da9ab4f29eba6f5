"""The default beside the paper's method on the same folds, and under a changed light.

    python -m benchmarks.crops_accuracy FOLDER [--set label=stage group=pot] [--shifted]

With `--shifted`, each fold's model is trained by itself and labels that fold's photos, saved again
as JPEGs after a change of exposure and white balance. `--cache DIR` keeps features between runs.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.items import Item
from ml.core.runner import execute
from ml.crops.regions.files import split_regions
from ml.formats.images import read_srgb
from ml.formats.inputs import gather

# Gains on the stored levels of red, green and blue, and then a power on them.
LIGHTS = {
    "dark and warm": (0.6 * np.array([1.2, 1, 0.8]), 1),
    "bright and cool": (1.5 * np.array([0.8, 1, 1.2]), 1),
    "green, with another tone curve": (np.array([0.9, 1.1, 0.9]), 0.75),
}


class Runs:
    """Operations that share a cache."""

    def __init__(self, scratch: Path, cache: Path | None) -> None:
        self.scratch, self.cache = scratch, cache or scratch / "cache"

    def __call__(self, name: str, items: Sequence[Item], **values: Any) -> tuple[Any, Path]:
        operation, out = find_operation(name), Path(tempfile.mkdtemp(dir=self.scratch))
        context = Context(out, cache=self.cache)
        return execute(operation, items, operation.validate(values), context), out


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def relit(item: Item, light: str, folder: Path) -> Item:
    gains, power = LIGHTS[light]
    levels = (np.asarray(read_srgb(item).convert("RGB")) / 255 * gains).clip(0, 1) ** power
    path = folder / f"{light} {item.sha256}.jpg"
    Image.fromarray(np.rint(255 * levels).astype(np.uint8)).save(path, quality=90)
    return replace(Item.from_path(path, item.name), columns=item.columns)


def under_lights(
    run: Runs, items: Sequence[Item], scored: Path, values: dict[str, Any]
) -> dict[str, np.ndarray]:
    """For each light, the share right, the mean confidence and the share marked unfamiliar."""
    rows = {row["file"]: row for row in rows_of(scored)}
    masks = [item for item in items if item not in split_regions(items)[0]]
    found = defaultdict(list)
    for fold in {row["fold"] for row in rows.values()}:
        test = [item for item in items if rows.get(item.name, {}).get("fold") == fold]
        _, out = run("crops.train", [item for item in items if item not in test], **values)
        model = Item.from_path(out / "model.mercek")
        for light in ("as taken", *LIGHTS):
            shown = [relit(item, light, run.scratch) if light in LIGHTS else item for item in test]
            _, out = run("crops.predict", shown + masks, model=model)
            marked = out / "unfamiliar.csv"
            strange = {row["file"] for row in rows_of(marked)} if marked.exists() else set()
            for row in rows_of(out / "predictions.csv"):
                right = row["label"] == rows[row["file"]]["truth"]
                found[light].append((right, float(row["confidence"]), row["file"] in strange))
    return {light: np.mean(answers, axis=0) for light, answers in found.items()}


def main(options: argparse.Namespace, scratch: Path) -> None:
    run = Runs(scratch, options.cache)
    items = gather([options.folder], find_operation("crops.train").reads, scratch)[0]
    settings = dict(setting.split("=", 1) for setting in options.set)
    splits = defaultdict(set)
    for method in options.methods:
        scores, cells, lights = [], [], defaultdict(list)
        for seed in range(options.seeds):
            values = settings | {"method": method, "seed": seed}
            result, out = run("crops.train", items, **values)
            splits[seed].add(result["split"])
            scores.append(result["metrics"]["accuracy"])
            if method == "paper":
                cells.append(max(float(row["accuracy"]) for row in rows_of(out / "grid.csv")))
            if options.shifted:
                for light, means in under_lights(run, items, out / "scored.csv", values).items():
                    lights[light].append(means)
        each = " ".join(f"{score:.1%}" for score in scores)
        best = f"; its best cell {np.mean(cells):.1%}" if cells else ""
        print(f"{method}: mean {np.mean(scores):.1%} ({each}){best}", flush=True)
        for light, by_seed in lights.items():
            right, sure, strange = np.mean(by_seed, axis=0)
            print(f"  {light}: {right:.1%} right, {sure:.1%} confident, {strange:.1%} unfamiliar")
    print("The folds were", "the same." if max(map(len, splits.values())) == 1 else "DIFFERENT.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--methods", nargs="+", default=["default", "paper"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--shifted", action="store_true")
    parser.add_argument("--cache", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
