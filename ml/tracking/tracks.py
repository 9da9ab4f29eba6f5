"""Joins each frame's boxes into tracks, in pan and tilt angles, so that the camera may move.

Noise is in units of a subject's own size, which makes it the same at any distance and zoom.
"""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from ml.tracking.colours import blended, colours_in
from ml.tracking.detection import Detections
from ml.tracking.kalman import Axis
from ml.tracking.view import Lens, Pose

SURE_SCORE = 0.5
MEMORY_S = 3.0  # how long a track outlives its last sighting

_JITTER = 0.05  # of a box's centre
_FIRST_SPEED = 2.0  # sizes a second; a runner does 3
_CALM_NOISE, _SPEED_NOISE = 0.1, 0.4
_SIZE_SPREAD = 0.15
_COLOUR_WEIGHT = 10.0
_GATE = 9.0
_WEAK_GATE = 5.0


@dataclass(frozen=True)
class Track:
    """One subject as it was at `time_s`. Safe to keep, and to read from another thread."""

    id: int
    kind: int  # its class: an index into the detector's classes
    score: float  # of its last box
    box: tuple[float, float, float, float]  # left, top, right, bottom; predicted unless `seen`
    angles: Pose  # of its centre
    speed_dps: Pose
    size_deg: float  # its longer side
    time_s: float
    first_seen_s: float
    last_seen_s: float
    seen: bool  # in this frame
    colours: np.ndarray | None = field(default=None, repr=False, compare=False)

    def at(self, time_s: float) -> Pose:
        """Its angles then, if it keeps its speed."""
        dt_s = time_s - self.time_s
        return Pose(*(a + v * dt_s for a, v in zip(self.angles, self.speed_dps, strict=True)))


@dataclass
class _Sighting:
    box: np.ndarray
    score: float
    kind: int
    pan_deg: float
    tilt_deg: float
    width_px: float
    height_px: float
    colours: np.ndarray | None


class _Subject:
    def __init__(self, first: _Sighting, time_s: float, deg_per_px: float) -> None:
        self.id, self.hits = 0, 1
        self.first_seen_s = self.last_seen_s = time_s
        self.last, self.colours, self.deg_per_px = first, first.colours, deg_per_px
        self.width_px, self.height_px = first.width_px, first.height_px
        speed_var = (_FIRST_SPEED * self.size_deg) ** 2
        self.pan = Axis(first.pan_deg, 0, self.jitter_var, 0, speed_var)
        self.tilt = Axis(first.tilt_deg, 0, self.jitter_var, 0, speed_var / 4)

    @property
    def size_deg(self) -> float:
        return max(self.width_px, self.height_px) * self.deg_per_px

    @property
    def jitter_var(self) -> float:
        return (_JITTER * self.size_deg) ** 2

    def predict(self, dt_s: float) -> None:
        calm = _CALM_NOISE * self.size_deg**2
        self.pan = self.pan.predicted(dt_s, calm + _SPEED_NOISE * self.pan.speed_dps**2)
        self.tilt = self.tilt.predicted(dt_s, calm / 4 + _SPEED_NOISE * self.tilt.speed_dps**2)

    def cost(self, sighting: _Sighting) -> float:
        if sighting.kind != self.last.kind:
            return math.inf
        jitter, cost = self.jitter_var, 0.0
        for axis, angle_deg in ((self.pan, sighting.pan_deg), (self.tilt, sighting.tilt_deg)):
            spread = axis.angle_var + jitter
            cost += ((angle_deg - axis.angle_deg) ** 2 / spread + math.log(spread / jitter)) / 2
        cost += min((math.log(sighting.height_px / self.height_px) / _SIZE_SPREAD) ** 2 / 2, 4)
        if self.colours is not None and sighting.colours is not None:
            cost += _COLOUR_WEIGHT * (0.9 - float(self.colours @ sighting.colours))
        return cost

    def correct(self, sighting: _Sighting, time_s: float) -> None:
        self.pan = self.pan.corrected(sighting.pan_deg, self.jitter_var)
        self.tilt = self.tilt.corrected(sighting.tilt_deg, self.jitter_var)
        self.width_px += 0.4 * (sighting.width_px - self.width_px)
        self.height_px += 0.4 * (sighting.height_px - self.height_px)
        if self.colours is not None and sighting.colours is not None:
            self.colours = blended(self.colours, sighting.colours, 0.1)
        self.last, self.last_seen_s, self.hits = sighting, time_s, self.hits + 1


class Tracker:
    """`classes` are the indices of the detector's classes to track, or None for all."""

    def __init__(self, lens: Lens, classes: Collection[int] | None = None) -> None:
        self.lens, self.classes = lens, classes
        self._subjects: list[_Subject] = []
        self._ids = itertools.count(1)
        self._time_s = -math.inf

    def clear(self) -> None:
        """Forget every track, as when the mount's zero moves. Numbers are not used again."""
        self._subjects = []

    def update(
        self, detections: Detections, image: np.ndarray | None, pose: Pose, time_s: float
    ) -> list[Track]:
        """`pose` and `time_s` are those of the frame's capture. Hidden tracks are given too."""
        time_s = max(time_s, self._time_s)
        self._subjects = [s for s in self._subjects if time_s - s.last_seen_s <= MEMORY_S]
        for subject in self._subjects:
            subject.predict(time_s - self._time_s)
        self._time_s = time_s
        sightings = self._sightings(detections, image, pose)
        sure = [s for s in sightings if s.score >= SURE_SCORE]
        weak = [s for s in sightings if s.score < SURE_SCORE]
        missed, new = _associate(self._subjects, sure, _GATE, time_s)
        missed, _ = _associate(missed, weak, _WEAK_GATE, time_s)
        self._subjects = [s for s in self._subjects if s.id or s not in missed]
        self._subjects += [_Subject(s, time_s, math.degrees(1 / self.lens.focal_px)) for s in new]
        for subject in self._subjects:
            if not subject.id and subject.hits >= 2:
                subject.id = next(self._ids)
        return [self._track(s, pose, s not in missed) for s in self._subjects if s.id]

    def _sightings(
        self, found: Detections, image: np.ndarray | None, pose: Pose
    ) -> list[_Sighting]:
        boxes = np.asarray(found.boxes, float).reshape(-1, 4)
        sizes = boxes[:, 2:] - boxes[:, :2]
        good = np.isfinite(boxes).all(axis=1) & np.isfinite(found.scores) & (sizes > 0).all(axis=1)
        if self.classes is not None:
            good &= np.isin(found.classes, list(self.classes))
        return [
            _Sighting(
                boxes[i],
                float(found.scores[i]),
                int(found.classes[i]),
                *self.lens.angles(boxes[i, :2] + sizes[i] / 2, pose).tolist(),
                *sizes[i].tolist(),
                None if image is None else colours_in(image, boxes[i]),
            )
            for i in np.flatnonzero(good)
        ]

    def _track(self, subject: _Subject, pose: Pose, seen: bool) -> Track:
        angles = Pose(subject.pan.angle_deg, subject.tilt.angle_deg)
        x, y = self.lens.pixels(np.array(angles), pose).tolist()
        dx, dy = subject.width_px / 2, subject.height_px / 2
        return Track(
            subject.id,
            subject.last.kind,
            subject.last.score,
            (x - dx, y - dy, x + dx, y + dy),
            angles,
            Pose(subject.pan.speed_dps, subject.tilt.speed_dps),
            subject.size_deg,
            self._time_s,
            subject.first_seen_s,
            subject.last_seen_s,
            seen,
            subject.colours,
        )


def _associate(
    subjects: list[_Subject], sightings: list[_Sighting], gate: float, time_s: float
) -> tuple[list[_Subject], list[_Sighting]]:
    """Correct the subjects that a sighting fits. Gives what is left of each."""
    if not subjects or not sightings:
        return subjects, sightings
    costs = np.array([[subject.cost(s) for s in sightings] for subject in subjects])
    chosen = zip(*linear_sum_assignment(np.minimum(costs, gate)), strict=True)
    pairs = {row: column for row, column in chosen if costs[row, column] < gate}
    for row, column in pairs.items():
        subjects[row].correct(sightings[column], time_s)
    return (
        [subject for row, subject in enumerate(subjects) if row not in pairs],
        [sighting for column, sighting in enumerate(sightings) if column not in pairs.values()],
    )
