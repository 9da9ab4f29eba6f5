"""Nods each motor in turn, and reads from the pictures what that did, and how much later."""

import math
from typing import NamedTuple

import numpy as np

from hardware.devices import Frame
from hardware.follow.settings import FollowSettings
from hardware.follow.status import Mode
from ml.core.errors import InputError
from ml.tracking.motion_alignment import align, carried, grey, shrunk
from ml.tracking.view import Pose

NOD_S = 1.6
LONGEST_DELAY_S = 1.5

_NOD_VIEWS, _NOD_DEG = 0.15, 5.0  # a nod is the smaller of these
_DELAYS_S = np.arange(0, LONGEST_DELAY_S, 0.002)


class Calibrated(NamedTuple):
    view_deg: float
    tilt_scale: float
    video_delay_s: float
    swap_axes: bool
    flip_pan: bool
    flip_tilt: bool

    def in_words(self) -> str:
        return (
            f"Calibrated: a view of {self.view_deg:.1f}°, {self.video_delay_s * 1000:.0f} ms of "
            f"delay{', axes swapped' * self.swap_axes}{', pan reversed' * self.flip_pan}"
            f"{', tilt reversed' * self.flip_tilt}."
        )


class Calibration:
    mode: Mode = "calibrating"

    def __init__(self, pose: Pose, settings: FollowSettings) -> None:
        nod_deg = min(_NOD_DEG, _NOD_VIEWS * settings.view_deg)
        middles = (
            (settings.pan_min_deg + settings.pan_max_deg) / 2,
            (settings.tilt_min_deg + settings.tilt_max_deg) / 2,
        )
        self._nods = [math.copysign(nod_deg, m - a) for m, a in zip(middles, pose, strict=True)]
        self._motors: list[tuple[float, float, float]] = []  # time, and both angles
        self._slides: list[tuple[float, float, float, float]] = []  # from, to, right and down
        self._last: tuple[float, np.ndarray] | None = None
        self._frames = 0

    def speeds(self, now_s: float, motors: Pose) -> Pose | None:
        """None when it is over."""
        self._motors.append((now_s, *motors))
        elapsed_s = now_s - self._motors[0][0]
        axis, phase = divmod(elapsed_s / NOD_S, 1)
        if axis >= 2:
            return Pose() if elapsed_s < 2 * NOD_S + LONGEST_DELAY_S else None
        speed = self._nods[int(axis)] * math.pi / NOD_S * math.sin(2 * math.pi * phase)
        return Pose(0, speed) if axis else Pose(speed, 0)

    def see(self, frame: Frame) -> None:
        picture = grey(shrunk(frame.image))
        if self._last is not None and self._last[1].shape == picture.shape:
            self._frames += 1
            if (warp := align(self._last[1], picture, np.eye(3))) is not None:
                middle = np.array([picture.shape[::-1]]) / 2
                right, down = (carried(middle, warp) - middle)[0] / picture.shape[1]
                self._slides.append((self._last[0], frame.time_s, right, down))
        self._last = frame.time_s, picture

    def fit(self) -> Calibrated:
        if self._frames < 15:
            raise InputError("Too few frames arrived to calibrate. It needs 4 a second or more.")
        if len(self._slides) < 0.7 * self._frames:
            raise InputError(
                "The picture has too little detail to calibrate. "
                "Point the camera at a still, well-lit scene with some texture."
            )
        delay_s, widths = _delay_and_slopes(np.array(self._motors), np.array(self._slides))
        return _read(delay_s, widths, Pose(*self._motors[0][1:]))


def _delay_and_slopes(motors: np.ndarray, slides: np.ndarray) -> tuple[float, np.ndarray]:
    """The slopes are (motor, right and down): frame widths that the picture slides per degree."""
    for motor, travel_deg in enumerate(np.ptp(motors[:, 1:], axis=0)):
        if travel_deg < 0.1:
            raise InputError(
                f"The {'second' if motor else 'first'} motor had no room to move. "
                "Widen the soft limits."
            )
    times_s = slides[:, :2] - _DELAYS_S[:, None, None]
    angles = np.stack([np.interp(times_s, motors[:, 0], motors[:, i]) for i in (1, 2)], axis=-1)
    # Sums, since the steps of a motor make single frames' slides ragged.
    turned, slid = (
        np.cumsum(angles[:, :, 1] - angles[:, :, 0], axis=1),
        slides[:, 2:].cumsum(axis=0),
    )
    turned, slid = turned - turned.mean(axis=1, keepdims=True), slid - slid.mean(axis=0)
    across = turned.transpose(0, 2, 1)
    slopes = np.linalg.solve(across @ turned + 1e-9 * np.eye(2), across @ slid)
    misfits = ((turned @ slopes - slid) ** 2).sum(axis=(1, 2))
    best = int(misfits.argmin())
    for motor, slope in enumerate(np.hypot(*slopes[best].T)):
        if slope < 0.002:
            raise InputError(
                f"The picture did not move with the {'second' if motor else 'first'} motor. "
                "Check its power and wiring, and that the camera is on the mount."
            )
    if misfits[best] > 0.05 * (slid**2).sum() or best == len(_DELAYS_S) - 1:
        raise InputError(
            "The picture did not keep step with the motors. Keep the scene still, and check for "
            f"a loose mount or a video delay over {LONGEST_DELAY_S} s."
        )
    return float(_DELAYS_S[best]), slopes[best]


def _read(delay_s: float, slopes: np.ndarray, motors: Pose) -> Calibrated:
    sideways = np.abs(slopes[:, 0]) / np.hypot(*slopes.T)
    if sideways.max() < 0.9 or sideways.min() > 0.44:
        raise InputError(
            "The motors do not move the picture along its sides. Mount the camera level."
        )
    swapped = bool(sideways.argmax())
    pan, tilt = (slopes[::-1] if swapped else slopes).diagonal().tolist()
    # Looking up by t, a pan slides the picture by only cos t. The scale changes t a little.
    focal = abs(pan)
    for _ in range(5):
        tilt_deg = min(abs(motors[0 if swapped else 1] * tilt / focal), 80)
        focal = abs(pan) / math.cos(math.radians(tilt_deg))
    view_deg, scale = 2 * math.degrees(math.atan(0.5 / math.degrees(focal))), abs(tilt) / focal
    if not (1 <= view_deg <= 150 and 0.1 <= scale <= 10):
        raise InputError("The motors' degrees are far off. Check the mount's steps per turn.")
    return Calibrated(round(view_deg, 2), round(scale, 3), delay_s, swapped, pan > 0, tilt < 0)
