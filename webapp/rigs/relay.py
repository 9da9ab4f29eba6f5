"""One rig's rooms in several web processes, keeping each other informed.

Each room that has anything to say repeats all of it at every beat. So a message that Redis loses
is made good by the next, and a process that falls silent is forgotten with its viewers.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any, Protocol
from uuid import UUID, uuid4

from hardware.rig import protocol, wire
from hardware.rig.outbox import Outbox
from hardware.rig.protocol import FrameInfo, Gone, Message, Order, Reply
from webapp.rigs.elsewhere import Elsewhere
from webapp.rigs.hub import Room
from webapp.rigs.latch import Stop
from webapp.rigs.letters import PROCESS, Hosted, Letter, Presence, Shown
from webapp.rigs.receipts import LOST, NO_REDIS

CALLED_S = 1
FETCH_S, FETCH_POLL_S = 3, 0.005


class Post(Protocol):
    """`bus.Bus`. Nothing in it raises, and what it cannot carry is dropped."""

    is_up: bool

    async def publish(self, letter: str | bytes) -> None: ...

    async def put_frame(self, key: str, packed: bytes) -> None: ...

    async def get_frame(self, key: str) -> bytes | None: ...


class FarLink:
    """To the room that has the rig's socket, which sends the beats and the settings itself."""

    def __init__(self, relay: "Relay", process: UUID) -> None:
        self.relay, self.process = relay, process

    def put(self, message: Message, slot: str = "") -> None:
        if isinstance(message, Order | Gone):
            is_stop = isinstance(message, Order) and message.command.type == "stop"
            stop = self.relay.room.latch.pressed if is_stop else None
            self.relay.send(message, slot, stop and stop.id)


class Relay(Elsewhere):
    is_shared = True

    def __init__(self, post: Post, room: Room) -> None:
        self.post, self.room = post, room
        self.peers: dict[UUID, Presence] = {}
        # Counted in beats, since a process that was busy has not yet read what came meanwhile.
        self._silent_s: dict[UUID, float] = {}
        self._outbox = Outbox()
        self._has_frame = asyncio.Event()
        self._tasks: list[asyncio.Task[Any]] = []

    @property
    def is_cut_off(self) -> bool:
        return not self.post.is_up

    async def fetch_frame(self) -> None:
        room, glance = self.room, Outbox()
        if room.has_socket or not room.seen:
            return
        if not room.watching:
            room.frame = None
        room.watching.add(glance)
        self.changed()
        try:
            deadline_s = time.monotonic() + FETCH_S
            while room.link and not room.frame and time.monotonic() < deadline_s:
                await asyncio.sleep(FETCH_POLL_S)
        finally:
            room.watching.discard(glance)
            self.changed()

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def changed(self) -> None:
        room, latch, hosted = self.room, self.room.latch, None
        if room.has_socket:
            newest = {"state": room.state, "telemetry": room.telemetry, "seen": room.seen}
            hosted = Hosted(dial=room.dial, confirmed=list(latch.confirmed), **newest)
        presence = Presence(
            setup=room.setup,
            clients=list(room.viewers_here),
            watching=bool(room.watching),
            called=time.monotonic() - room.called_s < CALLED_S,
            pressed=latch.pressed,
            hosted=hosted,
        )
        self.send(presence, "presence")

    def pass_on(self, message: Message, slot: str = "") -> None:
        if isinstance(message, Reply):
            if message.client and message.client not in self.room.viewers_here:
                self.send(message)
        elif self.viewers:
            self.send(message, slot)

    def show(self) -> None:
        if self.is_watched and self.room.has_socket:
            self._has_frame.set()

    def send(self, message: Any, slot: str = "", stop: UUID | None = None) -> None:
        if self.post.is_up:
            self._start()
            address = {"process": PROCESS, "rig": self.room.latch.rig, "dial": self.room.dial}
            self._outbox.put(Letter(message=message, stop=stop, **address), slot)

    def receive(self, letter: Letter) -> None:
        room, message = self.room, letter.message
        if isinstance(message, Presence):
            self._meet(letter.process, message)
        elif isinstance(message, Order) and letter.stop:
            if room.has_socket:  # whichever call it was meant for
                room.pass_stop(Stop(letter.stop, message.sender.name), message)
        elif isinstance(message, Order | Gone):
            if room.has_socket and letter.dial == room.dial:
                room.tell_rig(message, f"gone {message.client}" if message.type == "gone" else "")
        elif self._is_host(letter.process):
            if not isinstance(message, Shown):
                room.hear(message)
            elif room.watching:
                self._has_frame.set()

    def beat(self) -> None:
        room = self.room
        for process in list(self.peers):
            self._silent_s[process] += protocol.BEAT_S
            if self._silent_s[process] > protocol.HOLDER_SILENT_S:
                self.forget(process, LOST)
        if not room.link and room.state.notice == NO_REDIS and self.post.is_up:
            room.explain_absence()
        elif not (room.link or self.post.is_up or room.setup.simulated):
            room.explain_absence(NO_REDIS)
        self._mind_holder()
        is_called = time.monotonic() - room.called_s < CALLED_S
        if room.has_socket or room.viewers_here or room.latch.pressed or is_called:
            self.changed()

    def forget(self, process: UUID, notice: str) -> None:
        del self.peers[process], self._silent_s[process]
        self._count()
        if self._is_host(process):
            room = self.room
            room.detach(room.link, notice)
            # It may have died with a simulated rig, before either had saved the rig's latch.
            if room.state.stopped_by and not (room.latch.saved or room.latch.pressed):
                room.stop(Stop(uuid4(), room.state.stopped_by))
        self._mind_holder()

    def _meet(self, process: UUID, presence: Presence) -> None:
        room, before = self.room, self.peers.get(process)
        self.peers[process], self._silent_s[process] = presence, 0
        self._count()
        room.configure(presence.setup)
        if presence.called:
            self.called_s = time.monotonic()
        if presence.hosted:
            self._mirror(process, presence.hosted)
        elif self._is_host(process):
            room.detach(room.link)
        if presence.pressed:
            room.pass_stop(presence.pressed)
        if room.has_socket and presence.watching and not (before and before.watching):
            room.beat()
            self.show()

    def _mirror(self, process: UUID, hosted: Hosted) -> None:
        room = self.room
        if hosted.dial < room.dial:
            return
        if hosted.dial > room.dial or not room.link:
            room.attach(FarLink(self, process), hosted.dial)
        if (stop := room.latch.pressed) and stop.id in hosted.confirmed:
            room.latch.confirm([stop.id])
        if hosted.state.online:
            room.hear(hosted.state)
        if hosted.telemetry and not (room.telemetry and room.viewers_here):
            room.hear(hosted.telemetry)
        room.seen = hosted.seen
        if not room.watching:
            room.frame = None

    def _is_host(self, process: UUID) -> bool:
        return isinstance(self.room.link, FarLink) and self.room.link.process == process

    def _count(self) -> None:
        self.viewers = sum(len(peer.clients) for peer in self.peers.values())
        self.is_watched = any(peer.watching for peer in self.peers.values())

    def _mind_holder(self) -> None:
        """A holder on a socket loses control once no process that is heard has that socket."""
        room, holder = self.room, self.room.state.holder
        if holder and room.has_socket and not holder.client.startswith(protocol.REST_CLIENT):
            everywhere = (room.viewers_here, *(peer.clients for peer in self.peers.values()))
            if not any(holder.client in clients for clients in everywhere):
                room.dismiss(holder.client)

    def _start(self) -> None:
        if not self._tasks:
            self._tasks.append(asyncio.create_task(self._outbox.drain(self.post.publish)))
            self._tasks.append(asyncio.create_task(self._carry_frames()))

    async def _carry_frames(self) -> None:
        """Through one key that each frame overwrites, and never in the way of a message."""
        room = self.room
        while await self._has_frame.wait():
            self._has_frame.clear()
            link, key = room.link, f"{room.latch.rig}:{room.dial}"
            if room.has_socket:
                if room.frame:
                    await self.post.put_frame(key, room.frame[1])
                    self.send(Shown(), "shown")
            elif (packed := await self.post.get_frame(key)) and link and link is room.link:
                with suppress(ValueError):
                    info = FrameInfo.model_validate_json(wire.unpack(packed)[0])
                    if not room.frame or room.frame[0].number != info.number:
                        room.show(info, packed)
