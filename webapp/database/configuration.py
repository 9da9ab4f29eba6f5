"""Which database the variables name."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ml.core.errors import InputError

WRITE_WAIT_S = 30

_BAD_URL = (
    "MERCEK_DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME, "
    "with signs such as @, / and # in the password written as %40, %2F and %23."
)


def database_settings(url: str, data: Path) -> dict[str, Any]:
    if not url:
        options = {"timeout": WRITE_WAIT_S, "init_command": "PRAGMA journal_mode=WAL"}
        name = data / "mercek.sqlite3"
        return {"ENGINE": "webapp.database.sqlite3", "NAME": name, "OPTIONS": options}
    place = _parsed(url.strip())
    if not find_spec("psycopg"):
        raise InputError("MERCEK_DATABASE_URL needs a driver: pip install '.[postgres]'")
    if not os.environ.get("MERCEK_SECRET_KEY"):
        raise InputError(
            "With MERCEK_DATABASE_URL, give every process the same MERCEK_SECRET_KEY. "
            "`openssl rand -hex 32` makes one."
        )
    return {"ENGINE": "webapp.database.postgresql", **place}


def _parsed(url: str) -> dict[str, Any]:
    """No message quotes the URL: in a malformed one, any part may be the password."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise InputError(_BAD_URL) from None
    name = parts.path.removeprefix("/")
    cut_short = parts.fragment or "@" in name or "/" in name
    if parts.scheme not in ("postgres", "postgresql") or not name or cut_short:
        raise InputError(_BAD_URL)
    host = parts.netloc.rpartition("@")[2]
    return {
        "NAME": unquote(name),
        "USER": unquote(parts.username or ""),
        "PASSWORD": unquote(parts.password or ""),
        # `hostname` would put a socket's folder in lower case.
        "HOST": unquote(host.partition(":")[0] if "%" in host else parts.hostname or ""),
        "PORT": port or "",
        "OPTIONS": dict(parse_qsl(parts.query)),
    }
