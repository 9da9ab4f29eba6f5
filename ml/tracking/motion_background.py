"""What the scene looks like without its subjects, as the camera turns.

It is kept in a view that stands still in pan and tilt, and is moved only when the camera has
turned well away. Resampling it for every frame would blur the ground behind a slow subject. It is
renewed the faster the camera turns, so errors of the pose and the lens have no time to add up.
"""

import cv2
import numpy as np

from ml.tracking.motion_alignment import slide_px, warped

_TRUSTED = 2  # frames outside every box, after which a pixel is known to be background
_RENEWAL, _RENEWAL_PER_PX = 0.08, 0.05  # shares of each frame
_STRAY_PX = 30


class Background:
    def __init__(self, picture: np.ndarray) -> None:
        self._image = picture.copy()
        self._known = np.zeros(picture.shape[:2], np.uint8)  # in the newest frame's view
        self._to_frame = np.eye(3)
        self._renewal = _RENEWAL

    def behind(self, picture: np.ndarray, previous: np.ndarray, warp: np.ndarray) -> np.ndarray:
        """Turn by `warp`, and give the background in the view and exposure of `picture`.

        Where it is not known yet, as behind a subject at the start, `previous` stands in.
        """
        self._to_frame, self._known = warp @ self._to_frame, warped(self._known, warp)
        self._renewal = min(_RENEWAL + _RENEWAL_PER_PX * slide_px(warp, picture), 0.5)
        view = warped(self._image, self._to_frame, previous)
        cv2.copyTo(previous, self._unknown(), view)
        exposed = exposed_as(picture, view)
        if exposed is not view or slide_px(self._to_frame, picture) > _STRAY_PX:
            self._image, self._to_frame = exposed.copy(), np.eye(3)
        return exposed

    def learn(self, picture: np.ndarray, boxed: np.ndarray, stale: np.ndarray) -> None:
        """The masks say where subjects' boxes are, and what to replace at once."""
        back, unknown = np.linalg.inv(self._to_frame), self._unknown()
        seen = warped(picture, back, self._image)
        renewed = cv2.addWeighted(seen, self._renewal, self._image, 1 - self._renewal, 0)
        cv2.copyTo(renewed, warped(~boxed, back), self._image)
        cv2.copyTo(seen, warped(unknown | stale, back), self._image)
        self._known = cv2.add(self._known & ~(unknown & boxed), ~boxed & 1)

    def _unknown(self) -> np.ndarray:
        return (self._known < _TRUSTED).view(np.uint8) * np.uint8(255)


def exposed_as(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`other` at the brightness of `picture`, or `other` itself if they are alike already."""
    ratios = ((picture[::12, ::12, 1] + 1.0) / (other[::12, ::12, 1] + 1.0)).ravel()
    gain = float(np.partition(ratios, len(ratios) // 2)[len(ratios) // 2])
    return cv2.convertScaleAbs(other, alpha=gain) if abs(gain - 1) > 0.025 else other
