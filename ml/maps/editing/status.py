"""All that the editor shows of a sheet: its fit, its parcels' sizes and its datum steps."""

from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from ml.core.errors import InputError
from ml.maps.editing.document import SheetDocument
from ml.maps.editing.exports import hull_notes, parcels_beyond, parcels_of, pasted_points
from ml.maps.editing.fits import describe_fit, fitted
from ml.maps.fitting import Assessment
from ml.maps.parcels import Parcel, check_parcel, measure
from ml.maps.systems import crs_label, datum_step, find_crs

_LAST_SIZES: WeakKeyDictionary[Assessment, dict[str, dict[str, Any]]] = WeakKeyDictionary()


def describe(sheet: SheetDocument) -> dict[str, Any]:
    found = describe_fit(sheet)
    fit = fitted(sheet) if found["transform"] else None
    datum = wgs84 = ""
    beyond = [False] * len(sheet.parcels)
    hull = []
    if fit:
        beyond = parcels_beyond(sheet, fit)
        found["warnings"] = [*found["warnings"], *hull_notes(sheet, fit)]
        used = shapely.multipoints(fit.points.source[fit.points.enabled])
        hull = shapely.get_coordinates(used.convex_hull).tolist()
        middle = np.median(fit.points.target[fit.points.enabled], axis=0)
        datum, wgs84 = _datum_words(fit.crs, sheet.export_crs, sheet.common_points, *middle)
    return found | {
        "parcels": [
            size | {"beyond_hull": outside}
            for size, outside in zip(_sizes(sheet, fit), beyond, strict=True)
        ],
        "hull": hull,
        "crs_title": _title(sheet.crs),
        "export_crs_title": _title(sheet.export_crs),
        "datum": datum,
        "datum_wgs84": wgs84,
    }


def _sizes(sheet: SheetDocument, fit: Assessment | None) -> list[dict[str, Any]]:
    """An edit changes one parcel, so the others keep the sizes that they had under this fit."""
    last = _LAST_SIZES.get(fit, {}) if fit else {}
    keys = [parcel.model_dump_json(include={"name", "rings"}) for parcel in sheet.parcels]
    sizes = [
        last.get(key) or _size(parcel, fit)
        for key, parcel in zip(keys, parcels_of(sheet), strict=True)
    ]
    if fit:
        _LAST_SIZES[fit] = dict(zip(keys, sizes, strict=True))
    return sizes


def _size(parcel: Parcel, fit: Assessment | None) -> dict[str, Any]:
    unknown = {"area": None, "perimeter": None, "fault": ""}
    try:
        if fit is None:
            check_parcel(parcel)
            return unknown
        size = measure(parcel, fit.transform, fit.crs)
    except InputError as error:
        return unknown | {"fault": str(error)}
    return {"area": size.area, "perimeter": size.perimeter, "fault": ""}


def _title(crs: str) -> str:
    try:
        return crs_label(system) if (system := find_crs(crs)) else ""
    except InputError:  # which the fit or the datum step reports
        return crs


@lru_cache(maxsize=8)
def _datum_words(crs: str, to_crs: str, common: str, east: float, north: float) -> tuple[str, str]:
    """Of the step to the export's system and of GeoJSON's further one, or why there is none."""
    near = np.array([[east, north]])
    try:
        if common.strip() and not to_crs:
            raise InputError("Common points need the coordinate system to go to. Choose it.")
        step = datum_step(crs, to_crs or crs, pasted_points(common, to_crs), near)
    except InputError as error:
        return str(error), ""
    if not crs:
        return step.words, "It needs the sheet's coordinate system."
    try:
        return step.words, datum_step(to_crs or crs, "EPSG:4326", near=step.apply(near)).words
    except InputError as error:
        return step.words, str(error)
