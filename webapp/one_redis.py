"""Whether the web processes of one database have the same Redis.

Addresses cannot tell: one server has many names, and `localhost` is another on each machine. So a
Redis holds a random mark, and each process shows the mark that it sees in the name of its session
with PostgreSQL. A Redis that restarts empty gets a new mark, which all see within a second.
"""

import secrets
from datetime import datetime
from importlib.util import find_spec
from typing import Any

from django.conf import settings

from ml.core.errors import InputError

ANSWER_S = 2
_KEY, _SHOWN = "mercek:mark", "mercek with Redis "
# One that has been silent, or that looked before this process first did, may have an old mark.
_OTHERS = """
SELECT bool_or(query_start > %(since)s + interval '1 s') FROM pg_stat_activity
WHERE datname = current_database() AND starts_with(application_name, %(shown)s)
  AND application_name <> current_setting('application_name')
  AND backend_start < (SELECT backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid())
"""


def client(in_event_loop: bool = False) -> Any:
    """With no retries of its own, which could deliver a command twice and hide a lost link."""
    if not find_spec("redis"):
        raise InputError("MERCEK_REDIS_URL needs a client: pip install '.[redis]'")
    import redis.asyncio.retry
    import redis.backoff

    library: Any = redis.asyncio if in_event_loop else redis
    waits = {"socket_timeout": ANSWER_S, "socket_connect_timeout": ANSWER_S}
    never = library.retry.Retry(redis.backoff.NoBackoff(), 0)
    try:
        return library.Redis.from_url(settings.REDIS_URL.strip(), retry=never, protocol=2, **waits)
    except ValueError:
        raise InputError(
            "MERCEK_REDIS_URL must look like redis://:PASSWORD@HOST:6379, or rediss:// for TLS."
        ) from None


class Comparison:
    """Of two processes that differ, the one that came later gives way."""

    def __init__(self) -> None:
        self._redis = client()
        self._since: dict[str, datetime] = {}  # the present mark, and when it was first seen

    def differs(self, session: Any) -> bool | None:
        """None while another shows a different mark, and has yet to look again."""
        mark = self._mark()
        show = "SELECT now(), set_config('application_name', %s, false)"
        now = session.execute(show, [_SHOWN + mark if mark else "mercek"]).fetchone()[0]
        self._since = {mark: self._since.get(mark, now)}
        if not mark:
            return False
        values = {"since": self._since[mark], "shown": _SHOWN}
        has_looked = session.execute(_OTHERS, values).fetchone()[0]
        if has_looked is None:
            return False
        return True if has_looked and self._mark() == mark else None

    def _mark(self) -> str:
        """Empty while Redis is away, which a web process outlasts."""
        from redis.exceptions import RedisError

        try:
            if not (mark := self._redis.get(_KEY)):
                self._redis.set(_KEY, secrets.token_hex(8), nx=True)
                mark = self._redis.get(_KEY)
        except (RedisError, OSError):
            return ""
        return (mark or b"").hex()[:32]
