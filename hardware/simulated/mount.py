"""Two steppers that ramp, step and report as the real ones do."""

import math
import threading
from collections import deque
from collections.abc import Callable
from typing import Self

from hardware.devices import MountState
from hardware.mounts.history import KEPT_S, PoseHistory
from ml.tracking.view import Pose

Clock = Callable[[], float]

STEP_DEG = 0.225
ACCELERATION_DPS2 = 720.0
SPEED_DPS = 360.0
WATCHDOG_S = 0.25
REPORT_DELAY_S = 0.01

_TICK_S = 0.005
_TICKS_PER_REPORT = 4


class SimulatedMount:
    """It works out what has happened whenever it is called, so it needs no thread."""

    name = "Simulated mount"

    def __init__(self, clock: Clock, start: Pose | None = None) -> None:
        self._clock = clock
        self._mutex = threading.RLock()
        self._start_s, self._ticks = clock(), 0
        self._angles, self._speeds = list(start or Pose()), [0.0, 0.0]
        self._zero, self._wanted, self._told_s = Pose(), Pose(), -math.inf
        self._zeroed, self._plugged, self._emergency = True, True, False
        self._truth, self._reports = PoseHistory(), PoseHistory()
        self._under_way: deque[tuple[float, Pose, Pose]] = deque()
        self._report = (self._start_s, self._stepped(), Pose())
        self._truth.add(*self._report)
        self._reports.add(*self._report)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.halt()

    def state(self) -> MountState:
        with self._mutex:
            self._catch_up()
            fault = "The emergency stop was pressed." if self._emergency else ""
            fault = fault if self._plugged else "The simulated mount is unplugged."
            reach = Pose(SPEED_DPS, SPEED_DPS), Pose(ACCELERATION_DPS2, ACCELERATION_DPS2)
            return MountState(*self._report, self._plugged, self._zeroed, fault, False, *reach)

    def pose_at(self, time_s: float) -> Pose:
        self._catch_up()
        return self._reports.at(time_s)

    def drive(self, pan_dps: float, tilt_dps: float) -> None:
        if not (math.isfinite(pan_dps) and math.isfinite(tilt_dps)):
            raise ValueError("A speed that is not a number reached the mount.")
        with self._mutex:
            if not self.state().fault:
                speeds = (min(max(s, -SPEED_DPS), SPEED_DPS) for s in (pan_dps, tilt_dps))
                self._wanted, self._told_s = Pose(*speeds), self._clock()

    def halt(self) -> None:
        self.drive(0, 0)

    def set_zero(self) -> None:
        with self._mutex:
            self._catch_up()
            origin, self._zero, self._zeroed = self._counted(), self._stepped(), self._plugged
            self._reports.shift(origin)
            self._under_way.clear()
            self._report = (self._clock(), Pose(), Pose(*self._speeds))

    def home(self) -> bool:
        return False

    def clear_fault(self) -> None:
        self._emergency = False

    def true_pose(self, time_s: float) -> Pose:
        """Where the motors stood, whatever the zero. For the camera and for scoring."""
        self._catch_up()
        return self._truth.at(time_s)

    def reset(self) -> None:
        """As a board that restarts: the motors stop dead, and the count is lost."""
        with self._mutex:
            self._stop_dead()
            self.set_zero()
            self._zeroed = False

    def unplug(self) -> None:
        with self._mutex:
            self.reset()
            self._plugged = False

    def plug(self) -> None:
        self._plugged = True

    def press_emergency_stop(self) -> None:
        with self._mutex:
            self._stop_dead()
            self._emergency = True

    def _stop_dead(self) -> None:
        self._catch_up()
        self._speeds, self._wanted = [0.0, 0.0], Pose()

    def _stepped(self) -> Pose:
        return Pose(*(round(angle / STEP_DEG) * STEP_DEG for angle in self._angles))

    def _counted(self) -> Pose:
        return Pose(*(a - zero for a, zero in zip(self._stepped(), self._zero, strict=True)))

    def _catch_up(self) -> None:
        with self._mutex:
            now_s = self._clock()
            due = int((now_s - self._start_s) / _TICK_S + 1e-6)
            while self._ticks < due:
                if not any(self._speeds) and not any(self._wanted):
                    self._ticks = max(self._ticks, due - int(KEPT_S / _TICK_S))
                self._tick()
            while self._under_way and self._under_way[0][0] + REPORT_DELAY_S <= now_s:
                self._report = self._under_way.popleft()
                self._reports.add(*self._report)

    def _tick(self) -> None:
        self._ticks += 1
        time_s, change = self._start_s + self._ticks * _TICK_S, ACCELERATION_DPS2 * _TICK_S
        if time_s - self._told_s > WATCHDOG_S:
            self._wanted = Pose()
        for axis, speed in enumerate(self._speeds):
            self._speeds[axis] = min(max(self._wanted[axis], speed - change), speed + change)
            self._angles[axis] += (speed + self._speeds[axis]) / 2 * _TICK_S
        self._truth.add(time_s, self._stepped())
        if self._ticks % _TICKS_PER_REPORT == 0:
            self._under_way.append((time_s, self._counted(), Pose(*self._speeds)))
