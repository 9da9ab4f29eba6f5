"""Frame averaging: several photos of one scene, aligned with the first, make one picture."""

from dataclasses import replace

import cv2
import numpy as np

from ml.formats.images import Picture
from ml.restoration.steps import as_image, as_pixels
from ml.restoration.tiles import Box, boxes

ALIGNING_PX = 1024  # the longest side on which frames are compared
_SMALLEST_PX = 32
_LEAST_CORRELATION = 0.7
_STILL_PX = 0.1  # resampling would cost more than such a shift does
_REACH_PX = 12  # of the interpolation, and of the test for movement
_UNSEEN = 0.02  # a difference that leaves no visible ghost


class Average:
    """A running mean, so that the memory does not grow with the number of frames."""

    def __init__(self, first: Picture) -> None:
        pixels = np.atleast_3d(first.pixels)
        self._like = replace(first, pixels=first.pixels[:0].copy())
        self._mean = pixels.astype(np.uint16) * 257 if pixels.dtype == np.uint8 else pixels
        self._weight = np.ones((*pixels.shape[:2], 1), np.float32)
        self._guide = _guide(pixels)
        self.shape = first.pixels.shape

    def add(self, pixels: np.ndarray) -> float | None:
        """Gives how far the frame had moved, in px, or None if it shows another scene."""
        pixels = np.atleast_3d(pixels)
        warp = _alignment(self._guide, _guide(pixels), self.shape)
        if warp is None:
            return None
        moved_px = _movement_px(warp, self.shape)
        for box in boxes(self.shape):
            frame, seen = _aligned(pixels, warp if moved_px > _STILL_PX else np.eye(2, 3), box)
            mean = as_image(self._mean[box])
            weight = seen * _stillness(seen * (frame - mean))
            self._weight[box] += weight
            mean += weight / self._weight[box] * (frame - mean)
            self._mean[box] = as_pixels(mean, self._mean)
        return moved_px

    def picture(self) -> Picture:
        """With the first frame's depth, alpha and profile."""
        pixels = self._mean
        if self._like.pixels.dtype == np.uint8:
            pixels = cv2.convertScaleAbs(pixels, alpha=1 / 257)
        return replace(self._like, pixels=pixels.reshape(self.shape))


def _guide(pixels: np.ndarray) -> np.ndarray:
    scale = min(ALIGNING_PX / max(pixels.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    grey = as_image(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)).mean(2)
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 1.2))


def _alignment(first: np.ndarray, other: np.ndarray, shape: tuple[int, ...]) -> np.ndarray | None:
    """The affine map from the first frame's pixels to the other's, by way of their guides.

    Phase correlation finds the shift, and Evangelidis and Psarakis's (2008) ECC refines it. A
    scene with too little detail for either is taken as unmoved, if the frames look alike.
    """
    warp, correlation = np.eye(2, 3, dtype=np.float32), 0.0
    if min(first.shape) >= _SMALLEST_PX:
        window = cv2.createHanningWindow(first.shape[::-1], cv2.CV_32F)
        coarse = (cv2.pyrDown(window * (guide - guide.mean())) for guide in (first, other))
        warp[:, 2] = np.multiply(cv2.phaseCorrelate(*coarse)[0], 2)
        enough = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-5)
        try:
            correlation, found = cv2.findTransformECC(first, other, warp, cv2.MOTION_AFFINE, enough)
        except cv2.error:  # it did not converge
            correlation = 0.0
    if not correlation > _LEAST_CORRELATION:
        alike = np.abs(cv2.blur(first - other, (9, 9))).mean() < _UNSEEN
        return np.eye(2, 3) if alike else None
    scale = np.divide(shape[1::-1], first.shape[::-1])
    enlarge = np.vstack([np.column_stack([np.diag(scale), (scale - 1) / 2]), [0, 0, 1]])
    return np.asarray(enlarge @ np.vstack([found, [0, 0, 1]]) @ np.linalg.inv(enlarge))[:2]


def _corners(box: Box) -> np.ndarray:
    rows, columns = box
    return np.array(
        [(x, y, 1) for x in (columns.start, columns.stop) for y in (rows.start, rows.stop)]
    )


def _movement_px(warp: np.ndarray, shape: tuple[int, ...]) -> float:
    shifts = _corners(np.s_[0 : shape[0], 0 : shape[1]]) @ (warp - np.eye(2, 3)).T
    return float(np.hypot(*shifts.T).mean())


def _aligned(pixels: np.ndarray, warp: np.ndarray, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """The frame's view of a box of the first frame, and 1 where it has one."""
    corners, ends = _corners(box), np.array(pixels.shape[1::-1])
    reached = corners @ warp.T
    left, top = start = (reached.min(0) - _REACH_PX).clip(0, ends - 1).astype(int)
    right, bottom = (reached.max(0) + _REACH_PX).clip(start + 1, ends).astype(int)
    part, size = as_image(pixels[top:bottom, left:right]), (corners[3] - corners[0])[:2].tolist()
    local = np.column_stack([warp[:, :2], reached[0] - start])
    smooth, nearest = (cv2.WARP_INVERSE_MAP | way for way in (cv2.INTER_CUBIC, cv2.INTER_NEAREST))
    frame = cv2.warpAffine(part, local, size, flags=smooth, borderMode=cv2.BORDER_REPLICATE)
    seen = cv2.warpAffine(np.ones(part.shape[:2], np.float32), local, size, flags=nearest)
    return np.atleast_3d(frame), np.atleast_3d(seen)


def _stillness(difference: np.ndarray) -> np.ndarray:
    """1 where two frames differ by noise, which smoothing cancels, and 0 where something moved."""
    smooth = np.square(np.atleast_3d(cv2.GaussianBlur(difference, (0, 0), 2))).mean(2)
    lasting = cv2.GaussianBlur(smooth, (0, 0), 2)
    total = cv2.GaussianBlur(np.square(difference).mean(2), (0, 0), 3) + _UNSEEN**2
    return np.atleast_3d(np.clip(2 - lasting / total / 0.2, 0, 1))
