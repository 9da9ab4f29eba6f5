"""A scan with what reading and processing have learned about it."""

from dataclasses import dataclass
from typing import Any

from ml.core import limits
from ml.core.errors import InputError
from ml.radar.scan import BScan

UNTIMED = "It carries no scale: its rows stand in for nanoseconds until its time window is set."


@dataclass(frozen=True)
class Line(BScan):
    """Time zero is known once `direct_ns` is set, or once `zeroed` says that it lies at 0 ns."""

    channels: int = 1  # in its file
    timed: bool = True  # False where, as in a picture, `dt_ns` of 1 counts rows
    period_ns: float | None = None  # of the pulse, before any step
    direct_ns: float | None = None  # the direct wave's peak, kept after a step has removed it
    zeroed: bool = False
    migrated: bool = False
    steps: tuple[Any, ...] = ()  # since it was read, with their automatic settings filled in


def as_line(scan: BScan) -> Line:
    return scan if isinstance(scan, Line) else Line(**vars(scan))


def check_size(name: str, samples: int, traces: int) -> None:
    """Call it with a header's figures, before any memory is taken."""
    if samples < 2 or traces < 1:
        raise InputError(f"{name} holds no traces. Copy it again from its source.")
    if (
        samples > limits.RADAR_SAMPLES
        or traces > limits.RADAR_TRACES
        or samples * traces > limits.RADAR_VALUES
    ):
        raise InputError(
            f"{name} has {traces:,} traces of {samples:,} samples. The limits are "
            f"{limits.RADAR_TRACES:,} traces, {limits.RADAR_SAMPLES:,} samples and "
            f"{limits.RADAR_VALUES:,} values in all. Split the line."
        )


def check_channel(name: str, channel: int, channels: int) -> None:
    if not 0 <= channel < channels:
        has = "only channel 0" if channels == 1 else f"channels 0 to {channels - 1}"
        raise InputError(f"{name} has no channel {channel}: it has {has}.", "channel")
