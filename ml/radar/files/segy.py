"""SEG-Y, as radar software uses it: the sample interval is in picoseconds."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import segyio
from segyio import BinField, TraceField

from ml.core.errors import InputError
from ml.core.items import Item
from ml.radar.files.line import UNTIMED, Line, check_channel, check_size
from ml.radar.scan import BScan

_HEADER_BYTES = 3600
_FORMAT_AT = 3224
_FORMATS = (1, 2, 3, 5, 6, 8, 9, 10, 11, 12, 16)
_EXACT_INTERVAL_AT = 3272  # revision 2: a double, in true microseconds
_REVISION_AT = 3500
_LARGEST_FIELD = 0xFFFF
_METRES, _ARC_SECONDS, _DEGREES = 1, 2, 3
_FEET = 2
_METRES_PER_DEGREE = 111_195
_WIDEST_STEP_M = 20
_SIGNATURE = "GROUND-PENETRATING RADAR, WRITTEN BY MERCEK"


def read_segy(item: Item, channel: int) -> Line:
    check_channel(item.name, channel, 1)
    with item.path.open("rb") as raw:
        start = raw.read(_HEADER_BYTES)
    code = start[_FORMAT_AT : _FORMAT_AT + 2]
    orders = {"big": int.from_bytes(code, "big"), "little": int.from_bytes(code, "little")}
    endian = next((order for order, value in orders.items() if value in _FORMATS), None)
    if endian is None or len(start) < _HEADER_BYTES:
        raise InputError(f"{item.name} is not a SEG-Y file, or its header is damaged or cut short.")
    try:
        file = segyio.open(item.path, ignore_geometry=True, endian=endian)
    except (RuntimeError, IndexError, OSError) as error:
        raise InputError(
            f"{item.name} is cut short, or its traces are not all as long as its header says. "
            "Copy it again, or export it with traces of one length."
        ) from error
    with file:
        check_size(item.name, len(file.samples), file.tracecount)
        file.mmap()
        field = file.bin[BinField.Interval] or file.header[0][TraceField.TRACE_SAMPLE_INTERVAL]
        dt_ns, notes = _interval_ns(start, endian, field & _LARGEST_FIELD)
        return _placed(Line(file.trace.raw[:].T, dt_ns or 1, timed=dt_ns > 0, notes=notes), file)


def _interval_ns(start: bytes, endian: str, picoseconds: int) -> tuple[float, tuple[str, ...]]:
    (exact,) = struct.unpack_from(">d" if endian == "big" else "<d", start, _EXACT_INTERVAL_AT)
    agrees = abs(exact * 1e6 - picoseconds) < 1
    if exact > 0 and (agrees or (start[_REVISION_AT] == 2 and exact < 1)):
        return exact * 1000, ()
    note = (
        f"SEG-Y has no unit short enough for radar, so its sample interval of {picoseconds} "
        "was taken as picoseconds. If the time window is wrong, set it."
    )
    return picoseconds / 1000, (note if picoseconds else UNTIMED,)


def _scaled(file: segyio.SegyFile, fields: list[int], scalar_field: int) -> np.ndarray:
    """(traces, fields). A negative scalar divides."""
    scalar = file.attributes(scalar_field)[:].astype(float)[:, None]
    values = np.column_stack([file.attributes(field)[:] for field in fields])
    return values * np.maximum(scalar, 1) / np.maximum(-scalar, 1)


def _placed(line: Line, file: segyio.SegyFile) -> Line:
    """The line with the spacing and the coordinates that its trace headers give."""
    source, group, middle = (
        _scaled(file, [x, x + 4], TraceField.SourceGroupScalar)
        for x in (TraceField.SourceX, TraceField.GroupX, TraceField.CDP_X)
    )
    given = [points for points in (source, group) if points.any()] or [middle]
    points, first = np.mean(given, axis=0), file.header[0]
    unit, scalar = first[TraceField.CoordinateUnits], first[TraceField.SourceGroupScalar]
    if unit in (_ARC_SECONDS, _DEGREES) and points.any():
        east, north = points.T / (3600 if unit == _ARC_SECONDS else 1)
        height = _scaled(file, [TraceField.ReceiverGroupElevation], TraceField.ElevationScalar)
        coordinates = np.column_stack([north, east, height])
        coordinates[~points.any(axis=1)] = np.nan
        flat = np.column_stack([east * np.cos(np.radians(north)), north]) * _METRES_PER_DEGREE
        along = _scaled(file, [TraceField.ShotPoint], TraceField.ShotPointScalar)
        if file.text[0].find(_SIGNATURE.encode()) < 0:  # others number their shots there
            return replace(line, coordinates=coordinates, step_m=_even_step(flat))
        step = _even_step(along * [1, 0])
        return replace(line, coordinates=coordinates, step_m=step, start_m=float(along[0, 0]))

    metres = 0.3048 if file.bin[BinField.MeasurementSystem] == _FEET else 1.0
    step, notes = _even_step(points), line.notes
    if step and step > _WIDEST_STEP_M and scalar > 1:
        metres /= scalar**2
        notes += (f"Its coordinate scalar of {scalar} makes sense only as a divisor, and is one.",)
    if not step or step * metres > _WIDEST_STEP_M:
        return line
    along_x = not points[:, 1].any() and points[-1, 0] > points[0, 0]
    return replace(
        line,
        step_m=step * metres,
        start_m=float(points[0, 0]) * metres if along_x else 0.0,
        separation_m=float(np.hypot(*(given[0][0] - given[-1][0]))) * metres or None,
        notes=notes,
    )


def _even_step(points: np.ndarray) -> float | None:
    """The distance between (traces, 2) points, or None where they are not evenly spread."""
    # Few and long legs, since rounding and GPS jitter would add to the length of short ones.
    at = np.unique(np.linspace(0, len(points) - 1, 21).round().astype(int))
    steps = np.hypot(*np.diff(points[at], axis=0).T) / np.diff(at)
    if not steps.any():
        return None
    step = float(np.average(steps, weights=np.diff(at)))
    return step if np.abs(steps - step).max() < step / 2 else None


def write_segy(path: Path, scan: BScan) -> None:
    """Big-endian floats. Traces carry their place on the line, and any GPS coordinates."""
    samples, traces = scan.data.shape
    picoseconds = max(round(scan.dt_ns * 1000), 1)
    if max(samples, picoseconds) > _LARGEST_FIELD:
        message = "SEG-Y holds at most 65,535 samples a trace, at most 65 ns apart."
        raise InputError(message, "export")
    spec = segyio.spec()
    spec.format, spec.samples, spec.tracecount = 5, range(samples), traces
    columns = {
        TraceField.TRACE_SEQUENCE_LINE: np.arange(1, traces + 1),
        TraceField.TRACE_SAMPLE_COUNT: samples,
        TraceField.TRACE_SAMPLE_INTERVAL: picoseconds,
        **_place_fields(scan),
    }
    rows = np.nan_to_num(np.column_stack(np.broadcast_arrays(*columns.values())))
    if np.abs(rows).max() >= 2**31 - 1:
        raise InputError("SEG-Y holds positions up to 21,000 km. Set the trace spacing.", "export")
    with segyio.create(path, spec) as file:
        file.text[0] = segyio.create_text_header(
            {
                1: _SIGNATURE,
                2: f"SAMPLE INTERVAL {scan.dt_ns:.12g} NS. THE HEADERS GIVE IT IN PICOSECONDS",
                3: f"FIRST SAMPLE AT {scan.start_ns:.12g} NS",
                4: "METRES ALONG THE LINE IN BYTES 197-200, WITH THEIR SCALAR IN 201-202",
            }
        )
        file.bin.update({BinField.Interval: picoseconds, BinField.MeasurementSystem: _METRES})
        for index, row in enumerate(np.rint(rows).astype(int).tolist()):
            file.header[index] = dict(zip(columns, row, strict=True))
        file.trace = np.ascontiguousarray(scan.data.T, np.float32)
    with path.open("r+b") as raw:  # segyio has no name for this field
        raw.seek(_EXACT_INTERVAL_AT)
        raw.write(struct.pack(">d", scan.dt_ns / 1000))


def _place_fields(scan: BScan) -> dict[int, np.ndarray | int]:
    fields: dict[int, np.ndarray | int] = {}
    per_metre = 10_000 if np.abs(scan.positions).max() < 200_000 else 100  # within 32 bits
    if scan.step_m:  # the standard has no field for the distance along a line
        fields[TraceField.ShotPoint] = scan.positions * per_metre
        fields[TraceField.ShotPointScalar] = -per_metre
    if scan.coordinates is not None:
        north, east, height = scan.coordinates.T
        return fields | {
            TraceField.CoordinateUnits: _ARC_SECONDS,
            TraceField.SourceGroupScalar: -1000,
            TraceField.SourceX: east * 3600_000,
            TraceField.SourceY: north * 3600_000,
            TraceField.ElevationScalar: -1000,
            TraceField.ReceiverGroupElevation: height * 1000,
        }
    if scan.step_m is None:
        return {}
    half = (scan.separation_m or 0) / 2
    return fields | {
        TraceField.CoordinateUnits: _METRES,
        TraceField.SourceGroupScalar: -per_metre,
        TraceField.SourceX: (scan.positions - half) * per_metre,
        TraceField.GroupX: (scan.positions + half) * per_metre,
    }
