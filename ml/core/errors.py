"""The one error that is the user's to mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file or a setting cannot be used. The message names it, the cause and the mend.

    Every interface shows the message as it stands, without a traceback. `field` names the
    parameter at fault, so that a form can put the message beside it.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name before the faults of code that has only its contents."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}", error.field) from error


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and each one that led to it."""
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
