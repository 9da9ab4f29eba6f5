"""From a mask of changed pixels (0 or 255) to subjects' boxes."""

import cv2
import numpy as np

from ml.tracking.motion_alignment import grey

_SPECK_PX = 6
_SMALLEST_PX, _SURE_PX = 20, 45
_MOST_BLOBS = 100
_SPREADS = 2.2  # standard deviations of the mass, from a box's middle to its side
_SETTLED, _PATIENCE = 3, 250  # frames without change: to be judged, and to become background
_SHARPER = 1.3  # a background that has been resampled is always a little softer
NEIGHBOURS = np.ones((3, 3), np.uint8)


def ghosts(
    picture: np.ndarray,
    background: np.ndarray,
    foreground: np.ndarray,
    idle: np.ndarray,
) -> np.ndarray:
    """The foreground that should become background. `idle` counts frames since a pixel changed.

    Someone who stands still has an outline in the picture. The hole that someone left by walking
    off has its outline in the background.
    """
    settled = foreground & cv2.compare(idle, _SETTLED, cv2.CMP_GE)
    stale = np.zeros_like(settled)
    if not cv2.countNonZero(settled):
        return stale
    left, top, width, height = cv2.boundingRect(settled)
    near = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
    count, labels = cv2.connectedComponents(settled[near])
    outline = (settled[near] > 0) & (cv2.erode(foreground[near], NEIGHBOURS) == 0)
    now, then = (
        np.bincount(labels[outline], _edges(image[near])[outline], count)
        for image in (picture, background)
    )
    gone = _SHARPER * then > now
    stale[near] = settled[near] * (gone[labels] | (idle[near] >= _PATIENCE))
    return stale


def _edges(image: np.ndarray) -> np.ndarray:
    return grey(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, NEIGHBOURS))


def blob_boxes(foreground: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boxes (n, 4) and scores. Parts that lie close, above all one over another, are joined."""
    outlines, _ = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = []
    for outline in outlines:
        left, top, width, height = cv2.boundingRect(outline)
        area = cv2.countNonZero(foreground[top : top + height, left : left + width])
        if area >= _SPECK_PX:
            parts.append((area, left, top, left + width, top + height))
    blobs: list[list[int]] = []
    for part in sorted(parts, reverse=True)[:_MOST_BLOBS]:
        blob = list(part)
        while other := next((other for other in blobs if _belong(other[1:], blob[1:])), None):
            blobs.remove(other)
            corners = *map(min, blob[1:3], other[1:3]), *map(max, blob[3:], other[3:])
            blob = [blob[0] + other[0], *corners]
        blobs.append(blob)
    table = np.array([blob for blob in blobs if blob[0] >= _SMALLEST_PX], float).reshape(-1, 5)
    boxes = np.array([_balanced(foreground, *box) for box in table[:, 1:].astype(int).tolist()])
    return boxes.reshape(-1, 4), table[:, 0] / (table[:, 0] + _SURE_PX)


def _balanced(foreground: np.ndarray, left: int, top: int, right: int, bottom: int) -> list[float]:
    """Centred sideways on the mass, since swinging limbs and shadows throw the outline about."""
    mass = foreground[top:bottom, left:right].sum(axis=0, dtype=float)
    columns = np.arange(left, right) + 0.5
    middle = float(mass @ columns / mass.sum())
    spread = float(mass @ (columns - middle) ** 2 / mass.sum()) ** 0.5
    half = min((right - left) / 2, _SPREADS * spread + 0.5)
    start = 0 if left == 0 else max(middle - half, 0)
    end = right if right == foreground.shape[1] else min(middle + half, foreground.shape[1])
    return [start, top, end, bottom]


def _belong(a: list[int], b: list[int]) -> bool:
    gap_x, gap_y = (max(a[i], b[i]) - min(a[i + 2], b[i + 2]) for i in (0, 1))
    height = max(a[3] - a[1], b[3] - b[1])
    return gap_x <= 0.08 * height and gap_y <= 3 + 0.25 * height
