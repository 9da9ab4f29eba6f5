"""The operations radar.process and radar.hyperbola."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from string import digits

import numpy as np

from ml.core.context import Context
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.core.result import Cell, Figure, Metric, Result, Table
from ml.formats.text import fold, listed
from ml.radar.figures import bscan_figure
from ml.radar.files.exports import WRITERS
from ml.radar.files.line import Line
from ml.radar.files.reading import describe, rescaled
from ml.radar.files.series import group_lines, read_line, reading_notes
from ml.radar.processing.hyperbola import Fit, doubts, fit_hyperbola
from ml.radar.processing.params import HyperbolaParams, LineParams, ProcessParams
from ml.radar.processing.recipe import recipe_text, steps_text
from ml.radar.processing.step_params import Background, Crop
from ml.radar.processing.steps import apply_steps, needs_empty

_FIGURES = 4
_EXPORTS = {"none": [], "segy": [".sgy"], "png": [".png"], "all": [".sgy", ".png"]}
_FIT_METRICS = {
    "depth_m": ("Depth to the centre", "m"),
    "velocity_m_per_ns": ("Velocity", "m/ns"),
    "permittivity": ("Relative permittivity", ""),
    "top_m": ("Depth of the echo", "m"),
    "position_m": ("Position", "m"),
    "time_ns": ("Time of the apex", "ns"),
    "zero_ns": ("Time zero", "ns"),
    "quality": ("Energy explained", "share"),
}


def read_as_given(files: Sequence[Item], params: LineParams, exact: bool = False) -> Line:
    """One line, with the channel and the scales that the user chose."""
    line = read_line(files, params.channel, exact=exact)
    return rescaled(line, params.step_m, params.window_ns, params.length_m, params.separation_m)


class _Survey:
    """The inputs as lines, which are read and processed one at a time, and the notes on them."""

    def __init__(self, inputs: Sequence[Item], params: LineParams, context: Context) -> None:
        self.params, self.context, self.lines = params, context, group_lines(inputs)
        self.active = params.active_steps(fitting=isinstance(params, HyperbolaParams))
        self.empty = read_as_given([params.empty], params) if params.empty else None
        self.simulated = False
        self._noted: dict[str, list[str]] = {}
        if self.empty and not any(map(needs_empty, self.active)):
            message = "No step uses the empty scan. Add background(kind=empty) to the steps."
            raise InputError(message, "empty")

    def processed(self) -> Iterator[tuple[Item, Line]]:
        for done, files in enumerate(self.lines):
            name, channel = files[0].name, self.params.channel
            self.context.progress(done / len(self.lines), f"Processing {name}")
            line = read_as_given(files, self.params, exact=not self.active)
            self.simulated |= line.simulated
            for note in reading_notes(files, line, channel):
                self.note(name, note)
            with naming(name):
                line = apply_steps(line, self.active, self.empty, self.context.threads)
            for note in line.notes:
                self.note(name, note)
            yield files[0], line

    def note(self, name: str, text: str) -> None:
        self._noted.setdefault(text, []).append(name)

    @property
    def notes(self) -> list[str]:
        return [f"{listed(names)}: {text}" for text, names in self._noted.items()]


def _stems(lines: Sequence[Sequence[Item]]) -> dict[str, str]:
    """By each line's first file, a name for its outputs that no other has in any letter case."""
    if len(lines) == 1:
        return {lines[0][0].name: "bscan"}
    stems, taken = {}, set()
    for first, *others in lines:
        stem, _, suffix = first.name.rpartition(".")
        stem = f"{stem.rstrip(digits)}_series" if others else stem
        choices = chain([stem, f"{stem}_{suffix.lower()}"], (f"{stem}_{n}" for n in count(2)))
        stems[first.name] = next(choice for choice in choices if fold(choice) not in taken)
        taken.add(fold(stems[first.name]))
    return stems


def process(inputs: Sequence[Item], params: ProcessParams, context: Context) -> Result:
    survey = _Survey(inputs, params, context)
    stems = _stems(survey.lines)
    columns = [c for c in dict.fromkeys(c for item in inputs for c in item.columns) if c != "file"]
    figures: list[Figure] = []
    rows: list[list[Cell]] = []
    labels: list[list[Cell]] = []
    total = 0
    for item, line in survey.processed():
        stem, (samples, traces) = stems[item.name], line.data.shape
        (context.out / stem).parent.mkdir(parents=True, exist_ok=True)
        with naming(item.name):
            for suffix in (".out", *_EXPORTS[params.export]):
                WRITERS[suffix](context.out / f"{stem}{suffix}", line)
        if len(figures) < _FIGURES:
            figures.append(bscan_figure(item.name, line))
        facts = [traces, samples, line.dt_ns, line.step_m, steps_text(line.steps)]
        rows.append([item.name, f"{stem}.out", *facts])
        labels.append([f"{stem}.out", *(item.columns.get(column, "") for column in columns)])
        total += traces
    (context.out / "steps.recipe").write_text(recipe_text(params.recipe_steps()), encoding="utf-8")

    heads = ["file", "output", "traces", "samples", "dt_ns", "step_m", "steps"]
    tables = [Table("lines", "Each line, and the settings that it was given", heads, rows)]
    metrics = {"traces": Metric(total, "Traces"), "lines": Metric(len(rows), "Lines")}
    if len(rows) == 1:
        metrics["samples"] = Metric(samples, "Samples a trace")
        metrics["dt_ns"] = Metric(line.dt_ns, "Sample interval", "ns")
    if columns:
        tables.append(Table("labels", "The outputs' labels", ["file", *columns], labels))
    names = ", ".join(step.step for step in survey.active)
    summary = _processed(names, len(rows), item.name, describe(line))
    return Result(
        summary, metrics, survey.notes, figures, tables=tables, synthetic=survey.simulated
    )


def _processed(steps: str, lines: int, name: str, size: str) -> str:
    if lines > 1 and steps:
        return f"Applied {steps} to {lines:,} lines."
    if lines > 1:
        return f"Converted {lines:,} lines, with no processing."
    if steps:
        return f"Applied {steps} to {name}, which has {size}."
    return f"Converted {name}, which has {size}, with no processing."


def hyperbola(inputs: Sequence[Item], params: HyperbolaParams, context: Context) -> Result:
    survey = _Survey(inputs, params, context)
    fits: dict[str, Fit] = {}
    figures: list[Figure] = []
    for item, line in survey.processed():
        try:
            with naming(item.name):
                fit = fit_hyperbola(
                    line,
                    params.position_m,
                    params.time_ns,
                    params.radius_m,
                    params.velocity_m_per_ns,
                )
        except InputError as error:
            if len(survey.lines) == 1 or error.field in ("step_m", "window_ns"):
                raise
            survey.note(item.name, str(error.__cause__))
            continue
        fits[item.name] = fit
        for doubt in doubts(line, fit):
            survey.note(item.name, doubt)
        if len(figures) < _FIGURES:
            figures.append(_fit_figure(item.name, line, fit))
    if not fits:
        raise InputError(f"No hyperbola was found in any of the {len(survey.lines):,} lines.")

    name, best = max(fits.items(), key=lambda pair: pair[1].quality or 0)
    summary = (
        f"In {name} an object lies {best.depth_m:.3g} m deep, {best.position_m:.2f} m along the "
        f"line, in soil of velocity {best.velocity_m_per_ns:.3g} m/ns "
        f"(permittivity {best.permittivity:.3g})."
    )
    if len(survey.lines) > 1:
        summary += f" That is the best of {len(fits):,} fits in {len(survey.lines):,} lines."
    rows = [[name, *(getattr(fit, key) for key in _FIT_METRICS)] for name, fit in fits.items()]
    return Result(
        summary,
        {
            key: Metric(getattr(best, key), *shown)
            for key, shown in _FIT_METRICS.items()
            if getattr(best, key) is not None
        },
        survey.notes,
        figures,
        tables=[Table("hyperbolas", "Each line's hyperbola", ["file", *_FIT_METRICS], rows)],
        synthetic=survey.simulated,
    )


def _fit_figure(title: str, line: Line, fit: Fit) -> Figure:
    """The stretch about the curve, less its mean trace, which would hide a weak echo."""
    reach = 2 * (fit.curve_m[-1] - fit.position_m)
    crop = Crop(from_m=fit.position_m - reach, to_m=fit.position_m + reach)
    shown = apply_steps(line, [crop, Background()])
    figure = bscan_figure(title, shown)
    x, y = np.array([fit.curve_m, fit.curve_ns])
    inside = (x >= shown.start_m) & (x <= shown.positions[-1])
    curve = {"type": "scatter", "mode": "lines", "x": x[inside].tolist(), "y": y[inside].tolist()}
    return replace(
        figure, data=[*figure.data, curve | {"name": "Fit", "line": {"color": "#e69f00"}}]
    )
