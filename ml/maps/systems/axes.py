"""Which coordinate runs east, and how long a difference of coordinates is."""

import numpy as np
from pyproj import CRS, Transformer

from ml.core.errors import InputError
from ml.maps.points import ControlPoints
from ml.maps.systems.finding import crs_label, find_crs

# Sheets run over a zone's edge, and a province keeps to one zone. Swapped axes land much further.
_MARGIN_DEG = 1.0
_FAR_DEG = 15.0
_TURKISH_HABIT = "On Turkish sheets Y is the easting and X the northing."


def handedness(source: np.ndarray, target: np.ndarray) -> int:
    """1 if the links keep the sense of rotation, -1 if they mirror it, 0 if they do not show it.

    Triangles vote, the slivers left out, so that one mistyped point does not decide.
    """
    count = len(source)
    if count < 3:
        return 0
    corners = np.random.default_rng(0).integers(count, size=(3, 2000))

    def turns(points: np.ndarray) -> np.ndarray:
        a, b, c = (points[:, 0] + 1j * points[:, 1])[corners]
        longest = np.max(np.abs([b - a, c - a, c - b]), axis=0)
        area = (np.conj(b - a) * (c - a)).imag
        return np.sign(area) * (np.abs(area) > 0.01 * longest**2)

    votes = turns(source) * turns(target)
    return int(np.sign(votes.sum())) if abs(votes.sum()) > 0.5 * np.abs(votes).sum() else 0


def is_turkish_grid(pairs: np.ndarray) -> bool:
    """Whether the first column has the size of Turkey's eastings and the second of northings."""
    east, north = np.median(pairs, axis=0)
    return bool(1e5 < east < 9e5 and 3.85e6 < north < 4.75e6)


def degrees_outside(target: np.ndarray, crs: CRS) -> float:
    """How far the points' middle lies from the system's area of use; inf if off the Earth."""
    lon, lat = np.median(target, axis=0)
    if crs.is_projected:
        lon, lat = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform(lon, lat)
        axis = crs.geodetic_crs.axis_info[0] if crs.geodetic_crs else None
        lon, lat = np.degrees(np.multiply([lon, lat], axis.unit_conversion_factor if axis else 1))
    if not (abs(lon) <= 360 and abs(lat) <= 90):
        return np.inf
    if meridian := crs.prime_meridian:
        lon += np.degrees(meridian.longitude * float(meridian.unit_conversion_factor))
    code = None if crs.area_of_use else crs.to_epsg()  # WKT 1 has no area
    area = CRS.from_epsg(code).area_of_use if code else crs.area_of_use
    if area is None:
        return 0.0
    half = ((area.east - area.west) % 360 or 360) / 2
    sideways = abs((lon - area.west - half + 180) % 360 - 180) - half
    return float(max(sideways, area.south - lat, lat - area.north, 0))


def order_in(target: np.ndarray, crs: CRS) -> int:
    """1 if the area of use shows the easting to be first, -1 if second, 0 if it cannot tell."""
    given, swapped = degrees_outside(target, crs), degrees_outside(target[:, ::-1], crs)
    return int(given <= _MARGIN_DEG < swapped) - int(swapped <= _MARGIN_DEG < given)


def check_axes(points: ControlPoints, crs: CRS | str | None = None) -> list[str]:
    """Refuse swapped axes, and points far from the system's area. Returns lesser doubts.

    Without `crs`, the points' own is used.
    """
    system = find_crs(crs) or find_crs(points.crs)
    source, target = points.source[points.enabled], points.target[points.enabled]
    if not len(target):
        return []
    in_degrees = unit_of(system) == "°"
    axes = "longitude and the latitude" if in_degrees else "easting and the northing"
    mend = f"Exchange the two. {_TURKISH_HABIT}"
    hand = handedness(source, target)
    if system and [axis.direction for axis in system.axis_info] == ["south", "west"]:
        hand = -hand  # Krovak's own axes are a mirror image
    order = order_in(target, system) if system else 0
    if order < 0:
        raise InputError(
            f"The {axes} look swapped: the points lie outside the area of {crs_label(system)}, "
            f"and inside it the other way round. {mend}"
        )
    doubts = _check_area(target, system) if system else []
    if points.y_down is not None and hand == (1 if points.y_down else -1):
        if order > 0 or is_turkish_grid(target):
            raise InputError(
                f"The points mirror the sheet, though the {axes} look right. "
                "The sheet's x and y are swapped, its y has the wrong sign, or it was scanned "
                "from the back. In pixels, x runs to the right and y down."
            )
        raise InputError(
            f"The {axes} look swapped: the points fit only a mirror image of the sheet. {mend}"
        )
    if points.y_down is None and system is None and is_turkish_grid(target[:, ::-1]):
        raise InputError(
            f"The {axes} look swapped: an easting of {target[0, 0]:,.0f} has the size of a "
            f"northing. {mend} If they are right, give the coordinate system."
        )
    if points.y_down is None and hand > 0 and not order and not is_turkish_grid(target):
        doubts.append(
            "The sheet's y is taken to run up, as on a digitiser. If it counts pixels from the "
            f"top, the {axes} are swapped."
        )
    return doubts


def _check_area(target: np.ndarray, crs: CRS) -> list[str]:
    outside_deg = degrees_outside(target, crs)
    if outside_deg > _FAR_DEG:
        east, north = np.median(target, axis=0)
        raise InputError(
            f"The points, around {east:.10g}, {north:.10g}, lie far outside the area of "
            f"{crs_label(crs)}. Choose the system in which they are given, or none.",
            "crs",
        )
    if outside_deg > _MARGIN_DEG:
        return [
            f"The points lie {outside_deg:.1f}° outside the area of {crs_label(crs)}. "
            "Check the zone."
        ]
    return []


def unit_of(crs: CRS | str | None) -> str:
    """Of the coordinates: "m", "°", a name such as "US survey foot", or "" with no system."""
    system = find_crs(crs)
    if system is None:
        return ""
    if system.is_geographic:
        return "°"
    axis = system.axis_info[0]
    return "m" if axis.unit_conversion_factor == 1 else axis.unit_name


def errors_m(predicted: np.ndarray, target: np.ndarray, crs: CRS | str | None) -> np.ndarray:
    """`predicted - target`, (n, 2), east and north.

    For longitude and latitude it is in metres, by the ellipsoid's radii of curvature at each
    target. Otherwise it stays in the target's unit.
    """
    system = find_crs(crs)
    difference = predicted - target
    geod = system.get_geod() if system and system.is_geographic else None
    if geod is None:
        return difference
    latitude = np.radians(target[..., 1])
    w2 = 1 - geod.es * np.sin(latitude) ** 2
    radii_m = (
        np.stack([np.cos(latitude), (1 - geod.es) / w2], -1) * (geod.a / np.sqrt(w2))[..., None]
    )
    return np.radians(difference) * radii_m
