"""A run's events, followed by cursor into a websocket. A reconnect loses nothing."""

import asyncio
import time
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.http import Http404

from webapp.accounts import access
from webapp.accounts.sockets import caller
from webapp.experiments.models import Event, Run

POLL_S = 0.05
RECHECK_LOGIN_S = 5
EVENTS_AT_ONCE = 1000


def news(user: Any, run_id: UUID | str, after: int) -> dict[str, Any]:
    """The next events after the cursor. `last` says that no more will ever come."""
    run = access.fetch(Run, user, run_id)  # before the events, so that none can be missed
    rows = Event.objects.filter(run=run, id__gt=after).order_by("id")[:EVENTS_AT_ONCE]
    events = list(rows.values("id", "kind", "data"))
    return {
        "state": run.state,
        "events": events,
        "cursor": events[-1]["id"] if events else after,
        "last": run.is_finished and len(events) < EVENTS_AT_ONCE,
    }


# Not on Channels' one database thread, where each viewer would delay every other socket.
_news = database_sync_to_async(news, thread_sensitive=False)


class RunEvents(AsyncJsonWebsocketConsumer):
    following: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.run_id = self.scope["url_route"]["kwargs"]["pk"]
        try:
            after = int(parse_qs(self.scope["query_string"].decode()).get("after", ["0"])[0])
            first = await _news(self.scope["user"], self.run_id, after)
        except (Http404, ValueError):
            await self.close()
            return
        await self.accept()
        self.following = asyncio.create_task(self.follow(first))

    async def follow(self, message: dict[str, Any]) -> None:
        user, checked, told = self.scope["user"], time.monotonic(), None
        try:
            while True:
                if message["events"] or message["state"] != told or message["last"]:
                    await self.send_json(message)
                    told = message["state"]
                if message["last"]:
                    return
                if len(message["events"]) < EVENTS_AT_ONCE:
                    await asyncio.sleep(POLL_S)
                if time.monotonic() - checked > RECHECK_LOGIN_S:
                    user, checked = await caller(self.scope), time.monotonic()
                message = await _news(user, self.run_id, message["cursor"])
        except Http404:  # deleted, or no longer theirs to see
            pass
        finally:
            await self.close(1000)

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Viewers have nothing to say."""

    async def disconnect(self, code: int) -> None:
        if self.following:
            self.following.cancel()
