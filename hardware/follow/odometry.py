"""The camera's pose at a frame's capture, from the mount's reports and the pictures together.

No calibration gives the video delay exactly, and it wavers. A pose that is 30 ms off makes the
camera's own movement look like the subject's, and the loop then swings. So quick changes are read
from the pictures, and the mount keeps that reading from drifting.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ml.tracking.motion_alignment import align, carried, grey, turn
from ml.tracking.view import Lens, Pose

DOUBT_S = 0.08  # the most that the delay is taken to be off
_DRIFT_S = 0.6  # the time constant with which the mount's reports win


def seen_from(pose: Pose, back: np.ndarray, lens: Lens) -> np.ndarray:
    """Where a picture points, if `back` warps it onto one that was taken at `pose`."""
    middle = np.array([[lens.width, lens.height]]) / 2 - 0.5
    return lens.angles(carried(middle, back)[0] + 0.5, pose)


class Odometry:
    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray, Pose, Pose] | None = None

    def pose(
        self, picture: np.ndarray, lens: Lens, taken_s: float, pose_at: Callable[[float], Pose]
    ) -> Pose:
        """`picture` is the shrunk frame, and `pose_at` gives the mount's reports."""
        picture, reported = grey(picture), pose_at(taken_s)
        around = np.array([pose_at(taken_s - DOUBT_S), reported, pose_at(taken_s + DOUBT_S)])
        pose = reported
        if self._last and self._last[1].shape == picture.shape and np.ptp(around, axis=0).any():
            last_s, before, last_reported, last_pose = self._last
            lens = replace(lens, width=picture.shape[1], height=picture.shape[0])
            back = align(picture, before, turn(lens, reported, last_reported))
            if back is None:
                seen = np.add(last_pose, np.subtract(reported, last_reported))
            else:
                seen = seen_from(last_pose, back, lens)
            seen = reported + (seen - reported) * math.exp(-abs(taken_s - last_s) / _DRIFT_S)
            if np.isfinite(seen).all():
                pose = Pose(*np.clip(seen, around.min(axis=0), around.max(axis=0)).tolist())
        self._last = taken_s, picture, reported, pose
        return pose
