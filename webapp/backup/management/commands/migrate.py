"""`manage.py migrate`, through which every other command migrates too."""

from typing import Any

from django.apps import apps
from django.core.management.base import CommandError
from django.core.management.commands import migrate
from django.db.models.signals import pre_migrate

from ml.core.errors import InputError
from webapp.backup import migrating, schema


class Command(migrate.Command):
    _called_from_command_line: bool

    def execute(self, *args: Any, **options: Any) -> Any:
        accounts = apps.get_app_config("accounts")  # the signal is sent once for each app
        try:
            schema.refuse_unusable()
            with migrating.alone():
                schema.refuse_unusable()  # whoever went first may have changed that
                pre_migrate.connect(_before, accounts)
                return super().execute(*args, **options)
        except InputError as error:
            if self._called_from_command_line:
                raise CommandError(str(error)) from error
            raise
        finally:
            pre_migrate.disconnect(_before, accounts)


def _before(plan: list[Any], **_: Any) -> None:
    if plan:
        migrating.keep_copy()
