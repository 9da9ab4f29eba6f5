"""A camera on the simulated mount, with a real one's delay, blur and noise."""

import math
import time
from typing import Protocol, Self

import cv2
import numpy as np

from hardware.devices import Frame
from hardware.follow.axes import Axes
from hardware.simulated.mount import Clock, SimulatedMount
from ml.tracking.view import Lens, Pose

_EXPOSURE_S = 0.008
_SPARE_ROWS = 64


class World(Protocol):
    def view(self, lens: Lens, pose: Pose, time_s: float) -> np.ndarray:
        """A new picture, (height, width, 3) in BGR. Time counts from the rig's start."""


class SimulatedCamera:
    """Frame n is taken n / fps after the start. Only those that are read are rendered."""

    def __init__(
        self,
        clock: Clock,
        mount: SimulatedMount,
        world: World,
        lens: Lens,
        fps: float = 25,
        delay_s: float = 0.1,
        noise: float = 3.0,
        axes: Axes | None = None,
        seed: int = 0,
    ) -> None:
        """`noise` is in grey levels, and `axes` say how the motors really turn the camera."""
        self.name = "Simulated camera"
        self.world, self.lens, self.fps, self.delay_s = world, lens, fps, delay_s
        self.fault, self.start_s = "", clock()
        self._clock, self._mount, self._axes, self._seed = clock, mount, axes or Axes(), seed
        shape = (lens.height + _SPARE_ROWS, lens.width + _SPARE_ROWS, 3)
        grain = np.random.default_rng(seed).standard_normal(shape, np.float32) * noise
        self._grain = [np.clip(sign * grain, 0, 255).round().astype(np.uint8) for sign in (1, -1)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def unplug(self) -> None:
        self.fault = "The simulated camera is unplugged."

    def plug(self) -> None:
        self.fault = ""

    def read(self, after: int, timeout_s: float) -> Frame | None:
        """In simulated time give no timeout, since waiting does not move that clock."""
        if timeout_s > 0:
            wait_s = math.inf if self.fault else self._arrival_s(after + 1) - self._clock()
            time.sleep(min(max(wait_s, 0), timeout_s))
        number = math.floor((self._clock() - self._arrival_s(0)) * self.fps + 1e-6)
        if self.fault or number <= max(after, -1):
            return None
        return Frame(number, self._arrival_s(number), self._render(number))

    def true_pose(self, time_s: float) -> Pose:
        """Where it really pointed. For scoring."""
        return self._axes.to_camera(self._mount.true_pose(time_s))

    def _arrival_s(self, number: int) -> float:
        return self.start_s + number / self.fps + self.delay_s

    def _render(self, number: int) -> np.ndarray:
        taken_s = self.start_s + number / self.fps
        pose, earlier = self.true_pose(taken_s), self.true_pose(taken_s - _EXPOSURE_S)
        image = self.world.view(self.lens, pose, number / self.fps)
        smear_px = np.radians(np.abs(np.subtract(pose, earlier))) * self.lens.focal_px
        if smear_px.max() >= 2:
            image = cv2.blur(image, (smear_px // 2 * 2 + 1).astype(int).tolist())
        row, column = np.random.default_rng([self._seed, number]).integers(_SPARE_ROWS, size=2)
        part = np.s_[row : row + self.lens.height, column : column + self.lens.width]
        cv2.add(image, self._grain[0][part], image)
        return cv2.subtract(image, self._grain[1][part], image)
