"""Frames as viewers get them, and what a click on one of them meant."""

import math
import time
from collections import deque

import cv2
import numpy as np

from hardware.follow.status import Sight
from hardware.rig.protocol import Box, FrameInfo, Pick, Telemetry
from ml.core import limits
from ml.core.errors import InputError
from ml.tracking.view import Pose

JPEG_QUALITY = 80
KEPT_FRAMES = 250
NEAR_WIDTHS = 0.05  # how far beside a box a click still means it


def encode(image: np.ndarray) -> bytes:
    """Coarser if need be, and at worst smaller, so that it fits into one message."""
    quality = JPEG_QUALITY
    while True:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        if len(jpeg) <= limits.RIG_MESSAGE_BYTES - limits.RIG_TEXT_BYTES:
            return jpeg.tobytes()
        if quality == JPEG_QUALITY:
            quality //= 2
        else:
            image = cv2.pyrDown(image)


def rounded(pose: Pose) -> tuple[float, float]:
    """A mount that reports nonsense is stopped by the follower. JSON has no NaN to show it."""
    pan, tilt = (round(float(angle), 3) if abs(angle) < 1e9 else 0.0 for angle in pose)
    return pan, tilt


def describe(sight: Sight, detector: str, telemetry: Telemetry) -> FrameInfo:
    tracks = sorted(sight.tracks, key=lambda track: (track.id != sight.followed, -track.score))
    boxes = [
        Box(
            track=track.id,
            label=sight.classes[track.kind][:200] if track.kind < len(sight.classes) else "",
            score=round(track.score, 2),
            box=np.round(track.box, 1).tolist(),
            seen=track.seen,
        )
        for track in tracks[: limits.RIG_TRACKS]
        if all(map(math.isfinite, track.box))
    ]
    return FrameInfo(
        number=sight.number,
        time_s=telemetry.time_s,
        captured_unix_s=time.time() - (telemetry.delay_ms or 0) / 1000,
        width=sight.lens.width,
        height=sight.lens.height,
        detector=detector[:200],
        tracks=boxes,
        followed=sight.followed,
        locked=sight.locked,
        telemetry=telemetry,
    )


class Shown:
    """The frames that an operator may still be looking at."""

    def __init__(self) -> None:
        self._frames: deque[FrameInfo] = deque(maxlen=KEPT_FRAMES)

    def add(self, frame: FrameInfo) -> None:
        self._frames.append(frame)

    def fps(self, now_s: float) -> float:
        times_s = [frame.time_s for frame in self._frames.copy() if now_s - frame.time_s < 2]
        return (len(times_s) - 1) / (times_s[-1] - times_s[0] or 1) if times_s else 0

    def picked(self, pick: Pick) -> int:
        """The track at the click. Where boxes overlap, the one with the nearest middle."""
        frame = next((frame for frame in self._frames.copy() if frame.number == pick.frame), None)
        if frame is None:
            raise InputError("That frame is too old. Click again.")

        def remoteness(track: Box) -> tuple[float, bool, float]:
            left, top, right, bottom = track.box
            beside = max(left - pick.x, pick.x - right, 0), max(top - pick.y, pick.y - bottom, 0)
            middle = (left + right) / 2, (top + bottom) / 2
            return math.hypot(*beside), not track.seen, math.dist(middle, (pick.x, pick.y))

        nearest = min(frame.tracks, key=remoteness, default=None)
        if nearest is None or remoteness(nearest)[0] > NEAR_WIDTHS * frame.width:
            raise InputError("Nothing is tracked there. Click on a box, or draw one.")
        return nearest.track
