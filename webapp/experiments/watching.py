"""One poll of the database for all who wait for news of runs in this process."""

import asyncio
import logging
from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from channels.db import database_sync_to_async
from django.db.models import Max

from webapp.accounts import access
from webapp.database.outage import is_outage
from webapp.experiments.models import Event, Run

log = logging.getLogger(__name__)

POLL_S = 0.05
RETRY_S = 0.5
EVENTS_AT_ONCE = 1000


class Place(NamedTuple):
    """How much a viewer has been told. Those who keep up are at the same one."""

    run: UUID
    cursor: int
    state: str


class News(NamedTuple):
    message: dict[str, Any]
    readers: Collection[UUID]  # nobody, if the run is deleted


def events_after(run: Run, after: int) -> dict[str, Any]:
    """The next events. `last` says that no more will ever come, so read the run first."""
    rows = Event.objects.filter(run=run, id__gt=after).order_by("id")[:EVENTS_AT_ONCE]
    events = list(rows.values("id", "kind", "data"))
    return {
        "state": run.state,
        "events": events,
        "cursor": events[-1]["id"] if events else after,
        "last": run.is_finished and len(events) < EVENTS_AT_ONCE,
    }


class Watch:
    def __init__(self) -> None:
        self._waiting: dict[Place, set[asyncio.Future[News]]] = {}
        self._polling: asyncio.Task[None] | None = None
        # These places have had no event with an id up to `_seen`. Ids are committed in order.
        self._quiet: set[Place] = set()
        self._seen = 0

    async def news_at(self, place: Place) -> News:
        """Wait for an event or another state. It outlasts an absence of the database."""
        answer: asyncio.Future[News] = asyncio.get_running_loop().create_future()
        answers = self._waiting.setdefault(place, set())
        answers.add(answer)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            return await answer
        finally:
            answers.discard(answer)

    async def _poll(self) -> None:
        # Not on Channels' one database thread, where it would delay every other socket.
        look = database_sync_to_async(self._look, thread_sensitive=False)
        self._quiet, pause_s = set(), POLL_S
        while self._waiting:
            await asyncio.sleep(pause_s)
            try:
                found = await look(set(self._waiting))
            except Exception as error:
                if not is_outage(error):
                    log.exception("Runs' events could not be read")
                found, pause_s = {}, RETRY_S
            else:
                behind = any(len(n.message["events"]) == EVENTS_AT_ONCE for n in found.values())
                pause_s = 0 if behind else POLL_S
            for place, news in found.items():
                for answer in self._waiting.pop(place):
                    if not answer.done():
                        answer.set_result(news)
            self._waiting = {place: some for place, some in self._waiting.items() if some}

    def _look(self, places: set[Place]) -> dict[Place, News]:
        """Two queries if nothing has happened, however many watch."""
        if self._quiet:
            added = dict(Event.objects.filter(id__gt=self._seen).values_list("id", "run"))
            seen, stirred = max(added, default=self._seen), set(added.values())
        else:
            seen, stirred = Event.objects.aggregate(last=Max("id"))["last"] or 0, set()
        runs = Run.objects.only("state", "project").in_bulk({place.run for place in places})
        found = {}
        for place in places:
            if (run := runs.get(place.run)) is None:
                found[place] = News({"events": []}, ())
                continue
            moved = run.state != place.state or run.is_finished
            if moved or run.pk in stirred or place not in self._quiet:
                message = events_after(run, place.cursor)
                if moved or message["events"]:
                    found[place] = News(message, access.readers(run))
        self._seen, self._quiet = seen, places - found.keys()
        return found
