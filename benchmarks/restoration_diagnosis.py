"""Blind restoration of noise, and how often the diagnosis names the right kind.

python -m benchmarks.restoration_diagnosis DATA [white] [camera] [kinds] [speed]

DATA holds set11/, kodak/ and polyu/. All damage but PolyU's is simulated, and seeded.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from ml.core.items import Item
from ml.formats.images import read_image
from ml.restoration.damage import KINDS
from ml.restoration.degrading import degraded
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.diagnosis import NONE, diagnose
from ml.restoration.measures import psnr
from ml.restoration.steps import as_image, as_pixels
from ml.restoration.tiles import restore_pixels

DENOISER = Denoiser()
VISIBLE_DB = 32
COPIES = 2  # of each picture with each kind of damage
BLURS = ("motion", "defocus", "gaussian_blur")


def read(path: Path) -> np.ndarray:
    return np.atleast_3d(read_image(Item.from_path(path)).pixels)


def pictures(folder: Path) -> dict[str, np.ndarray]:
    return {path.stem: read(path) for path in sorted(folder.glob("*.png"))}


def db(true: np.ndarray, pixels: np.ndarray) -> float:
    return psnr(as_image(true), as_image(pixels).clip(0, 1))


def white(data: Path) -> None:
    rng = np.random.default_rng(0)
    for sigma in (15, 25, 50):
        rows = []
        for true in pictures(data / "set11").values():
            noisy = degraded(as_image(true), "gaussian_noise", sigma, rng).image
            found = diagnose(noisy, DENOISER)
            answers = (DENOISER.white(noisy, sigma / 255), restore_pixels(noisy, found.steps))
            rows.append([*(db(true, each) for each in answers), abs(255 * found.sigma / sigma - 1)])
        given, blind, error = np.mean(rows, 0)
        print(f"set11, σ {sigma}: given {given:.2f} dB, blind {blind:.2f} dB, σ off by {error:.1%}")


def camera(data: Path) -> None:
    gains = []
    for path in sorted((data / "polyu").glob("*_real.JPG")):
        noisy, true = read(path), read(path.with_name(path.name.replace("_real", "_mean")))
        found = diagnose(noisy, DENOISER)
        gains.append(db(true, restore_pixels(noisy, found.steps)) - db(true, noisy))
        print(f"{path.stem}: {gains[-1]:+.2f} dB. {found.sentence}")
    print(f"polyu: mean {np.mean(gains):+.2f} dB, worst {min(gains):+.2f} dB")
    for name, true in pictures(data / "kodak").items():
        found = diagnose(true, DENOISER)
        after = f"{db(true, restore_pixels(true, found.steps)):.1f} dB" if found.steps else "same"
        print(f"{name}: {after}. {found.sentence}")


def kinds(data: Path) -> None:
    """Levels span each kind's range. One copy of each blur has 1% noise, and the other none."""
    rng = np.random.default_rng(0)
    answers: dict[str, Counter[str]] = {kind: Counter() for kind in (NONE, *KINDS)}

    def judge(pixels: np.ndarray, kind: str, label: str) -> None:
        found = diagnose(pixels, DENOISER)
        answers[kind][found.kind] += 1
        if found.kind != kind:
            print(f"missed {label}: {found.sentence}")

    for name, true in (pictures(data / "set11") | pictures(data / "kodak")).items():
        judge(true, NONE, name)
        for kind, scale in KINDS.items():
            for copy in range(COPIES):
                level = np.exp(rng.uniform(np.log(scale.mild), np.log(scale.heavy)))
                image = degraded(as_image(true), kind, level, rng).image
                if kind in BLURS and copy % 2:
                    image = degraded(image, "gaussian_noise", 2.55, rng).image
                if db(true, pixels := as_pixels(image, true)) < VISIBLE_DB:
                    judge(pixels, kind, f"{name}, copy {copy + 1} with {kind} {level:.2f}")
    for kind, named in answers.items():
        print(f"{kind}: {named[kind]} of {named.total()}, named {dict(named)}")
    right = sum(named[kind] for kind, named in answers.items())
    total = sum(named.total() for named in answers.values())
    print(f"right: {right} of {total}, {right / total:.1%}")


def speed(data: Path) -> None:
    true = read(data / "kodak" / "kodim23.png")
    image = degraded(as_image(true), "gaussian_noise", 25, np.random.default_rng(0)).image
    for name, pixels in (("clean", true), ("σ 25", as_pixels(image, true))):
        for repeats in (2, 14):
            tiled = np.tile(pixels, (repeats, repeats, 1))
            diagnose(pixels, DENOISER)
            start = time.perf_counter()
            diagnose(tiled, DENOISER)
            print(f"{name}, {tiled[..., 0].size / 1e6:.0f} MP: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (white, camera, kinds, speed)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](Path(sys.argv[1]))
