"""From frames to tracks: the slow half of the loop."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hardware.devices import Frame, Mount
from hardware.follow.axes import Axes
from hardware.follow.odometry import Odometry
from hardware.follow.settings import FollowSettings
from hardware.follow.status import Sight
from hardware.follow.witness import Witness
from ml.core.errors import InputError
from ml.tracking.detection import Detector
from ml.tracking.detectors import class_indices
from ml.tracking.drawn import DrawnDetector
from ml.tracking.motion import MotionDetector
from ml.tracking.motion_alignment import shrunk
from ml.tracking.tracks import Tracker
from ml.tracking.view import Lens, Pose

_PLAIN_SCORE = 0.9  # so sure a box needs no second frame to confirm it
_SETTLED_S, _SHIFT_DEG = 0.5, 1.0  # reports so old change only when the zero does
_KEPT_FRAMES = 150  # drawing a box takes a few seconds


class Glimpse(NamedTuple):
    image: np.ndarray  # shrunk
    pose: Pose


def tracked_classes(names: Sequence[str], known: Sequence[str]) -> tuple[list[int] | None, str]:
    """A wrong name must not blind a running rig. It gives the default, and a warning."""
    if len(known) <= 1:
        return None, ""
    try:
        return class_indices(names, known), ""
    except InputError as error:
        default = class_indices((), known)
        return default, f"It tracks {'people' if default else 'every class'} for now. {error}"


class Eye:
    def __init__(self, mount: Mount) -> None:
        self.warning = ""  # about the classes
        self._mount, self._odometry = mount, Odometry()
        self._tracker = Tracker(Lens(1, 1, 1), eager=True)
        self._detector: Detector | None = None
        self._drawn_on, self._landmark = 0, (0.0, Pose())
        self._glimpses: OrderedDict[int, Glimpse] = OrderedDict()  # by frame number

    def shifted(self, settings: FollowSettings) -> bool:
        """Whether a new zero, or new axes, have changed what angles mean since the last frame."""
        time_s, pose = self._landmark
        return not math.dist(pose, self._reported(time_s, settings)) < _SHIFT_DEG

    def _reported(self, time_s: float, settings: FollowSettings) -> Pose:
        return Axes.of(settings).to_camera(self._mount.pose_at(time_s))

    def draw(self, frame_number: int, box: Sequence[float]) -> DrawnDetector:
        """A detector for a box on a recent frame. Safe beside a `look` on another thread."""
        if (glimpse := self._glimpses.get(frame_number)) is None:
            raise InputError("That frame is too old. Draw the box again.")
        drawn = DrawnDetector(self._tracker.lens, glimpse.image, glimpse.pose, box)
        self._drawn_on = frame_number
        return drawn

    def look(self, frame: Frame, detector: Detector, settings: FollowSettings) -> Sight:
        if self.shifted(settings):
            self._glimpses.clear()
            self._odometry, self._detector = Odometry(), None  # which starts it afresh
        settled_s = frame.time_s - _SETTLED_S
        self._landmark = settled_s, self._reported(settled_s, settings)
        picture = shrunk(frame.image)
        lens = Lens(frame.image.shape[1], frame.image.shape[0], settings.view_deg)
        taken_s = frame.time_s - settings.video_delay_s
        pose = self._odometry.pose(picture, lens, taken_s, lambda t: self._reported(t, settings))
        self._prepare(detector, lens, settings)
        self._glimpses[frame.number] = Glimpse(picture, pose)
        if len(self._glimpses) > _KEPT_FRAMES:
            self._glimpses.popitem(last=False)
        tracks = self._tracker.update(
            detector.detect(frame.image, pose), frame.image, pose, taken_s
        )
        tracks = [t for t in tracks if t.last_seen_s > t.first_seen_s or t.score >= _PLAIN_SCORE]
        return Sight(frame.number, taken_s, pose, lens, tracks, tuple(detector.classes))

    def ask(self, witness: Witness, sight: Sight, settings: FollowSettings) -> str:
        """Its objection to the frame of the last `look`, if it has one."""
        picture = self._glimpses[sight.number].image
        return witness.objection(
            picture, sight.lens, sight.taken_s, lambda t: self._reported(t, settings)
        )

    def _prepare(self, detector: Detector, lens: Lens, settings: FollowSettings) -> None:
        tracker = self._tracker
        if detector is not self._detector or lens != tracker.lens:
            tracker.clear()
        if isinstance(detector, MotionDetector):
            detector.lens = lens
            if detector is not self._detector:
                detector.forget()
        if isinstance(detector, DrawnDetector) and detector is not self._detector:
            for number, glimpse in self._glimpses.items():  # the subject has gone on meanwhile
                if number > self._drawn_on:
                    detector.detect(*glimpse)
        self._detector, tracker.lens = detector, lens
        tracker.classes, self.warning = tracked_classes(settings.classes, detector.classes)
