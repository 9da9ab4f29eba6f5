"""What the web process does for rigs besides answering their sockets."""

import asyncio
from collections.abc import Callable
from importlib.util import find_spec

from django.conf import settings

from ml.core.errors import InputError
from webapp.rigs import sessions, simulated
from webapp.rigs.sockets import in_thread

_tasks: list[asyncio.Future[None]] = []


def prepare() -> Callable[[str], None]:
    """Check the settings. Gives what to call on the event loop, with the address it listens at."""
    duties = [in_thread(sessions.collect_all)]
    if settings.REDIS_URL and settings.DATABASE_URL:  # the embedded database has one web process
        if not find_spec("redis"):
            raise InputError("MERCEK_REDIS_URL needs a client: pip install 'mercek[redis]'")
        from webapp.rigs.bus import Bus

        duties.append(Bus().run)

    def start(url: str) -> None:
        simulated.own_url = url
        _tasks.extend(asyncio.ensure_future(duty()) for duty in duties)

    return start
