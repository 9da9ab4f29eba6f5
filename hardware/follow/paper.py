"""The thesis's controller: a move in proportion to the error, blind until that move ends.

The thesis states no gain, and no time for a cycle. These two were fitted in simulation to its
published times per lock. A gain over 1 lands ahead of a walker, who then crosses the middle.
"""

import math

from hardware.follow.control import towards, within_travel
from hardware.follow.settings import FollowSettings
from ml.tracking.view import Pose

GAIN = 1.9
PAUSE_S = 0.8  # from the end of a move to the next look


class MoveAndLook:
    def __init__(self) -> None:
        self._goal: Pose | None = None
        self._blind_until_s = -math.inf

    def look(self, taken_s: float, error_deg: Pose, pose: Pose, settings: FollowSettings) -> None:
        blind = self._goal is not None or taken_s < self._blind_until_s
        if not blind and math.hypot(*error_deg) > settings.dead_zone_deg:
            # Nobody walks upwards, so tilt has nothing to gain from landing ahead.
            goal = Pose(pose.pan_deg + GAIN * error_deg.pan_deg, pose.tilt_deg + error_deg.tilt_deg)
            self._goal = within_travel(goal, settings)

    def speeds(self, now_s: float, pose: Pose, settings: FollowSettings) -> Pose:
        if self._goal is None:
            return Pose()
        speeds = towards(self._goal, pose, settings)
        if speeds is None:
            self._goal, self._blind_until_s = None, now_s + PAUSE_S
        return speeds or Pose()
