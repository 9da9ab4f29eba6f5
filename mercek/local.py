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
from ml.core.runner import execute

PathLike = str | os.PathLike[str]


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

    def listener(kind: str, data: dict[str, Any]) -> None:
        if progress and kind == "progress":
            progress(data["fraction"], data["message"])

    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return run_files(operation, paths, params, out, listener)


def run_files(
    name: str,
    inputs: Sequence[PathLike],
    values: Mapping[str, Any],
    out: PathLike | None,
    listener: Listener,
) -> dict[str, Any]:
    from ml.formats.inputs import gather, with_sides

    operation = find_operation(name)
    files = {
        key: with_sides(Path(values[key]).expanduser())
        for key in operation.params_of_kind("model", "file")
        if values.get(key)
    }
    params = operation.validate({**values, **files})
    with tempfile.TemporaryDirectory() as unpacked:
        paths = [Path(path).expanduser() for path in inputs]
        if paths and not operation.reads:
            raise InputError(f"{name} takes no input files, only parameters.")
        items, notes = gather(paths, operation.reads, Path(unpacked)) if paths else ([], [])
        with _staged(None if out is None else Path(out).expanduser()) as folder:
            return execute(operation, items, params, Context(folder, listener=listener), notes)


@contextlib.contextmanager
def _staged(out: Path | None) -> Iterator[Path]:
    """An empty folder whose files move into `out` on success, so a failure overwrites nothing."""
    try:
        if out:
            out.mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(prefix=".mercek-", dir=out)
    except OSError as error:
        raise InputError(f"Cannot write into the folder {out}: {error.strerror}.") from error
    with staging as name:
        folder = Path(name)
        yield folder
        for path in [path for path in folder.rglob("*") if out and path.is_file()]:
            target = folder.parent / path.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
