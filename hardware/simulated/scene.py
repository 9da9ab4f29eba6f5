"""A rendered world: a park with buildings, figures that go to and fro, and perhaps a pillar."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hardware.simulated.panorama import look_at
from hardware.simulated.runner import CAMERA_HEIGHT_M, Runner, angles_of
from ml.tracking.view import Lens, Pose

PX_PER_DEG = 8


@dataclass(frozen=True)
class Pillar:
    right_m: float = 1.5
    distance_m: float = 3.0
    width_m: float = 0.5

    def draw(self, image: np.ndarray, lens: Lens, pose: Pose, time_s: float) -> None:
        edges = self.right_m + self.width_m * np.array([-0.5, -0.3, 0.15, 0.5])
        for left, right, level in zip(edges, edges[1:], (185, 160, 125), strict=False):
            outline = [
                (left, -CAMERA_HEIGHT_M),
                (right, -CAMERA_HEIGHT_M),
                (right, 1.6),
                (left, 1.6),
            ]
            places = np.array([(*corner, self.distance_m) for corner in outline])
            pixels = lens.pixels(angles_of(places), pose) - 0.5
            if np.abs(pixels).max() < 8 * lens.width:
                fixed = np.round(pixels * 16).astype(np.int32)
                cv2.fillConvexPoly(image, fixed, (level, level + 5, level + 10), cv2.LINE_AA, 4)


class Scene:
    def __init__(
        self, things: Sequence[Runner | Pillar], seed: int = 0, textured: bool = True
    ) -> None:
        self.things = list(things)
        blank = np.full((180 * PX_PER_DEG, 360 * PX_PER_DEG, 3), 170, np.uint8)
        self._backdrop = _park(blank, np.random.default_rng(seed)) if textured else blank

    def view(self, lens: Lens, pose: Pose, time_s: float) -> np.ndarray:
        image = look_at(self._backdrop, PX_PER_DEG, lens, pose, wraps=True)
        for thing in sorted(self.things, key=lambda thing: -thing.distance_m):
            thing.draw(image, lens, pose, time_s)
        return image


def _park(canvas: np.ndarray, random: np.random.Generator) -> np.ndarray:
    height, width = canvas.shape[:2]
    horizon = height // 2
    tilts_deg = np.linspace(90, -90, height)
    levels = [-90, -20, -2, -1.9, 5, 40, 90]
    bands = [(55, 105, 75), (65, 125, 90), (95, 150, 125), (225, 215, 205), (235, 215, 190)]
    bands += [(220, 170, 120), (205, 145, 95)]
    sky = np.stack([np.interp(tilts_deg, levels, part) for part in zip(*bands, strict=True)], -1)
    canvas = cv2.resize(sky[:, None].astype(np.uint8), (width, height))
    ground = horizon + 2 * PX_PER_DEG
    left = 0
    while left < width:
        wide, tall = (random.uniform((8, 6), (20, 22)) * PX_PER_DEG).astype(int).tolist()
        wall = random.uniform(110, 200) + random.uniform(-1, 1) * np.array([-25, 0, 25])
        cv2.rectangle(canvas, (left, ground - tall), (left + wide, ground), wall.tolist(), -1)
        for x in range(left + 8, left + wide - 14, 18):
            for y in range(ground - tall + 8, ground - 18, 22):
                pane = wall * random.uniform(0.35, 0.75) + (25, 10, 0)
                cv2.rectangle(canvas, (x, y), (x + 9, y + 12), pane.tolist(), -1)
        left += wide + int(random.uniform(0, 4) * PX_PER_DEG)
    for x in random.integers(width, size=60).tolist():
        crown = int(random.uniform(2, 4) * PX_PER_DEG)
        cv2.line(canvas, (x, ground + 6), (x, ground - crown), (45, 65, 85), 5)
        for dx, dy, shade in random.normal((0, -1.8, 1), (0.45, 0.45, 0.18), (40, 3)):
            leaves = (shade * np.array([55, 115, 65])).tolist()
            cv2.circle(canvas, (x + int(dx * crown), ground + int(dy * crown)), 7, leaves, -1)
    grain = np.zeros((height // 2, width // 2), np.float32)
    for cell_px, strength in ((2, 6), (6, 6), (24, 6)):
        cells = random.standard_normal((height // 2 // cell_px, width // 2 // cell_px), np.float32)
        grain += strength * cv2.resize(cells, grain.shape[::-1], interpolation=cv2.INTER_CUBIC)
    grain *= np.interp(tilts_deg[::2], [-3, 0, 15, 25], [1.2, 0.6, 0.5, 0.25])[:, None]
    light = cv2.resize(np.clip(grain + 128, 0, 255).astype(np.uint8), (width, height))
    canvas = cv2.addWeighted(canvas, 1, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), 1, -128)
    return cv2.GaussianBlur(canvas, (3, 3), 0.6)
