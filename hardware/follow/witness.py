"""Whether the picture answers the motors. If it does not, following runs away from its subject."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from hardware.follow.odometry import DOUBT_S, seen_from
from ml.tracking.motion_alignment import align, grey, turn
from ml.tracking.view import Lens, Pose

# In widths of the view: the turn between two pictures that are compared, the least of it on an
# axis that is judged, and how much must go unanswered.
_STRIDE, _LEAST, _UNANSWERED = 0.03, 0.005, 0.15
_ANSWER = 0.25  # the share of a turn that the picture must show
_FEWEST_MISSES = 3  # so that a frame that came twice is forgiven


class Witness:
    """A picture with too little detail counts neither for the motors nor against them."""

    def __init__(self) -> None:
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # poses, and picture
        self._misses: tuple[list[float], list[float]] = ([], [])  # degrees, in a row, by axis

    def objection(
        self, picture: np.ndarray, lens: Lens, taken_s: float, pose_at: Callable[[float], Pose]
    ) -> str:
        """`picture` is the shrunk frame, and `pose_at` gives the mount's reports."""
        around = np.array([pose_at(taken_s + off_s) for off_s in (0, -DOUBT_S, DOUBT_S)])
        if self._last is None or self._last[1].shape != picture.shape[:2]:
            self._last = around, grey(picture)
            return ""
        was, before = self._last
        turns = around - was
        if not np.abs(turns[0]).max() >= _STRIDE * lens.view_deg:
            return ""
        self._last = around, grey(picture)
        lens = replace(lens, width=picture.shape[1], height=picture.shape[0])
        seen = _turn_seen(before, self._last[1], lens, Pose(*was[0]), turns[0])
        if seen is None:
            return ""
        way = np.sign(turns[0])
        sure_deg = (turns * way).min(axis=0)  # wherever the true delay lies within the doubt
        for axis in np.flatnonzero(sure_deg >= _LEAST * lens.view_deg):
            misses, share = self._misses[axis], seen[axis] * way[axis] / sure_deg[axis]
            if share >= _ANSWER:
                misses.clear()
                continue
            misses.append(abs(turns[0, axis]))
            if len(misses) >= _FEWEST_MISSES and sum(misses) >= _UNANSWERED * lens.view_deg:
                return (
                    "Following stopped: the picture "
                    f"{'went the wrong way' if share < -_ANSWER else 'did not move'} "
                    f"when the mount turned in {'tilt' if axis else 'pan'}. "
                    "Check that the camera is on the mount and the motors have power, then "
                    "calibrate."
                )
        return ""


def _turn_seen(
    before: np.ndarray, after: np.ndarray, lens: Lens, start: Pose, reported: np.ndarray
) -> np.ndarray | None:
    """Flow is found only near a guess. So it tries the report, no turn, and each miswiring."""
    wirings = product((reported, reported[::-1]), product((1, -1), repeat=2))
    right, *wrong = (turned * signs for turned, signs in wirings)
    for guess in (right, np.zeros(2), *wrong):
        back = align(after, before, turn(lens, Pose(*(start + guess)), start))
        if back is not None:
            return seen_from(start, back, lens) - start
    return None
