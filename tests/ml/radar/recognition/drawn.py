"""Scans drawn from a formula, and a recogniser simple enough that its answers are known."""

import csv
import json
from dataclasses import dataclass

import numpy as np

import mercek
from ml.core.context import Context
from ml.radar.files.exports import write_hdf5
from ml.radar.files.line import Line
from ml.radar.recognition.coverage import coverage_of
from ml.radar.recognition.method import Answers
from ml.radar.recognition.stored import Trained, save

DIRECT_NS, APEX_NS, VELOCITY = 1.2, 4.0, 0.1


def ricker(ns, mhz):
    phase = (np.pi * mhz / 1000 * ns) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


def scan(*at_m, traces=30, samples=200, dt_ns=0.04, step_m=0.01, mhz=1500, late_ns=0, **more):
    """A direct wave, and an echo under each of `at_m`, counted from the first trace."""
    direct, echo, noise = more.pop("direct", 1000), more.pop("echo", 30), more.pop("noise", 1)
    ns, metres = dt_ns * np.arange(samples)[:, None] - late_ns, step_m * np.arange(traces)
    data = direct * ricker(ns - DIRECT_NS, mhz) * np.ones(traces)
    for x_m in at_m:
        arrival_ns = DIRECT_NS + np.hypot(APEX_NS - DIRECT_NS, 2 * (metres - x_m) / VELOCITY)
        data += echo * np.exp(-(((metres - x_m) / 0.05) ** 2)) * ricker(ns - arrival_ns, mhz)
    data += noise * np.random.default_rng(more.pop("seed", 0)).standard_normal(data.shape)
    return Line(np.float32(data), dt_ns, step_m, **more)


def training_scans():
    return [scan(0.08 + 0.01 * n, direct=900 + 20 * n, seed=n + 1) for n in range(12)]


@dataclass
class Strongest:
    """Of the second class if an echo passes 15, or with `by="direct"` if the peak passes 1,000."""

    kind: str = "strongest"
    by: str = "echo"
    places: bool = True
    detects: bool = False
    description = "The strongest echo."

    @property
    def settings(self):
        return dict(vars(self))

    @property
    def arrays(self):
        return {}

    def _one(self, line):
        echoes = line.data[60:]
        row, column = np.unravel_index(echoes.argmax(), echoes.shape)
        logit = echoes.max() - 15 if self.by == "echo" else (line.data.max(0).mean() - 1000) / 10
        place = [line.positions[column], line.times_ns[60 + row], 0.14]
        return [0, logit], *(place if self.places else [np.nan] * 3)

    def answer(self, scans):
        return Answers(
            *map(np.array, zip(*map(self._one, scans), strict=True)), np.full(len(scans), "")
        )

    def detect(self, line):
        if not self.detects:
            return None
        logits = np.array([[0, 3.0], [3.0, 0], [0.5, 0]])
        return Answers(
            logits, np.array([1.5, 0.5, 1.0]), np.full(3, 4.0), np.full(3, 0.2), np.full(3, "")
        )


def load(settings, arrays):
    return Strongest(**settings)


def trained(recogniser=None, **changes):
    usual = {"classes": ["stone", "wire"], "target": "wire", "temperature": 1.0}
    usual["coverage"] = coverage_of(training_scans())
    return Trained(recogniser or Strongest(), **usual | changes)


def model_file(folder, model=None, study="wires"):
    folder.mkdir(exist_ok=True)
    save(model or trained(), study, Context(folder))
    return folder / "model.mercek"


def predicted(folder, lines, model=None, study="wires", **params):
    """Run the operation on `lines`, by name, and on whatever `folder/in` already holds."""
    (folder / "in").mkdir(exist_ok=True)
    for name, line in lines.items():
        write_hdf5(folder / "in" / name, line)
    file = model_file(folder / "model", model, study)
    result = mercek.run(f"{study}.predict", folder / "in", model=file, out=folder / "out", **params)
    tables = {
        path.stem: list(csv.DictReader(path.read_text("utf-8").splitlines()))
        for path in (folder / "out").glob("*.csv")
    }
    words = json.dumps([result["summary"], result["notes"], tables]).lower()
    assert "clear" not in words and "safe" not in words
    return result, tables
