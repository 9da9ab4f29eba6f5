"""Finds what moves, under a camera that may move too. It needs no weights.

The background is carried from frame to frame by the camera's turn, and is renewed wherever no
subject covers it. So a subject stays visible while it stands still, and errors of the pose, the
lens or the exposure have no time to add up.
"""

from dataclasses import replace

import cv2
import numpy as np

from ml.tracking.detection import Detections
from ml.tracking.motion_alignment import align, grey, shrunk, turn
from ml.tracking.motion_blobs import blob_boxes, ghosts
from ml.tracking.view import Lens, Pose

_CONTRAST = 16  # grey levels, beyond what a shift of a pixel explains
_TRUSTED = 2  # frames without a subject, after which a pixel is known background
_PATIENCE = 250  # frames without movement, after which a subject becomes background
_RENEWAL = 0.5
_MARGIN_PX = 3
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class MotionDetector:
    name = "Motion (no weights)"
    classes = ("moving",)

    def __init__(self, lens: Lens) -> None:
        self.lens = lens
        self._previous = np.zeros((0, 0, 3), np.uint8)

    def detect(self, image: np.ndarray, pose: Pose) -> Detections:
        picture = shrunk(image)
        if picture.shape != self._previous.shape:
            self._restart(picture)
            self._pose = pose
        previous = self._carry(picture, pose)
        moved = _differs(picture, previous)
        foreground = _differs(picture, self._background)
        if cv2.countNonZero(foreground) > 0.6 * foreground.size:  # a cut, or the lights went on
            self._restart(picture)
            foreground[:] = 0
        foreground = cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, _NEIGHBOURS)
        stirred = cv2.dilate(moved, _NEIGHBOURS, iterations=2)
        self._idle = cv2.bitwise_and(cv2.add(self._idle, 1), cv2.bitwise_not(stirred))
        stale = ghosts(picture, self._background, foreground, self._idle, _PATIENCE)
        cv2.copyTo(picture, stale, self._background)
        boxes, scores = blob_boxes(cv2.subtract(foreground, stale))
        self._learn(picture, boxes)
        self._previous, self._pose = picture, pose
        scale = np.tile(np.divide(image.shape[1::-1], picture.shape[1::-1]), 2)
        return Detections(boxes * scale, scores, np.zeros(len(boxes), int))

    def _restart(self, picture: np.ndarray) -> None:
        self._previous, self._background = picture, picture.copy()
        self._known, self._idle, self._covered = np.zeros((3, *picture.shape[:2]), np.uint8)

    def _carry(self, picture: np.ndarray, pose: Pose) -> np.ndarray:
        """Bring all that is remembered into this frame's view and exposure. Gives the last frame."""
        size = picture.shape[1::-1]
        guess = turn(replace(self.lens, width=size[0], height=size[1]), self._pose, pose)
        warp = align(grey(self._previous), grey(picture), guess, self._covered)
        warp, previous = guess if warp is None else warp, self._previous
        if not np.array_equal(warp, np.eye(3)):
            # Newly seen ground is taken from this frame.
            keep = {"borderMode": cv2.BORDER_TRANSPARENT}
            previous = cv2.warpPerspective(previous, warp, size, picture.copy(), **keep)
            self._background = cv2.warpPerspective(
                self._background, warp, size, picture.copy(), **keep
            )
            self._known, self._idle = (
                cv2.warpPerspective(counts, warp, size, flags=cv2.INTER_NEAREST)
                for counts in (self._known, self._idle)
            )
        gain = float(np.median((picture[::8, ::8, 1] + 1.0) / (previous[::8, ::8, 1] + 1.0)))
        if abs(gain - 1) > 0.02:
            previous = cv2.convertScaleAbs(previous, alpha=gain)
            self._background = cv2.convertScaleAbs(self._background, alpha=gain)
        return previous

    def _learn(self, picture: np.ndarray, boxes: np.ndarray) -> None:
        self._covered = np.zeros_like(self._known)
        for left, top, right, bottom in boxes.astype(int) + _MARGIN_PX * np.array([-1, -1, 1, 1]):
            self._covered[max(top, 0) : bottom, max(left, 0) : right] = 255
        free = cv2.bitwise_not(self._covered)
        renewed = cv2.addWeighted(picture, _RENEWAL, self._background, 1 - _RENEWAL, 0)
        cv2.copyTo(renewed, free, self._background)
        # Where the ground behind a subject was never seen, the last frame stands in for it.
        unknown = cv2.compare(self._known, _TRUSTED, cv2.CMP_LT)
        cv2.copyTo(picture, unknown, self._background)
        self._known = cv2.add(cv2.subtract(self._known, unknown & self._covered), free & 1)


def _differs(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """255 where a colour lies well outside the range of the other picture's neighbouring pixels."""
    above = cv2.subtract(picture, cv2.dilate(other, _NEIGHBOURS))
    below = cv2.subtract(cv2.erode(other, _NEIGHBOURS), picture)
    alike = cv2.inRange(cv2.max(above, below), (0, 0, 0), (_CONTRAST,) * 3)
    return cv2.bitwise_not(alike)
