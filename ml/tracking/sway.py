"""How the camera of a recorded video turned, going by its background, since no mount tells."""

import numpy as np

from ml.tracking.motion_alignment import align, carried, grey, shrunk
from ml.tracking.view import Lens, Pose

_MOST_TILT_DEG = 45  # a camera that travels seems to tilt for ever


class Sway:
    def __init__(self, lens: Lens) -> None:
        self.pose = Pose()
        self.shift_px = np.zeros(2)  # of the background, since the first frame
        self._lens, self._warp = lens, np.eye(3)
        self._before: np.ndarray | None = None

    def see(self, image: np.ndarray) -> None:
        """A frame with too little detail to tell counts as still."""
        before, self._before = self._before, grey(shrunk(image))
        warp = None if before is None else align(before, self._before, self._warp)
        self._warp = np.eye(3) if warp is None else warp
        if warp is None:
            return
        small = np.array(self._before.shape[::-1])
        frame = np.array([self._lens.width, self._lens.height])
        step_px = (carried(small[None] / 2, warp)[0] - small / 2) * frame / small
        self.shift_px = self.shift_px + step_px
        pan_deg, tilt_deg = self._lens.angles(frame / 2 - step_px, self.pose).tolist()
        self.pose = Pose(pan_deg, min(max(tilt_deg, -_MOST_TILT_DEG), _MOST_TILT_DEG))
