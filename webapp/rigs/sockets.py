"""What the rig's socket and the viewers' share.

They are plain ASGI. A Channels consumer awaits the one database thread before every message, so
any slow query would delay Stop.
"""

import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from channels.db import database_sync_to_async
from django.db import Error

from hardware.rig.outbox import until_one_ends
from hardware.rig.protocol import Closing
from webapp.database.outage import is_outage
from webapp.rates import Allowances

RECHECK_S = 2
BURST_S = 4

P = ParamSpec("P")
T = TypeVar("T")


def in_thread(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    return database_sync_to_async(function, thread_sensitive=False)


@contextmanager
def outlasting_outages() -> Iterator[None]:
    """For what is tried again anyway. A database that is away must not cost anyone their Stop."""
    try:
        yield
    except Error as error:
        if not is_outage(error):
            raise


class Close(Exception):
    def __init__(self, code: Closing | None = None) -> None:
        self.code = code


class Allowance:
    """How often one socket may speak."""

    def __init__(self, per_second: int) -> None:
        self._allowances = Allowances(per_second, per_second * BURST_S)

    def spend(self) -> bool:
        return not self._allowances.take("", time.monotonic())


class Socket:
    def __init__(self, receive: Any, send: Any) -> None:
        self._receive, self._send = receive, send

    async def accept(self) -> None:
        await self._receive()
        await self._send({"type": "websocket.accept"})

    async def receive(self) -> str | bytes:
        message = await self._receive()
        if message["type"] != "websocket.receive":
            raise Close
        return message.get("bytes") or message.get("text") or ""

    async def send(self, data: str | bytes) -> None:
        await self._send(
            {"type": "websocket.send", "text" if isinstance(data, str) else "bytes": data}
        )

    async def serve(self, *duties: Coroutine[Any, Any, Any]) -> None:
        """Until one of them raises `Close`."""
        try:
            await until_one_ends(*duties)
        except Close as closing:
            if closing.code:
                await self.close(closing.code)

    async def close(self, code: Closing) -> None:
        await self._send({"type": "websocket.close", "code": code.value})
