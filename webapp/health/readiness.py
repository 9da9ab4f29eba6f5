"""Whether the services that this process stands on answer, found out in bounded time."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from webapp import one_redis
from webapp.database.installation import MARK
from webapp.health.logs import without_secrets

log = logging.getLogger(__name__)

WAIT_S = 2.0
FRESH_S = 1.0  # anyone may ask, so asking often must cost no more
NO_ANSWER = "It does not answer."


def _database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


@cache
def _our_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).disk_migrations)


def _migrations() -> None:
    applied = set(MigrationRecorder.Migration.objects.values_list("app", "name"))
    if _our_migrations() - applied:
        raise OSError("The database lacks migrations, which `mercek serve` applies as it starts.")
    if applied - _our_migrations():
        raise OSError("A newer Mercek has migrated the database. Upgrade this one.")


def _files() -> None:
    if not default_storage.exists(MARK):
        raise OSError("The file store is not there, or has been emptied.")


def ping_redis() -> None:
    with one_redis.client() as redis:
        redis.ping()


class Probe:
    """Runs a check in a thread, one at a time, so that a hung service costs one thread only."""

    def __init__(self, name: str, check: Callable[[], None]) -> None:
        self.name, self._check = name, check
        self._lock, self._done = threading.Lock(), threading.Event()
        self._done.set()
        self._begun_s = -FRESH_S
        self._found = self._told = ""

    def begin(self) -> None:
        with self._lock:
            if self._done.is_set() and time.monotonic() - self._begun_s >= FRESH_S:
                self._begun_s, self._done = time.monotonic(), threading.Event()
                threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            self._check()
            self._found = ""
        except Exception as error:
            self._found = without_secrets(str(error).partition("\n")[0]) or type(error).__name__
        finally:
            self._done.set()
            connection.close()

    def fault(self) -> str:
        """Empty if all is well."""
        has_ended = self._done.wait(max(0, self._begun_s + WAIT_S - time.monotonic()))
        fault = self._found if has_ended else NO_ANSWER
        if fault != self._told:
            self._told = fault
            log.warning("Readiness of %s: %s", self.name, fault or "it answers again.")
        return fault


@cache
def _probes() -> list[Probe]:
    checks = {"database": _database, "migrations": _migrations, "files": _files}
    checks |= {"redis": ping_redis} if settings.REDIS_URL else {}
    return [Probe(name, check) for name, check in checks.items()]


def faults() -> dict[str, str]:
    """For each check, what is wrong, or nothing. It takes at most `WAIT_S`."""
    for probe in _probes():
        probe.begin()
    return {probe.name: probe.fault() for probe in _probes()}
