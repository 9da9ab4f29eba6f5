"""A sound file with the reader that it is for, and what counts as a sound answer."""

import dataclasses
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

import mercek
from ml.core.catalogue import file_kinds
from ml.core.items import Item
from ml.formats.kinds import kind_of

_MAY_BE_UNKNOWN = ("coordinates", "colours")  # where NaN is the documented mark of a gap


class Sample(NamedTuple):
    """`read` is given the first of `files`. The others lie beside it, and are damaged in turn."""

    files: dict[str, bytes]
    read: Callable[[Item], Any]
    is_file: bool = True  # and not typed text or a message, which have no name to give
    applied_to: str = ""  # a sound file that a refusal may name instead


def written(path: Path, read: Callable[[Item], Any]) -> Sample:
    """Of a file on disk, and those of the same stem."""
    others = sorted(set(path.parent.glob(f"{path.stem}.*")) - {path})
    return Sample({file.name: file.read_bytes() for file in (path, *others)}, read)


def text(name: str, content: str, read: Callable[[Item], Any]) -> Sample:
    return Sample({name: content.encode()}, read)


def typed(content: str, read: Callable[[str], Any]) -> Sample:
    def as_typed(item: Item) -> Any:
        return read(item.path.read_bytes().decode(errors="replace"))

    return Sample({"typed": content.encode()}, as_typed, is_file=False)


def uploaded(item: Item) -> Any:
    """What the server does with a new file of a study's own kind."""
    return file_kinds()[kind_of(item.name) or ""].inspect(item)[0]


def operate(operation: str, inputs: Any, **params: Any) -> dict[str, Any]:
    """Run it as `mercek run` does. No sentence or table of the result may say NaN."""
    with tempfile.TemporaryDirectory() as out:
        result = mercek.run(operation, inputs, out=out, **params)
    numbers = [cell for table in result["tables"] for row in table["rows"] for cell in row]
    if re.search(r"\b(nan|inf) ?(%|m\b|°)", str([result["summary"], result["notes"], numbers])):
        raise FloatingPointError(f"its words hold NaN: {result['summary']}")
    return result


def check_finite(value: Any, where: str = "the result") -> None:
    if isinstance(value, np.ndarray | float | np.floating):
        if np.asarray(value).dtype.kind == "f" and not np.isfinite(value).all():
            raise FloatingPointError(f"{where} is not finite")
    elif isinstance(value, dict):
        for name, part in value.items():
            if name not in _MAY_BE_UNKNOWN:
                check_finite(part, str(name))
    elif isinstance(value, list | tuple):
        for part in value:
            check_finite(part, where)
    elif dataclasses.is_dataclass(value) or isinstance(value, BaseModel):
        check_finite(vars(value))
