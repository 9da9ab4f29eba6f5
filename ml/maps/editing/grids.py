"""A sheet's crosses, and the points that they give."""

from itertools import count
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ml.core.errors import InputError
from ml.core.items import Item
from ml.maps.crosses.filling import REACH, fill_coordinates
from ml.maps.crosses.finding import find_crosses
from ml.maps.crosses.found import Crosses
from ml.maps.editing.document import SheetDocument, SheetPoint
from ml.maps.editing.fits import control_points
from ml.maps.scans import read_scan

KNOWN_CROSSES = 3


def crosses_of(item: Item, threads: int) -> list[dict[str, Any]]:
    found = find_crosses(read_scan(item).pixels, threads)
    if not len(found.positions):
        raise InputError(
            f"No grid was found on {item.name}. Click places whose coordinates you know instead."
        )
    pairs = zip(found.positions.round(3).tolist(), found.indices.tolist(), strict=True)
    return [{"x": x, "y": y, "column": column, "row": row} for (x, y), (column, row) in pairs]


def filled_points(sheet: SheetDocument) -> list[dict[str, Any]]:
    """The typed and the disabled points, and a new one on each cross that has none of those."""
    if not sheet.crosses:
        raise InputError("The sheet has no crosses yet. Find them first.", "sheet")
    places = [(cross.x, cross.y) for cross in sheet.crosses]
    crosses = Crosses(np.array(places), np.array([(c.column, c.row) for c in sheet.crosses]))
    tree, exact = KDTree(places), set(places)
    reach_px = REACH * np.linalg.norm(crosses.steps_px, axis=1).mean()

    def cross_under(point: SheetPoint) -> int:
        """One past the last, if it is on none."""
        return int(tree.query((point.x, point.y), distance_upper_bound=reach_px)[1])

    typed = [p for p in sheet.points if p.enabled and p.is_known and not p.filled]
    snapped = [point for point in typed if (point.x, point.y) in exact]
    # Beside three on crosses, others may be anywhere. Else all were meant for crosses.
    known = snapped if len(snapped) >= KNOWN_CROSSES else typed
    filled = fill_coordinates(crosses, control_points(known))
    moved = {p.name: dict(zip("xy", places[cross_under(p)], strict=True)) for p in known}
    # After the first filling, a point off its cross was put there on purpose.
    again = any(point.filled and point.enabled for point in sheet.points)
    kept = [
        point if again else point.model_copy(update=moved.get(point.name))
        for point in sheet.points
        if not point.enabled
        or (not point.filled and (point.is_known or cross_under(point) == len(places)))
    ]
    occupied, taken = {cross_under(point) for point in kept}, {point.name for point in kept}
    given = {(point.easting, point.northing) for point in kept}
    names = (name for number in count(1) if (name := str(number)) not in taken)
    new = [
        SheetPoint(name=next(names), x=x, y=y, easting=east, northing=north, filled=True)
        for index, (x, y, east, north) in enumerate(np.hstack([places, filled.target]).tolist())
        if index not in occupied and (east, north) not in given
    ]
    return [point.model_dump() for point in kept + new]
