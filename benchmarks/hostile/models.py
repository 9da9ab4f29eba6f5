"""A model of each method, trained here on generated data, and a prediction with it."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

import mercek
from benchmarks.hostile.files import PIXELS
from benchmarks.hostile.sample import Sample, operate
from mercek.comparing import compare
from ml.core.items import Item
from ml.core.runner import MODEL_NAME
from ml.crops import example
from tests import colours


def _trained(name: str, trainer: str, inputs: Any, user: str, new: Any, **params: Any) -> Sample:
    out = Path(inputs[0] if isinstance(inputs, list) else inputs).parent.parent / name
    mercek.run(trainer, inputs, out=out, **params)
    content = (out / MODEL_NAME).read_bytes()
    return Sample({f"{name}.mercek": content}, lambda item: operate(user, new, model=item.path))


def _photos(folder: Path) -> list[Path]:
    example.generate(folder / "season", plots=3, visits=8)
    return sorted((folder / "season").glob("*.jpg"))


def models(folder: Path) -> Iterator[Sample]:
    """Those that need no torch."""
    photos = _photos(folder)
    labelled = [*photos, folder / "season/labels.csv"]
    uses = "crops.train", labelled, "crops.predict", photos[:2]
    yield _trained("crops", *uses, group="plot", backbones="none")
    for classifier in ("knn", "svm", "mlp"):
        settings = {"method": "paper", "features": "glcm", "classifier": classifier}
        yield _trained(classifier, *uses, group="plot", **settings)
    table = folder / "season/colours.csv"
    table.write_text(colours.as_csv(colours.farms()[:336:2]))
    yield _trained("colours", "crops.train", table, "crops.predict", table, group="farm")

    def compared(item: Item) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            compare([str(item.path), str(folder / "crops")], items=5, as_json=False)

    stored = {name: (folder / "knn" / name).read_bytes() for name in ("result.json", "scored.csv")}
    yield Sample(stored, compared)


def networks(folder: Path) -> Iterator[Sample]:
    photos = _photos(folder)
    copies = folder / "copies"
    mercek.run("restoration.degrade", photos[0], kind="gaussian_noise", out=copies)
    uses: Any = "restoration.train", photos[:3], "restoration.identify", copies
    yield _trained("library", *uses, repeats=1)
    yield _trained("coded", *uses, repeats=1, method="paper", hidden_units=2)
    small = folder / "small.png"
    Image.fromarray(PIXELS).save(small)
    yield _trained(
        "denoiser", "restoration.tune", photos[:6], "restoration.restore", small, steps=10
    )
    scans = folder / "lines/scans"
    mercek.run("radar.generate", count=16, material="metal", out=scans)
    scan = min(scans.rglob("*.out"))
    uses = "wires.train", scans, "wires.predict", scan
    yield _trained("wires", *uses, folds=2, simulated=0)
    yield _trained("taught", *uses, folds=2, simulated=40)
    yield _trained("thesis", *uses, folds=2, method="paper")
