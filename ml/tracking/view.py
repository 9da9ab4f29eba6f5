"""Between pixels and directions. Pan grows to the right, and tilt upwards."""

import math
from dataclasses import dataclass

import numpy as np

from ml.tracking.pose import Pose as Pose


@dataclass(frozen=True)
class Lens:
    """A pinhole camera that tilts on a panning base. Pixels start at the top-left corner."""

    width: int
    height: int
    view_deg: float  # across the width

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.view_deg) / 2)

    def angles(self, pixels: np.ndarray, pose: Pose) -> np.ndarray:
        """The pose that would centre each of `pixels`. Both are (..., 2)."""
        right, up = pixels[..., 0] - self.width / 2, self.height / 2 - pixels[..., 1]
        ahead, up = _turned(self.focal_px, up, pose.tilt_deg)
        pan_deg = pose.pan_deg + np.degrees(np.arctan2(right, ahead))
        return np.stack([pan_deg, np.degrees(np.arctan2(up, np.hypot(right, ahead)))], axis=-1)

    def pixels(self, angles: np.ndarray, pose: Pose) -> np.ndarray:
        """The inverse of `angles`. What lies behind the camera comes out far off the frame."""
        pan, tilt = np.radians(angles[..., 0] - pose.pan_deg), np.radians(angles[..., 1])
        ahead, up = _turned(np.cos(tilt) * np.cos(pan), np.sin(tilt), -pose.tilt_deg)
        scale = self.focal_px / np.maximum(ahead, 1e-3)
        right = np.cos(tilt) * np.sin(pan)
        return np.stack([self.width / 2 + scale * right, self.height / 2 - scale * up], axis=-1)


def _turned(
    ahead: np.ndarray | float, up: np.ndarray, tilt_deg: float
) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = math.cos(math.radians(tilt_deg)), math.sin(math.radians(tilt_deg))
    return ahead * cos - up * sin, ahead * sin + up * cos
