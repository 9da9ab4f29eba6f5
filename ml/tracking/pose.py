"""Where a camera points. The web process loads this, so nothing heavy is imported."""

from typing import NamedTuple


class Pose(NamedTuple):
    pan_deg: float = 0.0
    tilt_deg: float = 0.0
