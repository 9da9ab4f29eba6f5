"""radar.generate: a folder of simulated scans, with their labels."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from ml.core.context import Context
from ml.core.items import Item
from ml.core.result import Figure, Metric, Result, Table
from ml.formats.text import counted
from ml.radar.figures import bscan_figure
from ml.radar.files.reading import read_scan
from ml.radar.generation.params import GenerateParams
from ml.radar.generation.scans import Labels, labelled_scan
from ml.radar.generation.settings import settings_from
from ml.radar.simulation.output import write_merged


def generate(params: GenerateParams, context: Context) -> Result:
    settings = settings_from(params)
    count = params.count or settings.count

    def write(index: int, folder: Path) -> tuple[Labels, str]:
        made, path = labelled_scan(settings, params.seed, index), folder / _name(index)
        path.parent.mkdir(exist_ok=True)
        write_merged(path, made.scan, f"Generated with the {params.preset} preset")
        return made.labels, made.solver

    answers = context.spread(write, count, "Simulated {done:,} of {count:,} scans")
    labelled = {_name(index): Labels(*cells) for index, (cells, _) in enumerate(answers)}
    solvers = Counter(solver for _, solver in answers)
    figures: dict[str, Figure] = {}
    for file, labels in labelled.items():
        if labels.object not in figures:
            figures[labels.object] = _example(context.out, file, labels)

    rows = [(file, *labels) for file, labels in labelled.items()]
    targets = sum(labels.target == "target" for labels in labelled.values())
    return Result(
        f"Simulated {counted(count, 'scan')}, {targets:,} with a {settings.target} wire "
        "as the target; labels.csv says what lies in each.",
        {"scans": Metric(count, "Scans"), "targets": Metric(targets, "Scans with a target")},
        notes=["Solvers: " + ", ".join(f"{name} ({n})" for name, n in solvers.items()) + "."],
        figures=list(figures.values()),
        tables=[Table("labels", "What lies in each scan", ("file", *Labels._fields), rows)],
        synthetic=True,
    )


def _name(index: int) -> str:
    return f"scans/scan-{index:05}.out"


def _example(out: Path, file: str, labels: Labels) -> Figure:
    """The direct wave would hide the echo, so the mean trace is taken out."""
    what = "no labelled object"
    if labels.object != "none":
        what = f"{labels.object} at {labels.x_m:g} m, {labels.depth_m:g} m deep,"
    scan = read_scan(Item.from_path(out / file))
    echoes = replace(scan, data=scan.data - scan.data.mean(1, keepdims=True))
    return bscan_figure(f"{file} less its mean trace: {what} in {labels.soil} soil", echoes)
