"""Telling whoever pressed Stop what became of it, when the rig's own reply does not come."""

import asyncio
import time
from typing import TYPE_CHECKING

from hardware.rig.protocol import Reply

if TYPE_CHECKING:
    from webapp.rigs.hub import Room

POLL_S = 0.01
PATIENCE_S = 3
DETOUR_S = 1.5  # for a Stop to reach another web process through the database, and be confirmed

OFFLINE = "The rig is not connected."
NO_REDIS = "This server has lost Redis, so it cannot see a rig that is connected to another."
LOST = "The server that the rig was connected to does not answer."
SILENT = "The rig does not answer."
KEPT = "The rig is not connected, so its motion is off. It gets this Stop on its return."
UNCONFIRMED = (
    "The rig has not confirmed this Stop. It is offline, or out of this server's reach and "
    "perhaps still moving. It gets the Stop as soon as it can be reached, or on its return."
)
UNSAVED = " The database has not stored the Stop yet, so a restart of this server would lose it."


class Receipts:
    def __init__(self, room: "Room") -> None:
        self._room = room
        self._due: dict[tuple[str, int | None], tuple[Reply, float]] = {}
        self._task: asyncio.Task[None] | None = None

    def expect(self, reply: Reply) -> None:
        self._due[reply.client, reply.id] = reply, time.monotonic()
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._mind())

    def forget(self, reply: Reply) -> None:
        if reply.command == "stop":
            self._due.pop((reply.client, reply.id), None)

    async def _mind(self) -> None:
        while self._due:
            await asyncio.sleep(POLL_S)
            for reply, pressed_s in list(self._due.values()):
                if (outcome := self._outcome(time.monotonic() - pressed_s)) is not None:
                    self._room.answer(reply.model_copy(update=outcome))

    def _outcome(self, waited_s: float) -> dict[str, str] | None:
        room, latch = self._room, self._room.latch
        is_shared = room.elsewhere.is_shared
        if not latch.pressed:  # confirmed, and the rig's reply may be just behind
            return {} if not room.link or waited_s > DETOUR_S else None
        is_settled = not room.link and latch.is_saved and waited_s >= DETOUR_S * is_shared
        if not is_settled and waited_s < PATIENCE_S:
            return None
        detail = UNCONFIRMED if room.link or is_shared else KEPT
        outcome = {"detail": detail + UNSAVED * (not latch.is_saved)}
        return outcome | {"error": "offline"} if room.link else outcome
