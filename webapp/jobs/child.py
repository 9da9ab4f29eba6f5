"""The first thing that a child process runs."""

import contextlib
import multiprocessing
import os
import signal
import threading
from pathlib import Path
from typing import Any

import django
import psutil
from django.apps import apps
from django.utils.module_loading import import_string


def main(target: str, args: tuple[Any, ...], supervised: bool = False) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent acts
    # So may SIGTERM, which must not count as a job's death. SIG_IGN would pass on to its children.
    signal.signal(signal.SIGTERM, (lambda *_: None) if supervised else signal.SIG_DFL)
    with contextlib.suppress(OSError):  # out of memory, Linux then ends a child before the server
        Path("/proc/self/oom_score_adj").write_text("500")
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if not apps.ready:
        django.setup()
    import_string(target)(*args)


def kill_family(process: psutil.Process) -> None:
    """It and all that it has started."""
    with contextlib.suppress(psutil.Error):
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.Error):
                member.kill()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    kill_family(psutil.Process())
    os._exit(1)
