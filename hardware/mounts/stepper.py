"""What the boards' drivers share: steps into degrees, the zero, and the expiry of commands."""

import math
import threading
import time
from abc import ABC, abstractmethod
from typing import Self

from hardware.devices import MountState
from hardware.mounts.config import MountConfig
from hardware.mounts.history import PoseHistory
from hardware.mounts.link import SerialLink
from ml.tracking.view import Pose

COMMAND_S = 0.25
HOMING_FAILED = "Homing did not finish. Check the end switches and their wires, then reset."


class StepperMount(ABC):
    """Callers only leave wishes here. The link's thread sends them, through `speak`."""

    firmware: str
    _homing: bool

    def __init__(self, config: MountConfig) -> None:
        self.lock = threading.RLock()
        self._config = config
        self._history = PoseHistory()
        self._state = MountState(time.monotonic(), Pose(), Pose(), connected=False, zeroed=False)
        self._origin = Pose()  # the board's own count, in degrees, at the pose (0, 0)
        self._link = SerialLink(config.port, self)
        self.restart(f"Connecting to {config.port}.")

    @property
    def name(self) -> str:
        return f"{self.firmware} on port {self._config.port}"

    def __enter__(self) -> Self:
        self._link.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._link.close()

    def state(self) -> MountState:
        top_dps, ramp_dps2 = self._config.top_speed_dps, self._config.acceleration_dps2
        return self._state._replace(
            homing=self._homing,
            top_speed_dps=Pose(top_dps, top_dps),
            acceleration_dps2=Pose(ramp_dps2, ramp_dps2),
        )

    def pose_at(self, time_s: float) -> Pose:
        return self._history.at(time_s)

    def drive(self, pan_dps: float, tilt_dps: float) -> None:
        if not (math.isfinite(pan_dps) and math.isfinite(tilt_dps)):
            self.halt()
            return
        top_dps = self._config.top_speed_dps
        with self.lock:
            if not (self._state.fault or self._homing):
                self._wanted_dps = Pose(
                    *(max(-top_dps, min(dps, top_dps)) for dps in (pan_dps, tilt_dps))
                )
                self._driven_s = time.monotonic()

    def halt(self) -> None:
        with self.lock:
            self._wanted_dps, self._homing, self._halting = Pose(), False, True

    def set_zero(self) -> None:
        with self.lock:
            if self._state.connected and not (self._state.fault or self._homing):
                self._call_present_pose(Pose())

    def clear_fault(self) -> None:
        with self.lock:
            self._clearing = self._state.connected

    @abstractmethod
    def home(self) -> bool: ...

    @abstractmethod
    def hear(self, line: bytes, time_s: float) -> bool: ...

    @abstractmethod
    def speak(self, now_s: float) -> bytes: ...

    def may_be_silent(self, now_s: float) -> bool:
        return False

    def restart(self, fault: str) -> None:
        self._wanted_dps, self._driven_s = Pose(), -math.inf
        self._homing = self._halting = self._clearing = False
        self._state = self._state._replace(
            speed_dps=Pose(), connected=False, zeroed=False, fault=fault
        )

    def _wanted_steps_per_s(self, now_s: float) -> tuple[float, float]:
        pan_dps, tilt_dps = self._wanted_dps if now_s - self._driven_s < COMMAND_S else Pose()
        return pan_dps * self._config.steps_per_deg[0], tilt_dps * self._config.steps_per_deg[1]

    def _degrees(self, steps: tuple[float, float]) -> Pose:
        return Pose(*(n / per for n, per in zip(steps, self._config.steps_per_deg, strict=True)))

    def _report(
        self, time_s: float, steps: tuple[int, int], steps_per_s: tuple[float, float], fault: str
    ) -> None:
        counted, speed_dps = self._degrees(steps), self._degrees(steps_per_s)
        if not self._state.connected:  # the count restarts, but the camera has not jumped
            self._origin = _minus(counted, self._state.pose)
        if fault:
            self._wanted_dps = Pose()
        pose, zeroed = _minus(counted, self._origin), self._state.zeroed
        self._history.add(time_s, pose, speed_dps)
        self._state = MountState(time_s, pose, speed_dps, True, zeroed, fault)

    def _lose_zero(self) -> None:
        self._state = self._state._replace(zeroed=False)

    def _found_home(self, steps_since: tuple[int, int]) -> None:
        pan_deg, tilt_deg = self._degrees(steps_since)
        config = self._config
        self._call_present_pose(
            Pose(config.pan_switch_deg + pan_deg, config.tilt_switch_deg + tilt_deg)
        )

    def _call_present_pose(self, pose: Pose) -> None:
        self._history.shift(_minus(self._state.pose, pose))
        self._origin = _minus(self._origin, _minus(pose, self._state.pose))
        self._state = self._state._replace(pose=pose, zeroed=True)


def _minus(first: Pose, second: Pose) -> Pose:
    return Pose(first.pan_deg - second.pan_deg, first.tilt_deg - second.tilt_deg)
