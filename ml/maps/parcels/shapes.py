"""A parcel's outline: whether it is a valid one, and its size on the ground."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
import shapely
from numpy.typing import ArrayLike
from pyproj import CRS, Transformer
from pyproj.crs import GeographicCRS

from ml.core import limits
from ml.core.errors import InputError
from ml.maps.systems import find_crs

# A survey grid stays well within this of true areas. Web Mercator is 70% over them at Ankara.
_GRID_AREA_ERROR = 0.01
_FAULTS = {
    "Self-intersection": "its lines cross or run along each other",
    "Ring Self-intersection": "its outline touches itself",
    "Hole lies outside shell": "a hole lies outside it",
    "Holes are nested": "one hole lies inside another",
    "Interior is disconnected": "its holes cut it in two",
}


class Forward(Protocol):
    def forward(self, xy: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Parcel:
    """`rings` are (n, 2) corners on the sheet, closed or not: the outline, and then any holes."""

    name: str
    rings: Sequence[ArrayLike]
    attributes: Mapping[str, str] = field(default_factory=dict)


class Measure(NamedTuple):
    """The holes are taken from the area, and their edges added to the perimeter."""

    area: float
    perimeter: float
    unit: str  # "m", with the area in m²; or "" for the points' own, where there is no system
    geodesic: bool = False  # on the ellipsoid, and not in the grid's plane


def check_parcel(parcel: Parcel) -> shapely.Polygon:
    """Its shape on the sheet, or an InputError that says what is wrong with it and where."""
    rings = [np.asarray(ring, float).reshape(-1, 2) for ring in parcel.rings]
    what = f"Parcel {parcel.name}".strip()
    if any(len(ring) > limits.PARCEL_CORNERS for ring in rings):
        raise InputError(f"{what} has over {limits.PARCEL_CORNERS:,} corners. Divide it.")
    if not all((np.abs(ring) < limits.COORDINATE).all() for ring in rings):
        raise InputError(f"{what} has a corner without coordinates. Remove that corner.")
    if not rings or any(len(np.unique(ring, axis=0)) < 3 for ring in rings):
        raise InputError(f"{what} needs three different corners, and so does each of its holes.")
    polygon = shapely.Polygon(rings[0], rings[1:])
    if not polygon.convex_hull.area:
        raise InputError(f"{what} has no area: its corners lie on one line. Move one.")
    if not polygon.is_valid:
        fault, *place = re.split(r"[\[\]]", shapely.is_valid_reason(polygon))
        x, y = map(float, "".join(place).split())
        cause = _FAULTS.get(fault, fault.lower())
        raise InputError(
            f"{what} is not valid: {cause}, near {x:.6g}, {y:.6g} on the sheet. Move a corner."
        )
    return shapely.remove_repeated_points(polygon)


def on_ground(parcel: Parcel, transform: Forward) -> shapely.Polygon:
    """Only the corners are transformed: a boundary runs straight between its stones."""
    polygon = shapely.transform(check_parcel(parcel), transform.forward)
    if not polygon.is_valid:
        raise InputError(
            f"The transform folds parcel {parcel.name} over itself. Choose a simpler transform, "
            "or add control points around the parcel."
        )
    return polygon


def measure(parcel: Parcel, transform: Forward, crs: CRS | str | None = None) -> Measure:
    return size_of(on_ground(parcel, transform), find_crs(crs))


def size_of(polygon: shapely.Polygon, crs: CRS | None) -> Measure:
    """In the grid's plane, as cadastres reckon; on the ellipsoid if there is none, or it is far
    from true to scale."""
    if crs is None:
        return Measure(polygon.area, polygon.length, "")
    geodesic = _on_ellipsoid(polygon, crs)
    if crs.is_projected:
        unit_m = crs.axis_info[0].unit_conversion_factor
        flat = Measure(polygon.area * unit_m**2, polygon.length * unit_m, "m")
        if abs(flat.area - geodesic.area) <= _GRID_AREA_ERROR * flat.area:
            return flat
    return geodesic


def _on_ellipsoid(polygon: shapely.Polygon, crs: CRS) -> Measure:
    geod, degrees = crs.get_geod(), _to_degrees(crs.srs)
    assert geod is not None  # find_crs gives only systems on the Earth
    sizes = [
        geod.polygon_area_perimeter(*degrees.transform(*shapely.get_coordinates(ring).T))
        for ring in shapely.get_rings(polygon)
    ]
    areas, lengths = np.abs(sizes).T
    if not np.isfinite(areas).all():
        raise InputError(f"A parcel lies off the Earth in {crs.name}. Check the system.", "crs")
    return Measure(float(areas[0] - areas[1:].sum()), float(lengths.sum()), "m", geodesic=True)


@lru_cache(maxsize=16)
def _to_degrees(definition: str) -> Transformer:
    """On the system's own ellipsoid. A datum step would not change a size."""
    crs = CRS(definition)
    return Transformer.from_crs(
        crs, GeographicCRS(datum=(crs.geodetic_crs or crs).datum), always_xy=True
    )
