"""Faults of the storage, which pass, and are neither the user's nor a file's."""

from ml.core.errors import causes
from ml.core.room import is_disk_full


class StorageFault(Exception):
    """Not an OSError, which the readers would take for a damaged file."""

    status = 503


class Unreachable(StorageFault):
    """The bucket does not answer, or refuses."""


class NoRoom(StorageFault):
    status = 507

    def __init__(self, *pickled: str) -> None:
        super().__init__(
            "The server's disk is full. Nothing that it has accepted is lost. "
            "Empty the bin or ask the administrator to make room, then try again."
        )


def fault_behind(error: BaseException) -> StorageFault | None:
    """However a library or a reader has reworded it."""
    for cause in causes(error):
        if isinstance(cause, StorageFault):
            return cause
    return NoRoom() if is_disk_full(error) else None
