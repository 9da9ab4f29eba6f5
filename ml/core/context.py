"""What an operation may use while it runs."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml.core.items import Item
from ml.core.pieces import Pieces, alone

if TYPE_CHECKING:
    import numpy as np

Listener = Callable[[str, dict[str, Any]], None]


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if `OMP_NUM_THREADS` says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores or 1, int(asked)) if asked.isdecimal() and int(asked) else cores or 1


@dataclass(frozen=True)
class Context:
    """An output folder, a share of the cores, a cache, and someone to tell how it is going.

    Report from the thread that the operation was called on.
    """

    out: Path
    threads: int = field(default_factory=usable_cores)
    cache: Path | None = None
    listener: Listener = lambda kind, data: None
    synthetic: bool = False  # the inputs were generated, which results and models must say
    spreader: Callable[[Pieces], list[Any]] = alone

    def progress(self, fraction: float, message: str) -> None:
        """Say what share of the whole operation is done. Cheap enough to call for every item."""
        self.listener("progress", {"fraction": float(fraction), "message": message})

    def part(self, start: float, end: float) -> "Context":
        """For a stage whose progress from 0 to 1 is this span of the whole."""

        def listener(kind: str, data: dict[str, Any]) -> None:
            if kind == "progress":
                data = data | {"fraction": start + (end - start) * data["fraction"]}
            self.listener(kind, data)

        return replace(self, listener=listener)

    def spread(
        self, make: Callable[[int, Path], Any], count: int, message: str = "{done:,} of {count:,}"
    ) -> list[Any]:
        """Return `make(index, folder)` for each index below `count`, and report the progress.

        Pieces are made on several threads, and on a server by idle workers too, which run the
        operation from its start to get here. So keep what comes before it quick. A piece depends
        only on its index, the inputs and the parameters. It answers with what JSON can hold, and
        writes files of its own names into `folder`; they are in `out` when this returns.
        """

        def report(done: int) -> None:
            self.progress(done / max(count, 1), message.format(done=done, count=count))

        report(0)
        return self.spreader(Pieces(make, count, self.out, self.threads, report))

    def log(self, message: str) -> None:
        self.listener("log", {"message": message})

    def curve(self, title: str, series: str, x: float, y: float, axes: tuple[str, str]) -> None:
        """Add a point to the live plot called `title`, whose `axes` are named (x, y)."""
        point = {"title": title, "series": series, "x": float(x), "y": float(y), "axes": axes}
        self.listener("curve", point)

    def cached(self, recipe: str, item: Item, compute: "Callable[[], np.ndarray]") -> "np.ndarray":
        """Return `compute()`, remembered by the file's hash. Safe to call from several threads.

        `recipe` is a folder name that must change whenever the computation does.
        """
        return self.remembered(recipe, item.sha256, compute)

    def remembered(
        self, recipe: str, sha256: str, compute: "Callable[[], np.ndarray]"
    ) -> "np.ndarray":
        """As `cached`, by the hash of whatever else the answer depends on."""
        import numpy as np

        if self.cache is None:
            return compute()
        path = self.cache / recipe / sha256[:2] / f"{sha256}.npy"
        try:
            return np.load(path, allow_pickle=False)
        except (OSError, ValueError, EOFError):  # not there yet, or cut short by a power failure
            array = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            np.save(file, array, allow_pickle=False)
        Path(file.name).replace(path)
        return array
