"""GRBL 1.1 as its serial line shows it, after its interface, commands and jogging documents."""

import contextlib
import os
import re
import threading
import time

import numpy as np

BANNER = b"\r\nGrbl 1.1h ['$' for help]\r\n"


class FakeGrbl:
    """It ramps along its queue and always plans to stop at the end, but takes corners at speed."""

    def __init__(self, settings=()):
        self.settings = {10: 1, 13: 0, 22: 0, 100: 4.444, 101: 4.444, 110: 10800.0, 111: 10800.0}
        self.settings |= {120: 720.0, 121: 720.0, **dict(settings)}
        self.per_mm = np.array([self.settings[100], self.settings[101]])
        self.lines, self.out, self.lock = [], b"", threading.RLock()
        self.most_queued, self.homing_may_end = 0, True
        self.power_up()

    def power_up(self, banner=BANNER):
        self.position_mm = np.zeros(2)
        self.mode = "Alarm" if self.settings[22] else "Idle"
        self._restart(banner)

    def _restart(self, banner=BANNER):
        self.queue, self.speed, self._line = [], 0.0, b""
        self._cancelled = self.frozen = False
        self.out += banner

    def hit_limit(self):
        self._restart(b"ALARM:1\r\n[MSG:Reset to continue]\r\n")
        self.mode, self.frozen = "Alarm", True

    @property
    def steps(self):
        return np.round(self.position_mm * self.per_mm)

    def receive(self, data):
        for byte in (bytes([value]) for value in data):
            if byte == b"\x18":
                self.out += {"Home": b"ALARM:6\r\nok\r\n", "Jog": b"ALARM:3\r\n"}.get(
                    self.mode, b""
                )
                self.mode = "Alarm" if self.mode in ("Home", "Jog", "Alarm") else "Idle"
                self._restart()
            elif self.frozen or self.mode == "Home":
                continue
            elif byte == b"?":
                self.out += self._status()
            elif byte == b"\x85":
                self._cancelled |= self.mode == "Jog"
            elif byte == b"~":
                self.mode = "Idle" if self.mode == "Hold:0" else self.mode
            elif byte == b"\n":
                self.lines.append(self._line)
                answer, self._line = self._execute(self._line), b""
                self.out += answer
            else:
                self._line += byte

    def _status(self):
        place, digits, name = self.steps / self.per_mm, 3, "MPos"
        if not self.settings[10] & 1:
            place, name = place - 12, "WPos"
        if self.settings[13]:
            place, digits = place / 25.4, 4
        numbers = ",".join(f"{value:.{digits}f}" for value in [*place, 0])
        return f"<{self.mode}|{name}:{numbers}|FS:{60 * self.speed:.0f},0>\r\n".encode()

    def _execute(self, line):
        jog = re.fullmatch(rb"\$J=G21G91X(-?[\d.]+)Y(-?[\d.]+)F([\d.]+)", line)
        if jog and self.mode in ("Idle", "Jog"):
            x, y, feed = map(float, jog.groups())
            start = self.queue[-1][0] if self.queue else self.position_mm
            self.queue.append((np.add(start, (x, y)), feed / 60))
            self.mode, self.most_queued = "Jog", max(self.most_queued, len(self.queue))
        elif line == b"$$":
            self.out += "".join(f"${k}={v}\r\n" for k, v in self.settings.items()).encode()
        elif line == b"$X":
            self.mode = "Idle" if self.mode == "Alarm" else self.mode
        elif line == b"$H" and self.settings[22] and self.mode in ("Idle", "Alarm"):
            self.mode = "Home"
            return b""
        else:
            return b"error:8\r\n"
        return b"ok\r\n"

    def advance(self, dt_s):
        if self.mode == "Home" and self.homing_may_end:
            self.position_mm, self.mode, self.out = np.full(2, -199.0), "Idle", self.out + b"ok\r\n"
        if not self.queue:
            return
        legs = np.diff([self.position_mm, *(end for end, _ in self.queue)], axis=0)
        lengths = np.linalg.norm(legs, axis=1)
        ramp = self.settings[120] * max(lengths[0], 1e-9) / max(np.abs(legs[0]).max(), 1e-9)
        wanted = 0 if self._cancelled else self.queue[0][1]
        self.speed += np.clip(wanted - self.speed, -ramp * dt_s, ramp * dt_s)
        self.speed = min(self.speed, np.sqrt(2 * ramp * lengths.sum()))
        travel = self.speed * dt_s
        for leg, length in zip(legs, lengths, strict=True):
            if travel < length:
                self.position_mm = self.position_mm + leg * travel / length
                break
            self.position_mm, travel = self.queue.pop(0)[0], travel - length
        if not self.queue or (self._cancelled and self.speed == 0):
            self.position_mm, self.mode = self.steps / self.per_mm, "Idle"
            self._restart(b"")

    def take_output(self):
        out, self.out = self.out, b""
        return out

    @contextlib.contextmanager
    def plugged(self, cable):
        done = threading.Event()

        def serve():
            last_s = time.monotonic()
            while not done.wait(0.002):
                with self.lock, contextlib.suppress(BlockingIOError):
                    self.advance(min(time.monotonic() - last_s, 0.01))
                    last_s = time.monotonic()
                    os.write(cable.board_end, self.take_output())
                    self.receive(os.read(cable.board_end, 128))

        cable.plug()
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield self
        finally:
            done.set()
            thread.join()
            cable.unplug()
