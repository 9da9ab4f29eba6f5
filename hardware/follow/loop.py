"""The follow loop. It has no thread or clock, so it runs alike in real and simulated time."""

import math
import threading
from collections import deque
from collections.abc import Sequence

from hardware.devices import Frame, Mount
from hardware.follow.axes import Axes, changed
from hardware.follow.calibration import Calibration
from hardware.follow.chase import Chase
from hardware.follow.control import (
    limited,
    no_faster,
    slackened,
    towards,
    within_reach,
    within_travel,
)
from hardware.follow.eye import Eye
from hardware.follow.orders import Drawn, GoTo, Jog, Order, Search, most_prominent
from hardware.follow.settings import FollowSettings
from hardware.follow.status import Event, Mode, Sight, Status
from hardware.follow.witness import Witness
from ml.core.errors import InputError
from ml.tracking.detection import Detector
from ml.tracking.drawn import DrawnDetector
from ml.tracking.tracks import Track
from ml.tracking.view import Pose

SLOW_JOG_DPS = 10.0  # until the mount is zeroed
STALE_S = 1.0  # with no frame for this long, following stops

_LONGEST_TICK_S = 0.1
_NO_VIDEO = "There is no video. Check the camera."
_NOT_ZEROED = "The mount does not know where it points. Home it, or set zero here."


class Follower:
    """Call `see` with each frame from one thread, and `steer` at about 50 Hz from any one thread.

    Commands are safe from any thread, and never wait for the detector. Each replaces the one
    before it. One that cannot be obeyed raises `InputError`, and changes nothing.
    """

    def __init__(self, mount: Mount, detector: Detector, settings: FollowSettings) -> None:
        self.settings = settings  # a calibration changes them
        self._mount, self._detector, self._eye = mount, detector, Eye(mount)
        self._mutex = threading.RLock()
        self._order: Order = None
        self._anyone, self._witness = False, Witness()
        self._drawn: DrawnDetector | None = None
        self._sight: Sight | None = None
        self._arrived_s = self._now_s = -math.inf
        self._speeds = Pose()
        self._events: deque[Event] = deque(maxlen=1000)

    def see(self, frame: Frame) -> Sight:
        with self._mutex:
            settings, order, drawn = self.settings, self._order, self._drawn
            witness = self._witness if self._anyone or isinstance(order, Chase) else None
        sight = self._eye.look(frame, drawn or self._detector, settings)
        objection = self._eye.ask(witness, sight, settings) if witness else ""
        if isinstance(order, Calibration):
            order.see(frame)
        with self._mutex:
            self._arrived_s = frame.time_s
            if objection and witness is self._witness:
                self._give_up(frame.time_s, objection)
            if drawn is self._drawn:
                self._pick(sight)
                if isinstance(self._order, Chase):
                    self._events += self._order.see(sight, self.settings)
            status = self.status()
            self._sight = sight._replace(followed=status.followed, locked=status.locked)
            return self._sight

    def steer(self, now_s: float) -> None:
        """At rest it sends nothing, so homing is left alone."""
        with self._mutex:
            dt_s, self._now_s = min(max(now_s - self._now_s, 0), _LONGEST_TICK_S), now_s
            if self._arrived_s == -math.inf:  # a camera has this long for its first frame too
                self._arrived_s = now_s
            axes, state = Axes.of(self.settings), self._mount.state()
            pose = axes.to_camera(self._mount.pose_at(now_s))
            watching = self._anyone or isinstance(self._order, Chase | Drawn | Calibration)
            reason = self._obstacle(zero=not isinstance(self._order, Jog), video=watching)
            if self._order and reason:
                self._give_up(now_s, reason)
            if self._order is None and self._speeds == Pose():
                return
            plan = within_reach(self.settings, state)
            wanted = self._wanted(now_s, pose, state.zeroed, plan)
            if isinstance(self._order, Jog):  # what a hand lets go of ends on the mount's ramp
                self._speeds = slackened(self._speeds, wanted)
            known = pose if state.zeroed else None
            speeds = limited(wanted, self._speeds, dt_s, known, plan, state.queue_s)
            self._speeds = no_faster(speeds, axes.to_camera(state.top_speed_dps))
            self._mount.drive(*axes.to_motors(self._speeds))

    def follow(self, track_id: int) -> None:
        with self._mutex:
            self._require(video=True)
            tracks = self._candidates(self._sight) if self._sight else []
            track = next((track for track in tracks if track.id == track_id), None)
            if track is None:
                raise InputError(f"Track {track_id} has gone. Choose another.")
            self._anyone = False
            self._start(Chase(track), self._arrived_s)

    def follow_box(self, frame_number: int, box: Sequence[float]) -> None:
        """Follow, by its looks, what lay in (left, top, right, bottom) of a recent frame."""
        with self._mutex:
            self._require(video=True)
            drawn = self._eye.draw(frame_number, box)
            self._obey(Drawn(self._arrived_s))
            self._drawn = drawn

    def follow_anyone(self) -> None:
        """Follow the most prominent subject, and after a loss the next one."""
        with self._mutex:
            self._require(video=True)
            self._obey(Search())
            self._anyone = True
            if self._sight:
                self._pick(self._sight)

    def release(self) -> None:
        """Let the subject go, and slow to rest. A jog ends on the mount's own ramp."""
        with self._mutex:
            if isinstance(self._order, Jog):
                self._brake()
            self._obey(None)

    def rest(self) -> None:
        """Drop every order, and drive no more. For after `mount.halt()`, and around a new zero."""
        with self._mutex:
            self._obey(None)
            self._speeds = Pose()

    def jog(self, pan: float, tilt: float) -> None:
        """Shares of the jog speed, from -1 to 1. They hold until the next command; (0, 0) ends."""
        if not (abs(pan) <= 1 and abs(tilt) <= 1):
            raise InputError("A jog is two numbers from -1 to 1.")
        with self._mutex:
            if pan or tilt:
                self._require(zero=False)
                self._obey(Jog(pan, tilt))
            elif isinstance(self._order, Jog):
                self._brake()

    def go_to(self, pose: Pose) -> None:
        """Go there, or as near as the soft limits allow."""
        if not all(map(math.isfinite, pose)):
            raise InputError("A pose is two finite angles.")
        with self._mutex:
            self._require()
            self._obey(GoTo(Pose(*pose), "moving"))

    def calibrate(self) -> None:
        """Nod each motor by a few degrees. An event tells the outcome; `settings` take it up."""
        with self._mutex:
            self._require(video=True)
            self._obey(Calibration(self.status().pose, self.settings))

    def configure(self, settings: FollowSettings) -> None:
        with self._mutex:
            if Axes.of(settings) != Axes.of(self.settings):
                self._obey(None)
                motors = Axes.of(self.settings).to_motors(self._speeds)
                self._speeds = Axes.of(settings).to_camera(motors)
            self.settings = settings

    def status(self) -> Status:
        with self._mutex:
            state, axes = self._mount.state(), Axes.of(self.settings)
            chase = self._order if isinstance(self._order, Chase) else None
            return Status(
                self._mode(),
                axes.to_camera(state.pose),
                axes.to_camera(state.speed_dps),
                state.zeroed,
                (self._drawn or self._detector).name,
                chase.lock.track.id if chase else None,
                chase.subject if chase else None,
                chase is not None and chase.spell.locked,
                self._eye.warning,
            )

    def take_events(self) -> list[Event]:
        """What has happened since the last call."""
        with self._mutex:
            return [self._events.popleft() for _ in range(len(self._events))]

    def _mode(self) -> Mode:
        if self._mount.state().homing:
            return "homing"
        if isinstance(self._order, Chase):
            return self._order.mode(self.settings) or "waiting"
        return self._order.mode if self._order else "resting"

    def _obey(self, order: Order) -> None:
        with self._mutex:
            self._order, self._anyone, self._drawn = order, False, None
            self._witness = Witness()

    def _brake(self) -> None:
        self.rest()
        self._mount.drive(0, 0)

    def _give_up(self, time_s: float, reason: str) -> None:
        self._events.append(Event(time_s, "stopped", reason))
        self._brake()

    def _start(self, chase: Chase, time_s: float) -> None:
        self._order, number = chase, chase.lock.track.id
        self._events.append(Event(time_s, "follow", f"Following track {number}.", number))

    def _candidates(self, sight: Sight) -> list[Track]:
        current = sight.classes == tuple((self._drawn or self._detector).classes)
        return sight.tracks if current and not self._eye.shifted(self.settings) else []

    def _pick(self, sight: Sight) -> None:
        looking = self._anyone or self._drawn is not None
        free = self._mode() in ("searching", "waiting", "returning")
        if looking and free and (track := most_prominent(self._candidates(sight), sight.pose)):
            self._start(Chase(track), sight.taken_s)

    def _obstacle(self, zero: bool, video: bool) -> str:
        state = self._mount.state()
        if state.obstacle or (zero and not state.zeroed):
            return state.obstacle or _NOT_ZEROED
        return _NO_VIDEO if video and self._now_s - self._arrived_s > STALE_S else ""

    def _require(self, zero: bool = True, video: bool = False) -> None:
        if reason := self._obstacle(zero, video):
            raise InputError(reason)

    def _wanted(self, now_s: float, pose: Pose, zeroed: bool, settings: FollowSettings) -> Pose:
        match self._order:
            case Jog(pan, tilt):
                speed = min(settings.jog_speed_dps, math.inf if zeroed else SLOW_JOG_DPS)
                return Pose(pan * speed, tilt * speed)
            case GoTo(goal):
                if speeds := towards(within_travel(goal, settings), pose, settings):
                    return speeds
                if not any(self._mount.state().speed_dps):  # or it might yet slide past
                    self._order = Search() if self._anyone else None
            case Drawn(since_s) if now_s - since_s > settings.coast_s + STALE_S:
                self._events.append(Event(now_s, "stopped", "What was in the box has gone."))
                self._obey(None)
            case Chase() as chase:
                if chase.mode(settings):
                    return chase.speeds(now_s, pose, settings)
                rest = Search() if self._anyone else None
                self._order = GoTo(Pose(), "returning") if settings.go_home else rest
                self._drawn = None
            case Calibration() as calibration:
                if speeds := calibration.speeds(now_s, self._mount.pose_at(now_s)):
                    return speeds
                self._conclude(calibration, now_s)
        return Pose()

    def _conclude(self, calibration: Calibration, now_s: float) -> None:
        self._obey(None)
        try:
            found = calibration.fit()
            self.configure(changed(self.settings, found._asdict() | {"axes_confirmed": True}))
            self._events.append(Event(now_s, "calibrated", found.in_words()))
        except InputError as error:
            self._events.append(Event(now_s, "calibration_failed", str(error)))
