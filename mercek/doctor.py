"""`mercek doctor`: whether this installation can do its work."""

import io
import platform
import shutil
import tempfile
import uuid
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection

from ml.core import limits
from ml.core.catalogue import operations, studies
from ml.core.context import usable_cores
from webapp import proxy, store
from webapp.accounts.models import User
from webapp.backup import schema
from webapp.database import installation
from webapp.database.models import Installation
from webapp.health.logs import without_secrets
from webapp.health.readiness import ping_redis
from webapp.jobs import loading
from webapp.jobs.preview import preview


def _machine() -> str:
    return f"Mercek {version('mercek')}, Python {platform.python_version()}, {usable_cores()} cores"


def _data_folder() -> str:
    tempfile.TemporaryFile(dir=settings.SCRATCH).close()
    free_gb = shutil.disk_usage(settings.DATA).free / limits.GB
    if free_gb < 0.1:
        raise OSError(f"the disk of {settings.DATA} is full")
    return f"{settings.DATA}, {free_gb:.1f} GB free"


def _database() -> str:
    schema.refuse_unusable()
    state = f"PostgreSQL answers for {schema.place()}"
    if schema.is_embedded():
        with connection.cursor() as cursor:
            (verdict,) = cursor.execute("PRAGMA quick_check").fetchone()
        if verdict != "ok":
            raise OSError(verdict)
        state = "sound"
    if count := schema.pending_migrations():
        return f"{state}; `mercek serve` will apply {count} migrations"
    return f"{state}; accounts: {User.objects.count()}"


def _files() -> str:
    key, content = f"parts/doctor-{uuid.uuid4().hex}", b"Mercek"
    store.put(key, io.BytesIO(content))
    try:
        with store.stream(key) as file:
            if file.read() != content:
                raise OSError("a file came back changed")
    finally:
        default_storage.delete(key)
    place = f"the bucket {settings.S3_BUCKET}" if settings.S3_BUCKET else "the data folder"
    return f"a file is written to {place}, read and deleted"


def _belonging() -> str:
    if schema.pending_migrations() or not Installation.objects.exists():
        return "the first start will tie the database to these files and this key"
    installation.check()
    return "the database, the files and the secret key go together"


def _redis() -> str:
    if not settings.REDIS_URL:
        return "none, and one web process needs none"
    ping_redis()
    return "it answers"


def _address() -> str:
    proxy.refuse_tls_without_proxy()
    proxies = ", ".join(map(str, settings.PROXIES)) or "none"
    return f"{settings.PUBLIC_URL or 'whichever a browser uses'}; trusted proxies: {proxies}"


@loading.for_good()
def _studies() -> str:
    for study in studies().values():
        for module in study.preload:
            import_module(module)
    return ", ".join(operations())


def _torch() -> str:
    import torch

    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "none, and none is needed"
    return f"{torch.__version__}; GPU: {gpu}"


def _weights() -> str:
    from ml.learning.backbones import BACKBONES, weights_at_hand
    from ml.tracking import ssd

    absent = "absent (fetched at first use, or read from MERCEK_WEIGHTS)"
    paths = {backbone.title: weights_at_hand(name) for name, backbone in BACKBONES.items()}
    paths["SSDLite"] = ssd.weights_at_hand()
    return "; ".join(f"{title} is {'at hand' if path else absent}" for title, path in paths.items())


def _jobs() -> str:
    preview.call(usable_cores)
    return f"a job process starts and answers; {settings.JOB_SLOTS} run at a time"


CHECKS: dict[str, Callable[[], str]] = {
    "machine": _machine,
    "data": _data_folder,
    "database": _database,
    "files": _files,
    "settings": _belonging,
    "redis": _redis,
    "address": _address,
    "studies": _studies,
    "torch": _torch,
    "weights": _weights,
    "jobs": _jobs,
}


def examine() -> bool:
    """Print a line for each check, and say whether all passed."""
    healthy = True
    for name, check in CHECKS.items():
        try:
            print(f"ok      {name:10}{check()}")
        except Exception as error:
            print(without_secrets(f"FAILED  {name:10}{type(error).__name__}: {error}"))
            healthy = False
    return healthy
