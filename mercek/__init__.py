"""Mercek's Python interface: `run`, `sweep`, and the types that declare a lab's own study.

Names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mercek.local import run
    from mercek.sweeping import sweep
    from ml.core.context import Context
    from ml.core.errors import InputError
    from ml.core.items import Item
    from ml.core.operation import (
        Column,
        Example,
        FileKind,
        InputFile,
        ModelFile,
        Params,
        Study,
        param,
    )
    from ml.core.result import Figure, Gallery, Metric, Result, Table

__all__ = [
    "Column",
    "Context",
    "Example",
    "Figure",
    "FileKind",
    "Gallery",
    "InputError",
    "InputFile",
    "Item",
    "Metric",
    "ModelFile",
    "Params",
    "Result",
    "Study",
    "Table",
    "param",
    "run",
    "sweep",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in ("ml.core.operation", "ml.core.result", "mercek.local", "mercek.sweeping"):
            if hasattr(module := import_module(home), name):
                return getattr(module, name)
    raise AttributeError(f"module 'mercek' has no attribute {name!r}")
