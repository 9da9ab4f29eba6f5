"""`mercek doctor`: whether this installation can do its work."""

import platform
import shutil
import tempfile
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version

from django.conf import settings
from django.db import connection

from ml.core import limits
from ml.core.catalogue import operations, studies
from ml.core.context import usable_cores
from webapp.accounts.models import User
from webapp.jobs.preview import preview
from webapp.serving import pending_migrations


def _machine() -> str:
    return f"Mercek {version('mercek')}, Python {platform.python_version()}, {usable_cores()} cores"


def _data_folder() -> str:
    tempfile.TemporaryFile(dir=settings.SCRATCH).close()
    free_gb = shutil.disk_usage(settings.DATA).free / limits.GB
    if free_gb < 0.1:
        raise OSError(f"the disk of {settings.DATA} is full")
    return f"{settings.DATA}, {free_gb:.1f} GB free"


def _database() -> str:
    with connection.cursor() as cursor:
        (verdict,) = cursor.execute("PRAGMA quick_check").fetchone()
    if verdict != "ok":
        raise OSError(verdict)
    if count := pending_migrations():
        return f"sound; `mercek serve` will apply {count} migrations"
    return f"sound; accounts: {User.objects.count()}"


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
            print(f"FAILED  {name:10}{type(error).__name__}: {error}")
            healthy = False
    return healthy
