"""How the background moved between two frames. A warp is a 3 × 3 homography of pixel indices."""

import cv2
import numpy as np

from ml.tracking.view import Lens, Pose

WORKING_PX = 320  # the longer side

_LEAST_PX = 8  # OpenCV takes a smaller array for a colour
_GRID = (11, 8)
_FEWEST_POINTS = 10
_STILL_PX = 0.15


def shrunk(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    scale = min(WORKING_PX / max(height, width), 1)
    size = max(round(width * scale), _LEAST_PX), max(round(height * scale), _LEAST_PX)
    # Halving is fast, and other ratios of INTER_AREA are not.
    while image.shape[1] >= 3 * size[0] and image.shape[0] >= 3 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def carried(points: np.ndarray, warp: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(points[None].astype(np.float32), warp)[0]


def turn(lens: Lens, before: Pose, after: Pose) -> np.ndarray:
    """The warp that the mount's poses predict."""
    if before == after or not np.isfinite([*before, *after]).all():
        return np.eye(3)
    corners = np.array([[1, 1], [3, 1], [3, 3], [1, 3]]) * (lens.width / 4, lens.height / 4)
    moved = lens.pixels(lens.angles(corners, before), after)
    start, end = ((points - 0.5).astype(np.float32) for points in (corners, moved))
    return cv2.getPerspectiveTransform(start, end)


def align(
    before: np.ndarray, after: np.ndarray, guess: np.ndarray, ignore: np.ndarray | None = None
) -> np.ndarray | None:
    """The warp between two grey pictures, or None if they have too little detail to tell.

    `ignore` is non-zero on what moves by itself in `before`.
    """
    height, width = before.shape
    columns, rows = (
        ((np.arange(n) + 0.5) / n * side).astype(int)
        for n, side in zip(_GRID, (width, height), strict=True)
    )
    points = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)
    if ignore is not None and (free := ignore[points[:, 1], points[:, 0]] == 0).mean() > 0.3:
        points = points[free]
    start = points.astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        start,
        carried(start, guess),
        winSize=(16, 16),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=1.5e-3,
    )
    start, end = start[found[:, 0] == 1], end[found[:, 0] == 1]
    if len(start) < _FEWEST_POINTS:
        return None
    if (np.abs(end - start).max(axis=1) < _STILL_PX).mean() > 0.6:
        return np.eye(3)
    warp, agree = cv2.findHomography(start, end, cv2.RANSAC, 0.6, maxIters=100)
    if warp is None or agree.sum() < max(_FEWEST_POINTS, 0.4 * len(start)):
        return None
    # Points in one clump are a subject before a blank wall, and no guide to the rest of the frame.
    spread = start[agree[:, 0] == 1].std(axis=0) / (width, height)
    return warp if spread[0] > 0.14 and spread[1] > 0.08 else None


def slide_px(warp: np.ndarray, picture: np.ndarray) -> float:
    """How far the warp moves the picture's middle."""
    middle = np.array([picture.shape[1::-1]]) / 2
    return float(np.hypot(*(carried(middle, warp) - middle)[0]))


def warped(image: np.ndarray, warp: np.ndarray, beyond: np.ndarray | None = None) -> np.ndarray:
    """A new picture, with `beyond` where `image` does not reach. Without that it is a mask's."""
    if np.array_equal(warp, np.eye(3)):
        return image.copy()
    size = image.shape[1::-1]
    if beyond is None:
        return cv2.warpPerspective(image, warp, size, flags=cv2.INTER_NEAREST)
    return cv2.warpPerspective(image, warp, size, beyond.copy(), borderMode=cv2.BORDER_TRANSPARENT)
