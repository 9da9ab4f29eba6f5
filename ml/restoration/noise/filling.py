"""Filling in pixels whose values are lost."""

import cv2
import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

MARGIN_PX = 16
_ITERATIONS = 20
_HUE_STIFFNESS = 10  # colour varies less than brightness, so one channel lends another its detail
_TENSION = 0.5  # keeps a stiff surface from overshooting at edges


def smoothed(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_px)).reshape(image.shape)


def filled(image: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """The smoothest image that keeps every value that is not `lost`: a spline in tension."""
    known = (~lost).astype(np.float32)
    total, weight = 1e-6 * image, np.full_like(image, 1e-6)
    for sigma_px, trust in ((0.7, 1), (2.5, 0.01)):
        total += trust * smoothed(image * known, sigma_px)
        weight += trust * smoothed(known, sigma_px)
    start = np.where(lost, total / weight, image)
    places = np.flatnonzero(lost)
    if not len(places):
        return start
    change = np.zeros_like(start)

    def stiffness(values: np.ndarray) -> np.ndarray:
        change.ravel()[places] = values
        return _bending(change).ravel()[places]

    system = LinearOperator((len(places),) * 2, stiffness, dtype=np.float32)
    start.ravel()[places] -= cg(system, _bending(start).ravel()[places], maxiter=_ITERATIONS)[0]
    return start


def _bending(image: np.ndarray) -> np.ndarray:
    """The gradient of the spline's energy."""
    force = _laplacian(cv2.scaleAdd(image, -_TENSION, _laplacian(image)))
    if image.shape[2] == 3:
        force = cv2.transform(force, _HUE_STIFFNESS * np.eye(3) - (_HUE_STIFFNESS - 1) / 3)
    return force


def _laplacian(image: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.Laplacian(image, -1, borderType=cv2.BORDER_REPLICATE))
