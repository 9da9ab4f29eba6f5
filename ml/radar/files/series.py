"""gprMax writes a file for each trace: scene1.out, scene2.out and so on. They make one line."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ml.core.errors import InputError
from ml.core.items import Item
from ml.radar.files.gprmax import is_one_trace
from ml.radar.files.line import Line, check_size
from ml.radar.files.reading import read_scan

_NUMBERED = re.compile(r"(.*?)([0-9]+)(\.(?:out|h5|hdf5))", re.I)


def group_lines(items: Sequence[Item]) -> list[list[Item]]:
    """The files of each line: most have one, and a series has its traces in numeric order."""
    lines: dict[tuple[str, ...], list[tuple[int, Item]]] = defaultdict(list)
    for item in items:
        if (parts := _NUMBERED.fullmatch(item.name)) and is_one_trace(item):
            lines[parts[1], parts[3].lower()].append((int(parts[2]), item))
        else:
            lines[item.name,].append((0, item))
    return [[item for _, item in sorted(line, key=lambda pair: pair[0])] for line in lines.values()]


def read_line(files: Sequence[Item], channel: int = 0, exact: bool = False) -> Line:
    """One of the lines from `group_lines`."""
    first = read_scan(files[0], channel, exact)
    if len(files) == 1:
        return first
    check_size(files[0].name, len(first.data), len(files))
    traces = [first, *(read_scan(item, channel, exact) for item in files[1:])]
    moves = np.diff([trace.start_m for trace in traces])
    step_m = first.step_m or round(float(moves[np.abs(moves).argmin()]), 12)
    for before, item, trace, move in zip(files, files[1:], traces[1:], moves, strict=False):
        if (trace.data.shape, trace.dt_ns) != (first.data.shape, first.dt_ns):
            fault = "their time steps differ"
        elif moves.any() and not np.isclose(move, step_m, rtol=0.01):
            fault = f"they are {move:g} m apart, and the step is {step_m:g} m"
        elif not moves.any() and _number(item) != _number(before) + 1:
            fault = "their numbers are not consecutive"
        else:
            continue
        raise InputError(
            f"{item.name} is not the trace after {before.name}: {fault}. Add the missing files, "
            "or give each model's traces a folder of their own."
        )
    data = np.hstack([trace.data for trace in traces])
    return replace(first, data=data, step_m=abs(step_m) or None)


def reading_notes(files: Sequence[Item], line: Line, channel: int) -> list[str]:
    """What `read_line` joined or passed over."""
    joined = f"It was joined with the next {len(files) - 1:,} files of its series."
    chosen = f"Of {line.channels} channels, only channel {channel} was read."
    return [joined] * (len(files) > 1) + [chosen] * (line.channels > 1)


def _number(item: Item) -> int:
    return int(re.findall("[0-9]+", item.name.rpartition(".")[0])[-1])
