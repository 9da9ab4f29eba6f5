"""Holding the numerical libraries to a job's share of the cores."""

import contextlib
import os
import sys
from collections.abc import Iterator

from threadpoolctl import threadpool_limits


@contextlib.contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """threadpoolctl alone reaches only what is loaded already, and OpenMP only on this thread."""
    with contextlib.ExitStack() as undo:
        for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):  # read by what is loaded from now on
            if name in os.environ:
                undo.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                undo.callback(os.environ.pop, name, None)
            os.environ[name] = str(threads)
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        with threadpool_limits(threads):
            yield
