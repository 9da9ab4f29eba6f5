"""The two kinds of device, real or simulated. Times are seconds on the rig's monotonic clock.

A device is a context manager. It connects and reconnects by itself, and no call raises or waits
for the hardware.
"""

import math
from typing import NamedTuple, Protocol, Self

import numpy as np

from ml.tracking.view import Pose


class Frame(NamedTuple):
    number: int  # grows with every frame, across reconnections
    time_s: float  # when it arrived, which is the video delay after it was taken
    image: np.ndarray  # (height, width, 3), BGR in uint8


class MountState(NamedTuple):
    """The newest report. Angles follow the motors, whichever way they turn the camera."""

    time_s: float  # when `pose` held
    pose: Pose
    speed_dps: Pose
    connected: bool
    zeroed: bool  # False from any reset or reconnection until homing or `set_zero`
    fault: str = ""  # why it will not move, for people: unplugged, emergency stop, ...
    homing: bool = False
    top_speed_dps: Pose = Pose(math.inf, math.inf)  # the mount's own limits, for each motor
    acceleration_dps2: Pose = Pose(math.inf, math.inf)
    queue_s: float = 0.0  # the longest that a new speed waits behind earlier ones

    @property
    def obstacle(self) -> str:
        """Why it cannot be driven or zeroed, or nothing."""
        if self.fault or not self.connected:
            return self.fault or "The mount is not connected."
        if not all(map(math.isfinite, self.pose)):
            return "The mount's reports make no sense. Reset it."
        return ""


class Device(Protocol):
    @property
    def name(self) -> str: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *error: object) -> None: ...


class Camera(Device, Protocol):
    @property
    def fault(self) -> str:
        """Why there are no frames, or nothing."""

    def read(self, after: int, timeout_s: float) -> Frame | None:
        """The newest frame, waiting up to `timeout_s` for one with a number above `after`."""


class Mount(Device, Protocol):
    """Safe to call from any thread."""

    def state(self) -> MountState: ...

    def pose_at(self, time_s: float) -> Pose:
        """Interpolated from the last few seconds of reports."""

    def drive(self, pan_dps: float, tilt_dps: float) -> None:
        """Ramp to these speeds. Unless it is told again within 0.25 s, it ramps to rest."""

    def halt(self) -> None:
        """Stop as fast as it can, ahead of anything that is queued."""

    def set_zero(self) -> None:
        """Call the present pose (0, 0)."""

    def home(self) -> bool:
        """Start to seek the end switches, which sets zero. False if it has none."""

    def clear_fault(self) -> None:
        """Release a latched emergency stop, if its input is no longer active."""
