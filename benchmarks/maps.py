"""How well maps.fit does: python -m benchmarks.maps accuracy FOLDER | choosing | speed

FOLDER holds point files, each with a NAME.expected.json of GDAL's answers, and paper-table-1.csv.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import timed
from ml.core.items import Item
from ml.core.threads import thread_limit
from ml.maps.example import generated_paper
from ml.maps.files.reading import read_points
from ml.maps.fitting.assessment import assess, rmse
from ml.maps.fitting.example import measured
from ml.maps.points import ControlPoints
from ml.maps.transforms import FAMILIES, fit_transform
from ml.maps.transforms.validation import CANDIDATES, cross_validate

FROM_GDAL = {"order1": "affine", "order2": "poly2", "order3": "poly3", "tps": "tps"}
REPRODUCIBLE = ("similarity", "affine", "projective", "poly2", "poly3", "tps")
PAPER_EXTENT_M = (1000, 600)  # east and north, which its table is scaled by
CLICK_PX = 0.3  # the error of a generated cross's position
LARGE_SET = 15


def real_sets(folder: Path) -> list[tuple[str, ControlPoints, dict]]:
    sets = []
    for path in sorted(folder.glob("*.expected.json")):
        expected = json.loads(path.read_text("utf-8"))
        points = read_points(Item.from_path(folder / expected["file"]))
        sets.append((expected["file"], points, expected))
    return sets


def gdal_difference(points: ControlPoints, expected: dict) -> float:
    """The worst of every listed transform and probe, as a share of the points' extent."""
    probes = np.array(expected["probes"])
    misses = [
        assess(points, FROM_GDAL[name]).transform.forward(probes) - answers
        for name, answers in expected["gdaltransform"].items()
    ]
    return float(np.abs(misses).max() / np.ptp(points.target[points.enabled], axis=0).max())


def validation_differences(points: ControlPoints, expected: dict) -> dict[str, float]:
    """Each reproducible cross-validated RMSE over the reference's, less one."""
    ours = assess(points, "affine", plane="local", compare=REPRODUCIBLE).compared
    theirs = expected["cross_validation"]["rmse_2d"]
    return {name: (rmse(ours[name]) or np.nan) / theirs[name] - 1 for name in REPRODUCIBLE}


def paper_table(folder: Path) -> list[float]:
    """The RMSE east, north and in all, in metres, of the ten check points that the paper prints."""
    table = np.loadtxt(folder / "paper-table-1.csv", delimiter=",", skiprows=1)
    errors = (table[:, 5:7] - table[:, 3:5]) * PAPER_EXTENT_M
    return [rmse(part) or 0.0 for part in (errors[:, :1], errors[:, 1:], errors)]


def shrunk_sheet(seed: int) -> tuple[ControlPoints, np.ndarray, np.ndarray]:
    """A generated sheet's 70 crosses as clicked, and 500 other places on sheet and ground."""
    paper, rng = generated_paper(seed), np.random.default_rng([seed, 3])
    exact = paper.crosses()
    ground = rng.uniform(exact.target.min(axis=0), exact.target.max(axis=0), (500, 2))
    return measured(exact, CLICK_PX, seed), paper.pixels(ground), ground


def accuracy(folder: Path, sheets: int) -> None:
    sets = real_sets(folder)
    print("| file | worst difference from gdaltransform, over the extent | from the CV figures |")
    for name, points, expected in sets:
        worst = ""
        if "cross_validation" in expected:
            worst = f"{np.abs(list(validation_differences(points, expected).values())).max():.1e}"
        print(f"| {name} | {gdal_difference(points, expected):.1e} | {worst} |")
    print(
        "\nThe paper's table: {:.3f} m east, {:.3f} m north, {:.3f} m".format(*paper_table(folder))
    )

    print(f"\n| file | points | {' | '.join(FAMILIES)} | auto | chose | auto / best | blunders |")
    for name, points, _ in sets:
        if points.enabled.sum() >= LARGE_SET:
            fit = assess(points, compare=list(FAMILIES))
            singles = [rmse(fit.compared.get(one, np.zeros((0, 2)))) or np.inf for one in FAMILIES]
            cells = " | ".join(f"{error:.4g}" for error in singles)
            ratio = (fit.cv_rmse or np.nan) / min(singles)
            print(
                f"| {name} | {points.enabled.sum()} | {cells} | {fit.cv_rmse:.4g} | "
                f"{fit.transform.name} | {ratio:.3f} | {len(fit.blunders)} |"
            )

    rows = []
    for seed in range(sheets):
        points, sheet, ground = shrunk_sheet(seed)
        fits = [assess(points, name) for name in ("affine", "auto")]
        truths = [rmse(fit.transform.forward(sheet) - ground) for fit in fits]
        rows.append([[fit.cv_rmse for fit in fits], truths])
    print(f"\n| {sheets} generated sheets | affine, m | auto, m | auto / affine | worst sheet |")
    titles = ("cross-validated", "against the truth")
    for title, errors in zip(titles, np.array(rows).swapaxes(0, 1), strict=True):
        (affine, auto), ratios = errors.mean(axis=0), errors[:, 1] / errors[:, 0]
        print(f"| {title} | {affine:.3f} | {auto:.3f} | {ratios.mean():.2f} | {ratios.max():.2f} |")


def generated_set(seed: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Places on a sheet and on the ground, and how many of the first are control points.

    Half are grids. The distortion is of one of seven kinds, from half the noise to 50 times it.
    """
    rng = np.random.default_rng(seed)
    columns, rows = [(4, 4), (5, 4), (5, 5), (6, 4), (7, 5), (10, 7)][rng.integers(6)]
    count = columns * rows
    xy = rng.uniform(-1, 1, (count + 400, 2))
    if rng.random() < 0.5:
        nodes = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
        xy[:count] = np.dstack(nodes).reshape(-1, 2)
    xy[:, 1] *= rng.uniform(0.5, 1)

    def mixed(shapes: np.ndarray) -> np.ndarray:
        return shapes @ rng.normal(size=(shapes.shape[1], 2))

    quadratic = mixed(np.column_stack([xy**2, xy.prod(axis=1)]))
    bend = [
        0,
        0,
        2 * xy * mixed(xy)[:, :1],
        quadratic,
        quadratic + 10 ** rng.uniform(-1.5, 0) * mixed(np.hstack([xy**3, xy**2 * xy[:, ::-1]])),
        mixed(np.sin(np.pi * xy @ rng.uniform(-1, 1, (2, 4)) + rng.uniform(0, 7, 4))) / 1.4,
        mixed(np.sin(2 * xy @ rng.standard_t(3, (2, 60)) + rng.uniform(0, 7, 60))) / 5.5,
    ][seed % 7]
    stretch = mixed(xy) * 10 ** rng.uniform(-0.5, 1) * bool(seed % 7)
    noise = rng.normal(size=xy.shape) if seed % 2 else rng.standard_t(4, xy.shape) / 1.4
    return xy, xy + (stretch + 10 ** rng.uniform(-0.3, 1.7) * bend + noise) / 1000, count


def choosing(sets: int) -> None:
    """Each way's error over that of the best transform in hindsight."""
    ways, ratios = ("auto", "collocation", "affine"), []
    for seed in range(sets):
        xy, en, count = generated_set(seed)
        landed, choices = cross_validate(xy[:count], en[:count], ["auto"])
        reported = {name: rmse(at - en[:count]) or np.inf for name, at in landed.items()}
        fits = {name: fit_transform(name, xy[:count], en[:count]) for name in CANDIDATES}
        true = {n: rmse(fit.forward(xy[count:]) - en[count:]) or np.inf for n, fit in fits.items()}
        true["auto"] = true[choices[-1]]
        ratios.append(
            [[e[w] / min(map(e.__getitem__, fits)) for e in (true, reported)] for w in ways]
        )
    print(f"| {sets} generated sets | on 400 new places | cross-validated | within 1.15 |")
    for way, (on_new, validated) in zip(ways, np.moveaxis(np.array(ratios), 0, 2), strict=True):
        within = (validated <= 1.15).mean()
        print(f"| {way} | {on_new.mean():.2f} | {validated.mean():.2f} | {within:.0%} |")


def speed() -> None:
    rng = np.random.default_rng(0)
    print("| points | auto with its warnings, one thread |")
    for count in (20, 70, 343, 1500, 20_000):
        source = rng.uniform(0, 5000, (count, 2))
        target = source + 8 * np.sin(source[:, ::-1] / 500) + rng.normal(size=(count, 2))
        names = tuple(map(str, range(count)))
        points = ControlPoints(source, target, names, np.ones(count, bool), y_down=False)
        seconds, _ = timed(partial(_warnings, points), 5 if count < 1000 else 1)
        print(f"| {count:,} | {seconds:.3f} s |")


def _warnings(points: ControlPoints) -> list[str]:
    return assess(points).warnings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    real = parts.add_parser("accuracy")
    real.add_argument("folder", type=Path)
    real.add_argument("--sheets", type=int, default=50)
    parts.add_parser("choosing").add_argument("--sets", type=int, default=700)
    parts.add_parser("speed")
    asked = parser.parse_args()
    with thread_limit(1):
        if asked.part == "accuracy":
            accuracy(asked.folder, asked.sheets)
        elif asked.part == "choosing":
            choosing(asked.sets)
        else:
            speed()


if __name__ == "__main__":
    main()
