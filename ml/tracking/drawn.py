"""Follows whatever lay in a box that the operator drew, by its colours and its pattern.

Colours hold through a change of pose, and the pattern tells like colours apart. The two are added,
as in Staple (Bertinetto et al., 2016).
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ml.core.errors import InputError
from ml.tracking.detection import Detections
from ml.tracking.motion_alignment import shrunk
from ml.tracking.view import Lens, Pose

_SMALLEST_PX = 4  # in the shrunk picture
_PATCH_PX = 32  # the longer side of the subject, as it is compared
_REACH = 24  # patch pixels that are searched around the expected place
_RIM = 5  # patch pixels
_SCALES = (1.0, 0.95, 1.05)
_FOUND, _LEARNT = 0.45, 0.6
_LEARNING = 0.04
_BINS = 12


class DrawnDetector:
    name = "Drawn box (no weights)"
    classes = ("drawn",)

    def __init__(self, lens: Lens, image: np.ndarray, pose: Pose, box: Sequence[float]) -> None:
        """`box` is left, top, right and bottom in the pixels of `lens`. `image` may be shrunk."""
        picture = shrunk(image)
        self._lens = replace(lens, width=picture.shape[1], height=picture.shape[0])
        if len(box) != 4 or not np.isfinite(box).all():
            raise InputError("A box is four numbers: left, top, right and bottom.")
        corners = np.sort(np.reshape(box, (2, 2)), axis=0).clip(0, (lens.width, lens.height))
        corners = corners * picture.shape[1] / lens.width
        centre, size = corners.mean(axis=0), corners[1] - corners[0]
        if size.min() < _SMALLEST_PX:
            raise InputError("That box is too small to follow. Draw it around the whole subject.")
        self._zoom = self._first_zoom = float(size.max()) / _PATCH_PX
        self._size = np.maximum(np.round(size / self._zoom), 2).astype(int)
        self._angles, self._step = self._lens.angles(centre, pose), np.zeros(2)
        self._missed = 0
        self._pattern, self._inside, self._around = self._looks(picture, centre)
        self._first = self._pattern.copy()
        if self._pattern.std(axis=(0, 1)).max() < 3 and self._colour_contrast() < 0.2:
            raise InputError("There is nothing to follow in that box. Draw it around the subject.")

    def detect(self, image: np.ndarray, pose: Pose) -> Detections:
        picture = shrunk(image)
        expected = self._lens.pixels(self._angles + self._step, pose)
        # A box arrives late, and a hidden subject may come out anywhere.
        lost = self._missed or not self._step.any()
        reach = 3 * _REACH if lost else _REACH
        score, centre, zoom = max(
            (
                self._best(picture, expected, self._zoom * s, reach)
                for s in _SCALES[: 1 if lost else 3]
            ),
            key=lambda match: match[0],
        )
        if score < _FOUND:
            self._angles, self._step = self._angles + self._step, 0.95 * self._step
            self._missed += 1
            return Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int))
        angles = self._lens.angles(centre, pose)
        self._step += 0.5 * (angles - self._angles - self._step) / (1 + 4 * bool(lost))
        self._angles, self._missed = angles, 0
        self._zoom = float(
            np.clip((zoom + self._zoom) / 2, self._first_zoom / 4, self._first_zoom * 4)
        )
        if score > _LEARNT:
            for old, new in zip(
                (self._pattern, self._inside, self._around),
                self._looks(picture, centre),
                strict=True,
            ):
                old += _LEARNING * (new - old)
        half = self._size * self._zoom / 2
        box = np.concatenate([centre - half, centre + half]) * image.shape[1] / picture.shape[1]
        return Detections(box[None], np.array([min(max(score, 0.5), 1)]), np.zeros(1, int))

    def _looks(self, picture: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, ...]:
        """The pattern, and the shares of each colour within the box and around it."""
        patch = _patch(picture, centre, self._zoom, self._size + 2 * _REACH)
        within = np.s_[_REACH:-_REACH, _REACH:-_REACH]
        colours = _colours(patch)
        inside = np.bincount(colours[within].ravel(), minlength=_BINS**3)
        around = np.bincount(colours.ravel(), minlength=_BINS**3) - inside
        return patch[within].astype(np.float32), inside / inside.sum(), around / around.sum()

    def _ownership(self) -> np.ndarray:
        """For each colour, how surely it is the subject's."""
        return (self._inside / (self._inside + 3 * self._around + 1e-4)).astype(np.float32) ** 2

    def _colour_contrast(self) -> float:
        return float(self._ownership() @ (self._inside - self._around))

    def _best(
        self, picture: np.ndarray, expected: np.ndarray, zoom: float, reach: int
    ) -> tuple[float, np.ndarray, float]:
        patch = _patch(picture, expected, zoom, self._size + 2 * reach)
        # The first pattern keeps a share, or small errors in learning would walk the box away.
        template = ((self._pattern + self._first) / 2).astype(np.uint8)
        pattern = cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED)
        ownership, contrast = self._ownership(), self._colour_contrast()
        owned, (width, height) = ownership[_colours(patch)], self._size.tolist()
        inner, outer = (cv2.blur(owned, (width + rim, height + rim)) for rim in (0, 2 * _RIM))
        # Less what lies just outside the box, or a box would do best by shrinking onto a shirt.
        share = width * height / ((width + 2 * _RIM) * (height + 2 * _RIM))
        colour = (inner - outer) / (1 - share) / max(contrast, 1e-3)
        colour = colour[height // 2 :, width // 2 :][: 2 * reach + 1, : 2 * reach + 1]
        weight = min(3 * contrast, 0.6)
        scores = weight * np.minimum(colour, 1.3) + (1 - weight) * pattern
        offsets = np.linspace(-1, 1, 2 * reach + 1) ** 2
        row, column = np.unravel_index(
            (scores - 0.1 * (offsets[:, None] + offsets)).argmax(), scores.shape
        )
        centre = expected + (np.array([column, row]) - reach) * zoom
        return float(scores[row, column]), centre, zoom


def _patch(picture: np.ndarray, centre: np.ndarray, zoom: float, size: np.ndarray) -> np.ndarray:
    left, top = centre - 0.5 - (size - 1) / 2 * zoom
    back = np.array([[zoom, 0, left], [0, zoom, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, back, size.tolist(), flags=flags, borderValue=(127,) * 3)


def _colours(patch: np.ndarray) -> np.ndarray:
    bins = patch.astype(np.int32) * _BINS >> 8
    return (bins[..., 0] * _BINS + bins[..., 1]) * _BINS + bins[..., 2]
