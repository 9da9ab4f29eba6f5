"""restoration.restore: denoising beside BM3D, deconvolution beside scikit-image, and memory.

DATA holds set11, kodak, levin-kernels and ordinary-images. Noise and blur are simulated.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, ImageOps
from scipy.signal import fftconvolve

import mercek
from benchmarks.timing import timed
from benchmarks.warp import measure
from ml.core.context import usable_cores
from ml.core.items import Item
from ml.formats.images import read_image
from ml.restoration.degrading import degraded
from ml.restoration.example import pebbles
from ml.restoration.kernels import blurred, shake_kernel
from ml.restoration.measures import psnr
from ml.restoration.steps import as_image

Pictures = dict[str, np.ndarray]
BALANCES = np.geomspace(0.001, 0.1, 9)
PEER = """
import sys, time, bm3d, numpy
arrays, started = numpy.load(sys.argv[1]), time.perf_counter()
clean = {name: bm3d.bm3d(arrays[name][..., 0], float(sys.argv[2])) for name in arrays}
print(time.perf_counter() - started)
numpy.savez(sys.argv[1], **clean)
"""


def pictures_in(folder: Path) -> Pictures:
    paths = sorted(folder.glob("*.png"))
    return {path.stem: as_image(read_image(Item.from_path(path)).pixels) for path in paths}


def with_noise(pictures: Pictures, sigma: float) -> Pictures:
    rng = np.random.default_rng(0)
    return {name: degraded(x, "gaussian_noise", sigma, rng).image for name, x in pictures.items()}


def mean_psnr(clean: Pictures, restored: Pictures) -> float:
    return float(np.mean([psnr(clean[name], x.clip(0, 1)) for name, x in restored.items()]))


def restore(pictures: Pictures, repeats: int = 1, **params: Any) -> tuple[float, Pictures]:
    """Through float TIFF files. The seconds include reading and writing them."""
    with tempfile.TemporaryDirectory() as given, tempfile.TemporaryDirectory() as out:
        for name, image in pictures.items():
            tifffile.imwrite(Path(given, f"{name}.tif"), image.squeeze())
        seconds, _ = timed(
            lambda: mercek.run("restoration.restore", given, out=out, **params), repeats
        )
        return seconds, {n: tifffile.imread(Path(out, f"restored/{n}.tif")) for n in pictures}


def denoising(arguments: argparse.Namespace) -> None:
    print("| pictures | σ | given, dB | blind, dB |\n|---|---|---|---|")
    for name in ("set11", "kodak"):
        clean = pictures_in(arguments.data / name)
        for sigma in (15, 25, 50):
            noisy = with_noise(clean, sigma)
            given, blind = (mean_psnr(clean, restore(noisy, sigma=s)[1]) for s in (sigma, None))
            print(f"| {name} | {sigma} | {given:.2f} | {blind:.2f} |", flush=True)


def speed(arguments: argparse.Namespace) -> None:
    clean = dict(list(pictures_in(arguments.data / "set11").items())[: arguments.pictures])
    noisy = with_noise(clean, 25)
    megapixels = sum(image.size for image in clean.values()) / 1e6
    runs = {"Mercek": restore(noisy, 5, sigma=25), "Mercek, blind": restore(noisy, 3)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "noisy.npz")
        np.savez(path, allow_pickle=False, **noisy)
        printed = subprocess.check_output([arguments.peer, "-c", PEER, path, str(25 / 255)])
        with np.load(path) as arrays:
            runs["bm3d"] = float(printed), dict(arrays)
    print(f"{megapixels:.2f} megapixels at σ 25, on {usable_cores()} cores, after the imports")
    print("| | dB | s per megapixel | times bm3d's speed |\n|---|---|---|---|")
    for name, (seconds, restored) in runs.items():
        score, ratio = mean_psnr(clean, restored), runs["bm3d"][0] / seconds
        print(f"| {name} | {score:.2f} | {seconds / megapixels:.2f} | {ratio:.0f} |")


def tuned_wiener(clean: np.ndarray, soft: np.ndarray, kernel: np.ndarray) -> float:
    """The PSNR of scikit-image's filter, with the balance that is best for this very picture.

    The picture is padded, and the padding fades into its own periodic blur, as edgetaper does.
    """
    from skimage.restoration import wiener

    pad = 2 * len(kernel)
    padded = np.pad(soft[..., 0], pad, "edge")
    wrapped = fftconvolve(np.pad(padded, len(kernel) // 2, "wrap"), kernel, "valid")
    inside = np.pad(np.ones(soft.shape[:2]), pad, "linear_ramp")
    tapered = inside * padded + (1 - inside) * wrapped
    answers = (wiener(tapered, kernel, b, clip=False)[pad:-pad, pad:-pad] for b in BALANCES)
    return max(psnr(clean, answer.clip(0, 1)) for answer in answers)


def deconvolution(arguments: argparse.Namespace) -> None:
    """Only the part whose blur lies within the picture is kept, so the borders are unknown."""
    whole, rows = pictures_in(arguments.data / "set11"), []
    print("| kernel | blurred | scikit-image | wiener | richardson_lucy | auto | gain |")
    print("|---" * 7 + "|")
    for path in sorted((arguments.data / "levin-kernels").glob("*.csv")):
        kernel = np.loadtxt(path, delimiter=",")
        reach = len(kernel) // 2
        clean = {name: x[reach:-reach, reach:-reach] for name, x in whole.items()}
        valid = {n: fftconvolve(x, kernel[..., None], "valid", (0, 1)) for n, x in whole.items()}
        soft = with_noise(valid, 2.55)
        peer = float(np.mean([tuned_wiener(clean[name], soft[name], kernel) for name in clean]))
        ours = [
            mean_psnr(clean, restore(soft, kernel=path, method=method)[1])
            for method in ("wiener", "richardson_lucy", "auto")
        ]
        rows.append([mean_psnr(clean, soft), peer, *ours, ours[-1] - peer])
        print(f"| {path.stem} |", *(f"{value:.2f} |" for value in rows[-1]), flush=True)
    print("| mean |", *(f"{value:.2f} |" for value in np.mean(rows, 0)))


def write_large(path: Path, dtype: str, kernel: np.ndarray | None, megapixels: float) -> None:
    """A generated scene, repeated, with white noise or with shake."""
    rng, white = np.random.default_rng(0), 1 if dtype == "float32" else np.iinfo(dtype).max
    scene = pebbles(rng, 1000, 1000)
    scene = scene if kernel is None else blurred(scene, kernel)
    scene = degraded(scene, "gaussian_noise", 20 if kernel is None else 2.55, rng).image
    rows = round((megapixels / 1.5) ** 0.5 * 1000)
    padding = [(0, max(side - 1000, 0)) for side in (rows, round(1.5 * rows), 0)]
    pixels = np.pad((white * scene.clip(0, 1)).astype(dtype), padding, "wrap")
    if path.suffix == ".tif":
        tifffile.imwrite(path, pixels, rowsperstrip=64)
    else:
        Image.fromarray(pixels).save(path, quality=95)


def memory(arguments: argparse.Namespace) -> None:
    """Each run is a whole process, with its imports."""
    cases = {
        "jpeg": ("a.jpg", "uint8", False),
        "16-bit": ("a.tif", "uint16", False),
        "16-bit-deconvolved": ("a.tif", "uint16", True),
        "float": ("a.tif", "float32", False),
    }
    kernel = shake_kernel(np.random.default_rng(0), 21)
    print(f"| {arguments.megapixels:g} megapixels | s | CPU s | peak MB |\n|---|---|---|---|")
    for case in arguments.cases or cases:
        name, dtype, shaken = cases[case]
        with tempfile.TemporaryDirectory() as folder:
            path, kernel_path = Path(folder, name), Path(folder, "kernel.csv")
            write_large(path, dtype, kernel if shaken else None, arguments.megapixels)
            np.savetxt(kernel_path, kernel, delimiter=",")
            command = [str(Path(sys.executable).with_name("mercek")), "run", "restoration.restore"]
            command += [str(path), "--out", f"{folder}/out"]
            command += ["--set", f"kernel={kernel_path}"] * shaken
            print(f"| {case} |", *(f"{v:.0f} |" for v in measure(command, usable_cores())))


def files(arguments: argparse.Namespace) -> None:
    """Restore every ordinary file blind, and compare it with how Pillow shows its source."""
    folder = arguments.data / "ordinary-images"
    with tempfile.TemporaryDirectory() as out:
        rows = mercek.run("restoration.restore", folder, out=out)["tables"][0]["rows"]
        right = 0
        for name, restored, _, _, done, *_ in rows:
            paths = folder / name, Path(out, restored)
            old, new = (read_image(Item.from_path(path)) for path in paths)
            with Image.open(paths[0]) as source, Image.open(paths[1]) as written:
                upright = ImageOps.exif_transpose(source).size == written.size
            score = psnr(old.pixels, new.pixels)
            kept = (old.pixels.dtype, old.icc) == (new.pixels.dtype, new.icc)
            right += bool(upright and kept and np.all(old.alpha == new.alpha) and score > 35)
            if done != "left it alone":
                print(f"{name}: {done}; {score:.1f} dB from its source")
    print(f"{right} of {len(rows)} are upright, with their depth, alpha, profile and colours.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for work in (denoising, speed, deconvolution, memory, files):
        parsers[work] = commands.add_parser(work.__name__)
        parsers[work].set_defaults(work=work)
        if work is not memory:
            parsers[work].add_argument("data", type=Path)
    parsers[speed].add_argument("peer", help="a Python that has the bm3d package")
    parsers[speed].add_argument("--pictures", type=int, help="use only the first few")
    parsers[memory].add_argument("cases", nargs="*", help="jpeg, 16-bit, 16-bit-deconvolved, float")
    parsers[memory].add_argument("--megapixels", type=float, default=50)
    arguments = parser.parse_args()
    arguments.work(arguments)


if __name__ == "__main__":
    main()
