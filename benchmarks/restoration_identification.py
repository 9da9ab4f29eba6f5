"""The default and the paper's network on the thesis's protocol, and the default under more damage.

    python -m benchmarks.restoration_identification protocol FOLDER... [--repeats 50] [--method M]
    python -m benchmarks.restoration_identification damage FOLDER...

`damage` makes its copies with scipy and Pillow, and none of Mercek's own code.
"""

import argparse
import io
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, signal

import mercek
from ml.formats.inputs import gather
from ml.restoration.identity.matching import Library, thumbnail
from ml.restoration.identity.protocol import read_reduced


def protocol(folders: list[Path], methods: list[str], repeats: int) -> None:
    for method in methods:
        result = mercek.run("restoration.train", folders, method=method, repeats=repeats)
        scores = ", ".join(f"{name} {value:.1%}" for name, value in result["metrics"].items())
        print(f"{method} (tests {result['split']}): {scores}")
        for table in result["tables"]:
            if table["name"] != "scored":
                print(*table["rows"], sep="\n")


def _picture(values: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(values.clip(0, 255)).astype(np.uint8))


def _jpeg(picture: Image.Image, quality: int) -> Image.Image:
    picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def _copies(x: np.ndarray, rng: np.random.Generator) -> dict[str, Image.Image]:
    def blur(kernel: np.ndarray, mode: str) -> Image.Image:
        return _picture(signal.fftconvolve(x, kernel[..., None] / kernel.sum(), mode, (0, 1)))

    noise, draw = rng.standard_normal(x.shape), rng.random(x.shape)
    down, across, _ = np.indices(x.shape)
    noisy = _picture(x + 25 * noise)
    quarter = (noisy.width // 4, noisy.height // 4)
    return {
        "Gaussian noise, σ 100": _picture(x + 100 * noise),
        "speckle, σ 0.8": _picture(x * (1 + 0.8 * noise)),
        "salt and pepper, 50%": _picture(np.where(draw < 0.5, 255 * (draw < 0.25), x)),
        "periodic, amplitude 60": _picture(x + 60 * np.sin(0.2 * down + 0.13 * across)),
        "motion, 41 px": _picture(ndimage.uniform_filter1d(x, 41, axis=1)),
        "motion, 21 px, borders cropped": blur(np.eye(15), "valid"),
        "defocus, radius 10, black borders": blur(
            np.hypot(*np.indices((21, 21)) - 10) <= 10, "same"
        ),
        "Gaussian blur, σ 6, wrapped": _picture(ndimage.gaussian_filter(x, (6, 6, 0), mode="wrap")),
        "JPEG, quality 5": _jpeg(_picture(x), 5),
        "noise, quarter size, grey, JPEG": _jpeg(noisy.resize(quarter).convert("L"), 40),
    }


def _edited(x: np.ndarray) -> np.ndarray:
    """A near-twin: the middle ninth is upside down."""
    middle = tuple(slice(side // 3, 2 * side // 3) for side in x.shape[:2])
    twin = x.copy()
    twin[middle] = x[middle][::-1]
    return twin


def damage(folders: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        items = gather(folders, ["image"], Path(scratch))[0]
        originals = [np.asarray(read_reduced(item).convert("RGB"), np.float32) for item in items]
    small = [thumbnail(_picture(x)) for x in [*originals, *map(_edited, originals)]]
    plain, twinned = Library(np.array(small[: len(items)])), Library(np.array(small))
    checks: dict[str, Callable[[np.ndarray, int], bool]] = {
        "named": lambda query, n: plain.find(query).found == n,
        "stranger rejected": lambda query, n: plain.find(query, n).found is None,
        "named beside a twin": lambda query, n: twinned.find(query).found == n,
        "rejected with only a twin": lambda query, n: twinned.find(query, n).found is None,
    }
    rng, counts = np.random.default_rng(0), dict[str, np.ndarray]()
    for n, x in enumerate(originals):
        for name, copy in _copies(x, rng).items():
            right = np.array([check(thumbnail(copy), n) for check in checks.values()], int)
            counts[name] = counts.get(name, 0) + right
    print(f"Of {len(items)} pictures:", ", ".join(checks))
    for name, right in counts.items():
        print(f"{name:36}", *right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["protocol", "damage"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument("--method", choices=["match", "paper"])
    arguments = parser.parse_args()
    if arguments.trial == "damage":
        damage(arguments.folders)
    else:
        methods = [arguments.method] if arguments.method else ["match", "paper"]
        protocol(arguments.folders, methods, arguments.repeats)


if __name__ == "__main__":
    main()
