"""Lamps and glints that are far brighter than white, and would ring across the whole picture.

Richardson-Lucy keeps its errors local, so it finds them (after Whyte, Sivic and Zisserman 2014).
Wherever their light fell, the data are replaced by the blur of its answer cut off at white.
"""

import cv2
import numpy as np

from ml.restoration.deconvolution.domain import Domain
from ml.restoration.deconvolution.methods import richardson_lucy

ROUNDS, MOMENTUM = 22, 0.8
OVERSHOOT = 1.35  # which a plain white edge reaches too
STRAY_LIGHT = 0.03  # from here up, a pixel is replaced altogether
_FEWEST_PX = 4


def dim_highlights(domain: Domain) -> None:
    """Change the domain's data into those of a scene in which nothing is brighter than white."""
    if np.count_nonzero(domain.saturated) >= _FEWEST_PX:
        _replace_lit(domain)
    domain.trusted |= domain.saturated
    domain.saturated[:] = False


def _replace_lit(domain: Domain) -> None:
    sharp = richardson_lucy(domain, ROUNDS, MOMENTUM)
    stray = domain.blurred(np.maximum(sharp - OVERSHOOT, 0)) / STRAY_LIGHT
    spread = (cv2.dilate(plane.clip(0, 1), np.ones((5, 5), np.uint8)) for plane in stray)
    share = np.stack([cv2.GaussianBlur(plane, (0, 0), 1.5) for plane in spread])
    domain.observed += share * (domain.blurred(np.minimum(sharp, 1)) - domain.observed)
