"""The accuracy of the wire and soil methods.

python -m benchmarks.wires table --train FOLDER --test FOLDER
python -m benchmarks.wires table --train FOLDER --test FOLDER benchmark:2000 --keep FOLDER
python -m benchmarks.wires table --train thesis:360 --test thesis:240 --keep FOLDER
python -m benchmarks.wires pictures FOLDER
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ml.core.context import Context, usable_cores
from ml.core.items import Item
from ml.core.runner import write_csv
from ml.core.threads import thread_limit
from ml.formats.inputs import gather
from ml.learning.splits import Fold
from ml.radar.files.line import Line
from ml.radar.generation.operation import generate
from ml.radar.generation.params import GenerateParams
from ml.radar.recognition import methods
from ml.radar.recognition.breakdown import median_error
from ml.radar.recognition.dataset import Dataset, metres, read_dataset
from ml.radar.recognition.explain import resized
from ml.radar.recognition.method import Examples
from ml.radar.recognition.pictures import COMMON_PX, common, standardised
from ml.radar.recognition.train_params import TrainParams
from ml.radar.recognition.validation import validation_folds

METHODS: dict[str, dict[str, Any]] = {
    "paper": {"method": "paper"},
    "transfer": {"method": "transfer"},
    "multitask": {"method": "multitask"},
    "unsimulated": {"method": "default", "simulated": 0},
    "default": {"method": "default"},
}
# Far from the small seeds that people, and the default method, generate with.
TRAIN_SEED, TEST_SEED = 20_180_001, 20_180_002


def _unwatched(share: float, losses: dict[str, float]) -> None:
    """A benchmark draws no curves."""


def _items(source: str, seed: int, context: Context) -> list[Item]:
    """From a folder, or from PRESET:COUNT scans, which are generated once."""
    folder = Path(source)
    if not folder.is_dir():
        preset, _, count = source.rpartition(":")
        if not (preset and count.isdigit()):
            raise SystemExit(f"{source} is neither a folder nor PRESET:COUNT.")
        folder = context.out / f"{preset}-{count}-seed-{seed}"
        if not (folder / "labels.csv").exists():  # which is written last
            print(f"Generating {folder} ...", flush=True)
            folder.mkdir(exist_ok=True)
            params = GenerateParams.model_validate({"preset": preset, "count": count, "seed": seed})
            (labels,) = generate(params, replace(context, out=folder)).tables
            write_csv(labels, folder / "labels.csv")
    return gather([folder], ["radar", "image"], context.out)[0]


def _spread(values: Sequence[float]) -> str:
    mean = f"{np.mean(values):.1%}"
    return f"{mean} ± {np.std(values, ddof=1):.1%}" if len(values) > 1 else mean


def table(options: argparse.Namespace, context: Context) -> None:
    items = [_items(options.train, TRAIN_SEED, context)]
    items += [_items(source, TEST_SEED, context) for source in options.test]
    tests = "".join(f" on {len(part):,} scans | median depth error |" for part in items[1:])
    print(f"Trained on {len(items[0]):,} scans.\n\n| task | method |{tests} preparing | a fit |")
    print("|---" * (2 + 2 * len(items)) + "|", flush=True)
    for study in options.tasks:
        train, *test = (read_dataset(part, TrainParams(), study, context) for part in items)
        for name in options.methods:
            cells = _row(TrainParams(**METHODS[name]), train.examples, test, options.seeds, context)
            print(f"| {' | '.join([study, name, *cells])} |", flush=True)


def _row(
    params: TrainParams,
    examples: Examples,
    tests: Sequence[Dataset],
    seeds: Sequence[int],
    context: Context,
) -> list[str]:
    started = time.perf_counter()
    learner = methods.prepare(params.method, examples, params, context)
    prepared = time.perf_counter()
    if notes := getattr(learner, "notes", ()):
        raise SystemExit(" ".join(notes))
    fitted = [learner.fit(np.arange(len(examples.scans)), seed, _unwatched) for seed in seeds]
    seconds = prepared - started, (time.perf_counter() - prepared) / len(seeds)
    cells = []
    for test in tests:
        truth = np.array(test.labels.classes)[test.labels.truth]
        depths = metres(test.labels.items, "depth_m")[0]
        answers = [recogniser.answer(test.examples.scans) for recogniser in fitted]
        given = [np.array(examples.classes)[each.logits.argmax(axis=1)] for each in answers]
        errors = [median_error(each.depth_m, depths) for each in answers]
        known = [error for error in errors if error is not None]
        cells.append(_spread([float(np.mean(each == truth)) for each in given]))
        cells.append(f"{1000 * np.mean(known):.1f} mm" if known else "")
    return cells + [f"{time_s:.0f} s" for time_s in seconds]


Classify = Callable[[Fold, int], np.ndarray]


def _default(examples: Examples, context: Context) -> Classify:
    learner = methods.prepare("default", examples, TrainParams(), context)
    if notes := getattr(learner, "notes", ()):
        raise SystemExit(" ".join(notes))

    def classify(fold: Fold, seed: int) -> np.ndarray:
        recogniser = learner.fit(fold.train, seed, _unwatched)
        return recogniser.answer([examples.scans[row] for row in fold.test]).logits.argmax(axis=1)

    return classify


def _hog_svm(examples: Examples) -> Classify:
    """On the same shrunken pictures and their mirror images. Each fold chooses the cell size,
    the kernel and C on its own training rows."""
    from skimage.feature import hog
    from sklearn.metrics.pairwise import euclidean_distances
    from sklearn.svm import SVC

    upright = [standardised(common(scan)) for scan in examples.scans]
    both, kernels = [*upright, *(picture[:, ::-1] for picture in upright)], []
    for cells in (13, 8, 4):
        size = (COMMON_PX // cells,) * 2
        x = np.array([hog(picture, 9, size, (2, 2)) for picture in both])
        squares = euclidean_distances(x, squared=True)
        kernels += [x @ x.T / np.median(squares)]
        kernels += [np.exp(-width * squares / np.median(squares)) for width in (0.5, 2)]
    settings = [(kernel, c) for kernel in kernels for c in (0.3, 3, 30)]

    def predict(kernel: np.ndarray, c: float, fold: Fold) -> np.ndarray:
        rows = np.concatenate([fold.train, fold.train + len(upright)])
        svm = SVC(C=c, kernel="precomputed")
        svm.fit(kernel[np.ix_(rows, rows)], examples.truth[rows % len(upright)])
        return svm.predict(kernel[np.ix_(fold.test, rows)])

    def classify(fold: Fold, seed: int) -> np.ndarray:
        inner = validation_folds(examples, fold.train, 3, seed)
        hits = [
            sum(np.sum(predict(*setting, part) == examples.truth[part.test]) for part in inner)
            for setting in settings
        ]
        return predict(*settings[np.argmax(hits)], fold)

    return classify


def _at_random_sizes(scans: Sequence[Line]) -> list[Line]:
    sizes = np.random.default_rng(0).integers(2 * COMMON_PX, 6 * COMMON_PX, (len(scans), 2))
    pairs = zip(scans, sizes.tolist(), strict=True)
    return [replace(scan, data=resized(scan.data, tuple(size))) for scan, size in pairs]


def pictures(options: argparse.Namespace, context: Context) -> None:
    items = _items(options.folder, 0, context)
    params = [TrainParams(group=options.group, seed=seed) for seed in options.seeds]
    datasets = [read_dataset(items, each, "wires", context) for each in params]
    examples = datasets[0].examples
    rivals: dict[str, Callable[[], Classify]] = {
        "HOG + SVM": lambda: _hog_svm(examples),
        "default": lambda: _default(examples, context),
        "default, every picture stretched to a random size": lambda: _default(
            replace(examples, scans=_at_random_sizes(examples.scans)), context
        ),
    }
    print(f"{len(items):,} pictures, grouped by {options.group}; each seed deals five folds.\n")
    print("| method | accuracy | each seed |\n|---|---|---|", flush=True)
    for name, ready in rivals.items():
        classify, accuracies = ready(), []
        for seed, dataset in zip(options.seeds, datasets, strict=True):
            right = [classify(f, seed) == examples.truth[f.test] for f in dataset.split.folds]
            accuracies.append(float(np.concatenate(right).mean()))
        each = " ".join(f"{100 * accuracy:.1f}" for accuracy in accuracies)
        print(f"| {name} | {_spread(accuracies)} | {each} |", flush=True)


def main() -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    shared.add_argument("--threads", type=int, default=usable_cores())
    shared.add_argument("--keep", type=Path, help="a folder for generated scans and features")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    first = commands.add_parser("table", parents=[shared], help="every method, over seeds")
    first.add_argument("--train", required=True, help="a labelled folder, or PRESET:COUNT")
    first.add_argument("--test", nargs="+", required=True, help="one or more of the same")
    first.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    first.add_argument("--tasks", nargs="+", choices=("wires", "soil"), default=["wires", "soil"])
    first.set_defaults(run=table)
    second = commands.add_parser("pictures", parents=[shared], help="the default and HOG + SVM")
    second.add_argument("folder")
    second.add_argument("--group", default="duplicate_group")
    second.set_defaults(run=pictures)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, thread_limit(options.threads):
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        options.run(options, Context(folder, options.threads, folder / "cache"))


if __name__ == "__main__":
    main()
