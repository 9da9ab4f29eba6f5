"""Redis between web processes, with the database as the slow way round. Imported only if used."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from channels.db import database_sync_to_async
from django.db import connection
from django.utils.crypto import salted_hmac
from pydantic import ValidationError
from redis.exceptions import RedisError

from hardware.rig import protocol
from webapp.one_redis import ANSWER_S, client
from webapp.rigs import hub, simulated
from webapp.rigs.latch import read_saved
from webapp.rigs.letters import PROCESS, Letter, Presence
from webapp.rigs.receipts import NO_REDIS
from webapp.rigs.relay import Relay
from webapp.rigs.sockets import outlasting_outages

log = logging.getLogger(__name__)

RECALL_S = 0.4
FRAME_KEPT_MS = 2000
FAILURES = (RedisError, OSError)
_OWN = f'{{"process":"{PROCESS}"'.encode()  # how this process's letters begin


def installation_name() -> str:
    """A restored copy has the same key and the same rigs, so the database itself is named too."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT system_identifier, current_database() FROM pg_control_system()")
        database = repr(cursor.fetchone())
    return f"mercek:{salted_hmac('mercek.redis', database, algorithm='sha256').hexdigest()[:32]}"


class Bus:
    def __init__(self) -> None:
        self.name, self.is_up = installation_name(), False
        self._redis = client(in_event_loop=True)
        hub.elsewhere_of = partial(Relay, self)

    async def run(self) -> None:
        await asyncio.gather(*map(_keep_up, (self._keep_listening, self._beat, self._recall)))

    async def publish(self, letter: str | bytes) -> None:
        await self._attempt(self._redis.publish(self.name, letter))

    async def put_frame(self, key: str, packed: bytes) -> None:
        await self._attempt(self._redis.set(f"{self.name}:{key}", packed, px=FRAME_KEPT_MS))

    async def get_frame(self, key: str) -> bytes | None:
        return await self._attempt(self._redis.get(f"{self.name}:{key}"))

    async def _attempt(self, call: Any) -> Any:
        if not self.is_up:
            return call.close()
        with suppress(*FAILURES):
            return await call

    async def _keep_listening(self) -> None:
        has_warned = False
        while True:
            try:
                await self._listen()
            except FAILURES as error:
                if self.is_up or not has_warned:
                    log.warning("Redis does not answer, and is being tried again: %s", error)
                self.is_up, has_warned = False, True
            for relay in _relays():
                for process in list(relay.peers):
                    relay.forget(process, NO_REDIS)
            with suppress(*FAILURES):
                await self._redis.connection_pool.disconnect()
            await asyncio.sleep(protocol.BEAT_S)

    async def _listen(self) -> None:
        async with self._redis.pubsub() as subscription:
            await subscription.subscribe(self.name)
            silent_s = 0.0
            while silent_s < 2 * ANSWER_S:
                if message := await subscription.get_message(timeout=ANSWER_S / 2):
                    self.is_up, silent_s = True, 0
                    if message["type"] == "message":
                        _deliver(message["data"])
                else:
                    silent_s += ANSWER_S / 2
                    await subscription.ping()
        raise TimeoutError(f"it was silent for {silent_s:g} s")

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(protocol.BEAT_S)
            for relay in _relays():
                relay.beat()

    async def _recall(self) -> None:
        """Stops and settings arrive this way too, whatever has become of Redis."""
        thread = ThreadPoolExecutor(1, "rig-recall")  # so that it never queues behind viewers
        read = database_sync_to_async(read_saved, thread_sensitive=False, executor=thread)
        while True:
            await asyncio.sleep(RECALL_S)
            if not (rooms := dict(hub.rooms)):
                continue
            with outlasting_outages():
                for saved in await read(pk__in=list(rooms)):
                    rooms.pop(saved.rig.pk).recall(saved)
                for pk, deleted in rooms.items():
                    is_in_use = deleted.link or deleted.viewers_here or simulated.has_keeper(pk)
                    if not is_in_use and isinstance(deleted.elsewhere, Relay):
                        deleted.elsewhere.close()
                        del hub.rooms[pk]


async def _keep_up(duty: Callable[[], Awaitable[None]]) -> None:
    """Stops travel by these duties, so no fault may end one."""
    while True:
        try:
            await duty()
        except Exception:
            log.exception("The link between web processes failed, and starts again")
            await asyncio.sleep(protocol.BEAT_S)


def _relays() -> list[Relay]:
    return [
        room.elsewhere for room in list(hub.rooms.values()) if isinstance(room.elsewhere, Relay)
    ]


def _deliver(data: bytes) -> None:
    if data.startswith(_OWN):
        return
    try:
        letter = Letter.model_validate_json(data)
    except ValidationError:
        log.warning("Another web process cannot be understood. Run one version of Mercek on all.")
        return
    room, message = hub.rooms.get(letter.rig), letter.message
    if not room and isinstance(message, Presence):
        room = hub.rooms.setdefault(letter.rig, hub.Room(message.setup, ""))
    if room and isinstance(room.elsewhere, Relay):
        room.elsewhere.receive(letter)
