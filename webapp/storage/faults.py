"""Faults of the storage, which are neither the user's nor a file's."""

from ml.core.errors import causes
from ml.core.room import is_disk_full


class StorageFault(Exception):
    """Not an OSError, which the readers would take for a damaged file."""

    status = 503
    mend = "Try again."

    @property
    def cause(self) -> str:
        return self.args[0]

    def __str__(self) -> str:
        return f"{self.cause[0].upper()}{self.cause[1:]}. {self.mend}"


class Unreachable(StorageFault):
    """The bucket does not answer, or refuses."""

    mend = "Nothing that it has accepted is lost. Try again soon, or have S3 checked."


class NoRoom(StorageFault):
    status = 507
    mend = "Nothing that it has accepted is lost. Empty the bin or have room made, then try again."

    def __init__(self, cause: str = "the server's disk is full", size: int = 0) -> None:
        super().__init__(cause, size)
        self.size = size  # the bytes that did not fit, if that is known


class Damaged(StorageFault):
    """It is no use waiting for this one to pass."""

    status = 500
    mend = "Have it put back from a backup."

    @classmethod
    def of(cls, sha256: str) -> "Damaged":
        return cls(f"the stored file {sha256} is damaged: its bytes have another hash")


def fault_behind(error: BaseException) -> StorageFault | None:
    """However a library or a reader has reworded it."""
    for cause in causes(error):
        if isinstance(cause, StorageFault):
            return cause
    return NoRoom() if is_disk_full(error) else None
