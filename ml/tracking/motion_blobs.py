"""From a mask of changed pixels (0 or 255) to subjects' boxes."""

import cv2
import numpy as np

_SPECK_PX = 6
_SMALLEST_PX, _SURE_PX = 20, 45
_ALIGNED_PX = 4
_MOST_BLOBS = 100
_SPREADS = 2.2  # standard deviations of the mass, from a box's middle to its side
# Frames without change, after which a part is judged, a doubtful one goes, and any goes.
_SETTLED, _DOUBTED, _PATIENCE = 3, 25, 250
_CLEARLY, _SOLID, _PLAINLY = 1.3, 1.6, 3.0  # ratios of the steps in colour across an outline
_NOISE = 8
_GAPS = np.ones((9, 25), np.uint8)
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
    settled = foreground * (idle >= _SETTLED)
    stale = np.zeros_like(settled)
    if not cv2.countNonZero(settled):
        return stale
    left, top, width, height = cv2.boundingRect(foreground)
    near = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
    # A gap within a subject is where the background has its colours, and is no true outline.
    outside = cv2.bitwise_not(cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, _GAPS)[near])
    outline = (foreground[near] & cv2.dilate(outside, NEIGHBOURS)) > 0
    now, then = (_steps(image[near], outside, outline) for image in (picture, background))

    def sharpness(mask: np.ndarray) -> np.ndarray:
        """For each pixel, how much sharper its part's outline is now than in the background."""
        count, labels = cv2.connectedComponents(mask[near])
        sums = [np.bincount(labels[outline], steps, count) + 1 for steps in (now, then)]
        return (sums[0] / sums[1]).astype(np.float32)[np.asarray(labels, np.int32)]

    part = sharpness(settled)
    gone = (part < 1 / _CLEARLY) | ((part < _CLEARLY) & (idle[near] >= _DOUBTED))
    # A slow subject's hole stays joined to it, and is worn away from its edge.
    gone[outline] |= then > _PLAINLY * now
    gone &= sharpness(foreground) < _SOLID
    stale[near] = settled[near] * (gone | (idle[near] >= _PATIENCE))
    return stale


def _steps(image: np.ndarray, outside: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """How far the colour of each pixel of the outline lies from that of its outer neighbours."""
    colours, weights = (
        cv2.boxFilter(part, cv2.CV_32F, (5, 5))[outline]
        for part in (cv2.copyTo(image, outside), outside & 1)
    )
    return np.abs(image[outline] - colours / weights[:, None]).sum(axis=1) + _NOISE


def blob_boxes(foreground: np.ndarray, boxed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boxes (n, 4) and scores. Parts that lie close, above all one over another, are joined.

    `boxed` marks the last frame's boxes.
    """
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
        while other := next((other for other in blobs if _belong(other, blob, boxed)), None):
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


def _belong(a: list[int], b: list[int], boxed: np.ndarray) -> bool:
    """Each is an area and a box. A hand may lie apart from its body; two like bodies must touch."""
    gap_x, gap_y = (max(a[i], b[i]) - min(a[i + 2], b[i + 2]) for i in (1, 2))
    height = max(a[4] - a[2], b[4] - b[2])
    minor = min(a[0], b[0]) < 0.3 * max(a[0], b[0])
    if minor and gap_x <= _ALIGNED_PX and 0 < gap_y < height:
        # Clothes of the background's colour leave a gap, where the last frame had one box.
        x, y = (max(a[1], b[1]) + min(a[3], b[3])) // 2, min(a[4], b[4])
        if boxed[y : y + gap_y, x].all():
            return True
    if minor:
        return gap_x <= 0.08 * height and gap_y <= 2 + 0.2 * height
    overlap_y = -gap_y / min(a[4] - a[2], b[4] - b[2])
    return gap_x < 0 and gap_y <= 2 + 0.25 * height and (overlap_y < 0.5 or gap_x < -2)
