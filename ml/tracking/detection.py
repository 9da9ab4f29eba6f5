"""What every detector gives."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ml.tracking.view import Pose


class Detections(NamedTuple):
    boxes: np.ndarray  # (n, 4): left, top, right and bottom, in pixels
    scores: np.ndarray  # (n,) from 0 to 1. From 0.5 a box is sure enough to start a track.
    classes: np.ndarray  # (n,) indices into the detector's classes


class Detector(Protocol):
    @property
    def name(self) -> str:
        """For people: the console always shows it."""

    @property
    def classes(self) -> Sequence[str]: ...

    def detect(self, image: np.ndarray, pose: Pose) -> Detections:
        """`image` is (height, width, 3), BGR in uint8, and `pose` the mount's when it was taken."""
