"""A flat place to fit longitude and latitude, where a degree east is not a degree north."""

import numpy as np
from pyproj import CRS, Proj

from ml.maps.choices import PlaneName

AS_GDAL = ("affine", "poly2", "poly3", "tps")  # which GDAL fits to degrees as they stand


class LocalPlane:
    """The azimuthal equidistant projection about the points' middle, in metres."""

    def __init__(self, lonlat: np.ndarray, system: CRS) -> None:
        self._lon = float(near_longitude(lonlat[:, 0], lonlat[0, 0]).mean())
        shape = system.ellipsoid or CRS(4326).ellipsoid
        assert shape
        a, b, lat = shape.semi_major_metre, shape.semi_minor_metre, float(lonlat[:, 1].mean())
        self._proj = Proj(proj="aeqd", lon_0=self._lon, lat_0=lat, a=a, b=b)

    def project(self, lonlat: np.ndarray) -> np.ndarray:
        return np.column_stack(self._proj(*_columns(lonlat)))

    def unproject(self, en: np.ndarray) -> np.ndarray:
        east, north = _columns(en)
        lon, lat = self._proj(east, north, inverse=True)
        return np.column_stack([near_longitude(np.asarray(lon), self._lon), lat])


def _columns(pairs: np.ndarray) -> list:
    """pyproj takes an array of one element for a scalar, which NumPy deprecates."""
    return pairs.T.tolist() if len(pairs) == 1 else list(pairs.T)


def near_longitude(lon: np.ndarray, other: np.ndarray | float) -> np.ndarray:
    """The same meridians, within 180° of `other`."""
    return lon - 360 * np.round(np.nan_to_num(lon - other, posinf=0, neginf=0) / 360)


def plane_for(
    transform: str, wanted: PlaneName, lonlat: np.ndarray, system: CRS | None
) -> LocalPlane | None:
    """None where the target is fitted as it stands."""
    if system is None or not system.is_geographic or wanted == "degrees" or not len(lonlat):
        return None
    if wanted == "auto" and transform in AS_GDAL and np.ptp(lonlat[:, 0]) <= 180:
        return None
    return LocalPlane(lonlat, system)
