"""What a model's training scans were like, and bringing another scan into that range."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from ml.core.errors import InputError
from ml.radar.files.line import Line


class OutOfRange(Exception):
    """A scan is unlike a model's training scans. The message says how, in the user's terms."""


class Coverage(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    timed: bool
    relative: bool
    samples: int
    traces: int
    dt_ns: float
    step_m: float | None


def coverage_of(scans: Sequence[Line], relative: bool = False) -> Coverage:
    first = scans[0]
    return Coverage(
        timed=first.timed,
        relative=relative,
        samples=len(first.data),
        traces=int(np.median([scan.data.shape[1] for scan in scans])),
        dt_ns=first.dt_ns,
        step_m=first.step_m,
    )


def conformed(line: Line, coverage: Coverage) -> Line:
    if line.timed != coverage.timed:
        raise OutOfRange("Pictures and timed scans cannot stand in for each other.")
    if not line.timed:
        return line
    if not np.isclose(line.dt_ns, coverage.dt_ns, rtol=1e-3) or len(line.data) < coverage.samples:
        raise OutOfRange("Its time sampling is not that of the training scans.")
    return replace(line, data=line.data[: coverage.samples])


def on_one_sampling(scans: Sequence[Line], names: Sequence[str]) -> list[Line]:
    coverage, lines = coverage_of(scans), []
    for scan, name in zip(scans, names, strict=True):
        try:
            lines.append(conformed(scan, coverage))
        except OutOfRange as error:
            raise InputError(f"{name}: {error}") from error
    return lines
