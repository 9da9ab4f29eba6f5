"""The websocket that a rig dials. What it sends is checked like any other input."""

import asyncio
import logging
import time
from typing import Any

from django.db import Error, transaction
from django.db.models import F
from pydantic import ValidationError

from hardware.follow.settings import CALIBRATED
from hardware.rig import protocol, wire
from hardware.rig.outbox import Outbox
from hardware.rig.pacing import WIDEST
from hardware.rig.protocol import Closing
from ml.core import limits
from webapp.accounts import access
from webapp.accounts.models import Role, User
from webapp.accounts.sockets import bearer_token, has_known_host, header, refuse
from webapp.rigs import hub
from webapp.rigs.latch import Saved, read_saved
from webapp.rigs.models import Rig, Setup, token_hash
from webapp.rigs.sessions import Intake
from webapp.rigs.sockets import RECHECK_S, Allowance, Close, Socket, in_thread, outlasting_outages
from webapp.storage.faults import StorageFault

log = logging.getLogger(__name__)

SILENT_S = 10
RETRY_S = 30
JPEG_START = b"\xff\xd8\xff"


@in_thread
def _bearer_of(token: str) -> Rig | None:
    return Rig.objects.filter(token_sha256=token_hash(token)).first()


@in_thread
def _take_call(rig: Rig, is_shared: bool) -> list[Saved]:
    """Between web processes calls are numbered, so that all agree on which is the newest."""
    if not is_shared:
        return read_saved(pk=rig.pk)
    with transaction.atomic():
        Rig.objects.filter(pk=rig.pk).update(dials=F("dials") + 1)
        return read_saved(pk=rig.pk)


@in_thread
def _is_operator(sender: protocol.Sender, rig: Rig) -> bool:
    user = User.objects.filter(pk=sender.user).first()
    row = access.readable(Rig, user).filter(pk=rig.pk).first() if user else None
    return row is not None and access.may(row, Role.OPERATOR)


@in_thread
@transaction.atomic
def _save_settings(rig: Rig, changes: dict[str, Any]) -> Setup:
    rig.refresh_from_db()
    measured = {name: value for name, value in changes.items() if name in CALIBRATED}
    return rig.revise(rig.fields_after(measured)).setup()


async def rig_socket(scope: dict[str, Any], receive: Any, send: Any) -> None:
    token, socket = bearer_token(scope), Socket(receive, send)
    found, closing = [], Closing.TRY_AGAIN  # while the database is away: a refusal would be final
    with outlasting_outages():
        rig = await _bearer_of(token) if token and has_known_host(scope) else None
        if rig is None:
            await refuse(scope, receive, send)
            return
        if header(scope, protocol.VERSION_HEADER) == protocol.VERSION:
            found = await _take_call(rig, hub.room(rig).elsewhere.is_shared)
        else:
            closing = Closing.OTHER_VERSION
    await socket.accept()
    if found and token:
        await _Uplink(socket, found[0].rig, token).serve(found[0])
    else:
        await socket.close(closing)


class _Uplink:
    def __init__(self, socket: Socket, rig: Rig, token: str) -> None:
        self.socket, self.rig, self.token = socket, rig, token
        self.room = hub.room(rig)
        self.outbox = Outbox()
        self.heard_s = time.monotonic()
        # What needs the disk or the database waits here, so that `listen` never does.
        self.to_store: asyncio.Queue[tuple[Any, bytes]] = asyncio.Queue(4)

    async def serve(self, saved: Saved) -> None:
        self.room.attach(self.outbox, saved.rig.dials, saved)
        try:
            sending = self.outbox.drain(self.socket.send)
            await self.socket.serve(
                self.listen(), sending, self.beat(), self.recheck(), self.store()
            )
        finally:
            self.room.detach(self.outbox)

    def check_place(self) -> None:
        if self.room.link is not self.outbox:
            raise Close(Closing.REPLACED)

    async def listen(self) -> None:
        messages = Allowance(limits.RIG_MESSAGES_PER_SECOND)
        while True:
            data = await self.socket.receive()
            self.check_place()
            self.heard_s = time.monotonic()
            if not messages.spend() or (
                isinstance(data, str) and len(data) > limits.RIG_TEXT_BYTES
            ):
                raise Close(Closing.TOO_MUCH)
            try:
                self.hear(data)
            except ValueError as error:
                raise self.unreadable(error) from error
            except asyncio.QueueFull as error:
                raise Close(Closing.TOO_MUCH) from error

    def hear(self, data: str | bytes) -> None:
        if isinstance(data, str):
            message, body = wire.FROM_RIG.validate_json(data), b""
        else:
            head, body = wire.unpack(data)
            message = wire.FROM_RIG_PACKED.validate_json(head)
        if isinstance(message, protocol.Part | protocol.Calibrated):
            self.to_store.put_nowait((message, body))
        elif not isinstance(message, protocol.FrameInfo):
            self.room.hear(message)
        elif body.startswith(JPEG_START):
            self.outbox.put(protocol.Ack(frame=message.number), f"ack {message.number % WIDEST}")
            self.room.show(message, wire.pack(message, body))
        else:
            raise ValueError("a frame is no JPEG")

    def unreadable(self, error: ValueError) -> Close:
        cause = wire.first_fault(error) if isinstance(error, ValidationError) else str(error)
        log.warning("Rig %s sent something unreadable: %r", self.rig.pk, cause)
        return Close(Closing.UNREADABLE)

    async def beat(self) -> None:
        while time.monotonic() - self.heard_s < SILENT_S:
            self.check_place()
            self.room.beat()
            await asyncio.sleep(protocol.BEAT_S)
        raise Close(Closing.SILENT)

    async def recheck(self) -> None:
        while True:
            with outlasting_outages():
                if not await _bearer_of(self.token):
                    raise Close(Closing.NOT_ALLOWED)
                holder = self.room.state.holder  # over REST, it has no socket to be cut off from
                if holder and not await _is_operator(holder, self.rig):
                    self.room.dismiss(holder.client)
            await asyncio.sleep(RECHECK_S)

    async def store(self) -> None:
        with Intake(self.rig) as intake:
            while True:
                message, body = await self.to_store.get()
                try:
                    if isinstance(message, protocol.Part):
                        self.outbox.put(await in_thread(intake.add)(message, body), "received")
                    else:
                        self.room.configure(await _save_settings(self.rig, message.settings))
                except Rig.DoesNotExist as error:
                    raise Close(Closing.NOT_ALLOWED) from error
                except ValueError as error:
                    raise self.unreadable(error) from error
                except (OSError, Error, StorageFault) as error:  # none may cost the link
                    log.warning("Rig %s keeps what could not be stored: %s", self.rig.pk, error)
                    if isinstance(message, protocol.Part):
                        await asyncio.sleep(RETRY_S)
                        again = protocol.Received(session=message.session.id, offset=0)
                        self.outbox.put(again, "received")
