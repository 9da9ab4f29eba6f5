"""Importing without the garbage collector, which takes a quarter of a large import's time."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def for_good() -> Iterator[None]:
    """No later collection walks what is loaded here, so a forked child does not copy it either."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
