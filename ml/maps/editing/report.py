"""What the printable report shows: the fit, the residuals, the parcels and a sketch of them."""

from typing import Any

import numpy as np

from ml.maps.editing.document import SheetDocument
from ml.maps.editing.fits import ROUNDING_PX, fitted
from ml.maps.editing.status import describe
from ml.maps.systems import unit_of

LONGEST_ARROW = 0.04  # of the sketch's size


def report_of(sheet: SheetDocument) -> dict[str, Any]:
    fit = describe(sheet)
    if not fit["transform"]:
        return {"fit": fit}
    assessed = fitted(sheet)
    transform = assessed.transform
    known = [point for point in sheet.points if point.is_known]
    points = [vars(p) | residual for p, residual in zip(known, fit["residuals"], strict=True)]
    left_out = fit["interpolates"] and fit["cv_rmse"] is not None
    if left_out:
        rows = zip(points, assessed.held_out.tolist(), assessed.points.enabled, strict=True)
        for point, (east, north), used in rows:
            if point["held_out"] is not None:
                point |= {"east": east, "north": north}
            elif used:
                point |= {"east": None, "north": None}
            else:  # out of the fit already, so its residual is such an error
                point["held_out"] = point["length"]
    parcels = [
        {"name": parcel.name, "attributes": list(parcel.attributes.items()), **measured}
        | {"rings": [transform.forward(np.array(ring)).tolist() for ring in parcel.rings]}
        for parcel, measured in zip(sheet.parcels, fit["parcels"], strict=True)
    ]
    return {
        "fit": fit,
        "digits": 8 if unit_of(sheet.crs) == "°" else 3,
        "points": points,
        "left_out": left_out,
        "used": sum(point.enabled for point in known),
        "parcels": parcels,
        "sketch": _sketch(sheet, [point for point in points if point["enabled"]]),
    }


def _sketch(sheet: SheetDocument, points: list[dict[str, Any]]) -> dict[str, Any]:
    """The parts of an SVG drawing, in the scan's pixels."""
    places = np.array([(point["x"], point["y"]) for point in points])
    every = np.vstack([places, *(parcel.rings[0] for parcel in sheet.parcels)])
    size = float(np.ptp(every, axis=0).max())
    margin = 1.5 * LONGEST_ARROW * size
    arrows = np.array([point["arrow"] for point in points])
    longest = float(np.hypot(*arrows.T).max())
    times = LONGEST_ARROW * size / longest if longest >= ROUNDING_PX else 0
    outlines = [
        {
            "name": parcel.name,
            "path": "".join(
                "M" + " ".join(f"{x},{y}" for x, y in ring) + "Z" for ring in parcel.rings
            ),
            "middle": np.mean(parcel.rings[0], axis=0).tolist(),
        }
        for parcel in sheet.parcels
    ]
    box = [*(every.min(axis=0) - margin), *(np.ptp(every, axis=0) + 2 * margin)]
    lines = np.hstack([places, places + times * arrows]).tolist()
    return {
        "box": " ".join(map(str, box)),
        "dot": size / 400,
        "letter": size / 60,
        "times": times,
        "points": [(point["name"], *line) for point, line in zip(points, lines, strict=True)],
        "outlines": outlines,
    }
