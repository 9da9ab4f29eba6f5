"""Any radar file, as a scan."""

import io
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.images import THUMBNAIL_PX, read_image
from ml.formats.kinds import kind_of, suffix_of
from ml.formats.rasters import stated_size, white_level
from ml.formats.text import counted, rounded
from ml.radar.figures import greys, levels, thinned
from ml.radar.files.gprmax import read_gprmax
from ml.radar.files.instruments import read_dt1, read_dzt, read_mala
from ml.radar.files.line import UNTIMED, Line, as_line, check_channel, check_size
from ml.radar.files.segy import read_segy
from ml.radar.scan import BScan

# Each gives the samples in their stored type and order.
READERS: dict[str, Callable[[Item, int], Line]] = {
    ".out": read_gprmax,
    ".h5": read_gprmax,
    ".hdf5": read_gprmax,
    ".dzt": read_dzt,
    ".rd3": read_mala,
    ".rd7": read_mala,
    ".dt1": read_dt1,
    ".sgy": read_segy,
    ".segy": read_segy,
}
_DT_NS = (1e-6, 1e6)
_STEP_M = (1e-6, 1e4)
_FARTHEST = (90, 360, 1e6)  # latitude°, longitude°, height in metres
_COPIED_TRACES = 256
_FAINTEST_ECHO = 1e-4  # of the direct wave; below it, traces differ by rounding alone
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read_scan(item: Item, channel: int = 0, exact: bool = False) -> Line:
    """The line in float32, which keeps 24 bits of a sample.

    With `exact`, samples that float32 would round come as float64.
    """
    reader = _read_picture if kind_of(item.name) == "image" else READERS.get(suffix_of(item.name))
    if reader is None:
        raise InputError(f"{item.name} is not a radar file ({' '.join(READERS)}) or a picture.")
    try:
        with np.errstate(all="ignore"):
            line = reader(item, channel)
            return _checked(replace(line, data=_floats(line.data, exact)), item.name)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # on damaged bytes, h5py and segyio raise errors of every kind
        cause = str(error).partition("\n")[0][:100] or type(error).__name__
        message = f"{item.name} is damaged or cut short ({cause}). Copy it again from its source."
        raise InputError(message) from error


def _read_picture(item: Item, channel: int) -> Line:
    check_channel(item.name, channel, 1)
    width, height = stated_size(item)
    check_size(item.name, max(height, 2), width)  # too few rows may yet be turned into columns
    pixels = read_image(item).pixels
    check_size(item.name, *pixels.shape[:2])
    grey = (pixels @ _LUMA if pixels.ndim == 3 else pixels) * np.float32(255 / white_level(pixels))
    return Line(grey - np.median(grey), 1.0, timed=False, notes=(UNTIMED,))


def _floats(stored: np.ndarray, exact: bool) -> np.ndarray:
    data = np.empty(stored.shape, np.float32)
    for first in range(0, stored.shape[1], _COPIED_TRACES):  # a transpose that stays in the cache
        data[:, first : first + _COPIED_TRACES] = stored[:, first : first + _COPIED_TRACES]
    if exact and not np.can_cast(stored.dtype, np.float32) and not np.array_equal(data, stored):
        return np.ascontiguousarray(stored, np.float64)
    return data


def _checked(line: Line, name: str) -> Line:
    if not _DT_NS[0] <= line.dt_ns <= _DT_NS[1]:
        raise InputError(
            f"{name} gives {line.dt_ns:g} ns between samples, which cannot be right. "
            "Its header is damaged: copy or export it again."
        )
    if not (line.data.min() > -limits.RADAR_AMPLITUDE and line.data.max() < limits.RADAR_AMPLITUDE):
        trace = np.argmin((np.abs(line.data) < limits.RADAR_AMPLITUDE).all(axis=0))
        raise InputError(
            f"{name} has samples that are not numbers, or are absurdly large, from trace "
            f"{trace + 1:,}. It is damaged, or its simulation was unstable."
        )
    spaced = _STEP_M[0] <= (line.step_m or 0) <= _STEP_M[1]
    return replace(
        line,
        step_m=line.step_m if spaced else None,
        start_m=line.start_m if abs(line.start_m) < limits.COORDINATE else 0.0,
        coordinates=None if line.coordinates is None else _on_earth(line.coordinates),
        antenna_mhz=line.antenna_mhz if 0 < (line.antenna_mhz or 0) < math.inf else None,
        separation_m=line.separation_m if 0 <= (line.separation_m or 0) < _STEP_M[1] else None,
    )


def _on_earth(coordinates: np.ndarray) -> np.ndarray:
    """A trace whose latitude, longitude or height is impossible has none."""
    return np.where((np.abs(coordinates) > _FARTHEST).any(axis=1)[:, None], np.nan, coordinates)


def rescaled(
    scan: BScan,
    step_m: float | None = None,
    window_ns: float | None = None,
    length_m: float | None = None,
    separation_m: float | None = None,
) -> Line:
    """The scan with the scales that the user gives in place of its file's."""
    line, (samples, traces) = as_line(scan), scan.data.shape
    if length_m:
        step_m = length_m / max(traces - 1, 1)
    if step_m:
        line = replace(line, step_m=step_m, start_m=line.start_m if line.step_m else 0.0)
    if window_ns:
        stretch = window_ns / samples / line.dt_ns
        line = replace(
            line,
            dt_ns=window_ns / samples,
            start_ns=line.start_ns * stretch,
            period_ns=line.period_ns and line.period_ns * stretch,
            direct_ns=line.direct_ns and line.direct_ns * stretch,
            timed=True,
            notes=tuple(note for note in line.notes if note != UNTIMED),
        )
    return line if separation_m is None else replace(line, separation_m=separation_m)


def describe(scan: BScan) -> str:
    samples, traces = scan.data.shape
    return f"{counted(traces, 'trace')} × {samples:,} samples" + (
        f", {rounded(samples * scan.dt_ns)} ns" if as_line(scan).timed else ""
    )


def inspect_scan(item: Item) -> tuple[dict[str, Any], bytes]:
    """Check the whole file, and give its facts and a JPEG thumbnail."""
    line = read_scan(item)
    samples, traces = line.data.shape
    info = {
        "summary": describe(line),
        "traces": traces,
        "samples": samples,
        "channels": line.channels,
        "simulated": line.simulated,
        "dt_ns": line.dt_ns,
        "step_m": line.step_m,
        "antenna_mhz": line.antenna_mhz,
        "gps": line.coordinates is not None,
        "notes": list(line.notes),
    }
    return info, _thumbnail(line)


def _thumbnail(line: Line) -> bytes:
    """What all traces share, the direct wave above all, is dimmed so that the echoes show."""
    size = (THUMBNAIL_PX, THUMBNAIL_PX * 3 // 4)
    small = thinned(line.data, (2 * size[1], 2 * size[0]))[0]
    shared = np.median(small, axis=1, keepdims=True)
    echoes, shared = small - shared, shared - np.median(shared)
    reach, peak = levels(echoes)[1], np.abs(shared).max()
    if small.shape[1] > 2 and echoes.any() and _FAINTEST_ECHO * peak < reach < peak:
        small = echoes + shared * (reach / peak)
    thumbnail = io.BytesIO()
    Image.fromarray(greys(small, *levels(small))).resize(size).save(thumbnail, "JPEG", quality=85)
    return thumbnail.getvalue()
