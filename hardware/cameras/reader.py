"""A thread that keeps a camera's newest frame, and reopens the camera when it fails."""

import contextlib
import itertools
import logging
import threading
import time
from collections.abc import Generator
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from hardware.cameras.config import CameraConfig
from hardware.devices import Frame

log = logging.getLogger(__name__)

RETRY_S = 0.5
FROZEN_S = 2.0  # without a new picture
OPEN_S = 5.0
REPEATED_S = 10.0  # longer, since a still scene decodes the same from one key frame to the next


class LiveCamera:
    def __init__(self, config: CameraConfig) -> None:
        self.name = config.name
        self._config = config
        self._newest: Frame | None = None
        self._numbers = itertools.count(1)
        self._fault = f"Connecting to {self.name}."
        self._arrived = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        self._thread.join(OPEN_S + 1)

    @property
    def fault(self) -> str:
        newest = self._newest
        if not self._fault and newest and time.monotonic() - newest.time_s > FROZEN_S:
            return f"{self.name} has stopped sending pictures."  # the thread is stuck in a read
        return self._fault

    def read(self, after: int, timeout_s: float) -> Frame | None:
        def unseen() -> Frame | None:
            return self._newest if self._newest and self._newest.number > after else None

        with self._arrived:
            return self._arrived.wait_for(unseen, timeout_s)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                with contextlib.closing(self._images()) as images:
                    for image in images:
                        self._publish(image)
            except (ConnectionError, cv2.error) as error:
                # OpenCV's own words may quote the address.
                is_ours = isinstance(error, ConnectionError)
                fault = str(error) if is_ours else f"{self.name} could not be decoded."
                if self._fault != fault:
                    log.warning(fault)
                with self._arrived:
                    self._newest, self._fault = None, fault
                self._closing.wait(RETRY_S)

    def _publish(self, image: np.ndarray) -> None:
        time_s, scale = time.monotonic(), self._config.width / image.shape[1]
        if scale < 1:
            size = self._config.width, max(1, round(image.shape[0] * scale))
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        with self._arrived:
            self._newest, self._fault = Frame(next(self._numbers), time_s, image), ""
            self._arrived.notify_all()

    def _images(self) -> Generator[np.ndarray, None, None]:
        capture = _open(self._config)
        try:
            if not capture.isOpened():
                raise ConnectionError(f"{self.name} cannot be opened. {_MENDS[self._config.kind]}")
            yield from (self._played if self._config.kind == "file" else self._live)(capture)
        finally:
            capture.release()

    def _played(self, capture: cv2.VideoCapture) -> Generator[np.ndarray, None, None]:
        stated = capture.get(cv2.CAP_PROP_FPS)
        period_s = 1 / (stated if 1 <= stated <= 240 else self._config.fps)
        due_s = time.monotonic()
        read, image = capture.read()
        if not read:
            raise ConnectionError(f"{self.name} has no frames. {_MENDS['file']}")
        while read:
            due_s = max(due_s + period_s, time.monotonic())  # no burst after a stall
            if self._closing.wait(due_s - time.monotonic()):
                return
            yield image
            read, image = capture.read()

    def _live(self, capture: cv2.VideoCapture) -> Generator[np.ndarray, None, None]:
        previous: np.ndarray = np.empty(0)
        changed_s = time.monotonic()
        while not self._closing.is_set():
            read, image = capture.read()
            if not read:
                raise ConnectionError(f"{self.name} has stopped sending pictures. Check its cable.")
            sample = image[::4, ::4]
            if not np.array_equal(sample, previous):
                previous, changed_s = sample.copy(), time.monotonic()
            elif time.monotonic() - changed_s > REPEATED_S:
                raise ConnectionError(f"{self.name} is frozen: it repeats one picture.")
            yield image


_MENDS = {
    "usb": "Check that it is plugged in, and that no other program uses it.",
    "stream": "Check the address, the password and the network.",
    "file": "Save it as MP4 or AVI.",
}


def _open(config: CameraConfig) -> cv2.VideoCapture:
    if config.kind == "file":
        return cv2.VideoCapture(str(Path(config.source).expanduser().resolve()), cv2.CAP_FFMPEG)
    if config.kind == "stream":
        options = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: int(1000 * OPEN_S),
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: int(1000 * FROZEN_S),
            cv2.CAP_PROP_N_THREADS: 1,  # each further decoding thread holds back a frame
        }
        return cv2.VideoCapture(config.source, cv2.CAP_FFMPEG, [*itertools.chain(*options.items())])
    if config.source.isdecimal():
        capture = cv2.VideoCapture(int(config.source))
    else:
        capture = cv2.VideoCapture(config.source, cv2.CAP_V4L2)
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw frames fill USB 2
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, config.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height)
    capture.set(cv2.CAP_PROP_FPS, config.fps)
    return capture
