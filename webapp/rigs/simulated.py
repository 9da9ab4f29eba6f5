"""Starting simulated rigs when they are wanted, and ending them when they are not.

Each web process where a rig is wanted has a keeper. The one with the lease runs it, and the others
stand by.
"""

import asyncio
import math
import time
from contextlib import suppress
from datetime import timedelta
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Now

from hardware.rig.outbox import until_one_ends
from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from webapp import store
from webapp.jobs import processes
from webapp.rigs import hub, sessions
from webapp.rigs.models import Rig, Setup
from webapp.rigs.receipts import LOST
from webapp.rigs.sockets import in_thread, outlasting_outages
from webapp.storage.faults import StorageFault

POLL_S = 0.2
LEASE_S, RENEW_S = 6, 1
STARTING = "The simulated rig is starting."
RESTING = "The simulated rig starts when its console opens."
AWAY = "The simulated rig runs on another server, which this one cannot hear without Redis."
CROWDED = f"{limits.SIMULATED_RIGS} simulated rigs are in use. This one starts when one is closed."
FAILURE_NAME = "failure.txt"

own_url = ""  # where this process listens, which is never the proxy's address
_kept: dict[UUID, "_Keeper"] = {}


def want(rig: Rig) -> None:
    """Have it running. Call it on the event loop."""
    keep_awake(rig)
    if keeper := _kept.get(rig.pk):
        keeper.has_failed = False
    elif rig.simulated and own_url:
        _kept[rig.pk] = _Keeper(rig)


def keep_awake(rig: Rig) -> None:
    hub.room(rig).called_s = time.monotonic()


def is_kept(rig: Rig) -> bool:
    return (keeper := _kept.get(rig.pk)) is not None and not keeper.has_failed


def has_keeper(pk: UUID) -> bool:
    return pk in _kept


class _Keeper:
    def __init__(self, rig: Rig) -> None:
        self.id, self.rig, self.room = uuid4(), rig, hub.room(rig)
        self.launched: Setup = self.room.setup
        self.wanted_s = time.monotonic()
        self.has_place = self.is_waiting = self.has_failed = False
        self.room.explain_absence(STARTING)
        self.task = asyncio.create_task(self.keep())

    def is_wanted(self) -> bool:
        room, now_s = self.room, time.monotonic()
        if room.viewers or room.state.holder:
            self.wanted_s = now_s
            return True
        if self.has_place and _is_crowded() and any(one.is_waiting for one in _kept.values()):
            self.wanted_s = room.called_s = room.elsewhere.called_s = -math.inf
        far_s = room.elsewhere.called_s if self.has_place else -math.inf
        return now_s - max(self.wanted_s, room.called_s, far_s) < settings.RIG_LINGER_S

    def is_outdated(self) -> bool:
        setup = self.room.setup
        return setup.revision > self.launched.revision and setup.devices != self.launched.devices

    async def keep(self) -> None:
        try:
            while self.room.viewers_here if self.has_failed else self.is_wanted():
                self.has_failed &= not self.is_outdated()
                is_due = not (self.has_failed or self.room.link)
                self.is_waiting = is_due and _is_crowded()
                if self.is_waiting:
                    self.room.explain_absence(CROWDED)
                elif is_due:
                    with outlasting_outages():
                        await self.take_turn()
                await asyncio.sleep(POLL_S)
        except Rig.DoesNotExist:
            pass
        finally:
            del _kept[self.rig.pk]
            if not self.has_failed:
                self.room.explain_absence(RESTING)

    async def take_turn(self) -> None:
        room, self.has_place = self.room, True
        try:
            if not await self.lease(LEASE_S):
                if room.state.notice != LOST:
                    room.explain_absence(AWAY if room.elsewhere.is_cut_off else STARTING)
                return
            room.explain_absence(STARTING)
            await until_one_ends(self.run(), self.renew())
        except (OSError, StorageFault) as error:
            self.fail(f"The simulated rig could not start. {error}")
        finally:
            self.has_place = False
        await self.lease(0)
        await in_thread(sessions.collect)(self.rig.folder)

    async def lease(self, seconds: float) -> bool:
        """Take, renew or end it. Time is the database's, so that no clocks need agree."""
        if not self.room.elsewhere.is_shared:
            return True
        is_free = Q(keeper=self.id) | Q(kept_until=None) | Q(kept_until__lte=Now())
        rigs = Rig.objects.filter(is_free, pk=self.rig.pk)
        until = Now() + timedelta(seconds=seconds)
        return await in_thread(
            lambda: rigs.exists() and bool(rigs.update(keeper=self.id, kept_until=until))
        )()

    async def renew(self) -> None:
        while True:
            await asyncio.sleep(RENEW_S)
            with outlasting_outages():
                if not await self.lease(LEASE_S):
                    return

    async def run(self) -> None:
        """Until it is unwanted or outdated, or ends by itself."""
        rig = await in_thread(Rig.objects.get)(pk=self.rig.pk)
        self.launched = rig.setup()
        with sessions.holding(rig.folder):
            process = await _launch(rig)
            try:
                while process.is_alive() and self.is_wanted() and not self.is_outdated():
                    await asyncio.sleep(POLL_S)
                failed = not process.is_alive()
            finally:
                process.kill()
            await asyncio.to_thread(process.join)
        await asyncio.sleep(POLL_S)  # for its socket to close
        if failed:
            self.fail(_cause(self.rig, process))

    def fail(self, cause: str) -> None:
        """It is tried again when it is changed, or when a console opens."""
        self.has_failed = True
        self.room.explain_absence(cause)


def _is_crowded() -> bool:
    return sum(keeper.has_place for keeper in _kept.values()) >= limits.SIMULATED_RIGS


def _cause(rig: Rig, process: BaseProcess) -> str:
    try:
        return (rig.folder / FAILURE_NAME).read_text("utf-8")
    except OSError:
        return f"The simulated rig {processes.cause_of_death(process)}. Open its console again."


@in_thread
def _launch(rig: Rig) -> BaseProcess:
    (rig.folder / FAILURE_NAME).unlink(missing_ok=True)
    files = {"world": rig.world, "model": rig.model}
    stored = {key: store.stored_item(**item.pinned()) for key, item in files.items() if item}
    return processes.start(simulate, own_url, rig.new_token(), rig.folder, rig.detector, stored)


def simulate(url: str, token: str, folder: Path, detector: str, files: dict[str, Item]) -> None:
    """The child process."""
    from hardware.rig.process import Options, run

    paths: dict[str, Any] = {key: item.path for key, item in files.items()}
    try:
        run(Options(url, token, folder, settings.FEATURE_CACHE, detector, **paths))
    except InputError as error:
        message = str(error)
        for item in files.values():
            message = message.replace(str(item.path), item.name).replace(item.sha256, item.name)
        with suppress(FileNotFoundError):  # the rig was deleted
            (folder / FAILURE_NAME).write_text(message, "utf-8")
