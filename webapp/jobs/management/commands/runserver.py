"""`manage.py runserver`, with the worker and websockets."""

import os
from typing import Any

from django.core.management.commands import runserver

from ml.core.errors import InputError
from webapp.rest import stopping
from webapp.serving import serve


class Command(runserver.Command):
    help = "Starts Mercek, as `mercek serve` does, and again whenever its code changes."
    addr: str
    port: str

    def run(self, **options: Any) -> None:
        try:
            super().run(**options)
        finally:
            stopping.set()

    def inner_run(self, *args: Any, **options: Any) -> None:
        self.check()
        try:
            serve(self.addr, int(self.port))
        except InputError as error:
            self.stderr.write(str(error))
            os._exit(1)  # an exception would end only the autoreloader's thread
