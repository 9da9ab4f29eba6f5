"""The driver for Mercek's own Uno firmware, which does the ramps and reports at 50 Hz."""

import math
import random
from collections import deque

from hardware.mounts.config import MountConfig
from hardware.mounts.stepper import HOMING_FAILED, StepperMount
from hardware.mounts.uno_protocol import Flag, Report, decode_report, encode

STOPPED = "The emergency stop is pressed, or its wire is cut. Release it, then reset."
GREETING_S = 0.25
LINES_PER_REPORT = 2  # so that no queue can grow in front of a halt


class UnoMount(StepperMount):
    firmware = "Mercek's Uno firmware"

    def __init__(self, config: MountConfig) -> None:
        self._session = random.randrange(1, 2**16)
        self._stopped = False  # handed back to the board after a reset, which must not release it
        super().__init__(config)

    def restart(self, fault: str) -> None:
        super().restart(fault)
        self._session = self._session % (2**16 - 1) + 1
        self._greeted_s = self._sent_drive_s = -math.inf
        self._last: Report | None = None
        self._clock = _BoardClock()
        self._attempt = self._allowance = 0
        self._homing_failed = False

    def home(self) -> bool:
        with self.lock:
            ready = self._state.connected and not (self._stopped or self._homing)
            if self._config.end_switches and ready:
                self.halt()
                self._lose_zero()
                self._homing, self._homing_failed = True, False
                self._attempt = self._attempt % 255 + 1
        return self._config.end_switches

    def hear(self, line: bytes, time_s: float) -> bool:
        report = decode_report(line)
        if report and report.session == self._session:
            self._take(report, self._clock.host_s(report.clock_ms, time_s))
        elif report and self._state.connected:
            self.restart("The board has reset.")
        return report is not None

    def speak(self, now_s: float) -> bytes:
        if not self._state.connected:
            return self._greeting(now_s)
        if self._halting:
            self._halting = False
            return encode("H")
        line = self._next_line(now_s) if self._allowance else b""
        self._allowance -= bool(line)
        return line

    def _greeting(self, now_s: float) -> bytes:
        if now_s - self._greeted_s < GREETING_S:
            return b""
        self._greeted_s, config = now_s, self._config
        values = [self._session, int(self._stopped)]
        switches_deg = config.pan_switch_deg, config.tilt_switch_deg
        for per_deg, switch_deg in zip(config.steps_per_deg, switches_deg, strict=True):
            seek_dps = min(config.homing_dps, config.top_speed_dps) * config.end_switches
            values += [
                max(1, math.floor(round(config.acceleration_dps2 * per_deg, 3))),
                round(math.copysign(1000 * seek_dps * per_deg, switch_deg)),
                round(360 * per_deg),
            ]
        return encode("C", *values)

    def _next_line(self, now_s: float) -> bytes:
        if self._clearing:
            self._clearing = self._homing_failed = False
            return encode("R")
        if self._homing:
            return encode("M", self._attempt)  # repeated, to feed the watchdog
        if self._driven_s > self._sent_drive_s:
            self._sent_drive_s = self._driven_s
            return encode("V", *(round(1000 * rate) for rate in self._wanted_steps_per_s(now_s)))
        return b""

    def _take(self, report: Report, time_s: float) -> None:
        self._stopped = bool(report.flags & Flag.STOPPED)
        if self._stopped or (self._last and report.switch_hits != self._last.switch_hits):
            self._lose_zero()
        self._last, self._allowance = report, LINES_PER_REPORT

        over = report.homing_attempt == self._attempt and not report.flags & Flag.HOMING
        ended = self._homing and (over or self._stopped)
        if ended:
            self._homing = False
            self._homing_failed = not (self._stopped or report.flags & Flag.HOMED)

        steps = report.pan_steps, report.tilt_steps
        rates = report.pan_millisteps_per_s / 1000, report.tilt_millisteps_per_s / 1000
        fault = STOPPED if self._stopped else HOMING_FAILED if self._homing_failed else ""
        self._report(time_s, steps, rates, fault)
        if ended and not fault:
            self._found_home(steps)
        if any(rates) and not (self._homing or any(self._wanted_steps_per_s(time_s))):
            self._halting = True  # again, since a line can be lost


class _BoardClock:
    """Board time as host time. The quickest recent report shows the offset between the two."""

    def __init__(self) -> None:
        self._ms = 0
        self._offsets_s: deque[float] = deque(maxlen=25)  # few, since an Uno's resonator drifts

    def host_s(self, clock_ms: int, heard_s: float) -> float:
        self._ms += (clock_ms - self._ms) % 2**16
        self._offsets_s.append(heard_s - self._ms / 1000)
        return self._ms / 1000 + min(self._offsets_s)
