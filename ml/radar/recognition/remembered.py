"""Frozen features of scans, computed once however many folds and runs ask for them."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from ml.core.context import Context
from ml.radar.files.line import Line

Measure = Callable[[Line], np.ndarray]


def remembered(measure: Measure, recipe: str, context: Context) -> Measure:
    """`measure`, kept in memory and in the context's cache by the hash of the scan's samples.

    The file's hash would not do, since a scan is resampled to suit the others in its dataset.
    """
    known: dict[str, np.ndarray] = {}

    def recall(scan: Line) -> np.ndarray:
        digest = hashlib.sha256(f"{scan.data.shape} {scan.data.dtype} {scan.timed}".encode())
        digest.update(scan.data.tobytes())
        key = digest.hexdigest()
        if key not in known:
            known[key] = context.remembered(recipe, key, lambda: measure(scan))
        return known[key]

    return recall


def measure_all(measure: Measure, scans: Sequence[Line], context: Context) -> list[np.ndarray]:
    measured = []
    for done, scan in enumerate(scans):
        context.progress(done / len(scans), f"Measuring scan {done + 1:,} of {len(scans):,}")
        measured.append(measure(scan))
    return measured
