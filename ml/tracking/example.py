"""A small rendered video of three walkers who cross, with their true boxes."""

from pathlib import Path

import cv2
import numpy as np

from ml.tracking.mot import write_rows

_WIDTH, _HEIGHT, _FPS, _FRAMES = 480, 270, 15, 120
# Start in s, speed in px/s, the row of the feet, height in px, and the coat's colour in BGR.
_WALKERS = (
    (1.5, 95, 120, 52, (40, 170, 235)),
    (0.8, -75, 190, 66, (170, 80, 30)),
    (0.3, 70, 240, 80, (50, 50, 200)),
)


def generate(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    patches = cv2.resize(random.normal(0, 9, (27, 48, 1)), (_WIDTH, _HEIGHT))
    ground = patches[..., None] + random.normal(0, 4, (_HEIGHT, _WIDTH, 1)) + (120, 150, 135)
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    writer = cv2.VideoWriter(str(folder / "synthetic-walkers.mp4"), codec, _FPS, (_WIDTH, _HEIGHT))
    rows = []
    for frame in range(_FRAMES):
        image, time_s = ground.astype(np.uint8), frame / _FPS
        for number, (start_s, speed, feet, height, coat) in enumerate(_WALKERS, 1):
            x = (-height / 4 if speed > 0 else _WIDTH + height / 4) + speed * (time_s - start_s)
            _draw_walker(image, x, feet, height, coat)
            if 0 <= x <= _WIDTH:
                rows.append(
                    (frame + 1, number, x - 0.19 * height, feet - height, 0.38 * height, height, 1)
                )
        writer.write(image)
    writer.release()
    write_rows(folder / "synthetic-walkers.mot", np.array(rows))


def _draw_walker(
    image: np.ndarray, x: float, feet: int, height: int, coat: tuple[int, ...]
) -> None:
    def at(right: float, up: float) -> tuple[int, int]:
        return round(x + right * height), round(feet - up * height)

    stride = 0.13 * np.sin(5 * x / height)
    for foot in (stride, -stride):
        cv2.line(image, at(0, 0.5), at(foot, 0.05), (60, 45, 40), height // 9, cv2.LINE_AA)
    cv2.line(image, at(0, 0.7), at(0, 0.52), coat, height // 3, cv2.LINE_AA)
    cv2.circle(image, at(0, 0.91), height // 11, (70, 90, 130), -1, cv2.LINE_AA)
