"""The thesis's controller: a move in proportion to the error, blind until that move ends.

The thesis states no gain or speed. These give about its published times per lock in simulation.
"""

import math

from hardware.follow.control import towards, within_travel
from hardware.follow.settings import FollowSettings
from ml.tracking.view import Pose

PUBLISHED_S_PER_LOCK = {3: 1.87, 4: 1.58, 5: 1.41, 6: 1.35, 7: 1.80, 8: 4.01}  # by km/h

GAIN = 1.3
SPEED_DPS = 60.0


class MoveAndLook:
    def __init__(self) -> None:
        self._goal: Pose | None = None
        self._ended_s = -math.inf

    def look(self, taken_s: float, error_deg: Pose, pose: Pose, settings: FollowSettings) -> None:
        if self._goal is None and taken_s >= self._ended_s:
            if math.hypot(*error_deg) > settings.dead_zone_deg:
                goal = Pose(*(a + GAIN * e for a, e in zip(pose, error_deg, strict=True)))
                self._goal = within_travel(goal, settings)

    def speeds(self, now_s: float, pose: Pose, settings: FollowSettings) -> Pose:
        if self._goal is None:
            return Pose()
        speeds = towards(self._goal, pose, settings)
        if speeds is None:
            self._goal, self._ended_s = None, now_s
            return Pose()
        return Pose(*(math.copysign(min(abs(speed), SPEED_DPS), speed) for speed in speeds))
