"""Keeping the colours under wholly transparent pixels out of what can be seen.

Editors leave black, white or scraps there. Those would pass for sharp edges or for noise, and
would ring into the picture when it is deconvolved.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import distance_transform_edt

from ml.restoration.diagnosis import SMALLEST_PX, Diagnosis
from ml.restoration.steps import Step
from ml.restoration.tiles import Box, restore_pixels

_CELLS = 64  # along a side
_MOST_HIDDEN = 0.1  # of a cell that counts as visible, since a colour key hides scattered pixels
_REACH_PX = 32


def by_visible_part(
    judge: Callable[[np.ndarray], Diagnosis], pixels: np.ndarray, alpha: np.ndarray | None
) -> Diagnosis:
    """What `judge` finds in the largest visible rectangle, with steps for the whole picture."""
    if alpha is None or alpha.all() or not alpha.any():
        return judge(pixels)
    box = _visible_box(alpha)
    corner, part = (box[0].start, box[1].start), pixels[box]
    if not alpha[box].all():
        fill = Step("", lambda image, at: _mirrored(image, _hidden(alpha, image, at)), _REACH_PX)
        part = restore_pixels(part, [fill], origin=corner)
    found = judge(part)
    if min(part.shape[:2]) < SMALLEST_PX and not found.steps:
        return replace(found, sentence="Its visible part is too narrow to judge.")
    return replace(found, steps=[_guarded(step, alpha, corner) for step in found.steps])


def _guarded(step: Step, alpha: np.ndarray, corner: tuple[int, int]) -> Step:
    """`step` counts its places from `corner`."""

    def apply(image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        hidden = _hidden(alpha, image, origin)
        place = (origin[0] - corner[0], origin[1] - corner[1])
        if not hidden.any():
            return step.apply(image, place)
        # Unless they are blank, the hidden colours may be the rest of a masked photo.
        under = step.apply(image, place) if np.ptp(image[hidden], axis=0).any() else image
        if hidden.all():
            return under
        filled = _mirrored(image, hidden)
        seen = (
            step.apply_without(filled, hidden) if step.apply_without else step.apply(filled, place)
        )
        return np.where(hidden[..., None], under, seen)

    return replace(step, apply=apply)


def _hidden(alpha: np.ndarray, image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
    return np.asarray(alpha[origin[0] :, origin[1] :][: len(image), : image.shape[1]] == 0)


def _mirrored(image: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Hidden pixels from their mirror images in the outline, which keeps the look of the noise."""
    if hidden.all():
        return image
    nearest = distance_transform_edt(hidden, return_distances=False, return_indices=True)
    last = np.reshape(hidden.shape, (2, 1, 1)) - 1
    beyond = (2 * nearest - np.indices(hidden.shape)).clip(0, last)
    return np.asarray(image[tuple(nearest[:, beyond[0], beyond[1]])])


def _visible_box(alpha: np.ndarray) -> Box:
    """The largest rectangle of visible cells, or the whole picture if there is none."""
    tops, lefts = (np.unique(np.linspace(0, side, _CELLS + 1, dtype=int)) for side in alpha.shape)
    columns = np.stack([(band == 0).mean(0) for band in np.split(alpha, tops[1:-1])])
    visible = np.add.reduceat(columns, lefts[:-1], 1) <= _MOST_HIDDEN * np.diff(lefts)
    most, best = 0, np.s_[0 : len(alpha), 0 : alpha.shape[1]]
    for first in range(len(visible)):
        unbroken = np.logical_and.accumulate(visible[first:])
        # For each cell, the left edge of the run of unbroken columns that ends in it.
        starts = np.maximum.accumulate(np.where(unbroken, 0, lefts[1:]), 1)
        areas = (lefts[1:] - starts) * (tops[first + 1 :, None] - tops[first])
        row, column = np.unravel_index(areas.argmax(), areas.shape)
        if areas[row, column] > most:
            most, rows = areas[row, column], slice(int(tops[first]), int(tops[first + row + 1]))
            best = rows, slice(int(starts[row, column]), int(lefts[column + 1]))
    return best
