"""The one wording of what pydantic refuses."""

from typing import Any, NamedTuple

from pydantic import ValidationError

PLACE_CHARS = 200


class Fault(NamedTuple):
    path: tuple[int | str, ...]  # empty for a rule between several values
    cause: str  # with no full stop
    given: Any
    kind: str  # pydantic's name for it

    @property
    def place(self) -> str:
        return ".".join(map(str, self.path))[:PLACE_CHARS]

    @property
    def in_settings(self) -> str:
        """For a model's settings, where the reader can mend no value."""
        return f"its setting {self.place} is not valid" if self.path else self.cause

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.path else self.cause


def first_fault(error: ValidationError) -> Fault:
    first = error.errors()[0]
    cause = first["msg"].removeprefix("Value error, ").removesuffix(".")
    return Fault(first["loc"], cause, first["input"], first["type"])
