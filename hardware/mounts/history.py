"""Where a mount pointed a moment ago, which a frame needs since it arrives late."""

import bisect
import threading
from collections import deque
from operator import itemgetter

from ml.tracking.view import Pose

KEPT_S = 5.0
CARRIED_S = 0.05  # how far past the newest report its speed is trusted


class PoseHistory:
    """The last few seconds of reports. Safe to call from any thread."""

    def __init__(self) -> None:
        self._reports: deque[tuple[float, Pose, Pose]] = deque()
        self._lock = threading.Lock()

    def add(self, time_s: float, pose: Pose, speed_dps: Pose | None = None) -> None:
        """A report replaces any that claim the same time or a later one."""
        with self._lock:
            while self._reports and self._reports[-1][0] >= time_s:
                self._reports.pop()
            self._reports.append((time_s, pose, speed_dps or Pose()))
            while self._reports[0][0] < time_s - KEPT_S:
                self._reports.popleft()

    def shift(self, origin: Pose) -> None:
        """Measure every report from `origin`, so that a new zero does not look like a move."""
        with self._lock:
            self._reports = deque(
                (time_s, _along(pose, origin, -1), speed) for time_s, pose, speed in self._reports
            )

    def at(self, time_s: float) -> Pose:
        """Linear between reports, and the oldest before them. (0, 0) when there are none."""
        with self._lock:
            if not self._reports:
                return Pose()
            index = bisect.bisect_right(self._reports, time_s, key=itemgetter(0))
            before_s, before, speed_dps = self._reports[max(index - 1, 0)]
            if index == 0:
                return before
            if index == len(self._reports):
                return _along(before, speed_dps, min(time_s - before_s, CARRIED_S))
            after_s, after, _ = self._reports[index]
        return _along(before, _along(after, before, -1), (time_s - before_s) / (after_s - before_s))


def _along(start: Pose, direction: Pose, amount: float) -> Pose:
    return Pose(*(a + amount * b for a, b in zip(start, direction, strict=True)))
