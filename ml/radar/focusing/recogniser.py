"""A trained focusing model: its answers for scans, and its finds along lines of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, Field

from ml.core import limits
from ml.core.result import Figure
from ml.core.threads import thread_limit
from ml.learning.loop import arrays_of, load_arrays
from ml.radar.files.line import Line
from ml.radar.focusing import figures
from ml.radar.focusing.hyperbolas import Focus, Hyperbolas, find_hyperbolas
from ml.radar.focusing.kernels import PERIOD
from ml.radar.focusing.lessons import NEAR_WAVES
from ml.radar.focusing.net import KINDS, MEASURES, Net, Reading
from ml.radar.recognition.method import NO_OBJECT, Answers
from ml.radar.recognition.windows import window, window_starts

_SCANS_AT_ONCE = 128
_LEAST_OBJECT = 0.05  # the chance of being an object, under which an echo is not listed
_METAL = "An echo looks like that of metal, which the model was not trained to seek."
_SEVERAL = "It seems to hold several objects, and the answer is for one of them."


class Settings(BaseModel, extra="forbid"):
    kind: Literal["focusing"] = "focusing"
    focus: Focus
    classes: int = Field(ge=2, le=limits.CLASSES)
    sought: Literal["plastic", "metal"] | None  # by the simulation, if there was one
    description: str


@dataclass(frozen=True)
class Focusing:
    about: Settings
    net: Net

    @property
    def settings(self) -> dict[str, Any]:
        return self.about.model_dump()

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return arrays_of(self.net)

    @property
    def description(self) -> str:
        return self.about.description

    @property
    def knows_empty(self) -> bool:
        """Simulation shows it empty ground, which it names like the objects that are not sought."""
        return self.about.sought is not None

    @thread_limit(1)
    def answer(self, scans: Sequence[Line]) -> Answers:
        parts = []
        for first in range(0, len(scans), _SCANS_AT_ONCE):
            some = scans[first : first + _SCANS_AT_ONCE]
            found, reading = self._read(some)
            logits, leading = self.net.pooled(reading, torch.from_numpy(found.facts))
            chosen = np.arange(len(some)), leading.numpy()
            places = [place[chosen] for place in self._places(some, found, reading)]
            remarks = np.full(len(some), "")
            if self.about.sought:
                empty = _object_chance(reading)[chosen] < 0.5
                places = [np.where(empty, np.nan, place) for place in places]
                remarks = np.where(empty, NO_OBJECT, self._scan_remarks(found, reading))
            parts.append(Answers(logits.detach().numpy(), places[0], places[1], places[2], remarks))
        return Answers.joined(parts)

    @thread_limit(1)
    def detect(self, line: Line) -> Answers | None:
        """Every object along the line, from the middles of windows like the training scans."""
        if not self.about.sought:
            return None
        focus, traces = self.about.focus, line.data.shape[1]
        width, step = min(focus.traces, traces), line.step_m or 1
        starts = window_starts(traces, width, overlap=2)
        count = len(starts)
        # Each window answers up to half way to the next, and a little beyond, to lose nothing.
        edges = np.r_[-np.inf, (starts[1:] + starts[:-1] + width) / 2, np.inf]
        margin = NEAR_WAVES / focus.step_waves / 2
        parts, chances = [], []
        for first in range(0, count, _SCANS_AT_ONCE):
            part = np.arange(first, min(first + _SCANS_AT_ONCE, count))
            windows = [window(line, at, width) for at in starts[part]]
            found, reading = self._read(windows)
            trace, chance = starts[part, None] + found.apex[..., 0], _object_chance(reading)
            own = (trace > edges[part, None] - margin) & (trace < edges[part + 1, None] + margin)
            kept = own & (chance > _LEAST_OBJECT)
            logits = self.net.names(reading, torch.from_numpy(found.facts))[0].detach().numpy()
            places = self._places(windows, found, reading)
            remarks = np.where(self._stray_metal(reading), _METAL, "")
            parts.append(Answers(*(each[kept] for each in (logits, *places, remarks))))
            chances.append(chance[kept])
        finds = Answers.joined(parts)
        reach = NEAR_WAVES / focus.step_waves * step, focus.period_ns
        rows = _distinct(finds, np.concatenate(chances), *reach)
        return Answers(*(part[rows] for part in finds))

    def explain(self, scan: Line) -> list[Figure]:
        return figures.explained(self.net, self.about.focus, scan)

    def _stray_metal(self, reading: Reading) -> np.ndarray:
        metal = reading.kinds.softmax(-1)[..., KINDS.index("metal")].numpy() > 0.5
        return metal & (self.about.sought != "metal")

    def _scan_remarks(self, found: Hyperbolas, reading: Reading) -> np.ndarray:
        objects = _object_chance(reading) > 0.9
        counts = [
            len(np.unique(a[sure], axis=0)) for a, sure in zip(found.apex, objects, strict=True)
        ]
        several = np.where(np.array(counts) > 1, _SEVERAL, "")
        return np.where(self._stray_metal(reading).any(axis=1), _METAL, several)

    @torch.no_grad()
    def _read(self, scans: Sequence[Line]) -> tuple[Hyperbolas, Reading]:
        each = [find_hyperbolas(scan.data, scan.dt_ns, self.about.focus) for scan in scans]
        found = Hyperbolas.of_scans(each)
        return found, self.net.reader.both_ways(*map(torch.from_numpy, (found.flat, found.facts)))

    def _places(
        self, scans: Sequence[Line], found: Hyperbolas, reading: Reading
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Position, time and depth, each (scans, hyperbolas). Only simulation teaches depth."""
        focus, trace, depth_m = self.about.focus, found.apex[..., 0], np.nan * found.time_ns
        if self.about.sought:
            shift, depth, *_ = np.moveaxis(reading.measures.numpy() / [*MEASURES.values()], -1, 0)
            trace = trace + shift / focus.step_waves
            depth_m = (depth * np.maximum(found.apex[..., 1] / PERIOD, 1) * focus.wave_m).clip(0)
        axes = np.array([(scan.start_m, scan.step_m or 1, scan.start_ns) for scan in scans])
        start_m, step, start_ns = axes.T[..., None]
        return start_m + step * trace, start_ns + found.time_ns, depth_m


def _object_chance(reading: Reading) -> np.ndarray:
    return 1 - reading.kinds.softmax(-1)[..., 0].numpy()


def _distinct(finds: Answers, chances: np.ndarray, along: float, within_ns: float) -> np.ndarray:
    """The rows that have no surer find beside them, in order along the line."""
    order = np.argsort(finds.x_m, kind="stable")
    x, time_ns, rank = finds.x_m[order], finds.time_ns[order], chances[order].argsort().argsort()
    spans = zip(np.searchsorted(x, x - along), np.searchsorted(x, x + along), strict=True)
    surest = [
        rank[i] == rank[low:high][np.abs(time_ns[low:high] - time_ns[i]) < within_ns].max()
        for i, (low, high) in enumerate(spans)
    ]
    return order[np.array(surest, bool)]


def load(settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Focusing:
    about = Settings.model_validate(settings)
    net = Net(about.classes, about.sought)
    load_arrays(net, arrays)
    return Focusing(about, net)
