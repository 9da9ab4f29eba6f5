"""Tiny models of every kind and method, trained on synthetic data, and what they answer."""

import csv
import shutil
from dataclasses import replace

import numpy as np
from PIL import Image

import mercek
from ml.core.context import Context
from ml.core.items import Item
from ml.core.modelfile import read_model, write_model

QUICK = {"folds": 2}
TEXTURE = {"method": "paper", "label": "stage", "group": "plot", **QUICK}
RADAR = {"label": "target", "other_label": "soil", **QUICK}

# name: the operation, the folder that it learns from, and its parameters
MODELS = {
    "crops-default": ("crops.train", "photos", {"backbones": "none", "label": "stage", **QUICK}),
    "crops-backbones": ("crops.train", "photos", {"label": "stage", "order": "a,b", **QUICK}),
    "crops-mlp": ("crops.train", "photos", TEXTURE | {"classifier": "mlp", "hidden_units": 3}),
    "crops-knn": ("crops.train", "photos", TEXTURE | {"classifier": "knn", "features": "laws"}),
    "crops-svm": ("crops.train", "photos", TEXTURE | {"classifier": "svm", "features": "glcm"}),
    "crops-colours": ("crops.train", "colours", {"group": "farm"}),
    "wires-focusing": ("wires.train", "scans", RADAR),
    "wires-simulated": ("wires.train", "simulated", {"simulated": 24, **QUICK}),
    "wires-survey": ("wires.survey", "line", {"simulated": 20}),
    "wires-features": ("wires.train", "radargrams", QUICK),
    "wires-paper": ("wires.train", "scans", RADAR | {"method": "paper"}),
    "wires-transfer": ("wires.train", "scans", RADAR | {"method": "transfer"}),
    "soil-multitask": ("soil.train", "scans", {"method": "multitask", **QUICK}),
    "library-match": ("restoration.train", "library", {"repeats": 1}),
    "library-paper": ("restoration.train", "library", {"method": "paper", "repeats": 1}),
    "denoiser": ("restoration.tune", "library", {"steps": 1, "start": "nothing"}),
}
LARGE, PERIOD = 2000, 101


def answers(folder, name, out):
    """What the model of that name makes of its stored inputs, as rows of text or of pixels."""
    model, inputs = folder / name / "model.mercek", folder / name / "inputs"
    operation = read_model(Item.from_path(model)).applied_by
    if operation == "restoration.restore":
        mercek.run(operation, inputs, out=out, model=model, method="neural", sigma=25)
        (restored,) = (out / "restored").iterdir()
        return np.asarray(Image.open(restored), float)[::8, ::8].reshape(6, -1).tolist()
    mercek.run(operation, inputs, out=out, model=model)
    with (out / "predictions.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [{key: value for key, value in row.items() if key != "note"} for row in rows]


def train(name, data, folder):
    operation, source, params = MODELS[name]
    trained = data / f"trained-{name}"
    mercek.run(operation, data / source, out=trained, **params)
    model = read_model(Item.from_path(trained / "model.mercek"))
    arrays = {key: _thinned(array) for key, array in model.arrays.items()}
    if name == "denoiser":  # a new one changes next to nothing, which would pin nothing
        arrays["grey.tail.weight.scale"] *= 40
    asked = {"denoiser": "noisy", "library-paper": "degraded"}.get(name, f"asked-{source}")
    if "recogniser" in model.settings:  # so few scans calibrate it to say a half to everything
        model = replace(model, settings=model.settings | {"temperature": 1.0})
    shutil.copytree(data / asked, folder / name / "inputs")
    whole = operation == "restoration.train" or source in ("colours", "photos", "radargrams")
    write_model(model if whole else replace(model, arrays=arrays), Context(folder / name))


def _thinned(array):
    """A network's large arrays repeat their first values, so that megabytes pack into little."""
    return np.resize(array.ravel()[:PERIOD], array.shape) if array.size > LARGE else array


def write_data(data):
    """Folders to learn from, and for each a folder `asked-NAME` to answer for."""
    from ml.radar.files.exports import write_hdf5
    from ml.radar.generation.scans import labelled_scan
    from ml.radar.generation.settings import PRESETS
    from ml.radar.simulation.output import write_merged
    from tests.colours import as_csv, farms, field
    from tests.ml.radar.recognition.drawn import scan
    from tests.ml.restoration.test_identity import scene

    def at(name):
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        return data / name

    photos, scans = ["file,stage,plot"], ["file,target,soil"]
    easy = replace(PRESETS["benchmark"], objects=("plastic", "metal"))
    for n in range(14):
        asked, odd = "asked-" * (n >= 12), n % 2
        grey = scene(n, 32).astype(float)
        colour = np.stack([grey * (1 - 0.3 * odd), grey, np.roll(grey, n, 0) * 0.6], -1)
        photo = f"2024-0{4 + odd}-{10 + n}.png"
        Image.fromarray(colour.astype(np.uint8)).save(at(f"{asked}photos/{photo}"))
        drawn = scan(0.1 + 0.008 * n, echo=(30, -30)[odd], direct=(900, 1100)[n // 2 % 2], seed=n)
        write_hdf5(at(f"{asked}scans/{n}.out"), replace(drawn, data=drawn.data.round()))
        picture = Image.fromarray((128 + 3 * drawn.data[60:140]).clip(0, 255).astype(np.uint8))
        if not asked:
            picture.save(at(f"radargrams/{('wire', 'stone')[odd]}/{n}.png"))
        if n in (4, 5):
            picture.save(at(f"asked-radargrams/{n}.png"))
        one = labelled_scan(replace(easy, objects=easy.objects[odd : odd + 1]), 5, n)
        coarse = replace(one.scan, data=one.scan.data.astype(np.float16).astype(np.float32))
        if n != 13:
            write_merged(at(f"{asked}simulated/{one.labels.object}/{n}.out"), coarse)
        if not asked:
            photos.append(f"{photo},{'ab'[odd]},plot{n // 4}")
            scans.append(f"{n}.out,{('wire', 'stone')[odd]},{('dry', 'wet')[n // 2 % 2]}")
    at("photos/labels.csv").write_text("\n".join(photos))
    at("scans/labels.csv").write_text("\n".join(scans))
    for name in ("line", "asked-line"):
        shutil.copy(next(data.glob("asked-simulated/*/*")), at(f"{name}/line.out"))
    at("colours/labels.csv").write_text(as_csv(farms()[::3]))
    new = list(field("new", "z", 60, 99, days=260, every=10))
    at("asked-colours/new.csv").write_text(as_csv(new, ["site", "date", "gcc", "rcc"]))
    for n in range(3):
        Image.fromarray(scene(n, 64)).resize((128, 128)).save(at(f"library/{n}.png"))
    mercek.run("restoration.degrade", data / "library/1.png", out=data / "degraded", kind="motion")
    (data / "degraded/result.json").unlink()
    noise = np.random.default_rng(0).normal(0, 10, (48, 48))
    for name, n in (("asked-library/a", 1), ("asked-library/b", 9), ("noisy/a", 2)):
        small = np.asarray(Image.fromarray(scene(n, 64)).resize((48, 48))) + noise
        Image.fromarray(small.clip(0, 255).astype(np.uint8)).save(at(f"{name}.png"))
