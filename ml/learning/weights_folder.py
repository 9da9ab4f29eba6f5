"""The folder of pretrained weights, for a machine that cannot fetch them."""

import os
from pathlib import Path


def weights_folder() -> Path | None:
    named = os.environ.get("MERCEK_WEIGHTS")
    return Path(named).expanduser() if named else None


def in_weights_folder(pattern: str) -> list[Path]:
    """At any depth, in order of name."""
    folder = weights_folder()
    return sorted(folder.rglob(pattern)) if folder else []
