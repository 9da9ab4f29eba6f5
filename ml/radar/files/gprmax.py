"""The HDF5 files of gprMax 3 and 4, and Mercek's own, which add attributes to that layout."""

from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.radar.files.line import Line, check_channel, check_size

# The fields of a `Line` that Mercek's files keep as attributes, where they are known.
KEPT: dict[str, Any] = {
    "dt_ns": float,
    "step_m": float,
    "start_ns": float,
    "start_m": float,
    "antenna_mhz": float,
    "separation_m": float,
    "period_ns": float,
    "direct_ns": float,
    "simulated": bool,
    "timed": bool,
    "zeroed": bool,
    "migrated": bool,
}
_COMPONENTS = (("Ez", "Ex", "Ey"), ("Hz", "Hx", "Hy"), ("Iz", "Ix", "Iy"))
_BEST_COMPRESSION = 1100  # of deflate


class _Elsewhere(Exception):
    """The path of a member that is a link, or whose values lie in other files."""


def _member(group: Any, path: str) -> Any:
    """What is stored in the file at `path`, or None. HDF5 would follow links to other files."""
    for name in path.split("/"):
        link = group.get(name, getlink=True) if isinstance(group, h5py.Group) else None
        if link is None:
            return None
        if not isinstance(link, h5py.HardLink):
            raise _Elsewhere(path)
        group = group[name]
    if isinstance(group, h5py.Dataset) and (group.external or group.is_virtual):
        raise _Elsewhere(path)
    return group


def _values(dataset: Any, most: int) -> np.ndarray:
    """A header may claim any size, and HDF5 would fill what is not stored with zeros."""
    stored = dataset.id.get_storage_size()
    if dataset.dtype.kind not in "fiu" or dataset.size > most:
        raise ValueError(f"{dataset.name} is too large, or is not numbers")
    if dataset.nbytes > stored * _BEST_COMPRESSION:
        raise ValueError(f"{dataset.name} was not written to its end")
    return dataset[()]


def _numbers(member: Any, *names: str) -> np.ndarray | None:
    """The first of these attributes that holds numbers."""
    for name in names if member is not None else ():
        if name in member.attrs and member.attrs.get_id(name).dtype.kind in "fiub":
            return np.ravel(member.attrs[name]).astype(float)
    return None


def _components(file: h5py.File, receiver: str) -> dict[str, Any]:
    """The receiver's electric components, or failing those its magnetic ones or its currents."""
    for names in _COMPONENTS:
        members = {name: _member(file, f"rxs/{receiver}/{name}") for name in names}
        if found := {k: v for k, v in members.items() if isinstance(v, h5py.Dataset)}:
            return found
    return {}


def is_one_trace(item: Item) -> bool:
    path = item.path  # a failure to fetch it says nothing about the file
    try:
        with h5py.File(path, "r", locking=False) as file:
            return any(dataset.ndim == 1 for dataset in _components(file, "rx1").values())
    except Exception:  # reading it will say what is wrong
        return False


def read_gprmax(item: Item, channel: int) -> Line:
    """Each receiver is a channel. Of its components, the strongest is read."""
    if not h5py.is_hdf5(item.path):
        raise InputError(f"{item.name} is not a gprMax output file: it is not HDF5.")
    with h5py.File(item.path, "r", locking=False) as file:
        try:
            return _read(file, item.name, channel)
        except _Elsewhere as error:
            raise InputError(
                f"{item.name} keeps {error} behind a link or in other files, which are never "
                "opened. Save the data in the file itself."
            ) from error


def _read(file: h5py.File, name: str, channel: int) -> Line:
    receivers, dt = _member(file, "rxs"), _numbers(file, "dt")
    if not isinstance(receivers, h5py.Group) or len(receivers) == 0 or dt is None:
        raise InputError(f"{name} is not a gprMax output file: it has no receivers or no dt.")
    check_channel(name, channel, len(receivers))
    receiver = f"rx{channel + 1}"
    fields = {}
    for component, dataset in _components(file, receiver).items():
        samples, traces = (*dataset.shape, 1)[:2]
        check_size(name, samples, traces)
        fields[component] = _values(dataset, limits.RADAR_VALUES).reshape(samples, traces)
    if not fields:
        raise InputError(f"{name} has no field, such as Ez, in its receiver {receiver}.")
    strongest = max(fields, key=lambda k: np.ptp(fields[k]) if len(fields) > 1 else 0)
    notes = (f"The component {strongest} was read.",) * (strongest != "Ez")
    line = Line(
        fields[strongest], float(dt[0]) * 1e9, simulated=True, notes=notes, channels=len(receivers)
    )
    line = _placed(line, file, receiver)
    # A model's own attributes describe its first receiver.
    return _restored(line, file) if channel == 0 and "start_ns" in file.attrs else line


def _restored(line: Line, file: h5py.File) -> Line:
    stored = {name: _numbers(file, name) for name in KEPT}
    known = {name: KEPT[name](v[0]) for name, v in stored.items() if v is not None}
    if not (np.abs(list(known.values())) < limits.COORDINATE).all():
        raise ValueError("an attribute is not a number, or is absurdly large")
    if known.get("period_ns", 1) <= 0:
        raise ValueError("the period of its pulse is not positive")
    if (notes := _numbers(file, "notes")) is not None:
        text = notes.astype(np.uint8).tobytes().decode()
        known["notes"] = tuple(text.splitlines())
    if (coordinates := _member(file, "coordinates")) is not None:
        traces = line.data.shape[1]
        known["coordinates"] = _values(coordinates, 3 * traces).reshape(traces, 3)
    return replace(line, **known)


def _track(file: h5py.File, antenna: str, steps: str) -> np.ndarray | None:
    """Where an antenna is at the first trace and at the second: (2, 3) in metres."""
    listed = _member(file, f"trace_metadata/{antenna}/Position")
    if listed is not None and len(listed) > 1:
        return _values(listed, 3 * limits.RADAR_TRACES)[:2].astype(float)
    first = _numbers(_member(file, antenna), "Position")
    if first is None and listed is not None:
        first = _values(listed, 3)[0]
    return None if first is None else np.array([first, first + _step(file, steps)])


def _step(file: h5py.File, steps: str) -> np.ndarray:
    cells, size = _numbers(file, steps), _numbers(file, "dx_dy_dz", "dx, dy, dz")
    return np.zeros(3) if cells is None or size is None else cells * size


def _placed(line: Line, file: h5py.File, receiver: str) -> Line:
    """gprMax 3's merged files say nothing about where their antennas were."""
    rx, source = _track(file, f"rxs/{receiver}", "rxsteps"), _track(file, "srcs/src1", "srcsteps")
    if rx is None:
        return replace(line, step_m=_length(_step(file, "rxsteps")) or None)
    middle = rx if source is None else (rx + source) / 2
    move = middle[1] - middle[0]
    step_m = _length(move)
    # Positions grow from trace to trace, so a line that runs against its axis has negative ones.
    start_m = round(float(middle[0] @ (move / step_m if step_m else (1, 0, 0))), 12)
    separation_m = None if source is None else _length(rx[0] - source[0])
    return replace(line, step_m=step_m or None, start_m=start_m, separation_m=separation_m)


def _length(vector: np.ndarray) -> float:
    return round(float(np.linalg.norm(vector)), 12)
