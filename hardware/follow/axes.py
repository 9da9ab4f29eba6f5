"""Between the motors' angles and the camera's, however the rig was put together."""

from typing import NamedTuple

from hardware.follow.settings import FollowSettings
from ml.tracking.view import Pose


class Axes(NamedTuple):
    """The camera's degrees for one of the motor that pans it, and of the one that tilts it."""

    pan: float = 1.0
    tilt: float = 1.0
    swapped: bool = False

    @classmethod
    def of(cls, settings: FollowSettings) -> "Axes":
        tilt = -settings.tilt_scale if settings.flip_tilt else settings.tilt_scale
        return cls(-1.0 if settings.flip_pan else 1.0, tilt, settings.swap_axes)

    def to_camera(self, motors: Pose) -> Pose:
        pan, tilt = motors[::-1] if self.swapped else motors
        return Pose(pan * self.pan, tilt * self.tilt)

    def to_motors(self, camera: Pose) -> Pose:
        pan, tilt = camera.pan_deg / self.pan, camera.tilt_deg / self.tilt
        return Pose(tilt, pan) if self.swapped else Pose(pan, tilt)
