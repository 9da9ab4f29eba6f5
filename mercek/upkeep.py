"""`mercek setup-link` and `mercek status`."""

from django.conf import settings

from ml.core.errors import InputError
from webapp.accounts.setup import setup_path
from webapp.serving import pending_migrations


def _refuse_unless_migrated() -> None:
    if pending_migrations():
        raise InputError("The database is not up to date. Start `mercek serve` first.")


def print_setup_link() -> None:
    _refuse_unless_migrated()
    path = setup_path()
    if not path:
        raise InputError("There are accounts already. `mercek password USER` replaces a lost one.")
    print(f"{settings.PUBLIC_URL or 'http://127.0.0.1:8000'}{path}")
