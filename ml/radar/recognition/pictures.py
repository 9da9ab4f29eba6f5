"""Scans as the square pictures that image networks take."""

import math

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.radar.files.line import Line
from ml.radar.processing.filters import whiten
from ml.radar.recognition.explain import resized

THESIS_PX = 227
BETA = 10
# Every picture is first shrunk to this. One that was saved at a network's own size would else be
# the only kind that is not resampled, and its sharpness would give its size away.
COMMON_PX = 104


def echoes(scan: Line, empty: np.ndarray | None = None) -> np.ndarray:
    """The scan less the empty-soil scan, or less its own mean trace.

    An empty scan of another length than `scan` gives its mean trace.
    """
    background = scan.data if empty is None else empty
    if len(background) != len(scan.data):
        raise InputError("The model's empty-soil scan does not fit. Train it again.", "model")
    if empty is None or empty.shape != scan.data.shape:
        background = background.mean(axis=1, keepdims=True)
    return scan.data - background


def common(scan: Line) -> np.ndarray:
    return resized(scan.data, (COMMON_PX, COMMON_PX))


def standardised(picture: np.ndarray) -> np.ndarray:
    centred = picture - picture.mean(dtype=float)
    return (centred / (centred.std() or 1)).astype(np.float32)


def thesis_picture(scan: Line, empty: np.ndarray | None = None) -> np.ndarray:
    """Background removal, whitening and resizing to (227, 227), at a deviation of 1."""
    if not scan.timed:
        scan = Line(common(scan), 1.0)
    if min(scan.data.shape) > limits.RADAR_SVD_SIDE:
        raise InputError(
            f"Whitening needs scans of at most {limits.RADAR_SVD_SIDE:,} samples or as many "
            "traces. Crop them with radar.process, or choose the default method.",
            "method",
        )
    # The thesis takes D from Matlab's cov(), which divides XᵀX by the samples less one.
    whitened = whiten(echoes(scan, empty) / math.sqrt(len(scan.data) - 1), BETA)
    return standardised(resized(whitened, (THESIS_PX, THESIS_PX)))
