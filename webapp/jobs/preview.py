"""One long-lived process for answers that must not queue behind training."""

import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from django.utils.module_loading import import_string

from ml.core import limits
from ml.core.errors import InputError
from webapp.jobs import processes
from webapp.storage import copies, room
from webapp.storage.faults import StorageFault


class Preview:
    """Started on first use, and replaced when it dies or takes too long."""

    def __init__(self, with_torch: bool = False) -> None:
        self._with_torch = with_torch
        self._turn = threading.Lock()
        self._process: BaseProcess | None = None
        self._pipe: Connection

    def call(
        self,
        function: Callable[..., Any] | str,
        *args: Any,
        timeout_s: float = limits.PREVIEW_SECONDS,
        **kwargs: Any,
    ) -> Any:
        """Return `function(*args, **kwargs)` as computed there.

        Give it by its dotted name if importing it here would load a heavy library.
        """
        with self._turn:
            if self._process is None or not self._process.is_alive():
                self._pipe, theirs = processes.CONTEXT.Pipe()
                self._process = processes.start(answer, theirs, with_torch=self._with_torch)
                theirs.close()
            try:
                self._pipe.send((function, args, kwargs))
                if not self._pipe.poll(timeout_s):
                    raise TimeoutError
                reply = self._pipe.recv()
            except (EOFError, OSError) as error:
                processes.stop(self._process)
                late = isinstance(error, TimeoutError)
                cause = (
                    f"took over {timeout_s:g} s"
                    if late
                    else processes.cause_of_death(self._process)
                )
                raise InputError(f"The quick answer {cause}. Start a run instead.") from error
        if isinstance(reply, Exception):
            raise reply
        return reply


def answer(pipe: Connection) -> None:
    while True:
        try:
            function, args, kwargs = pipe.recv()
        except EOFError:
            return
        try:
            function = import_string(function) if isinstance(function, str) else function
            with room.blaming_storage(), copies.pinning():
                reply = function(*args, **kwargs)
            pipe.send(reply)
        except (InputError, StorageFault) as error:
            pipe.send(error)
        except Exception:
            pipe.send(RuntimeError(traceback.format_exc()))


preview = Preview()
