"""Any video as a world: the camera is a window that pans over it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hardware.simulated.panorama import look_at
from ml.core.errors import naming
from ml.tracking.video import Video
from ml.tracking.view import Lens, Pose


class VideoWorld:
    """The video repeats. `lens` sees `share` of its width, and about as much of its height."""

    def __init__(
        self, path: Path, view_deg: float, share: float = 0.5, fps: float | None = None
    ) -> None:
        with naming(path.name), Video(path, fps) as video:
            self.fps, self._image = video.fps, video.first
        self._images, self._number = _repeated(path), -1
        self.size = np.array(self._image.shape[1::-1])
        width, height = np.maximum(self.size * share, 16).astype(int).tolist()
        self.lens = Lens(width, height, view_deg)
        self._px_per_deg = width / view_deg

    def angles(self, pixels: np.ndarray) -> np.ndarray:
        """The pose that centres each of the video's `pixels`, (..., 2). For scoring."""
        return (pixels - self.size / 2) / (self._px_per_deg, -self._px_per_deg)

    def view(self, lens: Lens, pose: Pose, time_s: float) -> np.ndarray:
        while self._number < int(time_s * self.fps + 1e-6):
            self._image, self._number = next(self._images), self._number + 1
        return look_at(self._image, self._px_per_deg, lens, pose)


def _repeated(path: Path) -> Iterator[np.ndarray]:
    while True:
        with naming(path.name), Video(path) as video:
            yield from (image for _, image in video)
