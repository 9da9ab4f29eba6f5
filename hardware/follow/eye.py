"""From frames to tracks: the slow half of the loop. One thread uses it."""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from hardware.devices import Frame
from hardware.follow.settings import FollowSettings
from ml.tracking.detection import Detector
from ml.tracking.drawn import DrawnDetector
from ml.tracking.motion import MotionDetector
from ml.tracking.motion_alignment import shrunk
from ml.tracking.tracks import Track, Tracker
from ml.tracking.view import Lens, Pose

_PLAIN_SCORE = 0.9  # so sure a box needs no second frame to confirm it
_KEPT_FRAMES = 150  # drawing a box takes a few seconds


class Glimpse(NamedTuple):
    image: np.ndarray  # shrunk
    pose: Pose


class Eye:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._tracker = Tracker(Lens(1, 1, 1), eager=True)
        self._last: Detector = detector
        self.glimpses: OrderedDict[int, Glimpse] = OrderedDict()  # by frame number

    def detector(self, drawn: DrawnDetector | None) -> Detector:
        return drawn or self._detector

    def forget(self) -> None:
        """Angles have changed their meaning."""
        self._tracker.clear()
        self.glimpses.clear()

    def look(
        self,
        frame: Frame,
        lens: Lens,
        pose: Pose,
        settings: FollowSettings,
        drawn: DrawnDetector | None,
    ) -> list[Track]:
        detector, tracker = self.detector(drawn), self._tracker
        if detector is not self._last or lens != tracker.lens:
            tracker.clear()
        self._last, tracker.lens, tracker.classes = detector, lens, None
        if isinstance(detector, MotionDetector):
            detector.lens = lens
        if settings.classes and len(detector.classes) > 1:
            names = {name.casefold() for name in settings.classes}
            tracker.classes = [i for i, c in enumerate(detector.classes) if c.casefold() in names]
        self.glimpses[frame.number] = Glimpse(shrunk(frame.image), pose)
        if len(self.glimpses) > _KEPT_FRAMES:
            self.glimpses.popitem(last=False)
        found = detector.detect(frame.image, pose)
        tracks = tracker.update(found, frame.image, pose, frame.time_s - settings.video_delay_s)
        return [t for t in tracks if t.last_seen_s > t.first_seen_s or t.score >= _PLAIN_SCORE]
