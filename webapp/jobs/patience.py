"""Outlasting a database or a bucket that is away for a while."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import connection

from ml.core.errors import causes
from webapp.database.outage import is_outage
from webapp.storage.faults import Unreachable

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 2.0

T = TypeVar("T")


def is_passing(error: BaseException) -> bool:
    return any(is_outage(cause) or isinstance(cause, Unreachable) for cause in causes(error))


def patiently(work: Callable[[], T], passing: Callable[[Exception], bool] = is_passing) -> T:
    """Call it until it gets through.

    It must be safe to repeat even after it has committed, since the answer to a COMMIT can be lost.
    """
    pause_s = FIRST_PAUSE_S
    while True:
        try:
            return work()
        except Exception as error:
            if not passing(error):
                raise
            if pause_s == FIRST_PAUSE_S:
                log.warning("Work waits, and goes on once this has passed: %s", error)
        connection.close()
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
