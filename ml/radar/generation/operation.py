"""radar.generate: a folder of simulated scans, with their labels."""

from collections import Counter
from dataclasses import replace

from ml.core.context import Context
from ml.core.result import Figure, Metric, Result, Table
from ml.formats.text import counted
from ml.learning.threads import in_threads
from ml.radar.figures import bscan_figure
from ml.radar.generation.params import GenerateParams
from ml.radar.generation.scans import Labels, labelled_scan
from ml.radar.generation.settings import settings_from
from ml.radar.scan import BScan
from ml.radar.simulation.output import write_merged


def generate(params: GenerateParams, context: Context) -> Result:
    settings = settings_from(params)
    count = params.count or settings.count
    (context.out / "scans").mkdir(exist_ok=True)
    shown = len(settings.soils) * len(settings.objects)  # these hold every kind of object

    def write(index: int) -> tuple[str, Labels, str, BScan | None]:
        made, file = labelled_scan(settings, params.seed, index), f"scans/scan-{index:05}.out"
        write_merged(context.out / file, made.scan, f"Generated with the {params.preset} preset")
        return file, made.labels, made.solver, made.scan if index < shown else None

    rows, figures = [], {}
    solvers: Counter[str] = Counter()
    context.progress(0, f"Simulating {count:,} scans")
    for file, labels, solver, scan in in_threads(write, range(count), context.threads):
        rows.append((file, *labels))
        solvers[solver] += 1
        if scan and labels.object not in figures:
            figures[labels.object] = _example(file, labels, scan)
        context.progress(len(rows) / count, f"Simulated {len(rows):,} of {count:,} scans")

    targets = sum(row[1] == "target" for row in rows)
    return Result(
        f"Simulated {counted(count, 'scan')}, {targets:,} with a {settings.target} wire "
        "as the target; labels.csv says what lies in each.",
        {"scans": Metric(count, "Scans"), "targets": Metric(targets, "Scans with a target")},
        notes=["Solvers: " + ", ".join(f"{name} for {n:,}" for name, n in solvers.items()) + "."],
        figures=list(figures.values()),
        tables=[Table("labels", "What lies in each scan", ("file", *Labels._fields), rows)],
        synthetic=True,
    )


def _example(file: str, labels: Labels, scan: BScan) -> Figure:
    """The direct wave would hide the echo, so the mean trace is taken out."""
    what = "no labelled object"
    if labels.object != "none":
        what = f"{labels.object} at {labels.x_m:g} m, {labels.depth_m:g} m deep,"
    echoes = replace(scan, data=scan.data - scan.data.mean(1, keepdims=True))
    return bscan_figure(f"{file} less its mean trace: {what} in {labels.soil} soil", echoes)
