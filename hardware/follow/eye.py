"""From frames to tracks: the slow half of the loop. One thread uses it."""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from hardware.devices import Frame, Mount
from hardware.follow.axes import Axes
from hardware.follow.odometry import Odometry
from hardware.follow.settings import FollowSettings
from hardware.follow.status import Sight
from ml.tracking.detection import Detector
from ml.tracking.motion import MotionDetector
from ml.tracking.motion_alignment import shrunk
from ml.tracking.tracks import Tracker
from ml.tracking.view import Lens, Pose

_PLAIN_SCORE = 0.9  # so sure a box needs no second frame to confirm it
_KEPT_FRAMES = 150  # drawing a box takes a few seconds


class Glimpse(NamedTuple):
    image: np.ndarray  # shrunk
    pose: Pose


class Eye:
    def __init__(self, mount: Mount) -> None:
        self._mount, self._odometry = mount, Odometry()
        self._tracker = Tracker(Lens(1, 1, 1), eager=True)
        self._detector: Detector | None = None
        self.glimpses: OrderedDict[int, Glimpse] = OrderedDict()  # by frame number

    def forget(self) -> None:
        """Angles have changed their meaning."""
        self._tracker.clear()
        self.glimpses.clear()
        self._odometry = Odometry()

    def look(self, frame: Frame, detector: Detector, settings: FollowSettings) -> Sight:
        axes, picture = Axes.of(settings), shrunk(frame.image)
        lens = Lens(frame.image.shape[1], frame.image.shape[0], settings.view_deg)
        taken_s = frame.time_s - settings.video_delay_s
        pose = self._odometry.pose(
            picture, lens, taken_s, lambda time_s: axes.to_camera(self._mount.pose_at(time_s))
        )
        self.glimpses[frame.number] = Glimpse(picture, pose)
        if len(self.glimpses) > _KEPT_FRAMES:
            self.glimpses.popitem(last=False)
        self._prepare(detector, lens, settings)
        tracks = self._tracker.update(
            detector.detect(frame.image, pose), frame.image, pose, taken_s
        )
        tracks = [t for t in tracks if t.last_seen_s > t.first_seen_s or t.score >= _PLAIN_SCORE]
        return Sight(frame.number, taken_s, pose, lens, tracks, tuple(detector.classes))

    def _prepare(self, detector: Detector, lens: Lens, settings: FollowSettings) -> None:
        tracker = self._tracker
        if detector is not self._detector or lens != tracker.lens:
            tracker.clear()
        if isinstance(detector, MotionDetector):
            detector.lens = lens
            if detector is not self._detector:
                detector.forget()
        self._detector, tracker.lens, tracker.classes = detector, lens, None
        if settings.classes and len(detector.classes) > 1:
            names = {name.casefold() for name in settings.classes}
            tracker.classes = [i for i, c in enumerate(detector.classes) if c.casefold() in names]
