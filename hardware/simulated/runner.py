"""A figure that goes to and fro on a straight track. The camera is at the origin.

Places are metres to the right of the camera, above it and ahead of it.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ml.tracking.view import Lens, Pose

CAMERA_HEIGHT_M = 1.0

Colour = tuple[int, int, int]
_SKIN, _HAIR, _SHOES = (130, 160, 205), (35, 40, 55), (225, 225, 225)
_SUBPIXEL_BITS = 4


def angles_of(places_m: np.ndarray) -> np.ndarray:
    """The pose that centres each place: (..., 3) to (..., 2)."""
    right, up, ahead = np.moveaxis(places_m, -1, 0)
    pan, tilt = np.arctan2(right, ahead), np.arctan2(up, np.hypot(right, ahead))
    return np.degrees(np.stack([pan, tilt], axis=-1))


@dataclass(frozen=True)
class Runner:
    speed_kmh: float = 5.0
    distance_m: float = 4.0
    track_m: float = 10.0
    turn_mps2: float = 3.0
    phase: float = 0.25  # of a lap at the start: 0 is the left end, and 0.5 the right
    height_m: float = 1.72
    shirt: Colour = (50, 60, 200)
    trousers: Colour = (90, 55, 35)

    @property
    def top_speed_mps(self) -> float:
        """Less than was asked, if the track is too short to reach that and stop again."""
        return min(self.speed_kmh / 3.6, math.sqrt(self.turn_mps2 * self.track_m))

    def along(self, time_s: float) -> tuple[float, float]:
        """Metres to the right of the track's middle, and metres a second."""
        top, turn = self.top_speed_mps, self.turn_mps2
        if top == 0:
            return 0.0, 0.0
        length_s = self.track_m / top + top / turn
        lengths, t = divmod(time_s + 2 * self.phase * length_s, length_s)
        from_end_s = min(t, length_s - t)
        speed = min(turn * from_end_s, top)
        from_middle = self.track_m / 2 - speed * (from_end_s - speed / turn / 2)
        way = -1 if lengths % 2 else 1
        return way * math.copysign(from_middle, t - length_s / 2), way * speed

    def centre(self, time_s: float) -> np.ndarray:
        up_m = self.height_m / 2 - CAMERA_HEIGHT_M
        return np.array([self.along(time_s)[0], up_m, self.distance_m])

    def draw(self, image: np.ndarray, lens: Lens, pose: Pose, time_s: float) -> None:
        right_m, speed = self.along(time_s)
        limbs = self._limbs(right_m, speed)
        ends = np.array([limb[:2] for limb in limbs]) * self.height_m
        # The figure turns its side to the camera, so that it is as wide from any direction.
        range_m = math.hypot(right_m, self.distance_m)
        forwards = np.array([self.distance_m, 0, -right_m]) / range_m
        places = (right_m, -CAMERA_HEIGHT_M, self.distance_m) + ends[..., :1] * forwards
        places[..., 1] += ends[..., 1]
        pixels = lens.pixels(angles_of(places), pose) - 0.5
        if np.abs(pixels).max() > 4 * lens.width:
            return
        px_per_height = lens.focal_px * self.height_m / range_m
        fixed = np.round(pixels * 2**_SUBPIXEL_BITS).astype(int).tolist()
        for (start, end), (*_, width, colour) in zip(fixed, limbs, strict=True):
            thickness = max(round(width * px_per_height), 1)
            cv2.line(image, start, end, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _limbs(
        self, right_m: float, speed_mps: float
    ) -> list[tuple[np.ndarray, np.ndarray, float, Colour]]:
        """Far to near: two ends (forwards, up) and a width, all in heights, and a colour."""
        stride_m = 1.2 + 0.35 * self.top_speed_mps
        effort = math.tanh(speed_mps / 1.5)
        hip, neck = np.array([0, 0.51]), np.array([0.03 * effort, 0.79])
        head = neck + np.array([0.01 * effort, 0.135])

        def joint(start: np.ndarray, length: float, angle: float) -> np.ndarray:
            return start + length * np.array([math.sin(angle), -math.cos(angle)])

        sides = []
        for half, shade in ((0, 0.75), (math.pi, 1.0)):
            cycle = 2 * math.pi * right_m / stride_m + half
            swing = 0.55 * abs(effort) * math.sin(cycle)
            knee = joint(hip, 0.24, swing + 0.15 * effort)
            foot = joint(knee, 0.24, swing - 0.45 * effort * (1 + effort * math.cos(cycle)))
            elbow = joint(neck, 0.17, -swing)
            hand = joint(elbow, 0.15, 1.2 * effort - swing)
            trousers, sleeve = (_shaded(c, shade * 0.9) for c in (self.trousers, self.shirt))
            sides.append(
                [
                    (hip, knee, 0.09, trousers),
                    (knee, foot, 0.065, trousers),
                    (foot, foot + np.array([0.04 * effort, -0.005]), 0.045, _shaded(_SHOES, shade)),
                    (neck, elbow, 0.055, sleeve),
                    (elbow, hand, 0.045, _shaded(_SKIN, shade)),
                ]
            )
        face = head + np.array([0.012 * effort, -0.02])
        body = [
            (hip + np.array([0, 0.04]), neck - np.array([0, 0.02]), 0.15, self.shirt),
            (neck, head, 0.05, _SKIN),
            (head, head + np.array([0, 0.005]), 0.12, _HAIR),
            (face, face - np.array([0, 0.01]), 0.095, _SKIN),
        ]
        return sides[0] + sides[1][:3] + body + sides[1][3:]


def _shaded(colour: Colour, shade: float) -> Colour:
    blue, green, red = (round(part * shade) for part in colour)
    return blue, green, red
