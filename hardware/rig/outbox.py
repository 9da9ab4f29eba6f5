"""What one socket is owed. However slowly it reads, that stays small, and nobody waits for it."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from itertools import count
from typing import NoReturn

from hardware.rig.pacing import Window
from hardware.rig.protocol import Message

BACKLOG = 50


class Outbox:
    """Messages leave in order, and ahead of the frame. Use it from its event loop only."""

    def __init__(self) -> None:
        self._messages: dict[str | int, str | bytes] = {}
        self._backlog: deque[int] = deque()
        self._serial = count()
        self._frame: tuple[int, bytes] | None = None
        self._window = Window()
        self._changed = asyncio.Event()

    def put(self, message: Message | str | bytes, slot: str = "") -> None:
        """It replaces what waits in its `slot`. Without one, it joins a backlog that forgets."""
        key = slot or next(self._serial)
        if isinstance(key, int):
            self._backlog.append(key)
            if len(self._backlog) > BACKLOG:
                self._messages.pop(self._backlog.popleft(), None)
        self._messages[key] = message.model_dump_json() if isinstance(message, Message) else message
        self._changed.set()

    def show(self, number: int, packed: bytes) -> None:
        self._frame = number, packed
        self._changed.set()

    def acknowledge(self, number: int) -> None:
        self._window.acknowledge(number, time.monotonic())
        self._changed.set()

    async def drain(self, send: Callable[[str | bytes], Awaitable[None]]) -> NoReturn:
        """`send` must wait while its socket is full."""
        while True:
            if self._messages:
                await send(self._messages.pop(next(iter(self._messages))))
            elif self._frame and self._window.is_open(time.monotonic()):
                (number, packed), self._frame = self._frame, None
                self._window.sent(number, time.monotonic())
                await send(packed)
            else:
                self._changed.clear()
                await self._changed.wait()


async def until_one_ends(*duties: Awaitable[object]) -> None:
    """Run a connection's duties side by side. The first to end, or to raise, ends the others."""
    tasks = [asyncio.ensure_future(duty) for duty in duties]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    errors = [error for task in done if (error := task.exception())]
    if errors:
        raise errors[0]
