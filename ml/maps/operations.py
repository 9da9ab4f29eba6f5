"""The maps study, as the interfaces see it."""

from collections.abc import Sequence
from pathlib import Path

from ml.core.context import Context
from ml.core.items import Item
from ml.core.operation import Example, Study
from ml.core.result import Result
from ml.maps.crosses.params import DetectParams
from ml.maps.editing.document import SHEET_KIND
from ml.maps.editing.params import ExportParams
from ml.maps.files.kinds import KINDS, POINT_KINDS, POINTS
from ml.maps.fitparams import FitParams
from ml.maps.reproduction import PAPER
from ml.maps.scanparams import PDF_KIND, SCAN_KINDS
from ml.maps.warping.params import WarpParams


def _generate_example(folder: Path) -> None:
    from ml.maps.fitting.example import generate

    generate(folder)


study = Study(
    "maps",
    "Map sheets",
    "Put a scanned cadastral sheet on the ground, and say how accurately.",
    example=Example("A synthetic cadastral sheet", _generate_example, "maps.fit"),
    reproduction=PAPER,
    preload=(
        "ml.maps.crosses.run",
        "ml.maps.fitting.run",
        "ml.maps.warping.run",
        "ml.maps.warping.start",
    ),
    kinds=(*KINDS, PDF_KIND, SHEET_KIND),
)


@study.operation("Fit control points", reads=POINT_KINDS)
def fit(inputs: Sequence[Item], params: FitParams, context: Context) -> Result:
    """Fit a transform from the sheet to the ground, report its accuracy and name any blunders."""
    from ml.maps.fitting.run import run_fit

    return run_fit(inputs, params, context)


@study.operation("Find grid crosses", reads=SCAN_KINDS)
def detect(inputs: Sequence[Item], params: DetectParams, context: Context) -> Result:
    """Find a scan's grid crosses. Given three of their coordinates, fill in all the others."""
    from ml.maps.crosses.run import run_detect

    return run_detect(inputs, params, context)


@study.operation("Make a GeoTIFF", reads=f"{SCAN_KINDS} {POINTS.name}")
def warp(inputs: Sequence[Item], params: WarpParams, context: Context) -> Result:
    """Bend a scan to its control points, into a north-up GeoTIFF that states its accuracy."""
    from ml.maps.warping.start import run_warp

    return run_warp(inputs, params, context)


@study.operation("Export parcels", reads=SHEET_KIND.name)
def export(inputs: Sequence[Item], params: ExportParams, context: Context) -> Result:
    """Put the parcels of a sheet document, as the editor downloads it, on the ground."""
    from ml.maps.editing.exports import run_export

    return run_export(inputs, params, context)
