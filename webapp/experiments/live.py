"""A run's events, followed by cursor into a websocket. A reconnect loses nothing."""

import asyncio
import contextlib
import time
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID
from weakref import WeakKeyDictionary

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.db import Error
from django.http import Http404
from django.utils import translation

from webapp.accounts import access
from webapp.accounts.sockets import caller, header
from webapp.database.outage import is_outage
from webapp.experiments.models import Run
from webapp.experiments.watching import RETRY_S, Place, Watch, events_after
from webapp.language.results import said_news
from webapp.language.speech import language_of

RECHECK_LOGIN_S = 5

_watches: WeakKeyDictionary[asyncio.AbstractEventLoop, Watch] = WeakKeyDictionary()


def news(user: Any, run_id: UUID | str, after: int) -> dict[str, Any]:
    return events_after(access.fetch(Run, user, run_id), after)


# Not on Channels' one database thread, where each viewer would delay every other socket.
_news = database_sync_to_async(news, thread_sensitive=False)
_fetch = database_sync_to_async(access.fetch, thread_sensitive=False)


class RunEvents(AsyncJsonWebsocketConsumer):
    following: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.run_id = self.scope["url_route"]["kwargs"]["pk"]
        asked = (header(self.scope, name) for name in ("cookie", "accept-language"))
        self.language = language_of(*asked)
        try:
            after = int(parse_qs(self.scope["query_string"].decode()).get("after", ["0"])[0])
            first = await _news(self.scope["user"], self.run_id, after)
        except (Http404, ValueError):
            await self.close()
            return
        await self.accept()
        self.recheck_at = time.monotonic() + RECHECK_LOGIN_S
        self.following = asyncio.create_task(self.follow(first))

    async def follow(self, message: dict[str, Any]) -> None:
        try:
            await self.tell(message)
            while not message["last"]:
                message = await self.next(Place(self.run_id, message["cursor"], message["state"]))
                await self.tell(message)
        except Http404:  # deleted, or no longer theirs to see
            pass
        finally:
            await self.close(1000)

    async def tell(self, message: dict[str, Any]) -> None:
        with translation.override(self.language):
            message = said_news(message)
        await self.send_json(message)

    async def next(self, place: Place) -> dict[str, Any]:
        watch = _watches.setdefault(asyncio.get_running_loop(), Watch())
        while True:
            if time.monotonic() >= self.recheck_at:
                await self.recheck()
                continue
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self.recheck_at - time.monotonic()):
                    message, readers = await watch.news_at(place)
                if self.scope["user"].pk not in readers:
                    raise Http404
                return message

    async def recheck(self) -> None:
        try:
            await _fetch(Run, await caller(self.scope), self.run_id)
        except Error as error:
            if not is_outage(error):
                raise
            await asyncio.sleep(RETRY_S)
        else:
            self.recheck_at = time.monotonic() + RECHECK_LOGIN_S

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Viewers have nothing to say."""

    async def disconnect(self, code: int) -> None:
        if self.following:
            self.following.cancel()
