"""Following one subject: in sight, hidden, and lost."""

import numpy as np

from hardware.follow.aim import Aim
from hardware.follow.control import Pursuit
from hardware.follow.paper import MoveAndLook
from hardware.follow.settings import FollowSettings
from hardware.follow.status import Event, Mode, Sight, Spell, Subject, on_target
from ml.tracking.lock import Lock
from ml.tracking.tracks import Track
from ml.tracking.view import Lens, Pose

_BLINK_S = 0.15  # a detector may miss a frame or two before the subject counts as hidden
_LEAD_S = 0.02  # a command holds for about this long, and takes about as long to be reached
_SLOW_FRAME_S = 0.5
_EDGE_PX = 3


class Chase:
    def __init__(self, track: Track) -> None:
        self.lock, self.spell = Lock(track), Spell()
        self.subject: Subject | None = None
        self._aim = Aim.first(track, track.at(track.last_seen_s))
        self._pursuit, self._paper = Pursuit(), MoveAndLook()
        self._hidden_s = 0.0
        self._lost = False
        self._pose: Pose | None = None  # of the last frame

    def mode(self, settings: FollowSettings) -> Mode | None:
        """None once the wait for a lost subject is over."""
        if self._hidden_s <= _BLINK_S:
            return "following"
        if self._hidden_s <= settings.coast_s:
            return "coasting"
        return "waiting" if self._hidden_s <= settings.coast_s + settings.wait_s else None

    def see(self, sight: Sight, settings: FollowSettings) -> list[Event]:
        track = self.lock.update(sight.tracks)
        lens, pose, taken_s = sight.lens, sight.pose, sight.taken_s
        self.subject = None
        if track is not None and track.seen:
            self.subject = subject = _measured(track, lens, pose)
            if self._lost or taken_s <= self._aim.time_s:
                self._aim = Aim.first(track, subject.angles)
            else:
                cut, size_deg = _cut(track, lens, pose, self._pose), track.size_deg
                self._aim = self._aim.corrected(
                    taken_s, subject.angles, cut, size_deg, settings.smoothing
                )
            self._paper.look(taken_s, subject.error_deg, pose, settings)
        self._hidden_s, self._pose = taken_s - self._aim.time_s, pose
        events, number = [], self.lock.track.id
        centred = self.subject is not None and self.subject.on_target
        blink = self.subject is None and self._hidden_s <= _BLINK_S
        if not blink and self.spell.update(taken_s, centred):
            events.append(Event(taken_s, "lock", f"Locked on track {number}.", number))
        was_lost, self._lost = self._lost, self.mode(settings) in ("waiting", None)
        if self._lost and not was_lost:
            events.append(Event(taken_s, "loss", f"Lost track {number}.", number))
        return events

    def speeds(self, now_s: float, pose: Pose, settings: FollowSettings) -> Pose:
        if settings.controller == "paper":
            return self._paper.speeds(now_s, pose, settings)
        unseen_s = now_s - settings.video_delay_s - self._aim.time_s  # grows without frames too
        if self._lost or unseen_s > max(settings.coast_s, _SLOW_FRAME_S):
            return Pose()
        angles, _ = self._aim.at(now_s)
        _, speed_dps = self._aim.at(now_s + _LEAD_S)
        return self._pursuit.speeds(angles, speed_dps, pose, settings)


def _cut(track: Track, lens: Lens, pose: Pose, before: Pose | None) -> np.ndarray:
    """The side of each axis where the box meets the frame's edge, or ground that is newly seen."""
    turned_px = np.radians(np.subtract(pose, before or pose)) * lens.focal_px
    left, top, right, bottom = track.box
    high = np.array([lens.width - right, top]) < _EDGE_PX + np.maximum(turned_px, 0)
    low = np.array([left, lens.height - bottom]) < _EDGE_PX + np.maximum(-turned_px, 0)
    return high.astype(int) - low


def _measured(track: Track, lens: Lens, pose: Pose) -> Subject:
    """From the detector's own box, since the track's angles are smoothed and lag in a turn."""
    left, top, right, bottom = track.box
    x, y = (left + right) / 2, (top + bottom) / 2
    centre, head, feet = lens.angles(np.array([[x, y], [x, top], [x, bottom]]), pose).tolist()
    whole = top > _EDGE_PX and bottom < lens.height - _EDGE_PX
    error = Pose(centre[0] - pose.pan_deg, centre[1] - pose.tilt_deg)
    return Subject(
        Pose(*centre), error, head[1] - feet[1] if whole else None, on_target(lens, x, y)
    )
