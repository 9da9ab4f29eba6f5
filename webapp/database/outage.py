"""Telling a database that is away for now from a fault of ours."""

from django.db import Error, InterfaceError, OperationalError

RETRY_AFTER_S = 5
MESSAGE = "The database cannot be reached just now. Try again in a few seconds."

# PostgreSQL's codes for: a lost connection, a shutdown or start, no free connection, a lock that
# was not had in time, and a transaction that was ended for standing still.
_PASSING = ("08", "57P0", "53300", "55P03", "25P03")


class Busy(OperationalError):
    """The wait for a turn or a connection ran out."""


def is_outage(error: BaseException | None) -> bool:
    if not isinstance(error, Error):
        return False
    cause = error.__cause__
    if not hasattr(cause, "sqlstate"):
        return isinstance(error, Busy) or getattr(cause, "sqlite_errorname", "") == "SQLITE_BUSY"
    code = getattr(cause, "sqlstate")  # noqa: B009  # none, if the server never answered
    return (
        code.startswith(_PASSING) if code else isinstance(error, (OperationalError, InterfaceError))
    )
