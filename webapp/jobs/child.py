"""The first thing that a child process runs."""

import multiprocessing
import os
import signal
import threading
from typing import Any

import django
from django.apps import apps
from django.utils.module_loading import import_string


def main(target: str, args: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent acts
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if not apps.ready:
        django.setup()
    import_string(target)(*args)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
