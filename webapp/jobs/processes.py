"""Child processes that start warm and never outlive their parent."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

from webapp.jobs import child

# Forking is unsafe on macOS, and absent on Windows.
CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
CONTEXT.set_forkserver_preload(["webapp.jobs.preload"])


def start(function: Callable[..., None], *args: Any) -> BaseProcess:
    """Call a module-level function in a new process that has Django set up."""
    # The fork server runs as `python -c`, which would import from the current folder first.
    os.environ["PYTHONSAFEPATH"] = "1"
    target = f"{function.__module__}.{function.__name__}"
    process = CONTEXT.Process(target=child.main, args=(target, args), daemon=True)
    process.start()
    return process


def stop(process: BaseProcess) -> None:
    process.kill()
    process.join()


def cause_of_death(process: BaseProcess) -> str:
    code = process.exitcode or 0
    if code >= 0:
        return f"exited with status {code}"
    name = signal.Signals(-code).name
    hint = ", perhaps because the machine ran out of memory" if name == "SIGKILL" else ""
    return f"was killed by {name}{hint}"
