"""`mercek setup-link`, `status` and `adopt`."""

import json

from django.conf import settings

from ml.core import limits
from ml.core.errors import InputError
from webapp.accounts.setup import setup_path
from webapp.backup import schema
from webapp.backup.migrating import migrate
from webapp.health.status import status


def _refuse_unless_current() -> None:
    schema.refuse_unusable()
    if schema.pending_migrations():
        raise InputError(f"Start `mercek serve` first: {schema.place()} lacks migrations.")


def adopt() -> None:
    schema.refuse_absent()  # a new database would take the store from the one that needs it
    migrate(adopting=True)
    print(f"This secret key and these files now go with {schema.place()}.")
    print("`mercek verify` checks that no file is missing.")


def print_setup_link() -> None:
    _refuse_unless_current()
    path = setup_path()
    if not path:
        raise InputError("There are accounts already. `mercek password USER` replaces a lost one.")
    print(f"{settings.PUBLIC_URL or 'http://127.0.0.1:8000'}{path}")


def print_status(as_json: bool) -> int:
    """Gives 1 if there is a warning."""
    _refuse_unless_current()
    found = status()
    lines = [found.summary, *(f"Warning: {warning}" for warning in found.warnings)]
    lines += [
        f"worker  {w.name}: {w.running} of {w.slots} slots in use, "
        f"{w.disk_free_bytes / limits.GB:.1f} GB free, heard {w.heard_s_ago:.0f} s ago"
        for w in found.workers
    ]
    lines += [
        f"queue   {line.work}: {line.running} running, {line.waiting} waiting"
        + (f", for up to {line.longest_wait_s:.0f} s" if line.waiting else "")
        for line in found.queue
    ]
    lines.append(
        f"disk    {found.disk.folder}: {found.disk.free_bytes / limits.GB:.1f} GB free; "
        f"the database takes {found.disk.database_bytes / limits.MB:.0f} MB"
    )
    print(json.dumps(found.model_dump(), indent=2) if as_json else "\n".join(lines))
    return int(bool(found.warnings))
