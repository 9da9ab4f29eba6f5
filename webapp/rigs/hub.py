"""Where a rig and its viewers meet.

Each web process has a `Room` for the rig. Its link leads to the rig's socket, or to the room that
has that socket. Its methods run on the event loop, and none waits for the database or for Redis.
"""

import asyncio
import math
import secrets
from collections.abc import Callable
from itertools import count
from typing import NamedTuple
from uuid import UUID, uuid4

from hardware.rig import protocol
from hardware.rig.outbox import Outbox
from hardware.rig.protocol import AnyCommand, Order, Reply, Sender, State
from webapp.rigs.elsewhere import Elsewhere, Link
from webapp.rigs.journal import CommandLog
from webapp.rigs.latch import Latch, Saved, Stop
from webapp.rigs.models import Rig, Setup
from webapp.rigs.receipts import OFFLINE, SILENT, Receipts
from webapp.rigs.wording import worded

REPLY_S = 5

rooms: dict[UUID, "Room"] = {}
elsewhere_of: Callable[["Room"], Elsewhere] = lambda room: Elsewhere()  # noqa: E731


def room(rig: Rig) -> "Room":
    return rooms.get(rig.pk) or rooms.setdefault(rig.pk, Room(rig.setup(), rig.stopped_by))


class Seat(NamedTuple):
    """A viewer's socket."""

    outbox: Outbox
    language: str

    def tell(self, message: protocol.Message, slot: str = "") -> None:
        self.outbox.put(worded(message, self.language), slot)


class Room:
    def __init__(self, setup: Setup, stopped_by: str) -> None:
        self.setup = setup
        self.state = State(simulated=setup.simulated, stopped_by=stopped_by, notice=OFFLINE)
        self.telemetry: protocol.Telemetry | None = None
        self.seen: protocol.FrameInfo | None = None
        self.frame: tuple[protocol.FrameInfo, bytes] | None = None
        self.link: Link | None = None
        self.dial = 0  # the number of the rig's call that the link belongs to
        self.viewers_here: dict[str, Seat] = {}
        self.watching: set[Outbox] = set()
        self.called_s = -math.inf  # over REST
        self.latch = Latch(setup.config.rig, stopped_by)
        self.elsewhere = elsewhere_of(self)
        self._receipts = Receipts(self)
        self._asking: dict[tuple[str, int | None], asyncio.Future[Reply]] = {}
        self._ids = count(secrets.randbits(52))  # one user may call several web processes at once
        self._rig_time_s: float | None = None
        self._log = CommandLog()

    @property
    def viewers(self) -> int:
        return len(self.viewers_here) + self.elsewhere.viewers

    @property
    def has_socket(self) -> bool:
        return isinstance(self.link, Outbox)

    def join(self, client: str, seat: Seat, video: bool) -> None:
        self.viewers_here[client] = seat
        seat.tell(self.setup.config, "config")
        seat.tell(self.state, "state")
        if video:
            self.watching.add(seat.outbox)
            self.beat()
        self.elsewhere.changed()

    def leave(self, client: str) -> None:
        self.watching.discard(self.viewers_here.pop(client).outbox)
        self.elsewhere.changed()

    def dismiss(self, client: str) -> None:
        """Tell the rig that this client commands no more."""
        self.tell_rig(protocol.Gone(client=client), f"gone {client}")

    def beat(self) -> None:
        watched = bool(self.watching) or self.elsewhere.is_watched
        self.tell_rig(protocol.Beat(watched=watched), "beat")

    def configure(self, setup: Setup) -> None:
        if setup.revision > self.setup.revision:
            before, self.setup = self.setup, setup
            if setup.config != before.config:
                self.tell_rig(setup.config, "config")
                self._tell_viewers(setup.config, "config")
            self.elsewhere.changed()

    def command(self, sender: Sender, command: AnyCommand) -> None:
        """The reply goes to the sender's outbox."""
        order = Order(sender=sender, command=command)
        reply = Reply(client=sender.client, id=command.id, command=command.type)
        if command.type == "stop":
            self.stop(Stop(uuid4(), sender.name), order)
            self._receipts.expect(reply)
        elif self.link:
            self.link.put(order)
        else:
            self.answer(reply.model_copy(update={"error": "offline", "detail": self.state.notice}))
            return
        self._log.add(self.setup.config, sender, command)

    async def ask(self, sender: Sender, command: AnyCommand) -> Reply:
        """Command, and wait for the reply."""
        seen_s = self._rig_time_s if command.seen_s is None else command.seen_s
        sent = command.model_copy(update={"id": next(self._ids), "seen_s": seen_s})
        answer = self._asking[sender.client, sent.id] = asyncio.get_running_loop().create_future()
        try:
            self.command(sender, sent)
            reply = await asyncio.wait_for(answer, REPLY_S)
        except TimeoutError:
            reply = Reply(command=sent.type, error="offline", detail=SILENT)
        finally:
            del self._asking[sender.client, sent.id]
        return reply.model_copy(update={"id": command.id})

    def stop(self, stop: Stop, order: Order | None = None) -> None:
        """One that begins in this process, which answers for it until the rig confirms it."""
        self.latch.press(stop)
        self.pass_stop(stop, order)
        self.elsewhere.changed()

    def pass_stop(self, stop: Stop, order: Order | None = None) -> None:
        """Without its `order`, it is a copy that came another way, and nobody awaits a reply."""
        if order or (self.has_socket and self.latch.is_new(stop.id)):
            nobody = Sender(client="", user=UUID(int=0), name=stop.name)
            order = order or Order(sender=nobody, command=protocol.STOP)
            if self.has_socket:
                self.latch.passed[stop.id] = stop.name
            self.tell_rig(order, f"stop {order.sender.client}")
            self.set_state(self.state)

    def attach(self, link: Link, dial: int = 0, saved: Saved | None = None) -> None:
        """A rig has dialled in, here or elsewhere. It takes the place of any other."""
        self.detach(self.link)
        self.link, self.dial = link, dial
        link.put(self.setup.config, "config")
        if saved:
            self.recall(saved)
            if stop := self.latch.pressed:
                self.pass_stop(stop)
            if (name := self.state.stopped_by or self.latch.saved) and not self.latch.passed:
                self.pass_stop(Stop(uuid4(), name))
        self.beat()
        self.elsewhere.changed()

    def detach(self, link: Link | None, notice: str = OFFLINE) -> None:
        if link and link is self.link:
            self.link = self.telemetry = self.seen = self.frame = self._rig_time_s = None
            self.latch.passed.clear()  # the state keeps the name, and the next link gets the Stop
            self.explain_absence(notice)
            self.elsewhere.changed()

    def recall(self, saved: Saved) -> None:
        """Catch up with what other processes, or this one's last life, left in the database."""
        if saved.rig.revision > self.setup.revision:
            self.configure(saved.rig.setup())
        if saved.rig.dials > self.dial and self.has_socket:
            self.detach(self.link)
        self.latch.recall(saved)
        for stop in saved.stops:
            self.pass_stop(stop)
        if not self.link:
            name = self.latch.saved or next((stop.name for stop in saved.stops), "")
            self.set_state(self.state.model_copy(update={"stopped_by": name}))
        elif self.state.online:
            self.set_state(self.state)

    def explain_absence(self, notice: str = OFFLINE) -> None:
        if not self.link:
            kept = self.state.model_dump(include={"simulated", "stopped_by"})
            self.set_state(State(notice=notice[:1000], **kept))

    def hear(self, message: State | protocol.Telemetry | protocol.Event | Reply) -> None:
        self._rig_time_s = max(message.time_s or 0, self._rig_time_s or 0)
        if isinstance(message, State):
            self.set_state(message.model_copy(update={"online": True, "notice": ""}))
            return
        slot = ""
        if isinstance(message, Reply):
            if message.command == "stop":
                self.latch.confirm(self.latch.passed)
                self.elsewhere.changed()
            self.answer(message)
        else:
            if isinstance(message, protocol.Telemetry):
                self.telemetry, slot = message, "telemetry"
            self._tell_viewers(message, slot)
        if self.has_socket:
            self.elsewhere.pass_on(message, slot)

    def show(self, info: protocol.FrameInfo, packed: bytes) -> None:
        self.seen, self.frame = info, (info, packed)
        for outbox in self.watching:
            outbox.show(info.number, packed)
        self.elsewhere.show()

    def set_state(self, state: State) -> None:
        state = state.model_copy(update={"stopped_by": state.stopped_by or self.latch.owed_by})
        if state != self.state:
            self.state = state
            self._tell_viewers(state, "state")
            self.elsewhere.changed()
        if self.has_socket:
            self.latch.copy(state.stopped_by)

    def answer(self, reply: Reply) -> None:
        self._receipts.forget(reply)
        if waiting := self._asking.get((reply.client, reply.id)):
            if not waiting.done():
                waiting.set_result(reply)
        elif reply.client in self.viewers_here and (reply.error or reply.id is not None):
            self.viewers_here[reply.client].tell(reply)

    def tell_rig(self, message: protocol.Message, slot: str = "") -> None:
        if self.link:
            self.link.put(message, slot)

    def _tell_viewers(self, message: protocol.Message, slot: str = "") -> None:
        texts: dict[str, str] = {}
        for outbox, language in self.viewers_here.values():
            if language not in texts:
                texts[language] = worded(message, language).model_dump_json()
            outbox.put(texts[language], slot)
