"""A thread that keeps a serial port open, and carries lines between a board and its driver."""

import contextlib
import logging
import threading
import time
from typing import Protocol

import serial

log = logging.getLogger(__name__)

BAUD = 115_200
POLL_S = 0.005  # the longest that a command waits to be sent
RETRY_S = 0.5
SILENT_S = 1.0
BOOT_S = 4.0  # opening the port resets an Uno, which then waits in its bootloader
LINE_BYTES = 256


class Driver(Protocol):
    """A board's side of the talk. The link calls it with `lock` held."""

    lock: threading.RLock
    firmware: str

    def restart(self, fault: str) -> None:
        """Forget all that is known of the board."""

    def hear(self, line: bytes, time_s: float) -> bool:
        """Take a line that began at `time_s`. False if it made no sense."""

    def speak(self, now_s: float) -> bytes:
        """What to send now."""

    def halt(self) -> None: ...

    def may_be_silent(self, now_s: float) -> bool: ...


class SerialLink(threading.Thread):
    def __init__(self, port: str, driver: Driver) -> None:
        super().__init__(name="mount", daemon=True)
        self._port, self._driver = port, driver
        self._closing = threading.Event()

    def close(self) -> None:
        """Halt the mount, and let go of the port."""
        self._closing.set()
        self.join(2 * SILENT_S)

    def run(self) -> None:
        logged = ""
        while not self._closing.is_set():
            fault = self._connection()
            with self._driver.lock:
                self._driver.restart(fault)
            if fault != logged and not self._closing.is_set():
                log.warning(logged := fault)
            self._closing.wait(RETRY_S)

    def _connection(self) -> str:
        """Talk for as long as possible, and say why it ended."""
        try:
            with serial.Serial(
                self._port, BAUD, timeout=POLL_S, write_timeout=SILENT_S, exclusive=True
            ) as port:
                try:
                    return self._talk(port)
                finally:
                    with contextlib.suppress(OSError):
                        self._driver.halt()
                        self._send(port)
        except Exception as error:  # pyserial lets termios.error and ValueError through too
            log.debug("The link to %s failed.", self._port, exc_info=True)
            return _explained(self._port, error)

    def _talk(self, port: serial.Serial) -> str:
        pending, deadline_s = b"", time.monotonic() + max(BOOT_S, SILENT_S)
        while not self._closing.is_set():
            self._send(port)
            asked_s = time.monotonic()  # before the read, so our own stall is not its silence
            pending += port.read(port.in_waiting or 1)
            now_s = time.monotonic()
            with self._driver.lock:
                while b"\n" in pending:
                    began_s = now_s - len(pending) * 10 / BAUD
                    line, _, pending = pending.partition(b"\n")
                    if self._driver.hear(line.strip()[-LINE_BYTES:], began_s):
                        deadline_s = now_s + SILENT_S
                if self._driver.may_be_silent(now_s):
                    deadline_s = max(deadline_s, now_s + SILENT_S)
            pending = pending[-LINE_BYTES:]
            if asked_s > deadline_s and not port.in_waiting:
                return f"{self._port} does not answer. Check that it runs {self._driver.firmware}."
        return f"{self._port} is closed."

    def _send(self, port: serial.Serial) -> None:
        with self._driver.lock:
            message = self._driver.speak(time.monotonic())
        if message:
            port.write(message)


def _explained(port: str, error: Exception) -> str:
    if "lock port" in str(error) or "busy" in str(error) or "Access is denied" in str(error):
        return f"Another program is using {port}. Close it."
    if "Permission denied" in str(error):
        return f"No permission to open {port}. On Linux, join the group dialout."
    if isinstance(error, OSError):
        return f"{port} is unplugged, or is not a serial port. Check the cable and the name."
    return f"{port} failed: {error!r}"
