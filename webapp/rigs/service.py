"""What the web process does for rigs besides answering their sockets."""

import asyncio
from collections.abc import Callable

from django.conf import settings

from webapp.rigs import sessions, simulated
from webapp.rigs.sockets import in_thread

_tasks: list[asyncio.Future[None]] = []


def prepare() -> Callable[[str], None]:
    """Gives what to call on the event loop, with the address it listens at."""
    duties = [in_thread(sessions.collect_all)]
    if settings.REDIS_URL and settings.DATABASE_URL:  # the embedded database has one web process
        from webapp.rigs.bus import Bus

        duties.append(Bus().run)

    def start(url: str) -> None:
        simulated.own_url = url
        _tasks.extend(asyncio.ensure_future(duty()) for duty in duties)

    return start
