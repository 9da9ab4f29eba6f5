"""Finds what moves, under a camera that may move too. It needs no weights."""

from dataclasses import replace

import cv2
import numpy as np

from ml.tracking.detection import Detections
from ml.tracking.motion_alignment import align, grey, shrunk, turn, warped
from ml.tracking.motion_background import Background, exposed_as
from ml.tracking.motion_blobs import NEIGHBOURS, blob_boxes, ghosts
from ml.tracking.view import Lens, Pose

_CONTRAST = 14  # grey levels, beyond what a shift of a pixel explains
_SHADE = 0.85  # a soft shadow leaves this share of the light
_CUT_SHARE = 0.6  # when more than this has changed, it is a cut, or the lights went on
_MARGIN_PX = 3


class MotionDetector:
    name = "Motion (no weights)"
    classes = ("moving",)

    _previous: np.ndarray
    _background: Background
    _boxed: np.ndarray
    _idle: np.ndarray  # frames since each pixel changed

    def __init__(self, lens: Lens) -> None:
        self.lens = lens
        self.forget()

    def forget(self) -> None:
        """Start afresh, as after a gap in the frames."""
        self._restart(np.zeros((0, 0, 3), np.uint8), Pose())

    def detect(self, image: np.ndarray, pose: Pose) -> Detections:
        picture = cv2.GaussianBlur(shrunk(image), (3, 3), 0)
        if picture.shape != self._previous.shape:
            self._restart(picture, pose)
        warp = self._camera_motion(picture, pose)
        previous = exposed_as(picture, warped(self._previous, warp, picture))
        background = self._background.behind(picture, previous, warp)
        foreground = cv2.morphologyEx(_differs(picture, background), cv2.MORPH_CLOSE, NEIGHBOURS)
        if cv2.countNonZero(foreground) > _CUT_SHARE * foreground.size:
            self._restart(picture, pose)
            return Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int))
        stirred = cv2.dilate(_differs(picture, previous), NEIGHBOURS, iterations=2)
        self._idle = cv2.subtract(cv2.add(warped(self._idle, warp), np.ones_like(stirred)), stirred)
        stale = ghosts(picture, background, foreground, self._idle)
        foreground = cv2.subtract(foreground, stale)
        boxes, scores = blob_boxes(foreground, warped(self._boxed, warp))
        self._boxed = np.zeros_like(foreground)
        for left, top, right, bottom in boxes.astype(int) + _MARGIN_PX * np.array([-1, -1, 1, 1]):
            self._boxed[max(top, 0) : bottom, max(left, 0) : right] = 255
        self._background.learn(picture, self._boxed, stale)
        self._previous, self._pose = picture, pose
        scale = np.tile(np.divide(image.shape[1::-1], picture.shape[1::-1]), 2)
        return Detections(boxes * scale, scores, np.zeros(len(boxes), int))

    def _restart(self, picture: np.ndarray, pose: Pose) -> None:
        self._previous, self._pose, self._background = picture, pose, Background(picture)
        self._idle = np.zeros(picture.shape[:2], np.uint8)
        self._boxed = np.zeros_like(self._idle)

    def _camera_motion(self, picture: np.ndarray, pose: Pose) -> np.ndarray:
        """The poses give a guess, and the pictures correct it where they have the detail to."""
        lens = replace(self.lens, width=picture.shape[1], height=picture.shape[0])
        guess = turn(lens, self._pose, pose)
        warp = align(grey(self._previous), grey(picture), guess, self._boxed)
        return guess if warp is None else warp


def _differs(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """255 where a colour lies well outside the range of the other picture's neighbouring pixels."""
    above = cv2.subtract(picture, cv2.dilate(other, NEIGHBOURS))
    below = cv2.addWeighted(cv2.erode(other, NEIGHBOURS), _SHADE, picture, -1, 0)
    return cv2.bitwise_not(cv2.inRange(cv2.max(above, below), (0, 0, 0), (_CONTRAST,) * 3))
