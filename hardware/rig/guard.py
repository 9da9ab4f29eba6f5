"""Who may move the mount, and whether it may move at all: the lease, the latch and expiry."""

import math
import threading
from typing import Any

from hardware.devices import Mount
from hardware.rig.protocol import Order, Refusal, Sender, Take, only_stops

LATE_S = 1.0
SILENT_S = 2.0  # without a word from the server, after which nobody could press Stop


class Refused(Exception):
    def __init__(self, detail: str, error: Refusal = "refused") -> None:
        super().__init__(detail)
        self.error = error


class Guard:
    """`stop` may come from any thread at any moment, and the rest from the steering thread."""

    def __init__(self, mount: Mount) -> None:
        self.stopped_by = ""
        self.motion = False
        self.holder: Sender | None = None
        self.heard_s = -math.inf  # from the server
        self._mount = mount
        self._lock = threading.RLock()  # never held across anything slow
        self._stopped_s = -math.inf
        self._hold_s = math.inf
        self._commanded_s = 0.0

    def stop(self, name: str, now_s: float) -> None:
        with self._lock:
            self.switch_off()
            self.stopped_by, self._stopped_s = name or "someone", now_s

    def reset(self, seen_s: float) -> None:
        with self._lock:
            if seen_s < self._stopped_s:
                raise Refused(f"{self.stopped_by} has just pressed Stop. Look again.", "late")
            self.stopped_by = ""

    def switch_on(self) -> None:
        with self._lock:
            self._require_no_stop()
            self.motion = True

    def switch_off(self) -> None:
        with self._lock:
            self.motion = False
            self._mount.halt()

    def drive(self, pan_dps: float, tilt_dps: float) -> None:
        with self._lock:  # so that no speed can follow a halt
            if self.motion:
                self._mount.drive(pan_dps, tilt_dps)

    def home(self) -> bool:
        with self._lock:
            self.require_motion()
            return self._mount.home()

    def admit(self, order: Order, now_s: float) -> None:
        """Refuse what is late, or needs control that its sender does not hold."""
        command = order.command
        if not only_stops(command):
            if command.seen_s is None:
                raise Refused("Send seen_s: the newest time_s that you have received.", "invalid")
            if not 0 <= now_s - command.seen_s <= LATE_S:
                raise Refused("The command came too late, and was discarded.", "late")
        if self.is_held_by(order.sender.client):
            self._commanded_s = now_s
        elif command.type not in ("take", "reset"):
            who = f"{self.holder.name} has control." if self.holder else "Take control first."
            raise Refused(who, "control")

    def is_held_by(self, client: str) -> bool:
        return self.holder is not None and self.holder.client == client

    def take(self, sender: Sender, command: Take, now_s: float) -> None:
        if self.holder and self.holder != sender:
            if not command.force:
                raise Refused(f"{self.holder.name} has control. Take over to have it.", "control")
            self.give_up()
        self.holder, self._hold_s, self._commanded_s = sender, command.hold_s or math.inf, now_s

    def give_up(self) -> None:
        """Nothing goes on moving for a holder who has gone."""
        self.holder = None
        if self.motion:
            self.switch_off()

    def has_lapsed(self, now_s: float) -> bool:
        expired = now_s - self._commanded_s > self._hold_s or now_s - self.heard_s > SILENT_S
        return self.holder is not None and expired

    def require_motion(self) -> None:
        self._require_no_stop()
        if not self.motion:
            raise Refused("Motion is off. Switch it on first.")

    def _require_no_stop(self) -> None:
        if self.stopped_by:
            raise Refused(f"{self.stopped_by} pressed Stop. Reset it first.")


class GuardedMount:
    """The mount as the follow loop has it: it moves only while the guard allows."""

    def __init__(self, mount: Mount, guard: Guard) -> None:
        self._mount = mount
        self.drive, self.home = guard.drive, guard.home

    def __getattr__(self, name: str) -> Any:
        return getattr(self._mount, name)
