"""Taking a backup, and checking every hash. Both may run beside the server, and change nothing."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.utils import timezone

from ml.core.errors import InputError
from webapp import store
from webapp.backup import container, needs, rows, schema
from webapp.backup.needs import Fault, Needs
from webapp.storage.folder import put_in_place

Progress = Callable[[int], Any]  # is told the size of each file that is done


@dataclass
class Tally:
    rows: int = 0
    files: int = 0
    size_bytes: int = 0
    faults: list[Any] = field(default_factory=list)


def verify(progress: Progress = int) -> Tally:
    """Whether every file that a row names exists, and has the hash that it is named by."""
    schema.refuse_absent()
    with store.holding(), tempfile.TemporaryFile(dir=settings.SCRATCH) as dumped:
        tally = Tally(rows.dump(dumped).rows)
        _each_file(dumped, lambda *file: container.Member(*file).sha256(), tally, progress)
    return tally


def back_up(path: Path, progress: Progress = int) -> tuple[Path, Tally]:
    """If files are missing or damaged, it gets another name: `path` may hold their last copies."""
    schema.refuse_absent()
    _refuse_target(path)
    try:
        with contextlib.ExitStack() as stack:
            # Beside the backup, so that it can be taken when the data's own disk is full.
            dumped, sums = (
                stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for _ in range(2)
            )
            with _partial(path) as file:
                with file:
                    tally = _write(container.Writer(file, sums), dumped, progress)
                path = path.with_name(f"{path.name}.incomplete") if tally.faults else path
                put_in_place(Path(file.name), path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    return path, tally


@contextlib.contextmanager
def _partial(path: Path) -> Iterator[Any]:
    place = {"dir": path.parent, "prefix": ".mercek-backup-", "suffix": ".partial"}
    with tempfile.NamedTemporaryFile(delete=False, **place) as file:  # type: ignore[call-overload]
        try:
            yield file
        finally:
            Path(file.name).unlink(missing_ok=True)


def _write(writer: container.Writer, dumped: IO[bytes], progress: Progress) -> Tally:
    # The hold comes first. So whatever the rows name at their moment stays until it is copied.
    with store.holding():
        created = timezone.now().isoformat()
        state = rows.dump(dumped)
        manifest = container.Manifest(
            mercek_backup=container.FORMAT,
            mercek=version("mercek"),
            created=created,
            secret_key=settings.SECRET_KEY,
            migrations=state.migrations,
            counters=state.counters,
        )
        writer.add_whole(container.MANIFEST, io.BytesIO(manifest.model_dump_json().encode()))
        writer.add_whole(container.ROWS, dumped)
        tally = Tally(state.rows)
        _each_file(dumped, writer.add, tally, progress)
    writer.add_whole(container.LOST, io.BytesIO("".join(f"{f}\n" for f in tally.faults).encode()))
    writer.finish()
    return tally


def _each_file(
    dumped: IO[bytes],
    hashed: Callable[[str, IO[bytes], int], str],
    tally: Tally,
    progress: Progress,
) -> None:
    dumped.seek(0)
    with Needs(rows.read(dumped)) as needed:
        for key, size, owner in needed.stored():
            try:
                file = store.stream(key)
            except FileNotFoundError:
                tally.faults += [Fault(key, "missing", owner)] if owner else []
                continue
            with file:
                if needs.is_damaged(key, hashed(container.FILES + key, file, size)):
                    tally.faults.append(Fault(key, "damaged", owner or "mentioned by a row"))
            tally.files += 1
            tally.size_bytes += size
            progress(size)
        tally.faults += needed.missing()


def _refuse_target(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file, such as mercek.backup.")
    real = path.resolve()
    own = real.parent == settings.DATA and real.name.startswith(("mercek.sqlite3", "secret-key"))
    folders = (settings.DATA / "files", settings.SCRATCH, settings.FEATURE_CACHE)
    if own or any(map(real.is_relative_to, folders)):
        raise InputError(f"{path} is Mercek's own. Name a file outside {settings.DATA}.")
