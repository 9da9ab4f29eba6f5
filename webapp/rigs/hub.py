"""Where a rig and its viewers meet.

Sockets and REST calls reach each other through `room()` alone, so several web processes need
only another `Room`. Its methods run on the event loop, and none waits for the database.
"""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from uuid import UUID

from django.db import DatabaseError, connection

from hardware.rig import protocol
from hardware.rig.outbox import Outbox
from hardware.rig.protocol import AnyCommand, Order, Reply, Sender, State
from webapp.accounts.models import User
from webapp.rigs.models import Rig
from webapp.sharing import audit

log = logging.getLogger(__name__)

REPLY_S = 5
REPEAT_S = 1
OFFLINE = "The rig is not connected."
STOP_KEPT = "The rig is not connected, so its motion is off. It gets this Stop on its return."
# Steering comes many times a second, and only from whoever the log shows to have taken control.
STEERING = ("jog", "pick", "pick_box", "follow", "go_to", "preset")

_rooms: dict[UUID, "Room"] = {}
_latch_writer = ThreadPoolExecutor(1, "rig-latches")  # one thread keeps the writes in order


def room(rig: Rig) -> "Room":
    return _rooms.get(rig.pk) or _rooms.setdefault(rig.pk, Room(rig))


class Room:
    def __init__(self, rig: Rig) -> None:
        self.config = rig.config()
        self.state = State(simulated=rig.simulated, stopped_by=rig.stopped_by, notice=OFFLINE)
        self.telemetry: protocol.Telemetry | None = None
        self.frame: tuple[protocol.FrameInfo, bytes] | None = None
        self._link: Outbox | None = None
        self._viewers: dict[str, Outbox] = {}
        self._watching: set[Outbox] = set()
        self._asking: dict[tuple[str, int | None], asyncio.Future[Reply]] = {}
        self._ids = count()
        self._rig_time_s: float | None = None
        self._unconfirmed_stop = ""  # by whom
        self._saved_latch = rig.stopped_by
        self._logged: tuple[Sender, str, str] | None = None
        self._logged_s = 0.0

    @property
    def viewers(self) -> int:
        return len(self._viewers)

    @property
    def is_watched(self) -> bool:
        return bool(self._watching)

    def join(self, client: str, outbox: Outbox, video: bool) -> None:
        self._viewers[client] = outbox
        outbox.put(self.config, "config")
        outbox.put(self.state, "state")
        if video:
            self._watching.add(outbox)
            self.beat()

    def leave(self, client: str) -> None:
        self._watching.discard(self._viewers.pop(client))

    def dismiss(self, client: str) -> None:
        """Tell the rig that this client commands no more."""
        self._tell_rig(protocol.Gone(client=client), f"gone {client}")

    def beat(self) -> None:
        self._tell_rig(protocol.Beat(watched=self.is_watched), "beat")

    def configure(self, config: protocol.Config) -> None:
        if config != self.config:
            self.config = config
            self._tell_rig(config, "config")
            self._tell_viewers(config, "config")

    def command(self, sender: Sender, command: AnyCommand) -> None:
        """The reply goes to the sender's outbox."""
        is_stop = command.type == "stop"
        if self._link:
            slot = f"stop {sender.client}" if is_stop else ""
            self._link.put(Order(sender=sender, command=command), slot)
        if is_stop:
            self._unconfirmed_stop = sender.name
            self._set_state(self.state)
        if not self._link:
            reply = Reply(client=sender.client, id=command.id, command=command.type)
            outcome = {"detail": STOP_KEPT} if is_stop else {"error": "offline", "detail": OFFLINE}
            self._answer(reply.model_copy(update=outcome))
        if sender.client and command.type not in STEERING and (is_stop or self._link):
            self._log(sender, command)

    def _log(self, sender: Sender, command: AnyCommand) -> None:
        """A held key repeats its command, which is logged once a second."""
        details = command.model_dump(include={"on", "force"}, exclude_defaults=True)
        subject = ", ".join([self.config.name, *(f"{k}={v}" for k, v in details.items())])
        entry, now_s = (sender, f"rig.{command.type}", subject), time.monotonic()
        if entry != self._logged or now_s - self._logged_s > REPEAT_S:
            self._logged, self._logged_s = entry, now_s
            _latch_writer.submit(self._save_entry, *entry)

    def _save_entry(self, sender: Sender, action: str, subject: str) -> None:
        try:
            if rig := Rig.objects.filter(pk=self.config.rig).first():
                user = User.objects.filter(pk=sender.user).first()
                audit.record(user, action, subject, rig.project)
        except DatabaseError:
            log.exception("Could not log a rig's command")
        finally:
            connection.close()

    async def ask(self, sender: Sender, command: AnyCommand) -> Reply:
        """Command, and wait for the reply."""
        seen_s = self._rig_time_s if command.seen_s is None else command.seen_s
        sent = command.model_copy(update={"id": next(self._ids), "seen_s": seen_s})
        answer = self._asking[sender.client, sent.id] = asyncio.get_running_loop().create_future()
        try:
            self.command(sender, sent)
            reply = await asyncio.wait_for(answer, REPLY_S)
        except TimeoutError:
            reply = Reply(command=sent.type, error="offline", detail="The rig does not answer.")
        finally:
            del self._asking[sender.client, sent.id]
        return reply.model_copy(update={"id": command.id})

    def attach(self, link: Outbox) -> None:
        """A rig has dialled in. It takes the place of any other."""
        self.detach(self._link)
        self._link = link
        link.put(self.config, "config")
        if name := self.state.stopped_by:
            self.command(Sender(client="", user=UUID(int=0), name=name), protocol.STOP)
        self.beat()

    def is_attached(self, link: Outbox) -> bool:
        return self._link is link

    def detach(self, link: Outbox | None) -> None:
        if link and link is self._link:
            self._link = self.telemetry = self.frame = self._rig_time_s = None
            self.explain_absence(OFFLINE)

    def explain_absence(self, notice: str) -> None:
        if not self._link:
            kept = self.state.model_dump(include={"simulated", "stopped_by"})
            self._set_state(State(notice=notice[:1000], **kept))

    def hear(self, message: State | protocol.Telemetry | protocol.Event | Reply) -> None:
        self._rig_time_s = message.time_s
        if isinstance(message, State):
            self._set_state(message.model_copy(update={"online": True, "notice": ""}))
        elif isinstance(message, Reply):
            if message.command == "stop":
                self._unconfirmed_stop = ""
            self._answer(message)
        elif isinstance(message, protocol.Telemetry):
            self.telemetry = message
            self._tell_viewers(message, "telemetry")
        else:
            self._tell_viewers(message)

    def show(self, info: protocol.FrameInfo, packed: bytes) -> None:
        self.frame = info, packed
        for outbox in self._watching:
            outbox.show(info.number, packed)

    def _set_state(self, state: State) -> None:
        latch = state.stopped_by or self._unconfirmed_stop
        state = state.model_copy(update={"stopped_by": latch})
        if state != self.state:
            self.state = state
            self._tell_viewers(state, "state")
        if latch != self._saved_latch:
            self._saved_latch = latch
            _latch_writer.submit(self._save_latch)

    def _save_latch(self) -> None:
        try:
            Rig.objects.filter(pk=self.config.rig).update(stopped_by=self._saved_latch)
        except DatabaseError:
            log.exception("Could not save a rig's Stop latch")
        finally:
            connection.close()

    def _answer(self, reply: Reply) -> None:
        if waiting := self._asking.get((reply.client, reply.id)):
            if not waiting.done():
                waiting.set_result(reply)
        elif reply.client in self._viewers and (reply.error or reply.id is not None):
            self._viewers[reply.client].put(reply)

    def _tell_rig(self, message: protocol.Message, slot: str) -> None:
        if self._link:
            self._link.put(message, slot)

    def _tell_viewers(self, message: protocol.Message, slot: str = "") -> None:
        text = message.model_dump_json()
        for outbox in self._viewers.values():
            outbox.put(text, slot)
