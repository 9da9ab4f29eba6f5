"""What a room writes to the database. One thread does it, in order, so that no command waits."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

from django.db import Error, IntegrityError, connection

from hardware.rig.protocol import AnyCommand, Config, Sender
from webapp.accounts.models import User
from webapp.health.logs import client_address
from webapp.rest import stopping
from webapp.rigs.models import Rig
from webapp.sharing import audit

log = logging.getLogger(__name__)

REPEAT_S = 1
RETRY_S = 0.5
# Steering comes many times a second, and only from whoever the log shows to have taken control.
STEERING = ("jog", "pick", "pick_box", "follow", "go_to", "preset")

_writer = ThreadPoolExecutor(1, "rig-journal")


def write(what: str, save: Callable[[], None], again: Callable[[], None] | None = None) -> None:
    """`again` is called, on the writer's thread, a little after a failure."""

    def attempt() -> None:
        try:
            save()
        except IntegrityError:  # the rig was deleted meanwhile
            pass
        except Error as error:
            log.warning("Could not save %s: %s", what, error)
            if again and not stopping.wait(RETRY_S):
                again()
        finally:
            connection.close()

    _writer.submit(attempt)


class CommandLog:
    """A held key repeats its command, which goes into the audit log once a second."""

    def __init__(self) -> None:
        self._last: tuple[Sender, str, str] | None = None
        self._last_s = 0.0

    def add(self, config: Config, sender: Sender, command: AnyCommand) -> None:
        if command.type in STEERING:
            return
        details = command.model_dump(include={"on", "force"}, exclude_defaults=True)
        subject = ", ".join([config.name, *(f"{k}={v}" for k, v in details.items())])
        entry, now_s = (sender, f"rig.{command.type}", subject), time.monotonic()
        if entry != self._last or now_s - self._last_s > REPEAT_S:
            self._last, self._last_s = entry, now_s
            address = client_address()
            write("a rig's command in the log", lambda: _record(config.rig, *entry, address))


def _record(pk: UUID, sender: Sender, action: str, subject: str, address: str) -> None:
    if rig := Rig.objects.filter(pk=pk).first():
        user = User.objects.filter(pk=sender.user).first()
        audit.record(user, action, subject, rig.project, address)
