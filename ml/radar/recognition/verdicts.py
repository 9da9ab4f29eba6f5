"""What a model says of one line, in the words and rows that people will act on."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ml.formats.text import counted, listed
from ml.radar.files.line import Line
from ml.radar.recognition import windows
from ml.radar.recognition.coverage import faulty_stretches
from ml.radar.recognition.method import NO_OBJECT, UNFAMILIAR
from ml.radar.recognition.stored import Trained

OUT_OF_RANGE = "out of range"
UNREADABLE = "unreadable"
NOTHING_FOUND = "nothing found"
_PARTLY_OUT, _CANDIDATES_ONLY = "partly out of range", "candidates only"


class Mark(NamedTuple):
    """An object. `position` is on the line's axis: metres, or traces if it has no spacing."""

    position: float | None
    x_m: float | None
    depth_m: float | None
    time_ns: float | None
    label: str
    confidence: float | None
    latitude: float | None
    longitude: float | None


class Span(NamedTuple):
    """A stretch of the line, on the same axis."""

    start: float
    end: float
    label: str
    confidence: float | None
    note: str


@dataclass(frozen=True)
class Verdict:
    """`place` is the object of a short scan, or the surest detection on a long line."""

    label: str
    confidence: float | None = None
    note: str = ""
    place: Mark | None = None
    searched: bool = False  # for objects, along a long line
    windowed: bool = False
    detections: Sequence[Mark] = field(default_factory=list)
    candidates: Sequence[Mark] = field(default_factory=list)
    spans: Sequence[Span] = field(default_factory=list)


def judge(line: Line, trained: Trained, threshold: float, progress: windows.Progress) -> Verdict:
    """Of a conformed line."""
    if not trained.coverage.is_long(line):
        return _one_answer(line, trained)
    faults = faulty_stretches(line, trained.coverage)
    if trained.target is None:
        return _by_stretches(line, trained, faults, progress)
    return _by_objects(line, trained, faults, threshold, progress)


def _known(value: float, digits: int = 4) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


def _trace_at(line: Line, position: float) -> int:
    return min(
        max(round((position - line.start_m) / (line.step_m or 1)), 0), line.data.shape[1] - 1
    )


def _mark(line: Line, find: windows.Find, label: str, confidence: float) -> Mark:
    position = _known(find.position)
    latitude = longitude = math.nan
    if position is not None and line.coordinates is not None:
        latitude, longitude = line.coordinates[_trace_at(line, position), :2]
    return Mark(
        position,
        position if line.step_m else None,
        _known(find.depth_m),
        _known(find.time_ns),
        label,
        _known(confidence),
        _known(latitude, 8),
        _known(longitude, 8),
    )


def _span(line: Line, part: slice, label: str, confidence: float | None, note: str = "") -> Span:
    start, end = (line.start_m + (line.step_m or 1) * at for at in (part.start, part.stop - 1))
    return Span(round(start, 4), round(end, 4), label, confidence, note)


def _outside(line: Line, faults: Sequence[tuple[slice, str]]) -> tuple[list[Span], str]:
    """The stretches that are out of range, and a sentence on them."""
    spans = [_span(line, part, OUT_OF_RANGE, None, reason) for part, reason in faults]
    if not spans:
        return [], ""
    ends = [f"{span.start:g}–{span.end:g}" for span in spans]
    return spans, (
        f" Out of the model's range, and so not examined: {listed(ends, 3)} "
        f"{'m' if line.step_m else 'traces'}. {spans[0].note}"
    )


def _length(line: Line, traces: int) -> str:
    return f"{traces * line.step_m:,.2f} m" if line.step_m else counted(traces, "trace")


def _one_answer(line: Line, trained: Trained) -> Verdict:
    answers = trained.answer([line])
    (chances,) = trained.probabilities(answers.logits)
    label, confidence = trained.classes[chances.argmax()], round(float(chances.max()), 4)
    remark = str(answers.remark[0])
    if remark == UNFAMILIAR:
        return Verdict(OUT_OF_RANGE, note=remark)
    if remark == NO_OBJECT and label == trained.target:
        return Verdict(NOTHING_FOUND, note=remark)
    if label == trained.empty_class:
        return Verdict(label, confidence, NO_OBJECT)
    find = windows.Find(answers.x_m[0], answers.depth_m[0], answers.time_ns[0], chances)
    note = remark if trained.target else ""  # what is buried is no matter to a soil model
    return Verdict(label, confidence, note, _mark(line, find, label, confidence))


def _by_stretches(
    line: Line, trained: Trained, faults: Sequence[tuple[slice, str]], progress: windows.Progress
) -> Verdict:
    found = windows.stretches(line, trained, [part for part, _ in faults], progress)
    outside, warning = _outside(line, faults)
    spans = [_span(line, s.traces, trained.classes[s.label], _known(s.confidence)) for s in found]
    lengths: Counter[int] = Counter()
    sums = np.zeros(len(trained.classes))
    for traces, label, confidence in found:
        lengths[label] += traces.stop - traces.start
        sums[label] += confidence * (traces.stop - traces.start)
    if not found:
        return Verdict(OUT_OF_RANGE, note=outside[0].note)
    most, length = lengths.most_common(1)[0]
    shares = [f"{_length(line, n)} {trained.classes[label]}" for label, n in lengths.most_common()]
    return Verdict(
        trained.classes[most],
        _known(sums[most] / length),
        f"Along the line: {listed(shares)}.{warning}",
        windowed=True,
        spans=sorted([*spans, *outside], key=lambda span: span.start),
    )


def _by_objects(
    line: Line,
    trained: Trained,
    faults: Sequence[tuple[slice, str]],
    threshold: float,
    progress: windows.Progress,
) -> Verdict:
    target, least = str(trained.target), min(windows.CANDIDATE, threshold / 2)
    finds, windowed = windows.search(line, trained, least, progress)
    outside, warning = _outside(line, faults)
    usable = np.ones(line.data.shape[1], bool)
    for part, _ in faults:
        usable[part] = False

    detections, candidates = [], []
    for find in finds:
        sure = find.chances[trained.classes.index(target)]
        likeliest = trained.classes[find.chances.argmax()]
        if math.isfinite(find.position) and not usable[_trace_at(line, find.position)]:
            candidates.append(_mark(line, find, OUT_OF_RANGE, math.nan))
        elif sure >= threshold:
            detections.append(_mark(line, find, target, sure))
        elif sure >= least:
            candidates.append(_mark(line, find, f"possible {target}", sure))
        elif likeliest != trained.empty_class:
            candidates.append(_mark(line, find, likeliest, find.chances.max()))

    steps, step_m = len(usable) - 1, line.step_m
    note = (
        f"{counted(len(detections), 'detection')} of {target}"
        + (f" and {counted(len(candidates), 'other candidate')}" if candidates else "")
        + (f" along {steps * step_m:,.2f} m." if step_m else f" along {counted(steps, 'trace')}.")
    )
    for remark in sorted({find.remark for find in finds} - {""}):
        places = [f"{find.position:.2f}" for find in finds if find.remark == remark]
        note += f" At {listed(places, 20)} m: {remark}"
    best = max(detections, key=lambda mark: mark.confidence or 0, default=None)
    label = target
    if best is None:
        label = _PARTLY_OUT if faults else _CANDIDATES_ONLY if candidates else NOTHING_FOUND
        note += " That does not rule an object out."
    confidence = best.confidence if best else None
    return Verdict(
        label, confidence, note + warning, best, True, windowed, detections, candidates, outside
    )
