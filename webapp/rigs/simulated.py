"""Starting simulated rigs when they are wanted, and ending them when they are not."""

import asyncio
import math
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from webapp import store
from webapp.jobs import processes
from webapp.rigs import hub
from webapp.rigs.models import Rig
from webapp.rigs.sockets import in_thread

POLL_S = 0.2
STARTING = "The simulated rig is starting."
RESTING = "The simulated rig starts when its console opens."
CROWDED = f"{limits.SIMULATED_RIGS} simulated rigs are in use. This one starts when one is closed."
FAILURE_NAME = "failure.txt"

_kept: dict[UUID, "_Keeper"] = {}


def want(rig: Rig, address: tuple[str, int] | None) -> None:
    """Have it running, and dialling this server at `address`. Call it on the event loop."""
    if rig.simulated and address and rig.pk not in _kept:
        _kept[rig.pk] = _Keeper(rig, address)
    keep_awake(rig)


def keep_awake(rig: Rig) -> None:
    if keeper := _kept.get(rig.pk):
        keeper.wanted_s = time.monotonic()


def is_kept(rig: Rig) -> bool:
    return rig.pk in _kept


def restart(rig: Rig, address: tuple[str, int] | None) -> None:
    """If it runs or is awaited, begin again with its present world and detector."""
    if keeper := _kept.get(rig.pk):
        keeper.outdated = True
    elif hub.room(rig).viewers:
        want(rig, address)


class _Keeper:
    def __init__(self, rig: Rig, address: tuple[str, int]) -> None:
        host, port = address
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        self.rig, self.room = rig, hub.room(rig)
        self.wanted_s = time.monotonic()
        self.has_place = self.outdated = False
        self.room.explain_absence(STARTING)
        self.task = asyncio.create_task(self.keep())

    def is_wanted(self) -> bool:
        now_s = time.monotonic()
        if self.room.viewers or self.room.state.holder:
            self.wanted_s = now_s
            return True
        if self.has_place and _places_taken() >= limits.SIMULATED_RIGS and _any_waiting():
            self.wanted_s = -math.inf
        return now_s - self.wanted_s < settings.RIG_LINGER_S

    async def keep(self) -> None:
        notice = RESTING
        try:
            while self.is_wanted():
                if _places_taken() >= limits.SIMULATED_RIGS:
                    self.room.explain_absence(CROWDED)
                    await asyncio.sleep(POLL_S)
                elif failure := await self.run():
                    notice = failure
                    break
        except Rig.DoesNotExist:
            pass
        finally:
            del _kept[self.rig.pk]
            self.room.explain_absence(notice)

    async def run(self) -> str:
        """Until it is unwanted or outdated. Gives the cause if it ended by itself."""
        self.has_place, self.outdated = True, False
        self.room.explain_absence(STARTING)
        try:
            process = await _launch(self.rig.pk, self.url)
            try:
                while process.is_alive() and self.is_wanted() and not self.outdated:
                    await asyncio.sleep(POLL_S)
                failed = not process.is_alive()
            finally:
                process.kill()
            await asyncio.to_thread(process.join)
            await asyncio.sleep(POLL_S)  # for its socket to close
            return _cause(self.rig, process) if failed else ""
        finally:
            self.has_place = False


def _places_taken() -> int:
    return sum(keeper.has_place for keeper in _kept.values())


def _any_waiting() -> bool:
    return any(not keeper.has_place for keeper in _kept.values())


def _cause(rig: Rig, process: BaseProcess) -> str:
    try:
        return (rig.folder / FAILURE_NAME).read_text("utf-8")
    except OSError:
        return f"The simulated rig {processes.cause_of_death(process)}. Open its console again."


@in_thread
def _launch(pk: UUID, url: str) -> BaseProcess:
    rig = Rig.objects.get(pk=pk)
    rig.folder.mkdir(parents=True, exist_ok=True)
    (rig.folder / FAILURE_NAME).unlink(missing_ok=True)
    files = {"world": rig.world, "model": rig.model}
    stored = {key: store.stored_item(**item.pinned()) for key, item in files.items() if item}
    return processes.start(simulate, url, rig.new_token(), rig.folder, rig.detector, stored)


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
