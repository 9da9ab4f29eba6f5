"""`mercek backup`, `restore` and `verify`. None of them migrates the data that it reads."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.template.defaultfilters import filesizeformat
from tqdm import tqdm

from ml.core.errors import InputError
from ml.formats.text import counted
from webapp.backup import checking, container, restoring, schema, taking
from webapp.backup.taking import Progress, Tally
from webapp.storage.faults import StorageFault


def back_up(path: Path) -> int:
    with _working("Backing up") as progress:
        written, tally = taking.back_up(path.expanduser(), progress)
    print(f"Wrote {counted(tally.rows, 'row')} and {_files(tally)} into {written}")
    return _report(tally, f"The backup has all but these, and {path} is left as it was:")


def restore(path: Path) -> int:
    with _working("Checking, then restoring") as progress:
        manifest, tally = restoring.restore(path.expanduser(), progress)
    what = f"{counted(tally.rows, 'row')} and {_files(tally)}"
    print(f"Restored {what}, as of {manifest.created}, into {schema.place()}")
    if os.environ.get("MERCEK_SECRET_KEY", "") not in ("", manifest.secret_key):
        print(
            "MERCEK_SECRET_KEY is not the backup's key, so everyone must sign in again. "
            "Passwords and API tokens work as before."
        )
    return _report(tally, "These were lost before the backup was taken:")


def verify(path: Path | None) -> int:
    with _working("Checking") as progress:
        if path is None:
            tally = taking.verify(progress)
        else:
            with container.opened(path.expanduser()) as file:
                tally = checking.check(file, path, progress)[1]
    verdict = counted(len(tally.faults), "fault") if tally.faults else "all is whole"
    print(f"Checked {_files(tally)} in {path or schema.place()}: {verdict}.")
    return _report(tally, "Copy these back from an older backup, as docs/backup.md shows:")


def _files(tally: Tally) -> str:
    size = filesizeformat(tally.size_bytes).replace("\xa0", " ")
    return f"{counted(tally.files, 'file')} ({size})"


def _report(tally: Tally, heading: str) -> int:
    if tally.faults:
        print(f"mercek: {heading}", *tally.faults, sep="\n  ", file=sys.stderr)
    return int(bool(tally.faults))


@contextmanager
def _working(title: str) -> Iterator[Progress]:
    """With a bar on a terminal. Being stopped by systemd tidies up, as Ctrl-C does."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tqdm(desc=title, unit="B", unit_scale=True, leave=False, disable=None) as bar:
            yield bar.update
    except StorageFault as fault:
        raise InputError(str(fault)) from fault
    finally:
        signal.signal(signal.SIGTERM, usual)
