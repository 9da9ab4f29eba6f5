"""Reading a backup from end to end without changing anything."""

import contextlib
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ml.core import limits
from ml.core.errors import InputError
from webapp.backup import container, needs, schema
from webapp.backup.container import FILES, LOST, ROWS, Manifest
from webapp.backup.taking import Progress, Tally

_WRONG = (ValueError, EOFError, TypeError, LookupError, tarfile.TarError, zlib.error)


def check(file: IO[bytes], path: Path, progress: Progress = int) -> tuple[Manifest, Tally]:
    """Refuse one that is damaged or newer. The tally's faults are those it was taken with."""
    tally, damaged = Tally(), set()
    with refusing(path):
        members = container.members(file)
        manifest = container.read_manifest(next(members), path)
        for member in members:
            if member.name == LOST:
                tally.faults = member.read(limits.TABLE_BYTES).decode().splitlines()
            elif member.name != ROWS:
                key = member.name.removeprefix(FILES)
                damaged |= {key} if needs.is_damaged(key, member.sha256()) else set()
                tally.files += 1
                tally.size_bytes += member.size
            progress(member.size)
        for key in damaged - {fault.partition(" ")[0] for fault in tally.faults}:
            raise ValueError(f"{key} does not have its hash")
    schema.refuse_newer(manifest.migrations, str(path))
    return manifest, tally


@contextlib.contextmanager
def refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _WRONG as error:
        # A validation error would quote the manifest, with its secret key.
        cause = "its manifest is not valid" if hasattr(error, "errors") else str(error)[:300]
        raise InputError(f"{path} is damaged: {cause}. Use another copy or backup.") from None
