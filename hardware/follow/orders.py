"""What a follower may be doing. It does one at a time, or None."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hardware.follow.calibration import Calibration
from hardware.follow.chase import Chase
from hardware.follow.status import Mode
from ml.tracking.tracks import Track
from ml.tracking.view import Pose


@dataclass(frozen=True)
class Jog:
    pan: float
    tilt: float
    mode: Mode = "jogging"


@dataclass(frozen=True)
class GoTo:
    goal: Pose
    mode: Mode


@dataclass(frozen=True)
class Search:
    mode: Mode = "searching"


@dataclass(frozen=True)
class Drawn:
    """A box was drawn, and has no track yet."""

    since_s: float
    mode: Mode = "searching"


Order = Jog | GoTo | Search | Drawn | Chase | Calibration | None


def most_prominent(tracks: Sequence[Track], pose: Pose) -> Track | None:
    """Of those in sight, one that is large and near the middle."""
    return max(
        (track for track in tracks if track.seen),
        key=lambda track: track.size_deg - 0.2 * math.dist(track.angles, pose),
        default=None,
    )
