"""Carries out operators' commands, as far as the guard allows. It has no thread or clock."""

import math
from collections.abc import Callable
from typing import Any, cast

from hardware.devices import Mount
from hardware.follow.axes import changed, same_place
from hardware.follow.loop import Follower
from hardware.follow.settings import CALIBRATED, FollowSettings
from hardware.rig import protocol
from hardware.rig.frames import Shown
from hardware.rig.guard import Guard, GuardedMount, Refused
from hardware.rig.protocol import Event, Order, Plain, Reply
from ml.core.errors import InputError
from ml.tracking.detection import Detector
from ml.tracking.view import Pose

JOG_S = 0.4
UNCONFIRMED = "Calibrate this rig before it follows, or confirm its axes in the follow settings."


class Pilot:
    """`stop` may come from any thread, and the rest from the steering thread."""

    def __init__(
        self,
        mount: Mount,
        detector: Detector,
        tell: Callable[[Event | protocol.Calibrated], None],
        simulated: bool = False,
    ) -> None:
        self.guard, self.shown = Guard(mount), Shown()
        guarded = cast(Mount, GuardedMount(mount, self.guard))
        self.follower = Follower(guarded, detector, FollowSettings())
        self.config: protocol.Config | None = None
        self._mount, self._tell, self._simulated = mount, tell, simulated
        self._mount_was = mount.state()
        self._jog_ends_s = math.inf
        self._moving = self._homing = False
        self._unsaved: dict[str, Any] = {}  # a calibration that the server does not have yet

    @property
    def may_follow(self) -> bool:
        """A real mount may be wired either way round, and would then flee from its subject."""
        return self._simulated or self.follower.settings.axes_confirmed

    def stop(self, order: Order, now_s: float) -> None:
        """Halt at once. `obey` must follow, for the reply and the rest."""
        self.guard.stop(order.sender.name, now_s)

    def obey(self, order: Order, now_s: float) -> Reply:
        command = order.command
        reply = Reply(time_s=now_s, client=order.sender.client, id=command.id, command=command.type)
        self._notice_rest()
        try:
            if command.type == "stop":
                self._say(now_s, "stop", f"{order.sender.name} pressed Stop.")
            else:
                self.guard.admit(order, now_s)
                self._do(order, now_s)
        except (Refused, InputError) as refusal:
            error = getattr(refusal, "error", "refused")
            return reply.model_copy(update={"error": error, "detail": str(refusal)[:1000]})
        return reply

    def configure(self, config: protocol.Config) -> None:
        if self._unsaved.items() <= dict(config.settings).items():
            self._unsaved = {}
        else:
            self._tell(protocol.Calibrated(settings=self._unsaved))
        self.config = config
        self.follower.configure(changed(config.settings, self._unsaved))

    def dismiss(self, why: str, now_s: float) -> None:
        if holder := self.guard.holder:
            self.guard.give_up()
            self._say(now_s, "control", f"{holder.name} no longer has control: {why}.")

    def tick(self, now_s: float) -> None:
        if self.guard.has_lapsed(now_s):
            self.dismiss("nothing was heard for too long", now_s)
        self._watch_mount(now_s)
        self._notice_rest()
        if now_s >= self._jog_ends_s:
            self._jog_ends_s = math.inf
            self.follower.jog(0, 0)
        self.follower.steer(now_s)
        for event in self.follower.take_events():
            if event.kind == "calibrated":
                self._unsaved = self.follower.settings.model_dump(include=set(CALIBRATED))
                self._tell(protocol.Calibrated(settings=self._unsaved))
            told = {"kind": event.kind, "text": event.message[:1000], "track": event.track}
            self._tell(Event(time_s=now_s, happened_s=event.time_s, **told))

    def _notice_rest(self) -> None:
        """Whatever switched motion off, no order may wake when it comes on again."""
        if self._moving and not self.guard.motion:
            self.follower.rest()
            self._homing = False
        self._moving = self.guard.motion

    def _watch_mount(self, now_s: float) -> None:
        was, state = self._mount_was, self._mount.state()
        self._mount_was = state
        if state.fault and not was.fault:
            trouble = state.fault
        elif was.zeroed and not (state.zeroed or self._homing):
            trouble = "The mount has reset, and lost its zero. Home it, or set zero here."
        else:
            self._homing &= was.zeroed or not state.zeroed
            return
        self.guard.switch_off()
        self._say(now_s, "fault", trouble)

    def _do(self, order: Order, now_s: float) -> None:
        guard, name = self.guard, order.sender.name
        match order.command:
            case protocol.Take() as take:
                before = guard.holder
                guard.take(order.sender, take, now_s)
                if not before:
                    self._say(now_s, "control", f"{name} took control.")
                elif before != order.sender:
                    self._say(now_s, "control", f"{name} took over from {before.name}.")
            case Plain(type="give_up"):
                guard.give_up()
                self._say(now_s, "control", f"{name} gave up control.")
            case Plain(type="reset", seen_s=seen_s):
                guard.reset(seen_s or 0)
                self._mount.clear_fault()
                self._say(now_s, "reset", f"{name} reset Stop.")
            case protocol.Motion(on=True):
                guard.switch_on()
                self._moving = True
            case protocol.Motion():
                guard.switch_off()
            case Plain(type="release"):
                self.follower.release()
            case protocol.Jog(pan=0, tilt=0):
                self.follower.jog(0, 0)
            case Plain(type="set_zero"):
                self._set_zero()
                self._say(now_s, "zero", f"{name} set zero here.")
            case command:
                guard.require_motion()
                self._move(command, now_s)

    def _set_zero(self) -> None:
        state = self._mount.state()
        if state.obstacle:
            raise Refused(state.obstacle)
        if any(state.speed_dps):
            raise Refused("The mount is moving. Set zero once it is at rest.")
        self._mount.set_zero()
        self.follower.rest()

    def _move(self, command: protocol.AnyCommand, now_s: float) -> None:
        follower = self.follower
        if command.type in ("pick", "pick_box", "follow", "follow_anyone") and not self.may_follow:
            raise Refused(UNCONFIRMED)
        match command:
            case protocol.Jog(pan=pan, tilt=tilt):
                follower.jog(pan, tilt)
                self._jog_ends_s = now_s + JOG_S
            case protocol.Pick():
                follower.follow(self.shown.picked(command))
            case protocol.PickBox(frame=frame, box=box):
                follower.follow_box(frame, box)
            case protocol.Follow(track=track):
                follower.follow(track)
            case protocol.GoTo(pan_deg=pan_deg, tilt_deg=tilt_deg):
                follower.go_to(Pose(pan_deg, tilt_deg))
            case protocol.GoToPreset(name=name):
                follower.go_to(self._preset(name))
            case Plain(type="follow_anyone"):
                follower.follow_anyone()
            case Plain(type="calibrate"):
                follower.calibrate()
            case Plain(type="home"):
                if not self.guard.home():
                    raise Refused("This mount has no end switches. Jog it, and set zero there.")
                self._homing = True
                follower.rest()

    def _preset(self, name: str) -> Pose:
        """The server's presets are in its axes, which lag behind a calibration."""
        for preset in self.config.presets if self.config else ():
            if self.config and preset.name == name:
                pose = Pose(preset.pan_deg, preset.tilt_deg)
                return same_place(pose, self.config.settings, self.follower.settings)
        raise Refused(f"There is no preset {name!r}.")

    def _say(self, now_s: float, kind: str, text: str) -> None:
        self._tell(Event(time_s=now_s, happened_s=now_s, kind=kind, text=text[:1000]))
