"""What an operation is given: named files with their label columns."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ml.core.errors import InputError


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Item:
    """One input file.

    `name` is the path that the user knows, with forward slashes: use it in messages and outputs.
    The local `path` may be named by hash alone, so it says nothing about the file. `sides` are the
    files that go with it, such as a header, by their suffix in lower case: ".rad".
    """

    name: str
    sha256: str
    fetch: Callable[[], Path] = field(repr=False, compare=False)
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)
    sides: Mapping[str, "Item"] = field(default_factory=dict, compare=False)

    @property
    def path(self) -> Path:
        """The bytes on this machine, fetched on demand."""
        return self.fetch()

    @classmethod
    def from_path(
        cls, path: Path, name: str | None = None, columns: Mapping[str, str] | None = None
    ) -> "Item":
        try:
            sha256 = file_sha256(path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        return cls(name or path.name, sha256, partial(Path, path), columns or {})
