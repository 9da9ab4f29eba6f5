"""Processes that share a database must share its secret key and its files too."""

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import Error, connection, transaction
from django.utils.crypto import salted_hmac

from ml.core.errors import InputError
from webapp.database.models import Installation

MARK = "installation"  # the stored file that holds the installation's id

_ADOPT = "stop every Mercek process and run `mercek adopt` with the new settings."


def reach() -> None:
    """Refuse a database that does not answer, or that cannot hold every letter."""
    if connection.vendor == "sqlite":
        return
    try:
        with connection.cursor() as cursor:
            cursor.execute("SHOW server_encoding")
            (encoding,) = cursor.fetchone()
    except Error as error:
        cause = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
        raise InputError(
            f"Cannot use the database of MERCEK_DATABASE_URL: {cause}. "
            "Check the URL, and that PostgreSQL is running."
        ) from None
    if encoding != "UTF8":
        raise InputError(
            f"The database's encoding is {encoding}. "
            "Make one with `createdb --encoding UTF8 --template template0`."
        )


def check() -> None:
    """Refuse settings that do not go with the database. The first process to start sets them."""
    row = Installation.objects.first()
    if row is None or not row.key_proof:
        row = _found()
    if read_mark() != str(row.id):
        raise InputError(
            f"This database's files are not in {_store()}. Give every process the same "
            f"MERCEK_S3_BUCKET, or on one machine the same MERCEK_DATA. If you moved them, {_ADOPT}"
        )
    if settings.DATABASE_URL and row.key_proof != _key_proof():
        raise InputError(
            "MERCEK_SECRET_KEY is not the key that this database is used with. Give every process "
            f"the same one. To change the key, {_ADOPT}"
        )


@transaction.atomic
def adopt() -> None:
    """Make this process's key and store the database's own. Any other store is refused from now."""
    Installation.objects.all().delete()
    _stamp(Installation.objects.create())


def _found() -> Installation:
    with transaction.atomic():  # the id comes first, so that a crash leaves no stranger's mark
        row = Installation.objects.first() or Installation.objects.create()
    with transaction.atomic():
        row.refresh_from_db()
        if not row.key_proof:
            if read_mark() not in (None, str(row.id)):
                raise InputError(
                    f"The files in {_store()} belong to another database, and this one would free "
                    "them as unused. Name that database or an empty store, or move the "
                    "installation with `mercek backup` and `mercek restore`."
                )
            _stamp(row)
    return row


def _stamp(row: Installation) -> None:
    default_storage.save(MARK, ContentFile(str(row.id).encode()))
    row.key_proof = _key_proof()
    row.save()


def read_mark(key: str = MARK) -> str | None:
    if not default_storage.exists(key):
        return None
    with default_storage.open(key) as file:
        return file.read().decode(errors="replace")


def _key_proof() -> str:
    return salted_hmac("mercek.installation", "", algorithm="sha256").hexdigest()


def _store() -> str:
    return (
        f"the bucket {settings.S3_BUCKET}" if settings.S3_BUCKET else f"{settings.DATA / 'files'}"
    )
