"""The viewers' websocket: video and telemetry out, and operators' commands in."""

import asyncio
import uuid
from typing import Any
from urllib.parse import parse_qs

from django.http import Http404
from pydantic import ValidationError

from hardware.rig import protocol, wire
from hardware.rig.outbox import Outbox
from hardware.rig.protocol import Closing
from ml.core import limits
from webapp.accounts import access
from webapp.accounts.models import Role
from webapp.accounts.sockets import caller, refuse
from webapp.rigs import hub, simulated, wording
from webapp.rigs.models import Rig
from webapp.rigs.sockets import RECHECK_S, Allowance, Close, Socket, in_thread, outlasting_outages

NOT_AN_OPERATOR = "This needs the operator role in the project. Ask one of its owners."


@in_thread
def _fetch(user: Any, pk: uuid.UUID) -> Rig | None:
    try:
        return access.fetch(Rig, user, pk)
    except Http404:
        return None


async def viewer_socket(scope: dict[str, Any], receive: Any, send: Any) -> None:
    rig = await _fetch(scope["user"], scope["url_route"]["kwargs"]["pk"])
    if rig is None:
        await refuse(scope, receive, send)
        return
    language = await asyncio.to_thread(wording.learn, scope)
    await _Viewer(scope, Socket(receive, send), rig, language).serve()


class _Viewer:
    def __init__(self, scope: dict[str, Any], socket: Socket, rig: Rig, language: str) -> None:
        self.scope, self.socket, self.rig = scope, socket, rig
        user = scope["user"]
        self.sender = protocol.Sender(client=uuid.uuid4().hex, user=user.pk, name=user.username)
        self.room = hub.room(rig)
        self.outbox = Outbox()
        self.seat = hub.Seat(self.outbox, language)
        self.may_command: bool | None = None
        self.commands = Allowance(limits.RIG_COMMANDS_PER_SECOND)
        self.silent_s = 0.0
        self.has_timed_lease = False  # which the rig ends by itself

    async def serve(self) -> None:
        await self.socket.accept()
        if self.room.viewers >= limits.RIG_VIEWERS and not access.may(self.rig, Role.OPERATOR):
            await self.socket.close(Closing.TOO_MUCH)
            return
        video = parse_qs(self.scope["query_string"].decode()).get("video") not in (["0"], ["false"])
        self.set_role(self.rig)
        simulated.want(self.rig)
        self.room.join(self.sender.client, self.seat, video)
        try:
            sending = self.outbox.drain(self.socket.send)
            await self.socket.serve(self.listen(), sending, self.recheck(), self.mind_silence())
        finally:
            self.room.leave(self.sender.client)
            if self.may_command:
                self.room.dismiss(self.sender.client)

    def set_role(self, rig: Rig) -> None:
        may_command = access.may(rig, Role.OPERATOR)
        if may_command != self.may_command:
            if self.may_command:
                self.room.dismiss(self.sender.client)
            self.may_command = may_command
            welcome = protocol.Welcome(client=self.sender.client, may_command=may_command)
            self.outbox.put(welcome, "welcome")

    async def recheck(self) -> None:
        while True:
            await asyncio.sleep(RECHECK_S)
            with outlasting_outages():
                rig = await _fetch(await caller(self.scope), self.rig.pk)
                if rig is None:
                    raise Close(Closing.NOT_ALLOWED)
                self.set_role(rig)

    async def mind_silence(self) -> None:
        """Counted in beats, since a server that was busy has not yet read what came meanwhile."""
        while True:
            await asyncio.sleep(protocol.BEAT_S)
            self.silent_s += protocol.BEAT_S
            is_silent = self.silent_s > protocol.HOLDER_SILENT_S and not self.has_timed_lease
            if is_silent and self.room.state.holder == self.sender:
                self.room.dismiss(self.sender.client)

    async def listen(self) -> None:
        messages = Allowance(limits.RIG_MESSAGES_PER_SECOND)
        while True:
            data = await self.socket.receive()
            self.silent_s = 0.0
            if len(data) > limits.RIG_COMMAND_BYTES:
                raise Close(Closing.TOO_MUCH)
            self.hear(data)
            if not messages.spend():
                raise Close(Closing.TOO_MUCH)

    def hear(self, data: str | bytes) -> None:
        try:
            message = wire.read_command(data, wire.FROM_VIEWER)
        except ValidationError as error:
            kind, number = wire.salvaged(data)
            detail = wire.first_fault(error)
            self.seat.tell(protocol.Reply(id=number, command=kind, error="invalid", detail=detail))
            return
        if isinstance(message, protocol.Alive):
            return
        if isinstance(message, protocol.Take):
            self.has_timed_lease = message.hold_s is not None
        if isinstance(message, protocol.Ack):
            self.outbox.acknowledge(message.frame)
        elif not self.may_command:
            self.refuse(message, "forbidden", NOT_AN_OPERATOR)
        elif protocol.only_stops(message) or self.commands.spend():
            self.room.command(self.sender, message)
        else:
            rate = f"Send at most {limits.RIG_COMMANDS_PER_SECOND} commands a second."
            self.refuse(message, "too_many", rate)

    def refuse(self, command: protocol.AnyCommand, error: protocol.Refusal, detail: str) -> None:
        self.seat.tell(
            protocol.Reply(id=command.id, command=command.type, error=error, detail=detail)
        )
