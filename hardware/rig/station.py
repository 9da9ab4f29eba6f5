"""A running rig. One thread sees and one steers; the link has a third, on which Stop acts."""

import math
import queue
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from hardware.devices import Camera, Mount
from hardware.follow.status import Status
from hardware.rig import frames, protocol, wire
from hardware.rig.link import Link
from hardware.rig.pilot import Pilot
from hardware.rig.protocol import Message, State, Telemetry
from hardware.rig.recorder import Recorder
from hardware.rig.spool import Spool
from ml.tracking.detection import Detector

STEER_S = 0.02
TELEMETRY_S = 0.1
UNWATCHED_FRAME_S = 0.5


class Station:
    def __init__(
        self,
        camera: Camera,
        mount: Mount,
        detector: Detector,
        link: Link,
        spool: Spool,
        simulated: bool,
        notes: Sequence[str] = (),
    ) -> None:
        self._closing = threading.Event()
        self._camera, self._mount, self._link, self._spool = camera, mount, link, spool
        self._pilot = Pilot(mount, detector, self._tell, simulated)
        self._recorder = Recorder(spool, simulated)
        self._inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._constants = State(
            simulated=simulated,
            camera=camera.name[:200],
            mount=mount.name[:200],
            classes=[name[:40] for name in detector.classes[:1000]],
            notes=[note[:1000] for note in notes[:10]],
        )
        self._told: State | None = None
        self._watched = False
        self._delay_ms: float | None = None

    def hear(self, message: Message) -> None:
        now_s = self._pilot.guard.heard_s = time.monotonic()
        if isinstance(message, protocol.Beat):
            self._watched = message.watched
            return
        if isinstance(message, protocol.Order) and message.command.type == "stop":
            self._pilot.stop(message, now_s)
        elif isinstance(message, protocol.Config):
            self._spool.belong_to(message.rig)
        self._inbox.put(message)

    def link_changed(self) -> None:
        self._inbox.put(None)

    def close(self) -> None:
        self._closing.set()
        self._pilot.guard.stop("The rig itself", math.inf)  # which nobody can reset

    def steer(self) -> None:
        tick_s = telemetry_s = 0.0
        while not self._closing.is_set():
            with suppress(queue.Empty):
                self._handle(self._inbox.get(timeout=max(tick_s - time.monotonic(), 0)))
            if (now_s := time.monotonic()) < tick_s:
                continue
            tick_s = now_s + STEER_S
            self._pilot.tick(now_s)
            self._tell_state()
            if now_s >= telemetry_s:
                telemetry_s = max(telemetry_s + TELEMETRY_S, now_s)
                self._link.send(self._telemetry(self._pilot.follower.status()), "telemetry")

    def see(self) -> None:
        pilot, number, sent_s = self._pilot, -1, -math.inf
        with self._recorder as recorder:
            while not self._closing.is_set():
                frame = self._camera.read(number, TELEMETRY_S)
                sight = pilot.follower.see(frame) if frame else None
                status, now_s = pilot.follower.status(), time.monotonic()
                holder = pilot.guard.holder if pilot.guard.motion else None
                recorder.update(holder, pilot.config, pilot.follower.settings, status.detector)
                if not (frame and sight):
                    recorder.add_blind(status)
                    continue
                number = frame.number
                is_due = self._watched or now_s - sent_s >= UNWATCHED_FRAME_S
                jpeg = frames.encode(frame.image) if is_due or recorder.takes_pictures else b""
                self._delay_ms = round(1000 * (time.monotonic() - frame.time_s), 1)
                info = frames.describe(sight, status.detector, self._telemetry(status))
                pilot.shown.add(info)
                if is_due:
                    sent_s = now_s
                    self._link.show(number, wire.pack(info, jpeg))
                recorder.add(status, info, sight.taken_s, jpeg)

    def _handle(self, message: Message | None) -> None:
        pilot, now_s = self._pilot, time.monotonic()
        match message:
            case protocol.Order():
                reply = pilot.obey(message, now_s)
                self._tell_state()  # first, so that whoever has the reply has its effect too
                slot = f"stop {reply.client}" if reply.command == "stop" else ""
                if slot or reply.error or reply.id is not None:
                    self._link.send(reply.model_copy(update={"time_s": time.monotonic()}), slot)
            case protocol.Config():
                pilot.configure(message)
            case protocol.Gone() if pilot.guard.is_held_by(message.client):
                pilot.dismiss("they have gone", now_s)
            case None:
                pilot.dismiss("the link to the server dropped", now_s)
                self._told = None

    def _tell(self, message: protocol.Event | protocol.Calibrated) -> None:
        if isinstance(message, protocol.Event):
            self._recorder.note(message)
            self._link.send(message)
        else:
            self._link.send(message, "calibrated")

    def _tell_state(self) -> None:
        if self._closing.is_set():
            return
        guard, status = self._pilot.guard, self._pilot.follower.status()
        present = {
            "detector": status.detector[:200],
            "camera_fault": self._camera.fault[:1000],
            "mount_fault": self._mount.state().fault[:1000],
            "zeroed": status.zeroed,
            "may_follow": self._pilot.may_follow,
            "warning": status.warning[:1000],
            "stopped_by": guard.stopped_by,
            "motion": guard.motion,
            "holder": guard.holder,
            "mode": status.mode,
            "followed": status.followed,
        }
        if (state := self._constants.model_copy(update=present)) != self._told:
            self._told = state
            self._link.send(state.model_copy(update={"time_s": time.monotonic()}), "state")

    def _telemetry(self, status: Status) -> Telemetry:
        now_s = time.monotonic()
        fps = self._pilot.shown.fps(now_s)
        return Telemetry(
            time_s=now_s,
            pose_deg=frames.rounded(status.pose),
            speed_dps=frames.rounded(status.speed_dps),
            error_deg=frames.rounded(status.error_deg) if status.error_deg else None,
            on_target=status.on_target,
            delay_ms=self._delay_ms if fps else None,
            fps=round(fps, 1),
        )
