"""The studies that this installation offers."""

import os
from functools import cache
from importlib import import_module

from ml.core.errors import InputError
from ml.core.operation import FileKind, Operation, Study, suggestion

BUILT_IN = (
    "ml.crops.operations",
    "ml.radar.operations",
    "ml.radar.recognition.operations",
    "hardware.operations",
    "ml.tracking.operations",
    "ml.maps.operations",
    "ml.restoration.operations",
)


@cache
def studies() -> dict[str, Study]:
    """Every `Study` in the built-in modules, and in those that `MERCEK_STUDIES` lists."""
    modules = [*BUILT_IN, *os.environ.get("MERCEK_STUDIES", "").replace(",", " ").split()]
    declared = (value for name in modules for value in vars(import_module(name)).values())
    return {study.name: study for study in declared if isinstance(study, Study)}


def operations() -> dict[str, Operation]:
    return {op.name: op for study in studies().values() for op in study.operations}


def file_kinds() -> dict[str, FileKind]:
    return {kind.name: kind for study in studies().values() for kind in study.kinds}


def find_operation(name: str) -> Operation:
    known = operations()
    if name not in known:
        message = f"There is no operation {name!r}. {suggestion(name, list(known))}"
        raise InputError(message, "operation")
    return known[name]
