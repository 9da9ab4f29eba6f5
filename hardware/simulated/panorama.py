"""Perspective views of a picture whose columns are pan and whose rows are tilt."""

import cv2
import numpy as np

from ml.tracking.view import Lens, Pose

_CELL_PX = 16  # directions are worked out this far apart, and are smooth enough to interpolate


def look_at(
    panorama: np.ndarray, px_per_deg: float, lens: Lens, pose: Pose, wraps: bool = False
) -> np.ndarray:
    """The middle of `panorama` lies at (0, 0). It is black beyond its edges, unless it `wraps`."""
    # One cell more on each side, since `resize` does not extrapolate.
    x, y = (
        (np.arange(-1, -(-n // _CELL_PX) + 1) + 0.5) * _CELL_PX for n in (lens.width, lens.height)
    )
    pose = Pose((pose.pan_deg + 180) % 360 - 180, pose.tilt_deg)
    angles = lens.angles(np.stack(np.meshgrid(x, y), axis=-1), pose)
    middle = np.divide(panorama.shape[1::-1], 2) - 0.5
    coarse = (angles * (px_per_deg, -px_per_deg) + middle).astype(np.float32)
    within = np.s_[_CELL_PX : _CELL_PX + lens.height, _CELL_PX : _CELL_PX + lens.width]
    columns, rows = (
        cv2.resize(coarse[..., i], None, fx=_CELL_PX, fy=_CELL_PX)[within] for i in (0, 1)
    )
    border = cv2.BORDER_WRAP if wraps else cv2.BORDER_CONSTANT
    return cv2.remap(panorama, columns, rows, cv2.INTER_LINEAR, borderMode=border)
