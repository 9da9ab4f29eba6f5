"""What is logged and in which form, with secrets taken out of every line."""

import json
import logging
import re
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TextIO

from django.conf import settings

from ml.core.errors import InputError

STYLES = ("quiet", "text", "json")

# Libraries quote addresses in their warnings and tracebacks, so this is done to all text.
_SECRETS = re.compile(
    r"""(/(?:setup|join)/+|[?&][\w.%-]+=|\bBearer\s+|\bpassword=)[^\s'"]+|(://)[^\s/]+(?=@)""", re.I
)

_events = logging.getLogger("mercek")


@dataclass
class Visit:
    """A request or a websocket."""

    id: str
    address: str
    request: Any = None
    user: Any = None


current_visit: ContextVar[Visit | None] = ContextVar("visit", default=None)


def client_address() -> str:
    """Of whoever is being served. Empty in a worker and on the command line."""
    visit = current_visit.get()
    return visit.address if visit else ""


def event(name: str, **fields: Any) -> None:
    _events.info(name, extra={"fields": fields})


def greet(text: str, file: TextIO | None = None) -> None:
    """Tell whoever started this process, without breaking a stream of JSON."""
    if settings.LOG_STYLE == "json":
        event(text)
    else:
        print(text, file=file, flush=True)


def without_secrets(text: str) -> str:
    return _SECRETS.sub(r"\1\2[hidden]", text)


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    visit = current_visit.get()
    fields = ({"request_id": visit.id} if visit else {}) | getattr(record, "fields", {})
    return {k: without_secrets(v) if isinstance(v, str) else v for k, v in fields.items()}


class TextLines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        pairs = "".join(f" {k}={json.dumps(v, default=str)}" for k, v in _fields(record).items())
        return (
            f"{self.formatTime(record)} {record.levelname} {record.name}: {record.message}{pairs}"
        )

    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": without_secrets(record.getMessage()),
        }
        if record.exc_info:
            line["exception"] = without_secrets(self.formatException(record.exc_info))
        return json.dumps(line | _fields(record), default=str)


def configuration(style: str) -> dict[str, Any]:
    """Django's LOGGING."""
    if style not in STYLES:
        raise InputError(f"MERCEK_LOG is quiet, text or json, not {style!r}.")
    logging.captureWarnings(style == "json")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": JsonLines if style == "json" else TextLines}},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "lines"}},
        "root": {"handlers": ["console"], "level": "WARNING"},
        "loggers": {
            "mercek": {"level": "WARNING" if style == "quiet" else "INFO"},
            "django": {"level": "WARNING"},
            "django.request": {"level": "ERROR"},
        },
    }
