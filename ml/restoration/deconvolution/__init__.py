"""Undoing a blur whose kernel is known."""

from ml.restoration.deconvolution.step import deconvolution_step

__all__ = ["deconvolution_step"]
