"""Judging a fit: its errors, its blunders and its report."""

from ml.maps.fitting.assessment import Assessment, assess

__all__ = ["Assessment", "assess"]
