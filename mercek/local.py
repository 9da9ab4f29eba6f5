"""Running an operation on local files, with no server or database."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ml.core.catalogue import find_operation
from ml.core.context import Context, Listener
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.operation import Operation, Params
from ml.core.room import writing_into
from ml.core.runner import execute

PathLike = str | os.PathLike[str]
Given = tuple[Sequence[Item], Sequence[str]]  # the inputs, and remarks on them


def run(
    operation: str,
    inputs: PathLike | Sequence[PathLike] = (),
    /,
    *,
    out: PathLike | None = None,
    progress: Callable[[float, str], None] | None = None,
    **params: Any,
) -> dict[str, Any]:
    """Run an operation on files, folders or zips, and return what `result.json` holds.

    Its files are written into the folder `out`, or not kept if there is none. `progress` is
    called with the share done and a message. Bad input raises `InputError`.

    >>> run("crops.train", "photos", label="stage", out="trained")["metrics"]["accuracy"]
    """
    return run_files(operation, as_paths(inputs), params, out, telling(progress))


def as_paths(inputs: PathLike | Sequence[PathLike]) -> Sequence[PathLike]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else inputs


def telling(progress: Callable[[float, str], None] | None) -> Listener:
    def listener(kind: str, data: dict[str, Any]) -> None:
        if progress and kind == "progress":
            progress(data["fraction"], data["message"])

    return listener


def run_files(
    name: str,
    inputs: Sequence[PathLike],
    values: Mapping[str, Any],
    out: PathLike | None,
    listener: Listener,
) -> dict[str, Any]:
    operation = find_operation(name)
    params = checked_params(operation, values)
    with gathered(operation, inputs) as given:
        return run_on(operation, given, params, out, listener)


def checked_params(operation: Operation, values: Mapping[str, Any]) -> Params:
    from ml.formats.inputs import with_sides

    files = {
        key: with_sides(Path(values[key]).expanduser())
        for key in operation.params_of_kind("model", "file")
        if values.get(key)
    }
    return operation.validate({**values, **files})


@contextlib.contextmanager
def gathered(operation: Operation, inputs: Sequence[PathLike]) -> Iterator[Given]:
    from ml.formats.inputs import gather

    paths = [Path(path).expanduser() for path in inputs]
    if paths and not operation.reads:
        raise InputError(f"{operation.name} takes no input files, only parameters.")
    with tempfile.TemporaryDirectory() as unpacked:
        yield gather(paths, operation.reads, Path(unpacked)) if paths else ([], [])


def run_on(
    operation: Operation,
    given: Given,
    params: Params,
    out: PathLike | None,
    listener: Listener,
    cache: Path | None = None,
) -> dict[str, Any]:
    items, notes = given
    with _staged(None if out is None else Path(out).expanduser()) as folder:
        context = Context(folder, cache=cache, listener=listener)
        return execute(operation, items, params, context, notes)


@contextlib.contextmanager
def _staged(out: Path | None) -> Iterator[Path]:
    """An empty folder whose files move into `out` on success, so a failure overwrites nothing."""
    try:
        if out:
            out.mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(prefix=".mercek-", dir=out)
    except OSError as error:
        raise InputError(f"Cannot write into the folder {out}: {error.strerror}.") from error
    with staging as name, writing_into(out or Path(name).parent):
        folder = Path(name)
        yield folder
        for path in [path for path in folder.rglob("*") if out and path.is_file()]:
            target = folder.parent / path.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
