"""The driver for stock GRBL 1.1, with pan on X and tilt on Y. It changes none of its settings."""

import math
import re

import numpy as np

from hardware.devices import MountState
from hardware.mounts.jogs import QUEUE_S, Jog, JogQueue
from hardware.mounts.stepper import HOMING_FAILED, StepperMount
from ml.tracking.view import Pose

STATUS, RESUME, RESET, CANCEL = b"?", b"~", b"\x18", b"\x85"  # these pass its queue
POLL_S = 0.025
ANSWER_S = 0.5
HOMING_S = 120.0
SPEED_OVER_S = 0.1

INCHES, HOMING, STEPS_PER_MM, MM_PER_MIN, MM_PER_S2 = 13, 22, 100, 110, 120  # Y's follows X's
_NEEDED = {INCHES, HOMING, *(x + y for x in (STEPS_PER_MM, MM_PER_MIN, MM_PER_S2) for y in (0, 1))}
_NUMBER = rb"(-?\d{1,9}\.\d{3,4})"
_STATUS = re.compile(rb"<([A-Za-z]+)(?::\d)?\|[MW]Pos:%s,%s,[^<>]*>$" % (_NUMBER, _NUMBER))

_ALARMS = {
    1: "GRBL hit an end switch. Reset, then jog away from it.",
    2: "GRBL reached its own soft limit. Reset it.",
    3: "GRBL was reset while it moved. Reset to unlock it.",
    6: "Homing was stopped. Home again, or reset to unlock GRBL.",
    8: HOMING_FAILED,
    9: HOMING_FAILED,
}
_LOCKED = "GRBL is locked. Home it, or reset to unlock it."


class GrblMount(StepperMount):
    firmware = "GRBL 1.1"

    def restart(self, fault: str) -> None:
        super().restart(fault)
        self._settings: dict[int, float] = {}
        self._queue: JogQueue | None = None  # made once the settings are known
        self._mode = ""
        self._asked, self._asked_s = b"", -math.inf  # the one line that awaits its answer
        self._polled_s = -math.inf
        self._alarm = 0
        self._must_reset = True  # which drops any half line or queue that another program left
        self._frozen = self._cancelling = self._just_homed = False

    def state(self) -> MountState:
        state, queue = super().state(), self._queue
        if queue is None:
            return state
        top_dps = self._degrees(queue.top_steps_per_s.tolist())
        return state._replace(
            top_speed_dps=Pose(*map(min, state.top_speed_dps, top_dps)),
            acceleration_dps2=self._degrees(queue.steps_per_s2.tolist()),
            queue_s=QUEUE_S,
        )

    def home(self) -> bool:
        with self.lock:
            has_switches = bool(self._settings.get(HOMING))
            if has_switches and self._state.connected and not (self._homing or self._frozen):
                self.halt()
                self._lose_zero()
                self._homing = True
            return has_switches

    def may_be_silent(self, now_s: float) -> bool:
        """It answers nothing while it homes, nor after a limit alarm until it is reset."""
        return self._frozen or (self._asked == b"$H" and now_s - self._asked_s < HOMING_S)

    def hear(self, line: bytes, time_s: float) -> bool:
        if status := _STATUS.search(line):
            self._mode = status[1].decode()
            if self._queue:
                self._take(self._queue, np.array([float(status[2]), float(status[3])]), time_s)
        elif setting := re.fullmatch(rb"\$(\d{1,3})=(\d{1,9}(?:\.\d+)?)", line):
            self._settings[int(setting[1])] = float(setting[2])
        elif re.fullmatch(rb"ok|error:\d+", line):
            self._answered(line == b"ok")
        elif alarm := re.search(rb"ALARM:(\d+)$", line):
            self._alarm, self._homing = int(alarm[1]), False
            self._frozen = self._alarm in (1, 2)
            self._state = self._state._replace(
                speed_dps=Pose(), zeroed=False, fault=_ALARMS.get(self._alarm, _LOCKED)
            )
        elif re.search(rb"Grbl \d", line):
            alarm_before, clearing = self._alarm, self._clearing
            self.restart("The board has reset.")
            self._alarm, self._clearing, self._must_reset = alarm_before, clearing, False
        else:
            return False
        return True

    def speak(self, now_s: float) -> bytes:
        halting, self._halting = self._halting, False
        if self._must_reset or (halting and self._asked == b"$H"):  # nothing else stops homing
            self._must_reset, self._asked = False, b""
            return RESET
        if not any(self._wanted_steps_per_s(now_s)) or halting:
            self._cancelling |= self._mode == "Jog" or self._asked.startswith(b"$J")
        message = b""
        due = now_s - self._polled_s >= POLL_S
        if halting or (self._cancelling and due):  # again, since a jog on its way escapes it
            message += CANCEL
        if due:
            self._polled_s = now_s
            message += STATUS
        if self._asked != b"$H" and now_s - self._asked_s > ANSWER_S:
            self._asked = b""  # the answer was garbled
        if self._clearing and self._state.connected:
            return message + self._release(now_s)
        return message + (b"" if self._asked else self._ask(self._next_line(now_s), now_s))

    def _ask(self, line: bytes, now_s: float) -> bytes:
        self._asked, self._asked_s = line, now_s
        return line and line + b"\n"

    def _release(self, now_s: float) -> bytes:
        if self._frozen or self._mode in ("Sleep", "Check"):
            self._frozen, self._state = False, self._state._replace(connected=False)
            return RESET  # it restarts locked, and is then released again
        self._clearing = False
        if self._mode == "Alarm" and not self._homing:
            return self._ask(b"$X", now_s)
        return RESUME if self._mode in ("Hold", "Door") else b""

    def _next_line(self, now_s: float) -> bytes:
        if not self._queue:
            return b"$$" if self._mode else b""
        if self._cancelling:
            return b""
        if self._homing:
            return b"$H" if self._mode in ("Idle", "Alarm") and not self._just_homed else b""
        wanted = self._wanted_steps_per_s(now_s)
        if self._state.fault or not any(wanted):
            return b""
        jog = self._queue.next(np.array(wanted), now_s)
        return self._jog_line(jog) if jog else b""

    def _jog_line(self, jog: Jog) -> bytes:
        """Relative, so that a line which meets a board that has just reset is still short."""
        start_mm, end_mm = np.round(np.array([jog.start, jog.end]) / self._pair(STEPS_PER_MM), 5)
        x_mm, y_mm = end_mm - start_mm
        feed = 60 * math.hypot(x_mm, y_mm) / jog.seconds
        return b"$J=G21G91X%.5fY%.5fF%.2f" % (x_mm, y_mm, feed)

    def _pair(self, setting: int) -> np.ndarray:
        return np.array([self._settings[setting], self._settings[setting + 1]])

    def _answered(self, ok: bool) -> None:
        asked, self._asked = self._asked, b""
        if asked == b"$H":  # one that fails says ALARM first, and then ok
            self._homing = self._just_homed = ok and self._homing
        elif asked.startswith(b"$J"):
            self._cancelling |= not ok
            self._mode = "Jog" if ok and self._mode == "Idle" else self._mode
        elif asked == b"$$" and self._settings.keys() >= _NEEDED:
            per_mm = self._pair(STEPS_PER_MM)
            top, ramp = self._pair(MM_PER_MIN) / 60 * per_mm, self._pair(MM_PER_S2) * per_mm
            self._queue = JogQueue(top, ramp)

    def _take(self, queue: JogQueue, position: np.ndarray, time_s: float) -> None:
        position_mm = position * (25.4 if self._settings[INCHES] else 1)
        steps = np.round(position_mm * self._pair(STEPS_PER_MM))
        mode, homed = self._mode, self._just_homed
        if not self._state.connected or homed or mode in ("Alarm", "Home"):
            queue.rest_at(steps)
        if not queue.passed(steps, time_s):  # a garbled jog, or a reset whose banner was lost
            self._cancelling = True
            self._lose_zero()
        if mode != "Jog" and not self._asked.startswith(b"$J"):
            queue.rest_at(steps)
            if self._cancelling:
                queue.stop()
            self._cancelling = False
        if mode in ("Alarm", "Sleep"):
            self._lose_zero()
        else:
            self._alarm = 0
        count = int(steps[0]), int(steps[1])
        self._report(time_s, count, self._rates(steps, time_s), self._fault())
        if homed:
            self._homing = self._just_homed = False
            if mode == "Idle":
                self._found_home((0, 0))

    def _rates(self, steps: np.ndarray, time_s: float) -> tuple[float, float]:
        """From positions, since GRBL's own figure has no direction."""
        if self._mode != "Jog":
            return 0.0, 0.0
        before_deg = np.add(self.pose_at(time_s - SPEED_OVER_S), self._origin)
        pan, tilt = (steps - before_deg * self._config.steps_per_deg) / SPEED_OVER_S
        return float(pan), float(tilt)

    def _fault(self) -> str:
        if self._mode in ("Idle", "Jog", "Home") or (self._homing and self._mode == "Alarm"):
            return ""
        if self._mode == "Alarm":
            return _ALARMS.get(self._alarm, _LOCKED)
        return f"GRBL is in its {self._mode} state. Reset to release it."
