"""crops.season against known answers: generated curves and moves, and PhenoCam's own figures.

python -m benchmarks.crops_season curves|shifts|reference|speed [--data FOLDER]
"""

import argparse
import csv
import io
import resource
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.special import expit

import mercek
from ml.crops.regions import shifts
from ml.crops.season.smoothing import smooth
from ml.crops.season.transitions import LEVELS, find_seasons

PUBLISHED_MEANS = {"red": 48.825, "green": 69.229, "blue": 42.854}  # by vegindex, for this frame


def season(path: Path, *tables: str, **values: Any) -> list[list[dict[str, str]]]:
    with tempfile.TemporaryDirectory() as out:
        mercek.run("crops.season", [path], out=out, **values)
        texts = [(Path(out) / f"{name}.csv").read_text("utf-8") for name in tables]
    return [list(csv.DictReader(text.splitlines())) for text in texts]


def curves() -> None:
    """Double logistics with noise that lingers, foggy days and missing days."""
    print("days apart | level | found | median error | 95th centile | in the interval")
    for step in (1, 3, 7, 15):
        errors, covered = defaultdict(list), defaultdict(list)
        for seed in range(100):
            rng = np.random.default_rng([step, seed])
            up, down = rng.uniform(100, 150), rng.uniform(240, 290)
            rise, fall = rng.uniform(3, 10), rng.uniform(3, 12)
            t = np.arange(365)
            y = 0.34 + rng.uniform(0.06, 0.14) * expit((t - up) / rise) * expit((down - t) / fall)
            noise = np.convolve(rng.normal(0, 0.003, 367), np.ones(3) / 3**0.5, "valid")
            seen = y + noise - (rng.random(365) < 0.05) * rng.uniform(0.3, 1, 365) * (y - 0.32)
            days = t[::step][rng.random(len(t[::step])) > 0.1]
            found = find_seasons([smooth(days, seen[days])], 0.02)
            for each in found[0].transitions if len(found) == 1 else []:
                odds = np.log(each.level / (100 - each.level))
                true = up + rise * odds if each.direction == "rising" else down - fall * odds
                errors[each.level].append(abs(each.day - true))
                covered[each.level].append(each.earliest <= true <= each.latest)
        for level in LEVELS:
            median, worst = np.percentile(errors[level], (50, 95))
            share, inside = len(errors[level]) / 200, np.mean(covered[level])
            print(f"{step} | {level}% | {share:.0%} | {median:.1f} | {worst:.1f} | {inside:.0%}")
    for scatter in (0.002, 0.005, 0.015):
        rng, days = np.random.default_rng(0), np.arange(0, 365, 3)
        flat = (smooth(days, rng.normal(0.36, scatter, len(days))) for _ in range(200))
        invented = sum(bool(find_seasons([curve], 0.02)) for curve in flat)
        print(f"noise of {scatter} alone: a season in {invented} of 200 years")


def moved_views(
    photos: list[Image.Image], place: int, right: float, down: float
) -> Iterator[np.ndarray]:
    """Windows on the photos. From `place` on, the scene lies that far over in the window."""
    for number, photo in enumerate(photos):
        x, y = 0.1 - 0.8 * np.array([right, down]) * (number >= place)
        box = np.array([x, y, x + 0.8, y + 0.8]) * np.tile(photo.size, 2)
        size = shifts.WIDTH, shifts.HEIGHT
        yield np.asarray(photo.resize(size, Image.Resampling.BILINEAR, tuple(box)))


def camera_shifts(data: Path) -> None:
    """Moves of 3 to 12% are planted in real series."""
    rng = np.random.default_rng(0)
    for folder, part in (("dukehw_2015", slice(None)), ("canadaojp_one_day", slice(17, 36))):
        photos = [Image.open(p).convert("L") for p in sorted((data / folder).glob("*.jpg"))[part]]
        photos = [photo.reduce(max(1, photo.width // 400)) for photo in photos]
        unmoved = shifts.detect_shifts(moved_views(photos, 0, 0, 0))
        hits, others, places = 0, 0, range(1, len(photos) - 1)
        for place in places:
            right, down = rng.uniform(0.03, 0.12, 2) * rng.choice([-1, 1], 2)
            found = shifts.detect_shifts(moved_views(photos, place, right, down))
            right_ones = [
                s for s in found if s.place == place and abs((s.right or 9) - right) < 0.01
            ]
            hits, others = hits + len(right_ones), others + len(found) - len(right_ones)
        print(f"{folder}: unmoved {unmoved}; {hits} of {len(places)} found, {others} others")


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(x for x in path.read_text().splitlines() if not x.startswith("#")))


def _true_half(table: list[dict[str, str]], row: dict[str, str]) -> date:
    """The files' own "50%" thresholds lie well above the middle of their stated range."""
    table = [each for each in table if each["smooth_gcc_90"] != "NA"]
    days = np.array([date.fromisoformat(each["date"]).toordinal() for each in table])
    middle = (float(row["min_gcc"]) + float(row["max_gcc"])) / 2
    y = np.array([float(each["smooth_gcc_90"]) for each in table]) - middle
    at = np.flatnonzero(y[:-1] * y[1:] < 0)
    crossings = days[at] + np.diff(days)[at] * y[at] / (y[at] - y[at + 1])
    stated = date.fromisoformat(row["transition_50"]).toordinal()
    return date.fromordinal(round(crossings[np.abs(crossings - stated).argmin()]))


def reference(data: Path) -> None:
    [[frame]] = season(data / "roi_reference", "frames")
    for band, published in PUBLISHED_MEANS.items():
        print(f"{band}: {frame[band]}, off by {float(frame[band]) - published:+.4f}")
    errors = []
    for path in sorted((data / "gcc_reference").glob("transition_dates_*.csv")):
        source = path.with_name(path.name.removeprefix("transition_dates_"))
        [ours], table = season(source, "transitions"), _rows(source)
        for row in (row for row in _rows(path) if row["gcc_value"] == "gcc_90"):
            theirs = date.fromisoformat(row["transition_50"])
            same = [r for r in ours if (r["direction"], r["level"]) == (row["direction"], "50")]
            off = min(((date.fromisoformat(r["date"]) - theirs).days for r in same), key=abs)
            errors.append(abs(off))
            true = theirs + timedelta(off) - _true_half(table, row)
            print(
                f"{row['sitename']} {row['direction']} {theirs}: {off:+d} days, and {true.days:+d} "
                "from a true 50% on the file's own smoothed curve"
            )
    print(f"50% dates: median {np.median(errors):g} days, worst {max(errors)}")
    [frames] = season(data / "canadaojp_one_day", "frames")
    times = defaultdict(list)
    for row in frames:
        times[row["reason"] or "kept"].append(row["time"][11:16])
    for reason, found in times.items():
        print(f"{reason} ({len(found)}): {' '.join(found)}")


def speed(data: Path, count: int, reduce: int) -> None:
    """Copies of 24 frames of 1296 × 960, each with other bytes, as 20 photos a day."""
    originals = []
    for path in sorted((data / "dukehw_2015").glob("*.jpg")):
        Image.open(path).reduce(reduce).save(stream := io.BytesIO(), "JPEG", quality=85)
        originals.append(stream.getvalue())
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            day, slot = divmod(number, 20)
            taken = datetime(2015, 1, 1, 7) + timedelta(days=day, minutes=30 * slot)
            content = originals[day % 365 * len(originals) // 365] + str(number).encode()
            Path(folder, f"site_{taken:%Y_%m_%d_%H%M%S}.jpg").write_bytes(content)
        started, cpu = time.perf_counter(), time.process_time()
        season(Path(folder))
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count:,} photos: {seconds:.0f} s, {cpu:.0f} s of processor, peak {peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("curves", "shifts", "reference", "speed"))
    parser.add_argument("--data", type=Path, default=Path("../shared/data/crops"))
    parser.add_argument("--photos", type=int, default=10_000, help="how many, for speed")
    parser.add_argument("--reduce", type=int, default=1, help="divides their sides, for speed")
    given = parser.parse_args()
    if given.part == "curves":
        curves()
    elif given.part == "speed":
        speed(given.data, given.photos, given.reduce)
    else:
        (camera_shifts if given.part == "shifts" else reference)(given.data)


if __name__ == "__main__":
    main()
