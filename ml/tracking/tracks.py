"""Joins each frame's boxes into tracks, in pan and tilt angles, so that the camera may move."""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from ml.tracking.colours import colours_in
from ml.tracking.detection import Detections
from ml.tracking.mot import overlaps
from ml.tracking.subject import Sighting, Subject
from ml.tracking.view import Lens, Pose

SURE_SCORE = 0.5
MEMORY_S = 3.0  # how long a track outlives its last sighting

_GATE, _WEAK_GATE = 9.0, 5.0  # the highest cost at which a sure box, and a weak one, fits
_SAME_OVERLAP = 0.7  # one thing under two classes
_SPARE_OVERLAP, _CROWDED_OVERLAP = 0.3, 0.15
_EDGE_PX = 2
_SLOWEST_S = 10.0  # between frames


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


class Tracker:
    """`classes` are the indices of the detector's classes to track, or None for all.

    A track is given out from its second box, or with `eager` from its first.
    """

    def __init__(
        self, lens: Lens, classes: Collection[int] | None = None, eager: bool = False
    ) -> None:
        self.lens, self.classes, self._eager = lens, classes, eager
        self._subjects: list[Subject] = []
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
        # What the last frame showed counts for longer, since a time-lapse has no other past.
        dt_s = time_s - self._time_s
        oldest_s = time_s - (max(MEMORY_S, dt_s + 1e-6) if dt_s <= _SLOWEST_S else MEMORY_S)
        self._subjects = [s for s in self._subjects if s.last_seen_s >= oldest_s]
        for subject in self._subjects:
            subject.predict(dt_s)
        self._time_s = time_s
        sightings = self._sightings(detections, image, pose)
        sure = [s for s in sightings if s.score >= SURE_SCORE]
        weak = [s for s in sightings if s.score < SURE_SCORE]
        missed, new = _associate(self._subjects, sure, _GATE, time_s)
        missed, _ = _associate(missed, weak, _WEAK_GATE, time_s)
        self._subjects = [s for s in self._subjects if s.hits > 1 or s not in missed]
        self._subjects += [Subject(sighting, time_s) for sighting in new if not sighting.spare]
        for subject in self._subjects:
            if not subject.id and (subject.hits > 1 or self._eager):
                subject.id = next(self._ids)
        return [self._track(s, pose, s not in missed) for s in self._subjects if s.id]

    def _sightings(self, found: Detections, image: np.ndarray | None, pose: Pose) -> list[Sighting]:
        frame = np.array([self.lens.width, self.lens.height] * 2)
        boxes, scores, kinds = np.reshape(found.boxes, (-1, 4)), found.scores, found.classes
        good = np.isfinite(boxes).all(axis=1) & np.isfinite(scores)
        boxes = np.clip(boxes, 0, frame).astype(float)
        good &= (boxes[:, 2:] >= boxes[:, :2] + 1).all(axis=1)
        if self.classes is not None:
            good &= np.array([kind in self.classes for kind in kinds.tolist()], bool)
        order = np.flatnonzero(good)[np.argsort(-scores[good], kind="stable")]
        if not len(order) or not math.isfinite(sum(pose)):
            return []
        overlap = overlaps(boxes[order], boxes[order])
        single = ~np.tril(overlap > _SAME_OVERLAP, -1).any(axis=1)
        sure = single & (scores[order] >= SURE_SCORE)
        crowded = ((overlap > _CROWDED_OVERLAP) & sure).sum(axis=1) > sure
        spare = (np.tril(overlap, -1) * single > _SPARE_OVERLAP).any(axis=1)
        order, crowded, spare = order[single], crowded[single], spare[single]
        boxes = boxes[order]
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
        left, top, right, bottom = boxes.T
        # The centre, and the middle of each side.
        points = np.array([[x, left, right, x, x], [y, y, y, bottom, top]]).T
        angles = self.lens.angles(points, pose)
        sizes = np.maximum(abs(angles[:, (2, 4), (0, 1)] - angles[:, (1, 3), (0, 1)]), 1e-3)
        at_edge = (abs(boxes - frame * (0, 0, 1, 1)) <= _EDGE_PX).astype(int)
        cut = at_edge[:, (2, 1)] - at_edge[:, (0, 3)]
        columns = (boxes, scores[order], kinds[order], angles[:, 0], sizes, cut, spare)
        return [
            Sighting._make([*values, None if image is None else colours_in(image, box), mixed])
            for *values, box, mixed in zip(
                *(c.tolist() for c in columns), boxes, crowded, strict=True
            )
        ]

    def _track(self, subject: Subject, pose: Pose, seen: bool) -> Track:
        pan, tilt = subject.axes
        angles, box = Pose(pan.angle_deg, tilt.angle_deg), subject.last.box
        if not seen:
            half = np.array(subject.extent_deg) / 2
            sides = self.lens.pixels(angles + half * [[-1, 0], [0, 1], [1, 0], [0, -1]], pose)
            box = sides[range(4), (0, 1, 0, 1)].tolist()
        return Track(
            id=subject.id,
            kind=subject.kind,
            score=subject.last.score,
            box=(box[0], box[1], box[2], box[3]),
            angles=angles,
            speed_dps=Pose(pan.speed_dps, tilt.speed_dps),
            size_deg=subject.size_deg,
            time_s=self._time_s,
            first_seen_s=subject.first_seen_s,
            last_seen_s=subject.last_seen_s,
            seen=seen,
            colours=subject.colours,
        )


def _associate(
    subjects: list[Subject], sightings: list[Sighting], gate: float, time_s: float
) -> tuple[list[Subject], list[Sighting]]:
    """Correct the subjects that a sighting fits. Gives what is left of each."""
    if not subjects or not sightings:
        return subjects, sightings
    costs = np.array([[subject.cost(s, gate) for s in sightings] for subject in subjects])
    chosen = zip(*linear_sum_assignment(costs), strict=True)
    pairs = {row: column for row, column in chosen if costs[row, column] < gate}
    for row, column in pairs.items():
        subjects[row].correct(sightings[column], time_s)
    return (
        [subject for row, subject in enumerate(subjects) if row not in pairs],
        [sighting for column, sighting in enumerate(sightings) if column not in pairs.values()],
    )
