"""The binary formats of GSSI, MALÅ and Sensors & Software. All are little-endian."""

import struct
from dataclasses import replace

import numpy as np

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.kinds import suffix_of
from ml.formats.text import fold
from ml.radar.files.gps import with_gps
from ml.radar.files.headers import Header, megahertz_in
from ml.radar.files.line import Line, check_channel, check_size

_DZT_HEADER_BYTES = 1024
_DZT_TYPES = {8: "u1", 16: "<u2", 32: "<i4"}
_DZT_CHANNELS = 8
_DT1_HEADER_BYTES = 128
_DT1_TYPES = {2: "<i2", 4: "<f4"}
_METRES = {
    **dict.fromkeys(["m", "meter", "meters", "metre", "metres"], 1.0),
    **dict.fromkeys(["ft", "feet", "foot"], 0.3048),
    **dict.fromkeys(["in", "inch", "inches"], 0.0254),
    "cm": 0.01,
    "mm": 0.001,
}


def _start_of(item: Item, size: int) -> bytes:
    with item.path.open("rb") as file:
        return file.read(size)


def _records(item: Item, samples: int, size: int, offset: int = 0) -> np.ndarray:
    """The file's bytes after `offset`, as (traces, size)."""
    traces, rest = divmod(max(item.path.stat().st_size - offset, 0), size)
    if rest:
        raise InputError(
            f"{item.name} is cut short: it ends part of the way through trace {traces + 1:,}, "
            f"if its traces have {samples:,} samples as its header says. Copy it again."
        )
    check_size(item.name, samples, traces)
    return np.fromfile(item.path, np.uint8, offset=offset).reshape(traces, size)


def _count_notes(item: Item, header: Header, key: str, traces: int) -> tuple[str, ...]:
    """A header that counts fewer traces than there are was not closed, and loses nothing."""
    promised = header.number(key) or traces
    mismatch = f"{traces:,} traces, and {header.name} says {promised:,.0f}"
    if traces < promised:
        raise InputError(
            f"{item.name} is cut short, or is not the file that its header describes: "
            f"it holds {mismatch}. Copy both files again."
        )
    return (f"All of the file was read: it holds {mismatch}.",) * (traces > promised)


def read_dzt(item: Item, channel: int) -> Line:
    """A header for each channel, then the channels' traces in turn."""
    start = _start_of(item, _DZT_CHANNELS * _DZT_HEADER_BYTES)
    if len(start) < _DZT_HEADER_BYTES:
        raise InputError(f"{item.name} is cut short: it ends inside its header. Copy it again.")
    offset, samples, bits = struct.unpack_from("<3H", start, 2)
    channels = struct.unpack_from("<H", start, 52)[0] or 1
    if bits not in _DZT_TYPES or samples < 3 or offset == 0 or channels > _DZT_CHANNELS:
        raise InputError(
            f"{item.name} is not a GSSI DZT file, or its header is damaged: it claims "
            f"{samples:,} samples of {bits:,} bits in {channels:,} channels."
        )
    check_channel(item.name, channel, channels)
    # Newer units count the offset in kilobytes. Older ones give the bytes of one header.
    offset = _DZT_HEADER_BYTES * (offset if offset < _DZT_HEADER_BYTES else channels)
    records = _records(item, samples, channels * samples * bits // 8, offset)
    traces = records.view(_DZT_TYPES[bits]).reshape(-1, channels, samples)[:, channel]
    if bits < 32:  # unsigned, with zero at half of the range
        traces ^= 1 << (bits - 1)
        traces = traces.view(f"<i{bits // 8}")
    traces[:, :2] = traces[:, 2:3]  # the trace's number and its marks, which are not signal

    own = start[channel * _DZT_HEADER_BYTES :]
    header = own if own[4:8] == start[4:8] else start  # some writers fill in only the first
    (per_metre,) = struct.unpack_from("<f", start, 14)
    (window_ns,) = struct.unpack_from("<f", header, 26)
    line = Line(
        traces.T,
        window_ns / samples,
        step_m=1 / per_metre if per_metre > 0 else None,
        antenna_mhz=megahertz_in(header[98:112].decode("latin_1")),
        channels=channels,
    )
    return with_gps(line, item, ".dzg")


def read_mala(item: Item, channel: int) -> Line:
    """Bare traces, of 16 bits in rd3 and 32 in rd7."""
    header = Header(item, ".rad")
    check_channel(item.name, channel, 1)
    samples = header.count("SAMPLES")
    size = 2 if suffix_of(item.name) == ".rd3" else 4
    traces = _records(item, samples, samples * size).view(f"<i{size}")
    by_clock = header.number("TIME FLAG") == 1 and not header.number("DISTANCE FLAG")
    step_m = None if by_clock else abs(header.number("DISTANCE INTERVAL") or 0) or None
    dt_ns = 1000 / header.positive("FREQUENCY")
    notes = _count_notes(item, header, "LAST TRACE", len(traces))
    stated_ns = header.number("TIMEWINDOW")
    if stated_ns and abs(stated_ns / (samples * dt_ns) - 1) > 0.05:
        notes += (
            f"Its header gives a TIMEWINDOW of {stated_ns:.4g} ns, but SAMPLES and FREQUENCY make "
            f"{samples * dt_ns:.4g} ns, which was used.",
        )
    line = Line(
        traces.T,
        dt_ns,
        step_m=step_m,
        start_m=(header.number("START POSITION") or 0.0) if step_m else 0.0,
        antenna_mhz=megahertz_in(header.text("ANTENNAS")),
        separation_m=header.number("ANTENNA SEPARATION") or None,
        notes=notes,
    )
    return with_gps(line, item, ".cor")


def read_dt1(item: Item, channel: int) -> Line:
    """Each trace follows 32 floats: its number, position and samples, and at 5 a sample's bytes."""
    header = Header(item, ".hd")
    check_channel(item.name, channel, 1)
    samples = header.count("NUMBER OF PTS/TRC")
    first = struct.unpack("<6f", _start_of(item, 24).ljust(24, b"\0"))
    if first[2] not in (0, samples):
        raise InputError(
            f"{item.name} is not the DT1 file that {header.name} describes: its first trace "
            f"claims {first[2]:g} samples, and the header {samples:,}."
        )
    size = 4 if first[5] == 4 else 2
    records = _records(item, samples, _DT1_HEADER_BYTES + samples * size)
    line = Line(
        records[:, _DT1_HEADER_BYTES:].view(_DT1_TYPES[size]).T,
        header.positive("TOTAL TIME WINDOW") / samples,
        antenna_mhz=header.number("NOMINAL FREQUENCY") or None,
        notes=_count_notes(item, header, "NUMBER OF TRACES", len(records)),
    )
    return _placed(line, header)


def _placed(line: Line, header: Header) -> Line:
    unit = header.text("POSITION UNITS") or "m"
    metres = _METRES.get(fold(unit))
    if metres is None:
        note = f"{header.name} gives positions in {unit[:20]!r}, which is not a known length."
        return replace(line, notes=(*line.notes, note))
    step_m = metres * (header.number("STEP SIZE USED") or 0)
    start_m = metres * (header.number("STARTING POSITION") or 0)
    backwards = ("The line was walked backwards. Positions count from its first trace.",)
    return replace(
        line,
        step_m=abs(step_m) or None,
        start_m=start_m if step_m > 0 else 0.0,
        separation_m=metres * (header.number("ANTENNA SEPARATION") or 0) or None,
        notes=line.notes + backwards * (step_m < 0),
    )
