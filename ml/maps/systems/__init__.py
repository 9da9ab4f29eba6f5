"""Coordinate systems: finding one, checking points against it, and stepping between two."""

from pyproj.network import set_network_enabled

from ml.maps.systems.axes import check_axes, errors_m, unit_of
from ml.maps.systems.datums import DatumStep, datum_step
from ml.maps.systems.finding import System, crs_label, crs_text, find_crs, search_crs
from ml.maps.systems.stated import system_of

__all__ = [
    "DatumStep",
    "System",
    "check_axes",
    "crs_label",
    "crs_text",
    "datum_step",
    "errors_m",
    "find_crs",
    "search_crs",
    "system_of",
    "unit_of",
]

set_network_enabled(False)  # even where PROJ_NETWORK=ON would have it fetch grids
