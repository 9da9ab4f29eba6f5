"""Telling a database that is away for now from a fault of ours."""

from django.db import Error, InterfaceError, OperationalError

RETRY_AFTER_S = 5

# PostgreSQL's codes for: a lost connection, a shutdown or start, no free connection, a lock that
# was not had in time, and a transaction that was ended for standing still.
_LOCKED = "55P03"
_PASSING = ("08", "57P0", "53300", _LOCKED, "25P03")


class Busy(OperationalError):
    """The wait for a turn or a connection ran out."""


def message(error: BaseException) -> str:
    if _is_busy(error):
        return "The database is busy with a long change, such as an import. Try again soon."
    return "The database cannot be reached just now. Try again in a few seconds."


def _is_busy(error: BaseException) -> bool:
    code = getattr(error.__cause__, "sqlstate", getattr(error.__cause__, "sqlite_errorname", ""))
    return isinstance(error, Busy) or code in (_LOCKED, "SQLITE_BUSY")


def is_outage(error: BaseException | None) -> bool:
    if not isinstance(error, Error):
        return False
    cause = error.__cause__
    if not hasattr(cause, "sqlstate"):
        return _is_busy(error)
    code = getattr(cause, "sqlstate")  # noqa: B009  # none, if the server never answered
    return (
        code.startswith(_PASSING) if code else isinstance(error, (OperationalError, InterfaceError))
    )
