"""Doing work in a forked child under a cap on memory and time. Linux only."""

import multiprocessing
import os
import re
import resource
import signal
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal, NamedTuple

from ml.core.errors import InputError
from ml.core.limits import MB

Work = Callable[[], object]
_WALL_FACTOR = 10  # the cap is on processor time, so that a busy machine fails nothing


class Outcome(NamedTuple):
    kind: Literal["read", "refused", "fault"]
    text: str = ""
    seconds: float = 0
    processor_seconds: float = 0
    megabytes: float = 0  # by which resident memory grew at its peak


def attempts(works: Sequence[Work], megabytes: int, seconds: float) -> Iterator[Outcome]:
    """An outcome for each. They share a child, and one that dies is replaced."""
    fork, done = multiprocessing.get_context("fork"), 0
    while done < len(works):
        ours, theirs = fork.Pipe(duplex=False)
        child = fork.Process(target=_serve, args=(works[done:], megabytes, seconds, theirs))
        child.start()
        theirs.close()
        try:
            while done < len(works):
                outcome, done = ours.recv(), done + 1
                yield outcome
        except EOFError:
            child.join()
            done += 1
            late = child.exitcode in (-signal.SIGPROF, -signal.SIGALRM)
            yield Outcome("fault", f"over {seconds} s" if late else f"crash {child.exitcode}")
        finally:
            child.kill()
            child.join()
            ours.close()


def _status_bytes(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _serve(works: Sequence[Work], megabytes: int, seconds: float, pipe: Connection) -> None:
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libtiff and FFmpeg talk about damaged files
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    most = resource.getrlimit(resource.RLIMIT_AS)[1]
    for work in works:
        resource.setrlimit(resource.RLIMIT_AS, (_status_bytes("VmSize") + megabytes * MB, most))
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before = _status_bytes("VmRSS")
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, _WALL_FACTOR * seconds)
        started, used = time.perf_counter(), time.process_time()
        outcome = _outcome(work)
        times = time.perf_counter() - started, time.process_time() - used
        pipe.send(Outcome(*outcome[:2], *times, (_status_bytes("VmHWM") - before) / MB))


def _outcome(work: Work) -> Outcome:
    try:
        work()
    except Exception as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, MemoryError):
            cause = cause.__context__
        if isinstance(error, InputError) and not cause:
            return Outcome("refused", str(error))
        fault = cause or error
        frames = traceback.extract_tb(fault.__traceback__)
        last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
        where = f"{Path(last.filename).name}:{last.lineno}"
        return Outcome("fault", f"{type(fault).__name__} at {where}: {str(fault)[:200]}")
    return Outcome("read")
