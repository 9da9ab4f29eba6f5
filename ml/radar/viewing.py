"""What the radargram viewer and the scene editor ask for, again and again, in one process."""

import base64
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ml.core.context import usable_cores
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.limits import EDITOR_SIMULATION_SECONDS, MB
from ml.radar.figures import CLIP_PERCENTILE, greys, levels, thinned
from ml.radar.files.line import Line
from ml.radar.files.series import group_lines
from ml.radar.processing.hyperbola import doubts, fit_hyperbola
from ml.radar.processing.operation import read_as_given
from ml.radar.processing.params import LineParams
from ml.radar.processing.recipe import steps_text
from ml.radar.processing.step_params import TimeZero
from ml.radar.processing.steps import apply_step
from ml.radar.scan import BScan
from ml.radar.simulation import fdtd
from ml.radar.simulation.grid import build_grid
from ml.radar.simulation.scene import Scene
from ml.radar.simulation.solve import simulate_grid

ROWS = 600
REMEMBERED_BYTES = 700 * MB
LIVE_SECONDS = EDITOR_SIMULATION_SECONDS

# A line's file, and then any others that may be traces of the same series.
Files = Sequence[Item]
Span = tuple[float, float] | None


class Stage(NamedTuple):
    """A line after some steps, and where its file began before a crop or a new time zero."""

    line: Line
    file_start: tuple[float, float]  # position, ns

    @property
    def file_origin(self) -> tuple[float, float]:
        """Where the file's first trace and first sample lie on the line's axes."""
        zero_ns = sum(step.at_ns or 0 for step in self.line.steps if isinstance(step, TimeZero))
        return self.file_start[0], self.file_start[1] - zero_ns


# Each line after each of its steps, oldest first: changing a step then repeats only the later ones.
_stages: dict[Hashable, Stage] = {}


def processed(files: Files, params: LineParams, fitting: bool = False) -> Stage:
    active = params.active_steps(fitting)
    reading = params.model_copy(update={"steps": "", "recipe": None})
    source = (*files, *files[0].sides.values(), reading)
    done = next((n for n in range(len(active), 0, -1) if (source, active[:n]) in _stages), 0)
    stage = _stages.get((source, active[:done])) or _read(files, params)
    _remember((source, active[:done]), stage)
    empty = read_as_given([params.empty], params) if params.empty and done < len(active) else None
    for count in range(done + 1, len(active) + 1):
        line = apply_step(stage.line, active[count - 1], empty, usable_cores())
        stage = stage._replace(line=line)
        _remember((source, active[:count]), stage)
    return stage


def _read(files: Files, params: LineParams) -> Stage:
    line = read_as_given(next(one for one in group_lines(files) if files[0] in one), params)
    return Stage(line, (line.start_m, line.start_ns))


def _remember(key: Hashable, stage: Stage) -> None:
    _stages.pop(key, None)
    room = REMEMBERED_BYTES - stage.line.data.nbytes
    while _stages and sum(kept.line.data.nbytes for kept in _stages.values()) > room:
        del _stages[next(iter(_stages))]
    _stages[key] = stage


def _within(axis: np.ndarray, span: Span) -> slice:
    """With a margin of one, and never empty."""
    first, end = (0, len(axis)) if span is None else np.searchsorted(axis, sorted(span))
    return slice(max(int(first) - 1, 0), int(end) + 1)


def window(
    scan: BScan,
    positions: Span = None,
    times_ns: Span = None,
    columns: int = 1000,
    contrast: float = CLIP_PERCENTILE,
) -> dict[str, Any]:
    """Part of a scan as at most ROWS × `columns` grey levels, with its axes."""
    x, t, step = scan.positions, scan.times_ns, scan.step_m or 1
    across, down = _within(x, positions), _within(t, times_ns)
    data, samples, traces = thinned(scan.data[down, across], (ROWS, columns))
    return {
        "greys": base64.b64encode(greys(data, *levels(data, contrast)).tobytes()).decode(),
        "rows": data.shape[0],
        "columns": data.shape[1],
        "first_position": float(x[across.start]) + step * (traces - 1) / 2,
        "position_step": step * traces,
        "first_time_ns": float(t[down.start]) + scan.dt_ns * (samples - 1) / 2,
        "time_step_ns": scan.dt_ns * samples,
        "positions": [float(x[0]) - step / 2, float(x[-1]) + step / 2],
        "times_ns": [float(t[0]), float(t[-1])],
        "unit": "m" if scan.step_m else "trace",
        "notes": list(scan.notes),
    }


def view(files: Files, params: LineParams, **asked: Any) -> dict[str, Any]:
    stage = processed(files, params)
    line = stage.line
    applied = [f"Applied: {steps_text(line.steps)}."] if line.steps else []
    position, time_ns = stage.file_origin
    axes = {"position": position, "step": line.step_m or 1, "time_ns": time_ns, "dt_ns": line.dt_ns}
    return window(replace(line, notes=(*line.notes, *applied)), **asked) | {"file_axes": axes}


def _nearest(line: Line, position: float) -> int:
    return int(np.abs(line.positions - position).argmin())


def trace(files: Files, params: LineParams, position: float | None) -> dict[str, Any]:
    """The nearest trace, or the middle one, and its amplitude spectrum with a peak of 1."""
    line = processed(files, params).line
    index = line.data.shape[1] // 2 if position is None else _nearest(line, position)
    samples = line.data[:, index].astype(float)
    length = max(4096, len(samples))
    spectrum = np.abs(np.fft.rfft(samples - samples.mean(), length))
    spectrum /= spectrum.max() or 1
    # A simulation is sampled far above its pulse, which would otherwise be a sliver at the left.
    shown = slice(2 * int(np.searchsorted(np.cumsum(spectrum**2), 0.995 * spectrum @ spectrum)) + 2)
    return {
        "number": index + 1,
        "position": float(line.positions[index]),
        "times_ns": line.times_ns.round(6).tolist(),
        "amplitudes": samples.tolist(),
        "frequencies_mhz": (1000 * np.fft.rfftfreq(length, line.dt_ns))[shown].round(3).tolist(),
        "spectrum": spectrum[shown].round(4).tolist(),
    }


def hyperbola(files: Files, params: LineParams, **apex: Any) -> dict[str, Any]:
    line = processed(files, params, fitting=True).line
    fit = fit_hyperbola(line, **apex)
    sentences = [
        f"Depth {fit.depth_m:.3g} m, velocity {fit.velocity_m_per_ns:.3g} m/ns, "
        f"permittivity {fit.permittivity:.3g}.",
        "Change the velocity until the curve follows the echo."
        if fit.quality is None
        else f"The curve explains {fit.quality:.0%} of the energy along it.",
    ]
    return vars(fit) | {"summary": " ".join([*sentences, *doubts(line, fit)])}


def pick(files: Files, params: LineParams, fit: bool, **apex: Any) -> dict[str, Any]:
    """What is known of a place on the line; with `fit`, of the hyperbola's apex near it."""
    stage = processed(files, params, fit)
    line, position, time_ns = stage.line, apex["position"], apex["time_ns"]
    facts: dict[str, Any] = {"unit": "m" if line.step_m else "trace", "channel": params.channel}
    if fit or apex["velocity_m_per_ns"]:
        found = fit_hyperbola(line, **apex)
        position, time_ns = found.position_m, found.time_ns
        facts |= {name: round(getattr(found, name), 5) for name in ("depth_m", "velocity_m_per_ns")}
    index = _nearest(line, position)
    if abs(line.positions[index] - position) > (line.step_m or 1):
        raise InputError(f"The position {position:g} is not on {files[0].name}.", "position")
    if np.abs(line.times_ns - time_ns).min() > line.dt_ns:
        raise InputError(f"The time {time_ns:g} ns is not on {files[0].name}.", "time_ns")
    if line.coordinates is not None:
        place = zip(("latitude", "longitude", "height_m"), line.coordinates[index], strict=True)
        facts |= {name: float(value) for name, value in place if np.isfinite(value)}
    first_position, first_time_ns = stage.file_origin
    return facts | {
        "position": position,
        "time_ns": time_ns if line.timed else None,
        "trace": round((position - first_position) / (line.step_m or 1), 3),
        "sample": round((time_ns - first_time_ns) / line.dt_ns, 3),
    }


def scene_view(scene: Scene, traces: int, without_direct_wave: bool) -> dict[str, Any]:
    shown = scene.receivers[0].model_copy(update={"outputs": ("Ez",)})  # which allows faster ways
    grid = build_grid(scene.model_copy(update={"receivers": (shown,)}), traces)
    if fdtd.estimated_seconds(grid) > LIVE_SECONDS * usable_cores():
        raise InputError("This is too large to follow live. Show fewer traces, or run it.")
    simulation = simulate_grid(grid, threads=usable_cores())
    scan = simulation.scan
    if without_direct_wave and scan.data.shape[1] > 2:
        scan = replace(scan, data=scan.data - np.median(scan.data, axis=1, keepdims=True))
    return window(replace(scan, notes=(f"Solver: {simulation.solver}.", *simulation.notes)))
