"""`mercek export`, `import` and `password`, which work on the data folder, served or not."""

import contextlib
import getpass
import sys
import tempfile
from pathlib import Path
from typing import Any

from asgiref.sync import async_to_sync
from axes.utils import reset
from django.conf import settings
from django.db import transaction

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.text import listed
from webapp.accounts.api import set_password
from webapp.accounts.models import Project, User
from webapp.sharing import archive, audit, unpacking


def active_user(name: str | None) -> User:
    """Without a name, the only administrator."""
    active = User.objects.filter(is_active=True)
    found = active.filter(username=name) if name is not None else active.filter(is_superuser=True)
    if len(found) > 1:
        raise InputError("Say who is to own it, with --owner USER.")
    if not found:
        raise InputError(
            f"There is no active user {repr(name) + ' ' if name else ''}in {settings.DATA}. "
            "`mercek serve` prints a link that creates the first one."
        )
    return found[0]


def export_project(name: str, path: Path) -> None:
    projects = Project.objects.order_by("created")
    found = [project for project in projects if name in (project.name, str(project.pk))]
    if len(found) != 1:
        known = listed([f"{p.name} ({p.pk})" for p in found or projects], 20) or "none"
        count = "Several projects are" if found else "No project is"
        raise InputError(f"{count} called {name!r} in {settings.DATA}. Name one by id: {known}.")

    async def save(response: Any, unfinished: Path) -> None:
        with unfinished.open("wb") as file:
            async for chunk in response:
                file.write(chunk)

    try:
        with tempfile.TemporaryDirectory(prefix=".mercek-", dir=path.parent) as folder:
            async_to_sync(save)(archive.export(found[0]), Path(folder, "archive"))
            Path(folder, "archive").replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    print(f"Wrote {found[0]} into {path}")


def import_project(path: Path, owner: str | None) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    user = active_user(owner)
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as folder:
        project = unpacking.unpack(user, Item(path.name, "", lambda: path), Path(folder))
    unpacking.make_thumbnails(project)
    print(f"Imported {project} for {user}, as {project.pk}")


def change_password(name: str) -> None:
    """It is asked for, or piped in. As an argument, the machine's other users could see it."""
    user, password = active_user(name), ""
    if not sys.stdin.isatty():
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        with contextlib.suppress(EOFError):
            password = getpass.getpass(f"New password for {user}: ")
            if getpass.getpass("Once more: ") != password:
                raise InputError("The two differ, so the password is as it was.")
    with transaction.atomic():
        set_password(user, password)
        reset(username=user.username)
        audit.record(None, "user.password", user)
    print(f"The password of {user} is changed, and their browsers are signed out.")
