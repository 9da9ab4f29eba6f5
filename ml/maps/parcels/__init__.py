"""Parcels, kept in sheet coordinates so that a better fit moves them."""

from ml.maps.parcels.exports import WRITERS, export
from ml.maps.parcels.shapes import Measure, Parcel, check_parcel, measure

__all__ = ["WRITERS", "Measure", "Parcel", "check_parcel", "export", "measure"]
