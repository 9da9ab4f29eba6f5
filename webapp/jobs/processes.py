"""Child processes that start warm and never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing import forkserver
from multiprocessing.process import BaseProcess
from typing import Any

from webapp.jobs import child

# Forking is unsafe on macOS, and absent on Windows.
CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")

# torch takes seconds to import, which uploads, previews and other jobs must not wait for. So it
# has a fork server of its own, which starts when a job for it is first expected. multiprocessing
# knows of one server only, and reaches it through this one function.
_SERVERS = {False: forkserver.ForkServer(), True: forkserver.ForkServer()}
_SERVERS[False].set_forkserver_preload(["webapp.jobs.preload"])
_SERVERS[True].set_forkserver_preload(["webapp.jobs.preload_torch"])
_starting = threading.local()
forkserver.connect_to_new_process = lambda fds: _SERVERS[
    getattr(_starting, "with_torch", False)
].connect_to_new_process(fds)


def prepare(with_torch: bool) -> None:
    """Have the fork server begin to load, and do not wait for it."""
    # It runs as `python -c`, which would import from the current folder first.
    os.environ["PYTHONSAFEPATH"] = "1"
    # An idle BLAS thread would spin for 2^28 cycles, so each small preview took two cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    if CONTEXT.get_start_method() == "forkserver":
        _SERVERS[with_torch].ensure_running()


def start(
    function: Callable[..., None], *args: Any, with_torch: bool = False, supervised: bool = False
) -> BaseProcess:
    """Call a module-level function in a new process that has Django set up.

    A `supervised` one is deaf to SIGTERM, so its parent must kill it.
    """
    prepare(with_torch)
    target = f"{function.__module__}.{function.__name__}"
    process = CONTEXT.Process(target=child.main, args=(target, args, supervised), daemon=True)
    _starting.with_torch = with_torch
    process.start()
    return process


def stop(process: BaseProcess) -> None:
    process.kill()
    process.join()


def cause_of_death(process: BaseProcess) -> str:
    code = process.exitcode or 0
    if code == 255:  # as multiprocessing says when the fork server is gone
        return "was ended, because the process that had started it was killed"
    if code >= 0:
        return f"exited with status {code}"
    name = signal.Signals(-code).name
    if name == "SIGKILL":
        return "was killed by SIGKILL, perhaps because the machine ran out of memory"
    if name == "SIGALRM":
        return "was stopped because it took too long"
    return f"was killed by {name}"
