"""Daphne, with a cap on request bodies and back-pressure on responses.

Left alone, it holds a whole request in memory before Django can refuse it, and buffers without
bound for a client that has stopped reading.
"""

import asyncio
import contextlib
import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from daphne import http_protocol, server, ws_protocol
from django.utils import translation
from twisted.internet.defer import Deferred

from ml.core import limits
from ml.core.room import is_disk_full
from webapp.language.speech import language_of
from webapp.refusals import refusal
from webapp.rest import stopping
from webapp.storage.faults import NoRoom

# A client may send its whole body before it reads the answer. Closing sooner would lose that.
LINGER_S = 20
GRACE_S = 5  # for requests to end when the server stops

_BODY = "mercek.body"
_PIECE_BYTES = 2**16
_DRAIN_POLL_S = 0.02
_TOO_LARGE = (
    f"One request holds at most {limits.REQUEST_BYTES // limits.MB} MB. "
    "Send a larger file in parts, through /api/v1/uploads/."
)


def _refusal(why: str, header: Callable[[bytes], bytes | None]) -> bytes:
    asked = ((header(name) or b"").decode("latin-1") for name in (b"cookie", b"accept-language"))
    with translation.override(language_of(*asked)):
        return json.dumps(refusal(why)).encode()


class Pacer:
    """A producer, which Twisted pauses while the socket is full."""

    def __init__(self) -> None:
        self.writable = asyncio.Event()
        self.writable.set()

    def pauseProducing(self) -> None:
        self.writable.clear()

    def resumeProducing(self) -> None:
        self.writable.set()

    stopProducing = resumeProducing


class CappedRequest(http_protocol.WebRequest):
    """Refuses a body that is too large or finds the disk full, and paces its response."""

    content: Any  # the spooled body

    def __init__(self, channel: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(channel, *args, **kwargs | {"parsePOSTFormSubmission": False})
        self.refused = False
        self.pacer = Pacer()

    def gotLength(self, length: int | None) -> None:
        with self._spooling():
            super().gotLength(length)
        if (length or 0) > limits.REQUEST_BYTES and not self.refused:
            self._refuse()
        if self.refused:
            self.requestHeaders.removeHeader(b"Expect")

    def handleContentChunk(self, data: bytes) -> None:
        if self.refused:
            return
        if self.content.tell() + len(data) > limits.REQUEST_BYTES:  # chunked: no stated length
            self._refuse()
        else:
            with self._spooling():
                super().handleContentChunk(data)
                self.content.flush()  # or the last of it would fail where nobody can be told

    def requestReceived(self, *args: bytes) -> None:
        if self.refused:
            self.channel.loseConnection()
        else:
            super().requestReceived(*args)

    @contextlib.contextmanager
    def _spooling(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not is_disk_full(error):
                raise
            with contextlib.suppress(OSError, AttributeError):  # it may never have been opened
                self.content.close()
            self.content = io.BytesIO()
            self._refuse(b"507 Insufficient Storage", str(NoRoom()))

    def _refuse(self, status: bytes = b"413 Content Too Large", why: str = _TOO_LARGE) -> None:
        self.refused = True
        body = _refusal(why, self.getHeader)
        transport = self.channel.transport
        transport.write(
            b"HTTP/1.1 %s\r\nConnection: close\r\n"
            b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
            % (status, len(body), body)
        )
        transport.loseWriteConnection()
        server.reactor.callLater(LINGER_S, transport.abortConnection)

    def handle_reply(self, message: dict[str, Any]) -> None:
        if message.get("more_body") and self.channel and not self.producer:
            self.registerProducer(self.pacer, True)
        super().handle_reply(message)

    def finish(self) -> None:
        if self.producer:
            self.unregisterProducer()
        self.pacer.stopProducing()
        super().finish()


async def _with_body(application: Any, scope: dict[str, Any], receive: Any, send: Any) -> None:
    """Hand the application its request's body piece by piece, as it asks."""
    with scope.pop(_BODY, io.BytesIO()) as body:

        async def receive_next() -> dict[str, Any]:
            if piece := body.read(_PIECE_BYTES):
                return {"type": "http.request", "body": piece, "more_body": True}
            return await receive()

        try:
            await application(scope, receive_next, send)
        except OSError as error:  # Django spools the body again, before any middleware runs
            if scope["type"] != "http" or not is_disk_full(error):
                raise
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 507, "headers": headers})
            answer = _refusal(str(NoRoom()), dict(scope["headers"]).get)
            await send({"type": "http.response.body", "body": answer})


async def _end_other_tasks() -> None:
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        if (await asyncio.wait(tasks, timeout=GRACE_S))[1]:
            return


class PacedServer(server.Server):
    """Calls `listening(port)` on the loop once it is; keeps in `failure` why it could not be."""

    def __init__(
        self, application: Any, *args: Any, listening: Callable[[int], None], **kwargs: Any
    ) -> None:
        super().__init__(partial(_with_body, application), *args, **kwargs)
        self.listening = listening
        self.ports: list[Any] = []
        self.failure: Exception | None = None
        http_protocol.WebRequest = CappedRequest  # Daphne's factory has no hook for this

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if isinstance(protocol, CappedRequest):
            # Twisted has spooled the body to disk. Daphne would queue all of it in memory.
            scope[_BODY], protocol.content = protocol.content, io.BytesIO()
        elif isinstance(protocol, ws_protocol.WebSocketProtocol):
            protocol.pacer = Pacer()
            protocol.transport.unregisterProducer()  # the HTTP channel that it began as
            protocol.transport.registerProducer(protocol.pacer, True)
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        if message["type"] == "websocket.send" and protocol.state != protocol.STATE_OPEN:
            return  # the peer is closing, which the application is about to be told
        await super().handle_reply(protocol, message)
        if message["type"] != "websocket.close":
            await protocol.pacer.writable.wait()

    def kill_all_applications(self) -> Any:
        """Daphne's own leaves Django's inner tasks pending, which can crash Python as it exits."""
        stopping.set()
        return Deferred.fromFuture(asyncio.ensure_future(self._wind_down()))

    async def _wind_down(self) -> None:
        """Refuse new connections, which a proxy then takes elsewhere, and answer those begun."""
        for port in self.ports:
            port.stopListening()
        for _ in range(round(GRACE_S / _DRAIN_POLL_S)):
            await asyncio.sleep(_DRAIN_POLL_S)
            if not any(
                isinstance(protocol, CappedRequest) and not protocol.refused
                for protocol, details in self.connections.items()
                if "disconnected" not in details
            ):
                break
        await _end_other_tasks()

    def listen_success(self, port: Any) -> None:
        self.ports.append(port)
        server.reactor.callLater(0, self.listening, port.getHost().port)

    def listen_error(self, failure: Any) -> None:
        self.failure = failure.value
        self.stop()
