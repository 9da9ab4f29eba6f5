"""Blind deblurring through the diagnosis, and how often the blur is named right.

python -m benchmarks.restoration_blur DATA [motion] [defocus] [gaussian] [shake] [kinds] [speed]

DATA holds set11/, kodak/ and levin-kernels/. The blur is simulated and seeded, with reflected
borders and 8 bits. Levin's kernels were recorded from real hand shake.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.restoration_diagnosis import BLURS, DENOISER, VISIBLE_DB, db, pictures
from ml.restoration.blur.finding import find_blur
from ml.restoration.damage import KINDS
from ml.restoration.deconvolution.step import to_linear, to_srgb
from ml.restoration.degrading import degraded
from ml.restoration.diagnosis import NONE, diagnose
from ml.restoration.kernels import blurred, motion_kernel
from ml.restoration.steps import as_image
from ml.restoration.tiles import as_pixels, restore_pixels

NOISE = 2.55  # of 255
SHIFT_PX, RIM_PX = 8, 16

Case = tuple[str, np.ndarray, np.ndarray]  # a label, the true pixels and the blurred ones


def originals(data: Path) -> dict[str, np.ndarray]:
    return pictures(data / "set11") | pictures(data / "kodak")


def stored(image: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    return as_pixels(degraded(image, "gaussian_noise", noise, rng).image, np.zeros(1, np.uint8))


def aligned_db(true: np.ndarray, pixels: np.ndarray) -> float:
    """At the best whole-pixel shift, since a kernel's position cannot be known."""
    inner = as_image(true)[RIM_PX:-RIM_PX, RIM_PX:-RIM_PX]
    spare = RIM_PX - SHIFT_PX
    errors = cv2.matchTemplate(as_image(pixels)[spare:-spare, spare:-spare], inner, cv2.TM_SQDIFF)
    return float(-10 * np.log10(errors.min() / inner.size))


def plain_cases(data: Path, kind: str) -> Iterator[Case]:
    """The kind's range of levels, evenly, dealt among the pictures."""
    rng, trues = np.random.default_rng(0), originals(data)
    levels = rng.permutation(np.linspace(KINDS[kind].mild, KINDS[kind].heavy, len(trues)))
    for (name, true), level in zip(trues.items(), levels, strict=True):
        soft = degraded(as_image(true), kind, level, rng).image
        yield f"{name}, {level:.1f} px", true, stored(soft, NOISE, rng)


def shake_cases(data: Path, noise: float) -> Iterator[Case]:
    rng, paths = np.random.default_rng(0), sorted((data / "levin-kernels").glob("*.csv"))
    for number, (name, true) in enumerate(originals(data).items()):
        path, quality = paths[(number + 2 * bool(noise)) % len(paths)], int(rng.integers(85, 96))
        soft = to_srgb(blurred(to_linear(as_image(true)), np.loadtxt(path, delimiter=",")))
        settings = [cv2.IMWRITE_JPEG_QUALITY, quality]
        _, file = cv2.imencode(".jpg", stored(soft, noise, rng)[..., ::-1], settings)
        pixels = np.atleast_3d(np.asarray(cv2.imdecode(file, cv2.IMREAD_UNCHANGED)))[..., ::-1]
        yield f"{name}, {path.stem}, quality {quality}", true, np.ascontiguousarray(pixels)


def gains(title: str, cases: Iterator[Case], aligned: bool = False) -> None:
    score, gained = aligned_db if aligned else db, []
    for label, true, pixels in cases:
        found = diagnose(pixels, DENOISER)
        gained.append(score(true, restore_pixels(pixels, found.steps)) - score(true, pixels))
        print(f"  {label}: {gained[-1]:+.2f} dB. {found.sentence}", flush=True)
    print(f"{title}: mean {np.mean(gained):+.2f} dB, worst {min(gained):+.2f} dB")


def motion(data: Path) -> None:
    gains("motion", plain_cases(data, "motion"))


def defocus(data: Path) -> None:
    gains("defocus", plain_cases(data, "defocus"))


def gaussian(data: Path) -> None:
    gains("Gaussian blur", plain_cases(data, "gaussian_blur"))


def shake(data: Path) -> None:
    for noise in (0, NOISE):
        gains(f"shake, noise of σ {noise}", shake_cases(data, noise), aligned=True)


def kinds(data: Path) -> None:
    rng = np.random.default_rng(1)
    answers: dict[str, Counter[str]] = {kind: Counter() for kind in (NONE, *BLURS)}
    for true in originals(data).values():
        answers[NONE][diagnose(true, DENOISER).kind] += 1
        for kind in BLURS:
            for noise in (0, NOISE):
                level = rng.uniform(KINDS[kind].mild, KINDS[kind].heavy)
                pixels = stored(degraded(as_image(true), kind, level, rng).image, noise, rng)
                if db(true, pixels) < VISIBLE_DB:
                    answers[kind][diagnose(pixels, DENOISER).kind] += 1
    for kind, named in answers.items():
        print(f"{kind}: {named[kind]} of {named.total()}, named {dict(named)}")


def speed(data: Path) -> None:
    true = pictures(data / "kodak")["kodim05"]
    moved = stored(blurred(as_image(true), motion_kernel(15, 30)), NOISE, np.random.default_rng(0))
    shaken = next(pixels for label, _, pixels in shake_cases(data, NOISE) if "kodim05" in label)
    large = np.tile(true, (14, 9, 1))
    cases = {"sharp": true, "sharp, 50 MP": large, "motion": moved, "shake": shaken}
    for name, pixels in cases.items():
        start = time.process_time()
        find_blur(pixels, NOISE / 255, DENOISER)
        print(f"{name}: {time.process_time() - start:.3f} s of processor time")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (motion, defocus, gaussian, shake, kinds, speed)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](Path(sys.argv[1]))
