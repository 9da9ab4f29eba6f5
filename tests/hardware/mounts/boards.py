"""A cable that can be pulled out, and a simulated Uno to put at its far end."""

import os
import subprocess
import tty

import numpy as np

from tests.servers import eventually


class Cable:
    """A pseudo-terminal under a fixed name, as /dev/serial/by-id gives."""

    def __init__(self, path):
        self.path, self.port = path, str(path)

    def plug(self):
        self.board_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        os.set_blocking(self.board_end, False)
        self.path.symlink_to(os.ttyname(self._host_end))

    def unplug(self):
        if self.path.is_symlink():
            self.path.unlink()
            os.close(self.board_end)
            os.close(self._host_end)


class SimulatedUno:
    """Runs uno.c. Its times are the board's own, so a slow machine does not change them."""

    def __init__(self, simulator, firmware, folder):
        self.cable, self._log = Cable(folder / "tty"), folder / "pins.log"
        self._command = [simulator, firmware]

    def plug(self):
        self.cable.plug()
        self._events, self._read_bytes, end = {}, 0, self.cable.board_end
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*self._command, str(end)], stdin=subprocess.PIPE, stdout=log, pass_fds=[end]
            )

    def unplug(self):
        self._process.kill()
        self._process.communicate()
        self.cable.unplug()

    def events(self, name):
        """Rows of (seconds, value)."""
        assert self._process.poll() is None
        with self._log.open() as log:
            log.seek(self._read_bytes)
            fresh = "".join(log.read().rpartition("\n")[:2])
        self._read_bytes += len(fresh)
        for cycle, kind, *rest in map(str.split, filter(None, fresh.splitlines())):
            if cycle.isdecimal():  # simavr prints too
                self._events.setdefault(kind, []).append((int(cycle) / 16e6, int(rest[0])))
        return np.array(self._events.get(name, [])).reshape(-1, 2)

    def order(self, name, value=1):
        """Give the time at which it took effect."""
        before = len(self.events(name))
        os.write(self._process.stdin.fileno(), f"{name} {value}\n".encode())
        eventually(lambda: len(self.events(name)) > before)
        return self.events(name)[-1, 0]

    def now_s(self):
        return self.events("outputs")[:, 0].max(initial=0)

    def run(self, seconds, meanwhile=lambda: None):
        end_s = self.now_s() + seconds
        eventually(lambda: meanwhile() or self.now_s() > end_s)

    def steps(self, axis):
        """The time of each pulse, and its sign as a driver would read it from the pins."""
        edges, turns = self.events(f"{axis}_step"), self.events(f"{axis}_dir")
        times_s = edges[edges[:, 1] == 1, 0]
        return times_s, 2 * np.r_[0, turns[:, 1]][np.searchsorted(turns[:, 0], times_s)] - 1

    def position(self):
        return [int(self.steps(axis)[1].sum()) for axis in ("pan", "tilt")]

    def last_pulse_s(self):
        return max(self.steps(axis)[0].max(initial=0) for axis in ("pan", "tilt"))


def drive_until(mount, pan_dps, tilt_dps, check):
    """Keep driving, as the follow loop does, until `check(state)`."""
    eventually(lambda: mount.drive(pan_dps, tilt_dps) or check(mount.state()))
