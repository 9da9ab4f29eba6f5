"""The paper's method for crops beside a plain Pillow, scikit-image and scikit-learn script.

    python -m benchmarks.crops speed [FOLDER --label stage --group pot] [--photos N]
    python -m benchmarks.crops leakage FOLDER

`speed` gives both the same photos, grid, nesting and cores; without a folder it generates a
season. `leakage` gives meaningless labels to blocks of a photo series, where chance is 25%.
"""

import argparse
import itertools
import resource
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from PIL import Image
from scipy import ndimage
from skimage.exposure import equalize_hist
from skimage.feature import graycomatrix, graycoprops
from sklearn.compose import ColumnTransformer
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from benchmarks.timing import timed
from ml.core.catalogue import find_operation
from ml.core.context import Context, usable_cores
from ml.core.items import Item
from ml.core.runner import execute
from ml.crops import example, texture
from ml.formats.inputs import gather
from ml.learning.labelled import labelled


def mercek(name: str, items: Sequence[Item], scratch: Path, **values: Any) -> tuple[Any, Path]:
    """Run an operation with no cache, by the paper's method. Returns its result and its folder."""
    operation, out = find_operation(name), Path(tempfile.mkdtemp(dir=scratch))
    values |= {"method": "paper"} if operation.methods else {}
    return execute(operation, items, operation.validate(values), Context(out)), out


def plain_features(path: Path) -> list[float]:
    small = Image.open(path).convert("L").resize((64, 64), Image.Resampling.BICUBIC)
    grey = np.rint(255 * equalize_hist(np.asarray(small)))
    matrix = graycomatrix(grey.astype(np.uint8) // 32, [1], [0], levels=8, normed=True)
    features = [graycoprops(matrix, name)[0, 0] for name in texture.GLCM_FEATURES]
    energy = {
        a + b: ndimage.uniform_filter(np.abs(ndimage.convolve(grey, np.outer(u, v))), 15).mean()
        for (a, u), (b, v) in itertools.product(texture.LAWS_VECTORS.items(), repeat=2)
        if a + b != "L5L5"
    }
    return features + [(energy[n] + energy[n[2:] + n[:2]]) / 2 for n in texture.LAWS_FEATURES]


def plain_table(items: Sequence[Item]) -> np.ndarray:
    jobs = (delayed(plain_features)(item.path) for item in items)
    return np.array(Parallel(usable_cores(), prefer="threads")(jobs))


def plain_train(items: Sequence[Item], y: np.ndarray, groups: np.ndarray) -> tuple[float, Any]:
    """The same nested search, with scikit-learn's usual mini-batch MLP, which is less work."""
    x = plain_table(items)
    mlp = MLPClassifier(
        activation="logistic", solver="sgd", learning_rate_init=0.9, momentum=0.4, random_state=0
    )
    kernels = [
        SVC(C=1e4, gamma=0.5),
        SVC(C=1e4, kernel="poly", degree=2, gamma=1, coef0=1),
        SVC(C=1e4, kernel="poly", degree=2, gamma=1),
        SVC(C=1e4, kernel=lambda a, b: laplacian_kernel(a, b, gamma=1)),
    ]
    scalers = [
        ColumnTransformer([("scale", MinMaxScaler(), part)]) for part in (slice(7), slice(7, 16))
    ]
    grid = [
        {"features": scalers, "model": [mlp], "model__hidden_layer_sizes": range(5, 51, 5)},
        {
            "features": scalers,
            "model": [KNeighborsClassifier()],
            "model__n_neighbors": range(1, 21),
        },
        {"features": scalers, "model": kernels},
    ]

    def search(rows: np.ndarray, folds: int) -> Any:
        pipeline = Pipeline([("features", scalers[0]), ("model", mlp)])
        searcher = GridSearchCV(pipeline, grid, cv=StratifiedGroupKFold(folds), n_jobs=-1)
        return searcher.fit(x[rows], y[rows], groups=groups[rows])

    folds = StratifiedGroupKFold(5).split(x, y, groups)
    right = sum(np.sum(search(train, 3).predict(x[test]) == y[test]) for train, test in folds)
    return right / len(y), search(np.arange(len(y)), 5)


def speed(options: argparse.Namespace, scratch: Path) -> None:
    folder, columns = options.folder, {"label": options.label, "group": options.group}
    if folder is None:
        folder, columns = scratch / "season", {"label": "stage", "group": "plot"}
        visits = 16 if options.photos < 1000 else 100
        example.generate(folder, max(5, options.photos // visits), visits)
    data = labelled(gather([folder], ["image"], scratch)[0], **columns)
    items = data.items
    mercek("crops.train", items[:40], scratch, label=columns["label"])  # compiles the kernels

    train_s, (result, out) = timed(lambda: mercek("crops.train", items, scratch, **columns))
    model = Item.from_path(out / "model.mercek")
    predict_s, _ = timed(lambda: mercek("crops.predict", items, scratch, model=model))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(items)} photos, {usable_cores()} cores; Mercek's peak memory {peak_mb:.0f} MB")
    accuracy = result["metrics"]["accuracy"]
    print(f"Mercek  train {train_s:7.2f} s  predict {predict_s:6.2f} s  {accuracy:.1%}", flush=True)
    if options.no_peer:
        return
    groups = np.arange(len(items)) if data.groups is None else data.groups
    peer_train_s, (accuracy, peer) = timed(lambda: plain_train(items, data.truth, groups))
    peer_predict_s, _ = timed(lambda: peer.predict(plain_table(items)))
    print(f"plain   train {peer_train_s:7.2f} s  predict {peer_predict_s:6.2f} s  {accuracy:.1%}")
    print(
        f"ratio   train {peer_train_s / train_s:7.1f}    predict {peer_predict_s / predict_s:6.1f}"
    )


LABELLINGS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "balanced": lambda rng, blocks: rng.permutation(np.arange(blocks) % 4),
    "independent": lambda rng, blocks: rng.integers(4, size=blocks),
}


def leakage(options: argparse.Namespace, scratch: Path) -> None:
    frames = sorted(gather([options.folder], ["image"], scratch)[0], key=lambda item: item.name)
    for (name, draw), split in itertools.product(LABELLINGS.items(), ("honest", "random")):
        scores = []
        for seed in range(options.labellings):
            labels = np.repeat(draw(np.random.default_rng(seed), -(-len(frames) // 6)), 6)
            items = [
                replace(frame, columns={"label": str(label)})
                for frame, label in zip(frames, labels, strict=False)
            ]
            result, _ = mercek("crops.train", items, scratch, split=split)
            scores.append(result["metrics"]["accuracy"])
        print(f"{name} labels, {split} split: mean {np.mean(scores):.1%}, most {max(scores):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=("speed", "leakage"))
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--label", default="")
    parser.add_argument("--group", default="")
    parser.add_argument("--photos", type=int, default=96, help="how many to generate")
    parser.add_argument("--no-peer", action="store_true", help="time Mercek alone")
    parser.add_argument("--labellings", type=int, default=20)
    options = parser.parse_args()
    if options.what == "leakage" and options.folder is None:
        parser.error("leakage needs the folder of a dated photo series")
    warnings.simplefilter("ignore")  # the peer's MLPs warn at every epoch limit
    with tempfile.TemporaryDirectory() as scratch:
        (speed if options.what == "speed" else leakage)(options, Path(scratch))
