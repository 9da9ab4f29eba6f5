"""What the follower tells. Angles are the camera's: pan to the right, and tilt upwards."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ml.tracking.tracks import Track
from ml.tracking.view import Lens, Pose

ON_TARGET_WIDTHS = 0.05
LOCK_S = 0.2

Mode = Literal[
    "resting",
    "jogging",
    "moving",  # to a pose that was asked for
    "homing",
    "calibrating",
    "searching",  # at rest, until anyone appears
    "following",
    "coasting",  # with a subject who is hidden
    "waiting",  # for a subject who is lost
    "returning",  # to zero
]


class Event(NamedTuple):
    time_s: float
    kind: Literal["follow", "lock", "loss", "stopped", "calibrated", "calibration_failed"]
    message: str  # for people
    track: int | None = None


class Sight(NamedTuple):
    """What one frame showed."""

    number: int
    taken_s: float
    pose: Pose  # at `taken_s`
    lens: Lens
    tracks: list[Track]
    classes: tuple[str, ...]  # the names that a track's `kind` indexes
    followed: int | None = None
    locked: bool = False


class Subject(NamedTuple):
    """The followed subject's box in the newest frame."""

    angles: Pose
    error_deg: Pose  # from the middle of that frame
    height_deg: float | None  # None when the frame's edge cuts it
    on_target: bool


@dataclass(frozen=True)
class Status:
    mode: Mode
    pose: Pose
    speed_dps: Pose
    zeroed: bool
    detector: str
    followed: int | None
    subject: Subject | None  # None unless it is in sight
    locked: bool
    warning: str = ""  # about a setting that cannot be obeyed

    @property
    def error_deg(self) -> Pose | None:
        return self.subject.error_deg if self.subject else None

    @property
    def on_target(self) -> bool:
        return self.subject is not None and self.subject.on_target


def on_target(lens: Lens, x: float, y: float) -> bool:
    return math.hypot(x - lens.width / 2, y - lens.height / 2) <= ON_TARGET_WIDTHS * lens.width


class Spell:
    """An unbroken time on target, which is a lock once it has lasted `LOCK_S`."""

    def __init__(self) -> None:
        self.since_s: float | None = None
        self.locked = False

    def update(self, time_s: float, is_on_target: bool) -> bool:
        """True at the moment when it becomes a lock."""
        if not is_on_target:
            self.since_s, self.locked = None, False
            return False
        if self.since_s is None:
            self.since_s = time_s
        was, self.locked = self.locked, time_s - self.since_s >= LOCK_S - 1e-6
        return self.locked and not was
