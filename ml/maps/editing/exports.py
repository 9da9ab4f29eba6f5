"""Files into and out of a sheet, for the editor and for maps.export alike."""

import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.core.result import Metric, Result
from ml.formats.text import counted, listed
from ml.maps.editing.document import SheetDocument, parse_document, read_document
from ml.maps.editing.fits import control_points, fitted
from ml.maps.editing.params import ExportParams
from ml.maps.files.reading import read_points
from ml.maps.files.writing import write_points
from ml.maps.fitting import Assessment
from ml.maps.fitting.coordinates import beyond_hull
from ml.maps.parcels import Parcel, export
from ml.maps.points import ControlPoints

HULL_FIELD = "beyond_hull"


def imported_points(item: Item) -> dict[str, Any]:
    read = read_points(item)
    if read.y_down is False:
        raise InputError(
            f"{item.name} is in a digitiser's or a drawing's units, and not in a scan's pixels. "
            "Fit it with maps.fit instead."
        )
    names, notes = [name[: limits.SHEET_NAME_CHARS] for name in read.names], list(read.notes)
    if len(set(names)) < len(names) or not all(names):
        names = [str(number + 1) for number in range(len(names))]
        notes.append("Some have no name of their own, so all were numbered.")
    rows = zip(names, read.source.tolist(), read.target.tolist(), read.enabled, strict=True)
    points = [
        {"name": name, "x": x, "y": y, "easting": east, "northing": north, "enabled": bool(used)}
        for name, (x, y), (east, north), used in rows
    ]
    with naming(item.name):
        sheet = parse_document({"points": points, "crs": read.crs})
    return sheet.model_dump(include={"points", "crs"}) | {"notes": notes}


def save_points(sheet: SheetDocument, form: str, folder: Path) -> Path:
    points = control_points(sheet.points, sheet.crs)
    if not points.names:
        raise InputError("The sheet has no points with coordinates yet.")
    path = folder / f"points.{form.partition('-')[0]}"
    write_points(points, path, form)
    return path


def parcels_of(sheet: SheetDocument) -> list[Parcel]:
    return [Parcel(parcel.name, parcel.rings, parcel.attributes) for parcel in sheet.parcels]


def parcels_beyond(sheet: SheetDocument, fit: Assessment) -> list[bool]:
    """Which have a corner that no control points surround. The hull is convex, so corners tell."""
    outlines = [parcel.rings[0] for parcel in sheet.parcels]
    if not outlines:
        return []
    starts = np.cumsum([0, *map(len, outlines[:-1])])
    return np.logical_or.reduceat(beyond_hull(fit, np.vstack(outlines)), starts).tolist()


def hull_notes(sheet: SheetDocument, fit: Assessment) -> list[str]:
    pairs = zip(sheet.parcels, parcels_beyond(sheet, fit), strict=True)
    if not (names := [parcel.name for parcel, beyond in pairs if beyond]):
        return []
    return [
        "Parcels that reach beyond the control points' hull, where the stated error does not "
        f"hold: {listed(names)}. Add control points around them."
    ]


def _marked(sheet: SheetDocument, fit: Assessment) -> list[Parcel]:
    """With the hull's field. An attribute that is named like it gives way."""
    return [
        Parcel(
            parcel.name,
            parcel.rings,
            {HULL_FIELD: str(int(beyond))}
            | {key + "_" * key.startswith(HULL_FIELD): v for key, v in parcel.attributes.items()},
        )
        for parcel, beyond in zip(sheet.parcels, parcels_beyond(sheet, fit), strict=True)
    ]


@lru_cache(maxsize=8)
def pasted_points(text: str, crs: str) -> ControlPoints | None:
    """Common points, read as the same text in a file would be."""
    if not text.strip():
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "common.txt")
        path.write_text(text, encoding="utf-8")
        return read_points(Item.from_path(path, "The list of common points"), crs)


def save_parcels(sheet: SheetDocument, form: str, folder: Path) -> Path:
    return _write(sheet, form, folder, pasted_points(sheet.common_points, sheet.export_crs))[0]


def _write(
    sheet: SheetDocument, form: str, folder: Path, common: ControlPoints | None
) -> tuple[Path, str]:
    """The file, and what it says of its datum step."""
    if not sheet.parcels:
        raise InputError("The sheet has no parcels yet. Draw one first.")
    path = folder / ("corners.csv" if form == "corners" else f"parcels.{form}")
    fit = fitted(sheet)
    return path, export(
        _marked(sheet, fit), fit.transform, fit.crs, form, path, sheet.export_crs, common
    )


def run_export(inputs: Sequence[Item], params: ExportParams, context: Context) -> Result:
    if len(inputs) != 1:
        raise InputError(f"Give one sheet document, and not {len(inputs)}.")
    sheet = read_document(inputs[0])
    if params.output_crs:
        sheet = sheet.model_copy(update={"export_crs": params.output_crs, "common_points": ""})
    with naming(inputs[0].name):
        if params.common:
            common: ControlPoints | None = read_points(params.common, sheet.export_crs)
        else:
            common = pasted_points(sheet.common_points, sheet.export_crs)
        path, datum = _write(sheet, params.form, context.out, common)
    fit, count = fitted(sheet), len(sheet.parcels)
    metrics = {"parcels": Metric(count, "Parcels")}
    if fit.cv_rmse is not None:
        metrics["cv_rmse"] = Metric(fit.cv_rmse, "Cross-validated RMSE", fit.unit, "lower")
    summary = f"{path.name} holds {counted(count, 'parcel')}. {datum}"
    return Result(summary, metrics, [*fit.warnings, *hull_notes(sheet, fit)])
