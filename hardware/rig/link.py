"""The rig's connection to the server, which it dials and dials again."""

import asyncio
import logging
import random
import re
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from hardware.rig import protocol, wire
from hardware.rig.outbox import Outbox, until_one_ends
from hardware.rig.protocol import Closing
from hardware.rig.spool import Spool
from ml.core.errors import InputError

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.2, 5.0
SILENT_S = 10
PART_BYTES = 2**17
LOOPBACK = ("localhost", "127.0.0.1", "::1")

_SCHEMES = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
_FINAL = {
    Closing.NOT_ALLOWED: "The rig was deleted on the server, or its token was replaced.",
    Closing.REPLACED: "Another process has dialled in with this token. Give each rig its own.",
    Closing.OTHER_VERSION: "The server runs another version of Mercek. Install the same here.",
}


class Listener(Protocol):
    """Called on the link's thread, so neither may wait."""

    def hear(self, message: protocol.Message) -> None: ...

    def link_changed(self) -> None: ...


def socket_address(server: str) -> str:
    """From the address of any of the server's pages."""
    with suppress(ValueError):
        parts = urlsplit(server.strip() if "://" in server else f"http://{server.strip()}")
        named = re.fullmatch(r"[\w.:\[\]-]+", parts.netloc) and parts.hostname
        if parts.scheme in _SCHEMES and named and parts.port != 0:
            return f"{_SCHEMES[parts.scheme]}://{parts.netloc}/ws/rig/"
    raise InputError("--server takes Mercek's address, such as http://192.168.1.20:8000.")


class Link:
    """Make it on the event loop. `send` and `show` may then be called from any thread."""

    def __init__(self, server: str, token: str) -> None:
        self._address, self._server = socket_address(server), server
        self._headers = {
            "Authorization": f"Bearer {token}",
            protocol.VERSION_HEADER: protocol.VERSION,
        }
        self._loop = asyncio.get_running_loop()
        self._outbox = Outbox()

    def send(self, message: protocol.Message, slot: str = "") -> None:
        self._loop.call_soon_threadsafe(self._outbox.put, message, slot)

    def show(self, number: int, packed: bytes) -> None:
        self._loop.call_soon_threadsafe(self._outbox.show, number, packed)

    async def keep(self, listener: Listener, spool: Spool, wait: bool) -> None:
        """Unless it is to `wait`, the first call must get through."""
        pause_s = FIRST_PAUSE_S
        while True:
            dialled_s = self._loop.time()
            try:
                async with self._dial() as socket:
                    wait = True
                    log.info("Connected to %s.", self._server)
                    await self._converse(socket, listener, spool)
            except (OSError, WebSocketException) as error:
                cause = self._explain(error)
                if not wait:
                    raise InputError(f"{cause} Check --server, or add --wait.") from error
                if self._loop.time() - dialled_s > LONGEST_PAUSE_S:
                    pause_s = FIRST_PAUSE_S
                if pause_s == FIRST_PAUSE_S:
                    log.info("%s Motion is off. Dialling again until it answers.", cause)
            await asyncio.sleep(pause_s * random.uniform(0.7, 1))
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def _dial(self) -> connect:
        return connect(
            self._address,
            additional_headers=self._headers,
            proxy=None if urlsplit(self._address).hostname in LOOPBACK else True,
            compression=None,  # JPEG does not shrink
            ping_interval=None,  # the server's beats do that
            close_timeout=1,
        )

    def _explain(self, error: Exception) -> str:
        """Raises if dialling again cannot help."""
        if isinstance(error, ConnectionClosed):
            if error.rcvd and error.rcvd.code in _FINAL:
                raise InputError(_FINAL[Closing(error.rcvd.code)]) from error
            return f"The link to {self._server} dropped ({error})."
        if isinstance(error, InvalidStatus) and error.response.status_code == 403:
            raise InputError(
                f"{self._server} refused the token. Get a new one on the rig's page. If it is "
                "right, add the server's name to MERCEK_HOSTS on the server."
            ) from error
        return f"No Mercek server answers at {self._server} ({str(error) or 'timed out'})."

    async def _converse(self, socket: ClientConnection, listener: Listener, spool: Spool) -> None:
        self._outbox = Outbox()
        receipts: asyncio.Queue[protocol.Received] = asyncio.Queue()
        listener.link_changed()
        try:
            await until_one_ends(
                self._listen(socket, listener, receipts),
                self._outbox.drain(socket.send),
                self._hand_over(spool, receipts),
            )
        finally:
            listener.link_changed()

    async def _listen(
        self,
        socket: ClientConnection,
        listener: Listener,
        receipts: asyncio.Queue[protocol.Received],
    ) -> None:
        while True:
            async with asyncio.timeout(SILENT_S):
                message = wire.TO_RIG.validate_json(await socket.recv())
            if isinstance(message, protocol.Ack):
                self._outbox.acknowledge(message.frame)
            elif isinstance(message, protocol.Received):
                receipts.put_nowait(message)
            else:
                listener.hear(message)

    async def _hand_over(self, spool: Spool, receipts: asyncio.Queue[protocol.Received]) -> None:
        """One part at a time, so that live video shares the link."""
        while True:
            await asyncio.sleep(protocol.BEAT_S)
            if not (oldest := await asyncio.to_thread(spool.oldest)):
                continue
            path, session = oldest
            with suppress(FileNotFoundError), path.open("rb") as file:  # a full spool drops some
                offset, size = 0, path.stat().st_size
                while offset < size:
                    file.seek(offset)
                    body = await asyncio.to_thread(file.read, PART_BYTES)
                    part = protocol.Part(session=session, offset=offset, size=size)
                    self._outbox.put(wire.pack(part, body), "part")
                    offset = (await receipts.get()).offset
                    await asyncio.sleep(0.01)  # within the server's limit on messages
            path.unlink(missing_ok=True)
