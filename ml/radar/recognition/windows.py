"""Searching a line that is longer than a model's training scans."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ml.radar.files.line import Line
from ml.radar.recognition.method import Answers
from ml.radar.recognition.stored import Trained

Progress = Callable[[float], None]

CANDIDATE = 0.2  # the confidence from which a find below the threshold is still listed

_OVERLAP = 4  # windows over each trace, so that one has the object near its middle
_EDGE = 0.35  # of the width, from a window's middle
_BATCH_VALUES = 500_000

# In window widths: the gap that parts two objects, and the most that one object's hits span.
_PLACED, _UNPLACED = (1 / 6, 1 / 2), (1.5 / _OVERLAP, 1.5)


class Find(NamedTuple):
    """An object, on the line's own axes. What the model does not give is NaN."""

    position: float
    depth_m: float
    time_ns: float
    chances: np.ndarray  # (classes,)
    remark: str = ""


class Search(NamedTuple):
    finds: list[Find]
    windowed: bool  # False if the recogniser searched the line itself


class Stretch(NamedTuple):
    traces: slice
    label: int
    confidence: float


def window_starts(traces: int, width: int, overlap: int = _OVERLAP) -> np.ndarray:
    """Evenly spread, from the first trace to the last."""
    stride = max(width // overlap, 1)
    return np.linspace(0, traces - width, -(-(traces - width) // stride) + 1).round().astype(int)


def window(line: Line, first: int, width: int) -> Line:
    part = slice(first, first + width)
    return replace(
        line,
        data=np.ascontiguousarray(line.data[:, part]),
        start_m=line.start_m + first * (line.step_m or 1),
        coordinates=None if line.coordinates is None else line.coordinates[part],
    )


def _answers(line: Line, starts: np.ndarray, trained: Trained, progress: Progress) -> Answers:
    """For each window. Only one batch of them is in memory at a time."""
    width = trained.coverage.traces
    batch, parts = max(_BATCH_VALUES // (width * len(line.data)), 1), []
    for done in range(0, len(starts), batch):
        progress(done / len(starts))
        windows = [window(line, int(first), width) for first in starts[done : done + batch]]
        parts.append(trained.answer(windows))
    return Answers.joined(parts)


def search(line: Line, trained: Trained, least: float, progress: Progress) -> Search:
    """The objects along a conformed line, in order.

    Windows give those whose chance of being the target is at least `least`. A recogniser with
    its own `detect` gives every echo that it finds.
    """
    if (found := trained.detect(line)) is not None:
        if len(found.logits) == 0:
            return Search([], windowed=False)
        chances = trained.probabilities(found.logits)
        finds = map(Find, found.x_m, found.depth_m, found.time_ns, chances, found.remark)
        return Search(sorted(finds, key=lambda find: find.position), windowed=False)
    return Search(_by_windows(line, trained, least, progress), windowed=True)


def _by_windows(line: Line, trained: Trained, least: float, progress: Progress) -> list[Find]:
    width, step = trained.coverage.traces, line.step_m or 1
    starts = window_starts(line.data.shape[1], width)
    answers = _answers(line, starts, trained, progress)
    chances = trained.probabilities(answers.logits)
    sure = chances[:, trained.classes.index(str(trained.target))]
    centres = line.start_m + step * (starts + (width - 1) / 2)
    # A place outside its own window is a guess, and the window's middle is a safer one.
    off_centre = np.abs(answers.x_m - centres) / (width * step)
    placed = off_centre <= 0.5
    positions = np.where(placed, answers.x_m, centres)
    hits = np.flatnonzero(sure >= least)
    # A window that holds only the flank of an echo puts the object at its own edge.
    at_edge = placed[hits] & (off_centre[hits] > _EDGE)
    well_seen = np.sort([-np.inf, *positions[hits[placed[hits] & ~at_edge]], np.inf])
    after = np.searchsorted(well_seen, positions[hits])
    apart = np.minimum(well_seen[after] - positions[hits], positions[hits] - well_seen[after - 1])
    hits = hits[~(at_edge & (apart < width * step / 2))]
    gap, span = _PLACED if placed[hits].any() else _UNPLACED

    def merged(group: np.ndarray) -> Find:
        """Placed by the window that saw it best, and as sure as the surest window."""
        best = group[(sure[group] * np.where(placed[group], 1 - off_centre[group], 0.01)).argmax()]
        position = positions[best] if placed[best] else np.average(centres[group], 0, sure[group])
        surest = chances[group[sure[group].argmax()]]
        return Find(float(position), answers.depth_m[best], answers.time_ns[best], surest)

    groups = _groups(positions[hits], gap * width * step, span * width * step)
    return [merged(hits[group]) for group in groups]


def _groups(positions: np.ndarray, gap: float, span: float) -> Iterator[np.ndarray]:
    """Indices of positions with no `gap` between them, cut evenly where they pass `span`."""
    order = np.argsort(positions, kind="stable")
    for run in np.split(order, np.flatnonzero(np.diff(positions[order]) > gap) + 1):
        if len(run):
            parts = int(np.ptp(positions[run]) / span) + 1
            yield from np.array_split(run, min(parts, len(run)))


def stretches(
    line: Line, trained: Trained, skipped: Sequence[slice], progress: Progress
) -> list[Stretch]:
    """Runs of traces of one class, by the mean of the windows over each, without `skipped`."""
    traces, width = line.data.shape[1], trained.coverage.traces
    usable = np.ones(traces, bool)
    for part in skipped:
        usable[part] = False
    starts = window_starts(traces, width)
    chances = trained.probabilities(_answers(line, starts, trained, progress).logits)
    total = np.zeros((traces, len(trained.classes)), np.float32)
    for first, chance in zip(starts, chances, strict=True):
        # A window that reaches into skipped traces counts only where no other covers a trace.
        total[first : first + width] += chance * (
            1 if usable[first : first + width].all() else 1e-3
        )
    total /= total.sum(axis=1, keepdims=True)
    found, first = [], 0
    for label, run in groupby(np.where(usable, total.argmax(axis=1), -1).tolist()):
        part = slice(first, first + sum(1 for _ in run))
        if label >= 0:
            found.append(Stretch(part, label, float(total[part, label].mean())))
        first = part.stop
    return found
