"""Work that nobody is waiting on at a page outlasts the storage's faults."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from webapp.storage import room
from webapp.storage.faults import NoRoom, StorageFault, Unreachable

log = logging.getLogger(__name__)

PAUSE_S = 2
PASSING = (NoRoom, Unreachable)

T = TypeVar("T")


def outlast(
    step: Callable[[], T],
    faults: tuple[type[StorageFault], ...] = PASSING,
    tell: Callable[[str], None] = log.warning,
) -> T:
    """Take the step again until none of those faults stops it. `tell` hears of the first."""
    told = False
    while True:
        try:
            with room.blaming_storage():
                return step()
        except faults as fault:
            if not told:
                tell(f"Waiting: {fault.cause}.")
            told = True
        time.sleep(PAUSE_S)
